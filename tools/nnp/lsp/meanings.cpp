#include "tools/nnp/lsp/meanings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "compiler/diagnostics/render.h"
#include "compiler/diagnostics/unicode.h"
#include "compiler/model/names.h"
#include "tools/nnp/help.h"

namespace nnp::lsp {
namespace {

using language::Declaration;
using syntax::Symbol;
using Wants = syntax::Cursor::Wants;

constexpr std::size_t longest_excerpt = 120;

bool covers(const Span& span, std::uint32_t offset) { return span.begin <= offset && offset <= span.end; }

// Its first line, or the start of that.
std::string excerpt_of(const Span& span) {
  const std::string_view all = text_of(span).substr(0, text_of(span).find_last_not_of(" \t\r\n") + 1);
  std::size_t size = std::min({all.find_first_of("\r\n"), all.size(), longest_excerpt});
  while (size < all.size() && continues_character(all[size])) --size;
  return text("{}{}", all.substr(0, size), size < all.size() ? " ..." : "");
}

std::string written_parameter(const syntax::Parameter& parameter) {
  const std::string& name = parameter.word.name.text();
  if (!parameter.is_optional) return name;
  const bool is_short = parameter.default_value && !excerpt_of(parameter.default_value->span).ends_with(" ...");
  return text("{} = {}", name, is_short ? text_of(parameter.default_value->span) : "...");
}

// Like the library's, a function's has no `fn`.
std::string signature_of(const syntax::Definition& definition) {
  using enum syntax::Definition::Kind;
  std::vector<std::string> parameters;
  std::ranges::transform(definition.parameters, std::back_inserter(parameters), written_parameter);
  const std::string list = text("({})", fmt::join(parameters, ", "));
  if (definition.kind == function) return definition.word.name.text() + list;
  return text("{} {}{}", definition.kind == network ? "network" : "schedule", definition.word.name.text(),
              parameters.empty() ? "" : list);
}

Meaning described(const Declaration& declaration) {
  using enum Declaration::Kind;
  Meaning meaning{.name = declaration.word.name.text(), .place = declaration.word.span};
  if (declaration.kind == parameter || declaration.kind == loop_variable) {
    meaning.signature = meaning.name;
    meaning.text = declaration.kind == parameter ? "A parameter." : "The variable of a loop.";
    return meaning;
  }
  meaning.text = syntax::comment_above(declaration.statement);
  meaning.signature =
      declaration.definition ? signature_of(*declaration.definition) : excerpt_of(declaration.statement);
  if (declaration.kind == group) meaning.kind = ItemKind::field;
  if (declaration.definition) {
    meaning.kind =
        declaration.definition->kind == syntax::Definition::Kind::function ? ItemKind::function : ItemKind::type;
    meaning.is_callable = meaning.signature.ends_with(')');
  }
  return meaning;
}

Meaning described(const language::Documentation& page) {
  const bool is_type = page.signature.starts_with("network ") || page.signature.starts_with("schedule ");
  const bool is_callable = page.signature.ends_with(')');
  const ItemKind kind = is_type ? ItemKind::type : is_callable ? ItemKind::function : ItemKind::variable;
  return {page.name, kind, page.signature, page.text, {}, is_callable};
}

// The names that a place in a script can see.
class View {
 public:
  View(Workspace& workspace, const Script& script, std::uint32_t offset)
      : workspace_(workspace), script_(script), offset_(offset) {
    for (const Declaration& each : script.declarations) {
      if (!each.definition || !is_own(each) || !covers(each.statement, offset)) continue;
      in_definition_ = true;
      in_schedule_ = in_schedule_ || each.definition->kind == syntax::Definition::Kind::schedule;
    }
  }

  std::optional<Meaning> find(Symbol name) const {
    const Declaration* best = nullptr;
    for (const Declaration& each : script_.declarations) {
      if (each.word.name == name && is_visible(each) && (!best || rank(each) >= rank(*best))) best = &each;
    }
    if (best) return described(*best);
    const auto& pages = workspace_.library();
    const auto page = std::ranges::find(pages, name.text(), &language::Documentation::name);
    // A builtin has no declaration, which saves parsing the library for it.
    if (page != pages.end() && !page->topic.ends_with(".nnp")) return described(*page);
    if (page == pages.end() && !script_.is_in_library) return std::nullopt;
    for (const Declaration& each : workspace_.library_declarations()) {
      if (each.word.name == name) return described(each);
    }
    return std::nullopt;
  }

  // The innermost come first.
  std::vector<Meaning> own_names() const {
    std::vector<const Declaration*> visible;
    for (const Declaration& each : script_.declarations) {
      if (is_visible(each)) visible.push_back(&each);
    }
    std::ranges::reverse(visible);
    std::ranges::stable_sort(visible, std::greater(), [&](const Declaration* each) { return rank(*each); });
    std::vector<Meaning> meanings;
    meanings.reserve(visible.size());
    for (const Declaration* each : visible) meanings.push_back(described(*each));
    return meanings;
  }

  bool is_own(const Declaration& declaration) const { return declaration.word.span.source == script_.whole.source; }

 private:
  bool is_in_scope(const Declaration& declaration) const {
    if (!declaration.scope.source) return is_own(declaration) || !declaration.word.name.is_private();
    return is_own(declaration) && covers(declaration.scope, offset_);
  }

  // Whether it has been bound when the place is reached.
  bool comes_before(const Declaration& declaration) const {
    using enum Declaration::Kind;
    if (!is_own(declaration) || declaration.kind == loop_variable) return true;
    const bool binds_at_end = declaration.kind == let || declaration.kind == param;
    return binds_at_end ? declaration.statement.end < offset_ : declaration.word.span.begin <= offset_;
  }

  // A function may use a name that is bound after it, and a schedule the groups of any network.
  bool is_visible(const Declaration& declaration) const {
    if (!is_in_scope(declaration)) return in_schedule_ && declaration.kind == Declaration::Kind::group;
    return comes_before(declaration) || (in_definition_ && !covers(declaration.statement, offset_));
  }

  // Of two with one rank, the later one counts.
  std::tuple<bool, bool, bool, std::int64_t> rank(const Declaration& declaration) const {
    const std::int64_t depth = declaration.scope.source ? declaration.scope.begin + 1 : 0;
    return {is_in_scope(declaration), comes_before(declaration), is_own(declaration), depth};
  }

  Workspace& workspace_;
  const Script& script_;
  std::uint32_t offset_;
  bool in_definition_ = false;
  bool in_schedule_ = false;
};

std::string_view label_of(std::string_view parameter) { return parameter.substr(0, parameter.find(' ')); }

// With the parameter's own place, if its function has one.
Meaning label_meaning(Workspace& workspace, const Script& script, const Meaning& callee, const std::string& parameter) {
  Meaning label{std::string(label_of(parameter)), ItemKind::label, parameter,
                text("A parameter of `{}`.", callee.name)};
  if (!callee.place.source) return label;
  for (const auto* declarations : {&script.declarations, &workspace.library_declarations()}) {
    for (const Declaration& each : *declarations) {
      if (!each.definition || each.word.span.source != callee.place.source ||
          each.word.span.begin != callee.place.begin)
        continue;
      for (const syntax::Parameter& own : each.definition->parameters) {
        if (own.word.name.text() == label.name) label.place = own.word.span;
      }
    }
  }
  return label;
}

// Nothing is run, so what stands before the point is not known.
std::vector<Meaning> field_choices(const Script& script, const Span& word) {
  std::vector<Meaning> choices;
  for (const Declaration& each : script.declarations) {
    if (each.kind == Declaration::Kind::group) choices.push_back(described(each));
  }
  for (const Span& field : syntax::fields_in(script.whole)) {
    if (field.begin != word.begin) choices.push_back({std::string(text_of(field)), ItemKind::field});
  }
  return choices;
}

std::vector<Meaning> path_choices(const Script& script, const Span& typed) {
  namespace fs = std::filesystem;
  const std::string_view path = text_of(typed);
  const std::string folder(path.substr(0, path.rfind('/') + 1));
  std::vector<Meaning> choices;
  std::error_code failure;
  for (fs::directory_iterator entry(language::beside(script.whole, folder + "."), failure), end;
       !failure && entry != end; entry.increment(failure)) {
    const std::string name = entry->path().filename();
    std::error_code ignored;
    if (name.starts_with('.') || fs::equivalent(entry->path(), script.whole.source->name, ignored)) continue;
    if (entry->is_directory(ignored)) {
      choices.push_back({folder + name + '/', ItemKind::folder});
    } else if (name.ends_with(".nnp")) {
      choices.push_back({folder + name, ItemKind::file});
    }
  }
  std::ranges::sort(choices, {}, &Meaning::name);
  return choices;
}

template <typename Words>
std::vector<Meaning> word_choices(const Words& words) {
  std::vector<Meaning> choices;
  choices.reserve(words.size());
  for (const std::string_view word : words) choices.push_back({std::string(word), ItemKind::keyword});
  return choices;
}

std::vector<Meaning> label_choices(Workspace& workspace, const Script& script, const syntax::Cursor& cursor) {
  const std::optional<CallHelp> help = call_at(workspace, script, cursor);
  if (!help || !cursor.call->starts_argument) return {};
  const std::vector<Symbol>& labels = cursor.call->labels;
  std::vector<Meaning> choices;
  bool follows_rest = false;
  for (std::size_t index = 0; index < help->parameters.size(); ++index) {
    const std::string& parameter = help->parameters[index];
    const std::string name(label_of(parameter));
    follows_rest = follows_rest || name.ends_with("...");
    const bool has_position = !follows_rest && index < cursor.call->position && labels[index].empty();
    const bool has_label = std::ranges::count(labels, Symbol(name)) > 0 && labels[cursor.call->position].text() != name;
    if (name.ends_with("...") || has_position || has_label) continue;
    choices.push_back({cursor.wants == Wants::label ? name : name + " = ", ItemKind::label, parameter});
  }
  return choices;
}

std::vector<Meaning> all_choices(Workspace& workspace, const Script& script, const syntax::Cursor& cursor) {
  switch (cursor.wants) {
    case Wants::nothing:
    case Wants::new_name:
      return {};
    case Wants::field:
      return field_choices(script, cursor.word);
    case Wants::label:
      return label_choices(workspace, script, cursor);
    case Wants::path:
      return path_choices(script, cursor.word);
    case Wants::domain:
      return word_choices(model::domain_names);
    case Wants::rule:
      return word_choices(model::rule_names);
    case Wants::order:
      return word_choices(model::order_names);
    case Wants::value:
      break;
  }
  std::vector<Meaning> choices = label_choices(workspace, script, cursor);
  std::ranges::move(View(workspace, script, cursor.word.begin).own_names(), std::back_inserter(choices));
  for (const language::Documentation& page : workspace.library()) choices.push_back(described(page));
  std::ranges::move(word_choices(tool::keywords), std::back_inserter(choices));
  return choices;
}

}  // namespace

std::optional<Meaning> meaning_at(Workspace& workspace, const Script& script, const syntax::Cursor& cursor) {
  const Span& word = cursor.word;
  if (word.begin == word.end || cursor.wants == Wants::path || cursor.wants == Wants::domain) return std::nullopt;
  const Symbol name(text_of(word));
  const View view(workspace, script, word.begin);
  for (const Declaration& each : script.declarations) {
    if (view.is_own(each) && each.word.span.begin == word.begin) return described(each);
  }
  if (cursor.wants == Wants::field) {
    const auto group = std::find_if(script.declarations.rbegin(), script.declarations.rend(), [&](const auto& each) {
      return each.kind == Declaration::Kind::group && each.word.name == name;
    });
    return group == script.declarations.rend() ? std::nullopt : std::optional(described(*group));
  }
  if (cursor.wants == Wants::label) {
    const std::optional<CallHelp> help = call_at(workspace, script, cursor);
    if (!help || help->active >= help->parameters.size()) return std::nullopt;
    return label_meaning(workspace, script, help->callee, help->parameters[help->active]);
  }
  return cursor.is_name ? view.find(name) : std::nullopt;
}

std::vector<Meaning> choices_at(Workspace& workspace, const Script& script, const syntax::Cursor& cursor) {
  std::vector<Meaning> choices;
  std::set<std::string> seen;
  for (Meaning& choice : all_choices(workspace, script, cursor)) {
    if (seen.insert(choice.name).second) choices.push_back(std::move(choice));
  }
  return choices;
}

std::optional<CallHelp> call_at(Workspace& workspace, const Script& script, const syntax::Cursor& cursor) {
  if (!cursor.call) return std::nullopt;
  const syntax::Cursor::Call& call = *cursor.call;
  std::optional<Meaning> callee = View(workspace, script, call.callee.span.begin).find(call.callee.name);
  if (!callee || !callee->is_callable) return std::nullopt;
  CallHelp help{std::move(*callee)};
  for (const std::string_view parameter : syntax::parameters_in(help.callee.signature))
    help.parameters.emplace_back(parameter);
  const auto position_where = [&](const auto& test) -> std::size_t {
    return std::ranges::find_if(help.parameters, test, label_of) - help.parameters.begin();
  };
  const Symbol label = call.labels[call.position];
  if (!label.empty()) {
    help.active = position_where([&](std::string_view name) { return name == label.text(); });
  } else if (call.position > 0 && !call.labels[call.position - 1].empty()) {
    help.active = help.parameters.size();
  } else {
    help.active = std::min(call.position, position_where([](std::string_view name) { return name.ends_with("..."); }));
  }
  return help;
}

}  // namespace nnp::lsp
