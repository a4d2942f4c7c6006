#include "tools/nnp/lsp/features.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "compiler/diagnostics/render.h"
#include "compiler/syntax/format.h"
#include "tools/nnp/lsp/meanings.h"
#include "tools/nnp/lsp/outline.h"

namespace nnp::lsp {
namespace {

Json range_between(Place begin, Place end) {
  const auto position = [](Place place) { return Json{{"line", place.line}, {"character", place.column}}; };
  return {{"start", position(begin)}, {"end", position(end)}};
}

}  // namespace

std::uint32_t Features::offset_in(const Json& request) const {
  const Json& position = request.at("position");
  const auto count = [&](const char* key) {
    if (!position.at(key).is_number_unsigned()) fail("a position's `{}` must be a whole number from 0 up", key);
    return position.at(key).get<std::size_t>();
  };
  return script_.positions->offset_of({count("line"), count("character")});
}

Json Features::range(const Span& span) const {
  return range_between(script_.positions->place_of(span.begin), script_.positions->place_of(span.end));
}

Json Features::location(const Span& span) const {
  const std::optional<Location> found = span.source ? workspace_.locate(span) : std::nullopt;
  return found ? Json{{"uri", found->uri}, {"range", range_between(found->begin, found->end)}} : Json();
}

Json Features::capability(const std::string& path) const {
  const Json::json_pointer pointer("/textDocument/" + path);
  return client_.contains(pointer) ? client_.at(pointer) : Json();
}

Json Features::markup(const std::string& path, const std::string& markdown, const std::string& plain) const {
  const Json formats = capability(path);
  const bool takes_markdown = std::find(formats.begin(), formats.end(), "markdown") != formats.end();
  return {{"kind", takes_markdown ? "markdown" : "plaintext"}, {"value", takes_markdown ? markdown : plain}};
}

Json Features::diagnostics() const {
  Json list = Json::array();
  const auto add = [&](const Span& span, const std::string& message) -> Json& {
    return list.emplace_back(Json{{"range", range(span)}, {"severity", 1}, {"source", "nnp"}, {"message", message}});
  };
  for (const auto& [statement, path, fault] : script_.used_files) {
    if (!fault) continue;
    const std::string file = std::filesystem::path(fault->span.source->name).filename();
    Json& added = add(statement, text("{}:{}: {}", file, position_of(fault->span).line, fault->message));
    if (const Json place = location(fault->span); !place.is_null())
      added["relatedInformation"] = Json::array({{{"location", place}, {"message", fault->message}}});
  }
  for (const Error& error : script_.errors) {
    std::string message = error.message;
    for (const std::string& note : error.notes) message += "\nnote: " + note;
    add(error.span, message);
  }
  return list;
}

Json Features::hover(const Json& request) const {
  const syntax::Cursor cursor = syntax::cursor_at(script_.whole, offset_in(request));
  const std::optional<Meaning> meaning = meaning_at(workspace_, script_, cursor);
  if (!meaning) return nullptr;
  const std::string after = meaning->text.empty() ? "" : "\n\n" + meaning->text;
  return {{"contents", markup("hover/contentFormat", text("```nnp\n{}\n```{}", meaning->signature, after),
                              meaning->signature + after)},
          {"range", range(cursor.word)}};
}

Json Features::completion(const Json& request) const {
  const std::uint32_t offset = offset_in(request);
  syntax::Cursor cursor = syntax::cursor_at(script_.whole, offset);
  Json items = Json::array();
  // A point also makes ranges, a slash divides, and most quotes start no path.
  const bool is_prompted = request.value(Json::json_pointer("/context/triggerKind"), 1) == 2;
  const bool is_path = cursor.wants == syntax::Cursor::Wants::path;
  if (is_prompted && !is_path && cursor.wants != syntax::Cursor::Wants::field) return items;
  cursor.word.end = offset;
  const Json typed = range(cursor.word);
  for (const Meaning& choice : choices_at(workspace_, script_, cursor)) {
    Json item{{"label", choice.name}, {"kind", choice.kind}, {"sortText", text("{:06}", items.size())}};
    // Editors differ in what they take for the start of a word.
    item["textEdit"] = {{"range", typed}, {"newText", choice.name}};
    if (!choice.signature.empty()) item["detail"] = choice.signature;
    if (!choice.text.empty())
      item["documentation"] = markup("completion/completionItem/documentationFormat", choice.text, choice.text);
    items.push_back(std::move(item));
  }
  return items;
}

Json Features::signature_help(const Json& request) const {
  const std::optional<CallHelp> help =
      call_at(workspace_, script_, syntax::cursor_at(script_.whole, offset_in(request)));
  if (!help) return nullptr;
  const std::string_view label = help->callee.signature;
  const bool takes_offsets =
      capability("signatureHelp/signatureInformation/parameterInformation/labelOffsetSupport") == true;
  Json parameters = Json::array();
  std::size_t end = label.find('(');
  for (const std::string& parameter : help->parameters) {
    const std::size_t begin = label.find(parameter, end);
    end = begin + parameter.size();
    const Json offsets{length_in(Encoding::utf16, label.substr(0, begin)),
                       length_in(Encoding::utf16, label.substr(0, end))};
    parameters.push_back({{"label", takes_offsets ? offsets : Json(parameter)}});
  }
  Json signature{{"label", label}, {"parameters", parameters}};
  if (const std::string& about = help->callee.text; !about.empty())
    signature["documentation"] = markup("signatureHelp/signatureInformation/documentationFormat", about, about);
  return {{"signatures", Json::array({signature})}, {"activeSignature", 0}, {"activeParameter", help->active}};
}

Json Features::definition(const Json& request) const {
  const std::uint32_t offset = offset_in(request);
  for (const auto& [statement, path, fault] : script_.used_files) {
    std::error_code ignored;
    if (statement.begin <= offset && offset <= statement.end && std::filesystem::is_regular_file(path, ignored))
      return {{"uri", workspace_.uri_for(path)}, {"range", range_between({}, {})}};
  }
  const std::optional<Meaning> meaning = meaning_at(workspace_, script_, syntax::cursor_at(script_.whole, offset));
  return meaning ? location(meaning->place) : Json();
}

Json Features::outline(const Json&) const {
  const bool takes_tree = capability("documentSymbol/hierarchicalDocumentSymbolSupport") == true;
  const std::function<void(const Heading&, const std::string&, Json&)> add = [&](const Heading& heading,
                                                                                 const std::string& owner, Json& list) {
    Json& symbol = list.emplace_back(Json{{"name", heading.name}, {"kind", heading.kind}});
    if (takes_tree) {
      symbol.update({{"range", range(heading.statement)}, {"selectionRange", range(heading.word)}});
      for (const Heading& part : heading.parts) add(part, heading.name, symbol["children"]);
    } else {
      symbol.update({{"location", location(heading.statement)}, {"containerName", owner}});
      for (const Heading& part : heading.parts) add(part, heading.name, list);
    }
  };
  Json list = Json::array();
  for (const Heading& heading : outline_of(script_.statements)) add(heading, "", list);
  return list;
}

// One edit, from the first line that changes to the last, so that the editor keeps its marks in the others.
Json Features::formatting(const Json&) const {
  std::string formatted;
  try {
    formatted = syntax::format_script(script_.whole.source->name, script_.written);
  } catch (const Error&) {
    return nullptr;  // the diagnostics say why
  }
  std::vector<std::string_view> before = lines_with_ends(script_.written);
  std::vector<std::string_view> after = lines_with_ends(formatted);
  if (before == after) return Json::array();
  const std::size_t first = std::ranges::mismatch(before, after).in1 - before.begin();
  Place end{before.size() - 1, length_in(workspace_.encoding, before.back())};
  for (; before.size() > first && after.size() > first && before.back() == after.back(); after.pop_back()) {
    before.pop_back();
    end = {before.size(), 0};
  }
  std::string lines;
  for (std::size_t line = first; line < after.size(); ++line) lines += after[line];
  return Json::array({{{"range", range_between({first, 0}, end)}, {"newText", lines}}});
}

}  // namespace nnp::lsp
