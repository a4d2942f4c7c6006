// The Language Server Protocol, version 3.17. Requests are answered one at a time, as each takes milliseconds.

#include <nlohmann/json.hpp>
#include <utility>

#include "tools/nnp/command.h"
#include "tools/nnp/lsp/features.h"

namespace nnp::lsp {
namespace {

struct Refusal {
  enum Code {
    not_json = -32700,
    not_a_request = -32600,
    no_such_method = -32601,
    bad_parameters = -32602,
    own_fault = -32603,
    too_early = -32002
  };

  Code code;
  std::string message;
};

class Server {
 public:
  // Gives the exit status, which says whether the editor asked for the end.
  int serve() {
    while (const std::optional<std::string> body = connection_.receive()) {
      const Json message = Json::parse(*body, nullptr, false);
      if (message.contains("method") && message["method"] == "exit") break;
      take(message);
      // Keys may come faster than they are checked, and only the last text matters.
      if (!connection_.has_input() && !is_shut_down_) publish_diagnostics();
    }
    return is_shut_down_ ? 0 : 1;
  }

 private:
  void take(const Json& message) {
    const bool is_notification = message.contains("method") && !message.contains("id");
    if (message.contains("result") || message.contains("error")) return;
    Json reply{{"id", message.contains("id") ? message["id"] : Json()}};
    const auto refuse = [&](Refusal::Code code, const std::string& why) {
      reply["error"] = {{"code", code}, {"message", why}};
    };
    try {
      if (message.is_discarded()) throw Refusal{Refusal::not_json, "this message is not JSON"};
      if (!message.contains("method") || !message["method"].is_string())
        throw Refusal{Refusal::not_a_request, "this message has no method"};
      const std::string method = message["method"];
      const Json none;
      const Json& parameters = message.contains("params") ? message["params"] : none;
      if (is_notification) return note(method, parameters);
      Json result = answer(method, parameters);
      reply["result"] = std::move(result);
    } catch (const Refusal& refusal) {
      refuse(refusal.code, refusal.message);
    } catch (const Json::exception& fault) {
      refuse(Refusal::bad_parameters, fault.what());
    } catch (const Error& fault) {
      refuse(Refusal::bad_parameters, fault.message);
    } catch (const std::exception& fault) {
      refuse(Refusal::own_fault, tool::as_error(fault).message);
    }
    is_notification ? notify("window/logMessage", {{"type", 1}, {"message", reply["error"]["message"]}})
                    : connection_.send(std::move(reply));
  }

  Json answer(const std::string& method, const Json& parameters) {
    static const std::map<std::string, Json (Features::*)(const Json&) const> features{
        {"textDocument/hover", &Features::hover},
        {"textDocument/completion", &Features::completion},
        {"textDocument/signatureHelp", &Features::signature_help},
        {"textDocument/definition", &Features::definition},
        {"textDocument/documentSymbol", &Features::outline},
        {"textDocument/formatting", &Features::formatting}};
    if (method == "initialize" && !client_) return initialize(parameters.at("capabilities"));
    if (!client_) throw Refusal{Refusal::too_early, "`initialize` comes first"};
    if (is_shut_down_ || method == "initialize") throw Refusal{Refusal::not_a_request, "it is too late for " + method};
    if (method == "shutdown") {
      is_shut_down_ = true;
      return nullptr;
    }
    const auto feature = features.find(method);
    if (feature == features.end()) throw Refusal{Refusal::no_such_method, "nnp does not answer " + method};
    const std::string uri = parameters.at("textDocument").at("uri");
    return std::invoke(feature->second, Features(workspace_, *client_, uri), parameters);
  }

  Json initialize(const Json& client) {
    const std::array<std::string, 3> encodings{"utf-8", "utf-16", "utf-32"};  // as in Encoding
    const Json::json_pointer offered("/general/positionEncodings");
    for (const Json& name : client.contains(offered) ? client.at(offered) : Json()) {
      const auto found = std::ranges::find(encodings, name.get<std::string>());
      if (found == encodings.end()) continue;
      workspace_.encoding = static_cast<Encoding>(found - encodings.begin());
      break;
    }
    client_ = client;
    Json abilities = Json::parse(R"({
      "textDocumentSync": {"openClose": true, "change": 1, "save": true},
      "completionProvider": {"triggerCharacters": [".", "\"", "/"]},
      "signatureHelpProvider": {"triggerCharacters": ["(", ","], "retriggerCharacters": ["="]},
      "hoverProvider": true, "definitionProvider": true, "documentSymbolProvider": true,
      "documentFormattingProvider": true})");
    abilities["positionEncoding"] = encodings[static_cast<std::size_t>(workspace_.encoding)];
    return {{"capabilities", abilities}, {"serverInfo", {{"name", "nnp"}}}};
  }

  void note(const std::string& method, const Json& parameters) {
    if (!client_) return;
    if (method == "textDocument/didSave" || method == "workspace/didChangeWatchedFiles") workspace_.forget_used_files();
    if (method == "textDocument/didOpen") {
      const Json& document = parameters.at("textDocument");
      workspace_.set_text(document.at("uri"), document.at("text"), document.at("version"));
    }
    if (method == "textDocument/didChange") {
      const Json& document = parameters.at("textDocument");
      for (const Json& change : parameters.at("contentChanges")) {
        if (!change.value("range", Json()).is_null()) fail("nnp asked for the whole text at each change");
        workspace_.set_text(document.at("uri"), change.at("text"), document.at("version"));
      }
    }
    if (method == "textDocument/didClose") {
      const std::string uri = parameters.at("textDocument").at("uri");
      workspace_.close(uri);
      notify("textDocument/publishDiagnostics", {{"uri", uri}, {"diagnostics", Json::array()}});
    }
  }

  void notify(const char* method, Json parameters) {
    connection_.send({{"method", method}, {"params", std::move(parameters)}});
  }

  void publish_diagnostics() {
    for (auto& [uri, document] : workspace_.documents()) {
      if (std::exchange(document.is_published, true)) continue;
      notify("textDocument/publishDiagnostics", {{"uri", uri},
                                                 {"version", document.version},
                                                 {"diagnostics", Features(workspace_, *client_, uri).diagnostics()}});
    }
  }

  Connection connection_;
  Workspace workspace_;
  std::optional<Json> client_;  // its capabilities
  bool is_shut_down_ = false;
};

}  // namespace
}  // namespace nnp::lsp

namespace nnp::tool {

Command lsp_command() {
  const auto unused = std::make_shared<bool>();
  return {"lsp",
          "Serve an editor, by the Language Server Protocol",
          {{"--stdio", "Talk on standard input and output, as it always does", unused.get()}},
          [unused] { return lsp::Server().serve(); }};
}

}  // namespace nnp::tool
