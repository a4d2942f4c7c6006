#include "runtime/language/evaluate/name_check.h"

#include <algorithm>
#include <map>

#include "compiler/diagnostics/errors.h"
#include "compiler/diagnostics/suggest.h"
#include "runtime/language/evaluate/dropped_calls.h"
#include "runtime/language/values/function.h"

namespace nnp::language {
namespace {

using namespace syntax;

// Visits the statement and those in its `if`, `for` and `while` blocks.
void for_each_within(const Statement& statement, const std::function<void(const Statement&)>& visit) {
  const auto enter = [&](const Block& block) {
    for (const Statement& inner : block) for_each_within(inner, visit);
  };
  visit(statement);
  if (const auto* branches = std::get_if<If>(&statement.node)) std::ranges::for_each(branches->blocks, enter);
  if (const auto* loop = std::get_if<For>(&statement.node)) enter(loop->body);
  if (const auto* loop = std::get_if<While>(&statement.node)) enter(loop->body);
}

// From the block's first statement to the brace after its last.
Span extent_of(const Block& block) {
  Span extent{block.front().span.source, block.front().span.begin, block.back().span.end};
  const std::string& source = extent.source->text;
  std::size_t end = extent.end;
  while ((end = source.find_first_not_of(" \t\r\n\f;", end)) < source.size() && source[end] == '#')
    end = source.find('\n', end);
  extent.end = std::min(end, source.size());
  return extent;
}

// A block's names count as bound all through it, as a function may use those that come after it.
// A use before the binding is left for the evaluator to find.
class NameCheck {
 public:
  NameCheck(Evaluator& evaluator, const Parsed& parsed, std::vector<Declaration>* declarations)
      : evaluator_(evaluator), parsed_(parsed), doubtful_(parsed.doubtful_names), declarations_(declarations) {}

  NameFaults run(std::span<const Symbol> known) && {
    scopes_.emplace_back();
    for (const Symbol name : known) scopes_.back().names[name];
    check_block(parsed_.statements, {});
    return {std::move(errors_), std::move(dropped_).errors()};
  }

  void operator()(const Number&) {}
  void operator()(const Boolean&) {}
  void operator()(const NumberRow&) {}
  void operator()(const Name&) {}
  void operator()(const ArrayLiteral& node) { check(node.items); }
  void operator()(const Unary& node) { check(node.operand); }
  void operator()(const Chain& node) { check(node.operands); }
  void operator()(const Member& node) { check(node.target); }
  void operator()(const Choice& node) { check_all(node.conditions, node.values); }
  void operator()(const Lambda& node) { check(*node.definition); }
  void operator()(const Text& node) {
    for (const Text::Part& part : node.parts) check(part.value);
  }
  void operator()(const RecordLiteral& node) {
    for (const auto& field : node.fields) check(field.second);
  }
  void operator()(const syntax::Index& node) {
    check(node.target);
    for (const syntax::Subscript& subscript : node.subscripts)
      check_all(subscript.start, subscript.stop, subscript.step);
  }
  void operator()(const Comprehension& node) {
    scopes_.push_back({*place_});
    for (const Clause& clause : node.clauses) {
      check(clause.value);
      if (clause.pattern) declare(Kind::loop_variable, *clause.pattern);
    }
    check(node.item);
    scopes_.pop_back();
  }
  void operator()(const syntax::Call& node) {
    const auto* callee = std::get_if<Name>(&node.callee->node);
    if (callee) require_known(callee->name, node.callee->span);
    if (callee) check_arguments(callee->name, node);
    if (!callee) check(node.callee);
    if (seeks_dropped_calls() && definition_) dropped_.add_call(*definition_, reach_of(node));
    for (const auto& argument : node.arguments) check(argument.value);
  }

  void operator()(const Use&) {}
  void operator()(const Leave&) {}
  void operator()(const Define& node) { check(*node.definition); }
  void operator()(const Let& node) { check(node.value); }
  void operator()(const If& node) { check_all(node.conditions, node.blocks); }
  void operator()(const While& node) { check_all(node.condition, node.body); }
  void operator()(const Return& node) { check(node.value); }
  void operator()(const Connect& node) { check_all(node.sources, node.targets, node.weights); }
  void operator()(const Objective& node) { check(node.value); }
  void operator()(const Constrain& node) { check_all(node.condition, node.penalty); }
  void operator()(const Update& node) { check_all(node.who, node.temperature); }
  void operator()(const Repeat& node) { check_all(node.count, node.body); }
  void operator()(const UntilStable& node) { check(node.body); }
  void operator()(const Keep& node) { check(node.value); }
  void operator()(const syntax::Units& node) {
    for (const auto& group : node.groups) check(group.dimensions);
    check_all(node.values, node.bias);
  }
  void operator()(const Evaluate& node) {
    const std::size_t errors_before = errors_.size();
    check(node.value);
    // In a network or a schedule, the value of a call may be a part of it.
    const auto* call = std::get_if<syntax::Call>(&node.value.node);
    if (!call || !seeks_dropped_calls() || in_network_ || in_schedule_ || errors_.size() > errors_before) return;
    const auto* callee = std::get_if<Name>(&call->callee->node);
    if (callee && gives_value(callee->name)) dropped_.add_statement(callee->name, node.value.span, reach_of(*call));
  }
  void operator()(const For& node) {
    check(node.values);
    scopes_.push_back({*place_});
    declare(Kind::loop_variable, node.pattern);
    check(node.body);
    scopes_.pop_back();
  }
  void operator()(const Assign& node) {
    const Expression& root = *assigned_name(node.target);
    const Symbol name = std::get<Name>(root.node).name;
    if (Known* known = find(name)) {
      known->reset();
    } else if (may_blame(name)) {
      const std::string suggestion = did_you_mean(name.text(), own_names());
      blame(name,
            text("`{0}` has no value to replace{1}", name.text(),
                 suggestion.empty() ? text("; to declare it, write `let {} = ...`", name.text()) : suggestion),
            root.span);
    }
    check_all(node.target, node.value);
  }

 private:
  using Kind = Declaration::Kind;
  // The definition that a name is sure to mean, or null.
  using Known = std::shared_ptr<const Definition>;

  struct Names {
    Span extent;
    std::unordered_map<Symbol, Known> names;
  };

  void declare(Kind kind, const Word& word, const Known& definition = nullptr) {
    const auto [entry, is_new] = scopes_.back().names.emplace(word.name, definition);
    if (!is_new) entry->second.reset();
    if (declarations_) declarations_->push_back({kind, word, *place_, scopes_.back().extent, definition});
  }
  void declare(Kind kind, const Pattern& pattern) {
    if (pattern.parts.empty()) declare(kind, pattern.word);
    for (const Pattern& part : pattern.parts) declare(kind, part);
  }

  Known* find(Symbol name) {
    const auto scope =
        std::find_if(scopes_.rbegin(), scopes_.rend(), [&](const Names& each) { return each.names.contains(name); });
    return scope == scopes_.rend() ? nullptr : &scope->names.at(name);
  }

  // Null unless the name is that of a function of the library, whether or not the user hides it.
  const Function* library_function(Symbol name) {
    const Value* value = name.is_private() ? nullptr : evaluator_.library().find(name, evaluator_);
    return value && value->is(Value::Kind::function) ? &value->function() : nullptr;
  }

  // A fault elsewhere may be why the name is unknown, or seems to take other arguments.
  bool is_doubtful(Symbol name) const { return parsed_.lacks_names || doubtful_.contains(name); }
  bool may_blame(Symbol name) const { return !is_doubtful(name) && errors_.size() < max_errors; }
  void blame(Symbol name, std::string message, const Span& span) {
    errors_.emplace_back(std::move(message), span);
    doubtful_.insert(name);
  }

  std::vector<std::string> own_names() const {
    std::vector<std::string> names;
    for (const auto& scope : scopes_) {
      for (const auto& entry : scope.names) names.push_back(entry.first.text());
    }
    std::ranges::sort(names);
    return names;
  }

  void require_known(Symbol name, const Span& span) {
    if (find(name) || (!name.is_private() && evaluator_.library().contains(name)) || !may_blame(name)) return;
    std::vector<std::string> names = own_names();
    std::ranges::move(evaluator_.library().names(), std::back_inserter(names));
    blame(name, undefined_text(name, names), span);
  }

  void check_arguments(Symbol callee, const syntax::Call& call) try {
    if (!may_blame(callee)) return;
    std::vector<Argument> arguments;
    arguments.reserve(call.arguments.size());
    for (const auto& [word, value] : call.arguments) {
      arguments.push_back({true, word.name.text(), word.name.empty() ? &value->span : &word.span});
    }
    located(call.callee->span, [&] {
      if (const Known* own = find(callee)) {
        const bool is_function = *own && ((*own)->kind == Definition::Kind::function || !(*own)->parameters.empty());
        // Before its declaration, the name still means the library's.
        if (is_function && !evaluator_.library().contains(callee)) Function(*own, nullptr).match(arguments);
        return;
      }
      if (const Function* function = library_function(callee)) function->match(arguments);
    });
  } catch (const Error& error) {
    errors_.push_back(error);
  }

  bool seeks_dropped_calls() const { return evaluator_.options().only_checks; }

  bool gives_value(Symbol callee) {
    const Known* own = find(callee);
    const Function* function = own ? nullptr : library_function(callee);
    const Definition* definition = own ? own->get() : function ? function->definition.get() : nullptr;
    if (!definition) return function != nullptr;
    const auto* last = definition->body.empty() ? nullptr : std::get_if<Return>(&definition->body.back().node);
    return last && last->value;
  }

  // The user's function or schedule that an argument is sure to be, or null.
  const Definition* callback_in(const Expression& argument) {
    if (const auto* lambda = std::get_if<Lambda>(&argument.node)) return lambda->definition.get();
    const auto* call = std::get_if<syntax::Call>(&argument.node);
    const auto* name = std::get_if<Name>(call ? &call->callee->node : &argument.node);
    const Known* own = name ? find(name->name) : nullptr;
    if (!own || !*own) return nullptr;
    const Definition::Kind kind = (*own)->kind;
    return kind == Definition::Kind::schedule || (kind == Definition::Kind::function && !call) ? own->get() : nullptr;
  }

  DroppedCalls::Reach reach_of(const syntax::Call& call) {
    const auto* callee = std::get_if<Name>(&call.callee->node);
    if (!callee || is_doubtful(callee->name)) return std::nullopt;
    const Known* own = find(callee->name);
    const Function* function = library_function(callee->name);
    if ((own ? !*own : !function) || (function && library_call_acts(*function, call))) return std::nullopt;
    std::vector<const Definition*> reach;
    if (own) reach.push_back(own->get());
    for (const auto& argument : call.arguments) {
      if (const Definition* callback = callback_in(*argument.value)) reach.push_back(callback);
    }
    return reach;
  }

  void check_block(const Block& block, Span extent) {
    scopes_.push_back({std::move(extent)});
    for (const Statement& statement : block) {
      const ScopedValue place(place_, &statement.span);
      const auto* define = std::get_if<Define>(&statement.node);
      const auto* let = std::get_if<Let>(&statement.node);
      if (define) declare(Kind::definition, define->definition->word, define->definition);
      if (let) declare(let->is_param ? Kind::param : Kind::let, let->pattern);
    }
    for (const Statement& statement : block) {
      const ScopedValue place(place_, &statement.span);
      std::visit(*this, statement.node);
    }
    scopes_.pop_back();
  }

  void check(const Block& block) {
    if (!block.empty()) check_block(block, extent_of(block));
  }

  void check(const Definition& definition) {
    const ScopedValue schedule(in_schedule_, in_schedule_ || definition.kind == Definition::Kind::schedule);
    const ScopedValue network(in_network_, definition.kind == Definition::Kind::network);
    const ScopedValue inside(definition_, &definition);
    if (seeks_dropped_calls()) dropped_.add_definition(definition);
    scopes_.push_back({*place_});
    for (const syntax::Parameter& parameter : definition.parameters) {
      check(parameter.default_value);
      declare(Kind::parameter, parameter.word);
    }
    if (definition.kind == Definition::Kind::network) declare_groups(definition.body);
    check(definition.body);
    scopes_.pop_back();
  }

  void declare_groups(const Block& body) {
    for (const char* word : {"visible", "hidden"}) scopes_.back().names[Symbol(word)];
    for (const Statement& statement : body) {
      for_each_within(statement, [&](const Statement& inner) {
        const auto* units = std::get_if<syntax::Units>(&inner.node);
        if (!units) return;
        const ScopedValue place(place_, &inner.span);
        for (const auto& group : units->groups) declare(Kind::group, group.word);
      });
    }
  }

  void check(const Expression& expression) {
    // In a schedule, any name may be a group of the network that will run it.
    const auto* name = std::get_if<Name>(&expression.node);
    if (name && !in_schedule_) require_known(name->name, expression.span);
    const ScopedValue place(place_, &expression.span);
    std::visit(*this, expression.node);
  }
  void check(const ExpressionPointer& expression) {
    if (expression) check(*expression);
  }
  template <typename Part>
  void check(const std::vector<Part>& parts) {
    for (const Part& part : parts) check(part);
  }
  template <typename... Parts>
  void check_all(const Parts&... parts) {
    (check(parts), ...);
  }

  Evaluator& evaluator_;
  const Parsed& parsed_;
  std::unordered_set<Symbol> doubtful_;
  std::vector<Declaration>* declarations_;
  std::vector<Names> scopes_;
  const Span* place_ = nullptr;  // of the statement or expression at hand
  const Definition* definition_ = nullptr;
  bool in_network_ = false;
  bool in_schedule_ = false;
  std::vector<Error> errors_;
  DroppedCalls dropped_;
};

}  // namespace

NameFaults check_names(Evaluator& evaluator, const Parsed& parsed, std::span<const Symbol> known,
                       std::vector<Declaration>* declarations) {
  return NameCheck(evaluator, parsed, declarations).run(known);
}

std::string undefined_text(Symbol name, std::span<const std::string> known) {
  static const std::map<std::string_view, std::string_view> from_python{
      {"True", "write `true`"},
      {"False", "write `false`"},
      {"None", "an unknown value is `?`, and a new axis is `expand_dims(x, axis)`"},
      {"nan", "an unknown value is `?`"},
      {"np", "NumPy's functions need no `np.` before them"},
      {"math", "its functions need no `math.` before them"},
      {"array", "`[1, 2]` is an array as it stands"},
      {"range", "write `0..n` or `arange(start, stop, step)`"},
      {"int", "`trunc(x)` drops a fraction, and `number(text)` reads a string"},
      {"float", "`number(text)` reads a string"},
      {"pow", "a power is written `**`"},
      {"reversed", "write `flip(x)`"},
  };
  const auto habit = from_python.find(name.text());
  return text("`{}` is not defined{}", name.text(),
              habit == from_python.end() ? did_you_mean(name.text(), known) : text("; {}", habit->second));
}

void add_names(const Pattern& pattern, std::vector<Symbol>& names) {
  if (pattern.parts.empty()) names.push_back(pattern.word.name);
  for (const Pattern& part : pattern.parts) add_names(part, names);
}

std::vector<Symbol> declared_names(const Statement& statement) {
  std::vector<Symbol> names;
  if (const auto* define = std::get_if<Define>(&statement.node)) names.push_back(define->definition->word.name);
  if (const auto* let = std::get_if<Let>(&statement.node)) add_names(let->pattern, names);
  return names;
}

std::vector<Symbol> assigned_names(const Statement& statement) {
  std::vector<Symbol> names;
  for_each_within(statement, [&](const Statement& inner) {
    const auto* assign = std::get_if<Assign>(&inner.node);
    if (assign) names.push_back(std::get<Name>(assigned_name(assign->target)->node).name);
  });
  return names;
}

}  // namespace nnp::language
