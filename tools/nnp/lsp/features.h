#pragma once

#include "tools/nnp/lsp/connection.h"
#include "tools/nnp/lsp/workspace.h"

namespace nnp::lsp {

// Answers an editor's questions about one script, in the protocol's terms.
class Features {
 public:
  // `client` is the capabilities that the editor gave.
  Features(Workspace& workspace, const Json& client, const std::string& uri)
      : workspace_(workspace), client_(client), script_(workspace.script(uri)) {}

  Json diagnostics() const;

  // Each takes its request's parameters.
  Json hover(const Json& request) const;
  Json completion(const Json& request) const;
  Json signature_help(const Json& request) const;
  Json definition(const Json& request) const;
  Json outline(const Json& request) const;
  Json formatting(const Json& request) const;

 private:
  std::uint32_t offset_in(const Json& request) const;
  Json range(const Span& span) const;
  // Null if the span is in no file.
  Json location(const Span& span) const;
  Json capability(const std::string& path) const;
  // As Markdown if the list of formats at the path has that.
  Json markup(const std::string& path, const std::string& markdown, const std::string& plain) const;

  Workspace& workspace_;
  const Json& client_;
  const Script& script_;
};

}  // namespace nnp::lsp
