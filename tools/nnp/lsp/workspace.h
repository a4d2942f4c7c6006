#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "runtime/language/evaluate/program.h"
#include "tools/nnp/lsp/positions.h"

namespace nnp::lsp {

// A text that is open in the editor, and what was found in it.
struct Script : language::Inspection {
  std::string written;
  Span whole;
  std::optional<Positions> positions;
  bool is_in_library = false;
};

// A span as the editor would find it.
struct Location {
  std::string uri;
  Place begin;
  Place end;
};

// The open texts, which stand in for their files, and the library.
class Workspace {
 public:
  struct Document {
    std::string text;
    std::int64_t version = 0;
    std::string path;
    std::unique_ptr<Script> script;  // once it is needed
    bool is_published = false;       // the editor has its diagnostics
  };

  Workspace();

  Encoding encoding = Encoding::utf16;

  void set_text(const std::string& uri, std::string text, std::int64_t version);
  void close(const std::string& uri);
  // After a change that scripts may see through `use`.
  void forget_used_files();

  std::map<std::string, Document>& documents() { return documents_; }
  // Throws an Error unless the text is open.
  const Script& script(const std::string& uri);

  const std::vector<language::Documentation>& library() const { return library_; }
  // Those in stdlib/, with the private ones.
  const std::vector<language::Declaration>& library_declarations();

  // A file of the library is written to the user's cache, for the editor to open. Nothing if there is no such file.
  std::optional<Location> locate(const Span& span);
  std::string uri_for(const std::string& path) const;

 private:
  const std::pair<const std::string, Document>* open_at(const std::string& path) const;
  std::string read(const std::string& path) const;

  language::Evaluator evaluator_;
  std::map<std::string, Document> documents_;
  std::vector<language::Documentation> library_;
  std::vector<language::Declaration> library_declarations_;
};

}  // namespace nnp::lsp
