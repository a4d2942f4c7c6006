#include "runtime/language/evaluate/library.h"

#include <algorithm>
#include <stdexcept>

#include "compiler/diagnostics/render.h"
#include "compiler/syntax/parse.h"
#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/values/function.h"

namespace nnp::language {
namespace {

std::optional<std::string_view> declared_name(std::string_view line) {
  for (const std::string_view keyword : {"fn ", "let ", "network ", "schedule "}) {
    if (!line.starts_with(keyword)) continue;
    line.remove_prefix(keyword.size());
    return line.substr(0, line.find_first_of(" (\n"));
  }
  return std::nullopt;
}

// Up to the body, on one line, and without `fn` so that it reads like a builtin's.
std::string signature_of(std::string_view declaration) {
  if (declaration.starts_with("fn ")) declaration.remove_prefix(3);
  std::string signature;
  int depth = 0;
  for (const char character : declaration) {
    if (depth == 0 && (character == '=' || character == '{')) break;
    depth += character == '(' ? 1 : character == ')' ? -1 : 0;
    if (!std::isspace(static_cast<unsigned char>(character))) {
      signature += character;
    } else if (!signature.ends_with(' ')) {
      signature += ' ';
    }
  }
  if (signature.ends_with(' ')) signature.pop_back();
  return signature;
}

// Of the declaration that the span starts with.
Documentation document_declaration(std::string name, const Span& declaration) {
  return {std::move(name), signature_of(text_of(declaration)), syntax::comment_above(declaration)};
}

}  // namespace

Library::Library() {
  for (const Topic* topic : builtin_topics()) {
    for (const Builtin& builtin : topic->builtins) add(name_of(builtin), {topic->title, &builtin});
  }
  for (const EmbeddedFile& file : embedded_library()) add_declarations(file);
}

void Library::add(std::string_view name, Entry entry) {
  const Symbol symbol(name);
  if (!entries_.emplace(symbol, std::move(entry)).second) {
    throw std::logic_error(text("the library declares `{}` twice", name));
  }
  if (!symbol.is_private()) public_names_.push_back(symbol);
}

void Library::add_declarations(const EmbeddedFile& file) {
  sources_.push_back(std::make_shared<Source>(Source{std::string(file.name), std::string(file.text)}));
  auto end = static_cast<std::uint32_t>(file.text.size());
  Span* previous = nullptr;
  for (std::uint32_t line = 0; line < end; line = std::min<std::size_t>(file.text.find('\n', line), end) + 1) {
    const auto name = declared_name(file.text.substr(line));
    if (!name) continue;
    if (previous) previous->end = line;
    add(*name, {file.name, nullptr, {sources_.back(), line, end}});
    previous = &entries_.at(Symbol(*name)).declaration;
  }
}

const Value* Library::find(Symbol name, Evaluator& evaluator) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return nullptr;
  Entry& entry = found->second;
  if (!entry.value.is(Value::Kind::nothing)) return &entry.value;
  if (entry.builtin) return &(entry.value = std::make_shared<const Function>(*entry.builtin));
  if (entry.is_loading) fail("`{}` is defined in terms of itself", name.text());
  const ScopedValue loading(entry.is_loading, true);
  entry.value = evaluator.load_library_declaration(name, entry.declaration);
  return &entry.value;
}

bool Library::holds(const Span& span) const { return std::ranges::find(sources_, span.source) != sources_.end(); }

std::vector<std::string> Library::names() const {
  std::vector<std::string> names;
  names.reserve(public_names_.size());
  for (const Symbol name : public_names_) names.push_back(name.text());
  return names;
}

std::vector<Documentation> Library::documentation() const {
  std::vector<Documentation> pages;
  for (const Symbol name : public_names_) {
    const Entry& entry = entries_.at(name);
    pages.push_back(entry.builtin ? Documentation{name.text(), std::string(entry.builtin->signature),
                                                  std::string(entry.builtin->doc)}
                                  : document_declaration(name.text(), entry.declaration));
    pages.back().topic = entry.topic;
  }
  return pages;
}

Documentation document(const Function& function) {
  Span declaration = function.definition->word.span;
  declaration.end = declaration.source->text.size();
  return document_declaration(function.name, declaration);
}

}  // namespace nnp::language
