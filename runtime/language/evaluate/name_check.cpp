#include "runtime/language/evaluate/name_check.h"

#include <algorithm>
#include <map>

#include "compiler/diagnostics/suggest.h"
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

// A block's names count as bound all through it, as a function may use those that come after it.
// A use before the binding is left for the evaluator to find.
class NameCheck {
 public:
  NameCheck(Evaluator& evaluator, std::span<const Symbol> known) : evaluator_(evaluator), scopes_(1) {
    for (const Symbol name : known) declare(name);
  }

  void check(const Block& block) {
    scopes_.emplace_back();
    for (const Statement& statement : block) {
      const auto* define = std::get_if<Define>(&statement.node);
      for (const Symbol name : declared_names(statement)) declare(name, define ? define->definition : nullptr);
    }
    for (const Statement& statement : block) std::visit(*this, statement.node);
    scopes_.pop_back();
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
    scopes_.emplace_back();
    for (const Clause& clause : node.clauses) {
      check(clause.value);
      if (clause.pattern) declare(*clause.pattern);
    }
    check(node.item);
    scopes_.pop_back();
  }
  void operator()(const syntax::Call& node) {
    const auto* callee = std::get_if<Name>(&node.callee->node);
    if (callee) require_known(callee->name, node.callee->span);
    if (callee) check_arguments(callee->name, node);
    check(node.callee);
    for (const auto& argument : node.arguments) check(argument.value);
  }

  void operator()(const Use&) {}
  void operator()(const Leave&) {}
  void operator()(const Define& node) { check(*node.definition); }
  void operator()(const Let& node) { check(node.value); }
  void operator()(const If& node) { check_all(node.conditions, node.blocks); }
  void operator()(const While& node) { check_all(node.condition, node.body); }
  void operator()(const Return& node) { check(node.value); }
  void operator()(const Evaluate& node) { check(node.value); }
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
  void operator()(const For& node) {
    check(node.values);
    scopes_.emplace_back();
    declare(node.pattern);
    check(node.body);
    scopes_.pop_back();
  }
  void operator()(const Assign& node) {
    const Expression& root = *assigned_name(node.target);
    const Symbol name = std::get<Name>(root.node).name;
    Known* known = find(name);
    if (!known) {
      const std::string suggestion = did_you_mean(name.text(), own_names());
      throw Error(text("`{0}` has no value to replace{1}", name.text(),
                       suggestion.empty() ? text("; to declare it, write `let {} = ...`", name.text()) : suggestion),
                  root.span);
    }
    known->reset();
    check_all(node.target, node.value);
  }

 private:
  // The definition that a name is sure to mean, or null.
  using Known = std::shared_ptr<const Definition>;

  void declare(Symbol name, const Known& definition = nullptr) {
    const auto [entry, is_new] = scopes_.back().emplace(name, definition);
    if (!is_new) entry->second.reset();
  }
  void declare(const Pattern& pattern) {
    std::vector<Symbol> names;
    add_names(pattern, names);
    for (const Symbol name : names) declare(name);
  }

  Known* find(Symbol name) {
    const auto scope =
        std::find_if(scopes_.rbegin(), scopes_.rend(), [&](const auto& each) { return each.contains(name); });
    return scope == scopes_.rend() ? nullptr : &scope->at(name);
  }

  std::vector<std::string> own_names() const {
    std::vector<std::string> names;
    for (const auto& scope : scopes_) {
      for (const auto& entry : scope) names.push_back(entry.first.text());
    }
    std::ranges::sort(names);
    return names;
  }

  void require_known(Symbol name, const Span& span) {
    if (find(name) || (!name.is_private() && evaluator_.library().contains(name))) return;
    std::vector<std::string> names = own_names();
    std::ranges::move(evaluator_.library().names(), std::back_inserter(names));
    throw Error(undefined_text(name, names), span);
  }

  void check_arguments(Symbol callee, const syntax::Call& call) {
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
      const Value& value = *evaluator_.library().find(callee, evaluator_);
      if (value.is(Value::Kind::function)) value.function().match(arguments);
    });
  }

  void check(const Definition& definition) {
    const ScopedValue schedule(in_schedule_, in_schedule_ || definition.kind == Definition::Kind::schedule);
    scopes_.emplace_back();
    for (const syntax::Parameter& parameter : definition.parameters) {
      check(parameter.default_value);
      declare(parameter.word.name);
    }
    if (definition.kind == Definition::Kind::network) declare_groups(definition.body);
    check(definition.body);
    scopes_.pop_back();
  }

  void declare_groups(const Block& body) {
    for (const char* word : {"visible", "hidden"}) declare(Symbol(word));
    for (const Statement& statement : body) {
      for_each_within(statement, [&](const Statement& inner) {
        const auto* units = std::get_if<syntax::Units>(&inner.node);
        if (!units) return;
        for (const auto& group : units->groups) declare(group.word.name);
      });
    }
  }

  void check(const Expression& expression) {
    // In a schedule, any name may be a group of the network that will run it.
    const auto* name = std::get_if<Name>(&expression.node);
    if (name && !in_schedule_) require_known(name->name, expression.span);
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
  std::vector<std::unordered_map<Symbol, Known>> scopes_;
  bool in_schedule_ = false;
};

}  // namespace

void check_names(Evaluator& evaluator, const Block& statements, std::span<const Symbol> known) {
  NameCheck(evaluator, known).check(statements);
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
