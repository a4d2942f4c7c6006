#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

namespace nnp::lsp {

using Json = nlohmann::json;

// The protocol's messages on standard input and output: headers, an empty line, and so many bytes of JSON.
class Connection {
 public:
  // Nothing at the end of the input. Throws an Error if that is not made of messages.
  std::optional<std::string> receive();
  // Whether `receive` has something to start on.
  bool has_input() const;
  void send(Json message);

 private:
  bool read_more();

  std::string unread_;
};

}  // namespace nnp::lsp
