#include <cmath>

#include "runtime/base/interrupt.h"
#include "runtime/language/builtins/builtin.h"
#include "runtime/language/elaborate/formula.h"
#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/evaluate/indexing.h"
#include "runtime/language/evaluate/program.h"
#include "runtime/language/values/text.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;

Value print(Call& call) {
  std::string line;
  for (const Argument& argument : call.rest()) {
    if (&argument != &call.rest().front()) line += ' ';
    line += to_text(argument.value);
  }
  call.write(line + '\n');
  return {};
}

// Why a condition does not hold; empty for a plain `false`.
std::optional<std::string> fault_in(const Value& condition) {
  if (holds_units(condition))
    fail("an assertion cannot depend on the values of units; a constraint is written `require`");
  if (condition.is(Kind::list)) {
    for (const Value& item : condition.list().items) {
      check_interrupt();
      if (auto fault = fault_in(item)) return fault;
    }
    return std::nullopt;
  }
  if (!condition.is_numeric()) condition.refuse("a condition");
  const Array array = condition.array();
  if (array.size() == 0) return ": it has no elements";
  std::size_t first = 0;
  std::size_t failures = 0;
  for (std::size_t index = 0; index < array.size(); ++index) {
    if (!is_true(array[index]) && failures++ == 0) first = index;
  }
  if (failures == 0) return std::nullopt;
  const char* because = std::isnan(array[first]) ? ", where it is `?`" : "";
  if (array.rank() == 0) return *because ? ": it is `?`" : "";
  return text(" for {} of {} elements, first at {}{}", failures, array.size(), position_text(array.shape(), first),
              because);
}

Value assert_holds(Call& call) {
  const auto fault = call.about("condition", fault_in);
  if (!fault) return {};
  if (call.has("message")) call.fail_at("condition", "{}", to_text(call.value("message")));
  call.fail_at("condition", "this assertion fails{}", *fault);
}

Value near(Call& call) {
  const Array a = call.array("a");
  const Array b = call.array("b");
  const Array distance = map_blocks(combine(Operation::subtract, a, b), elementary::abs);
  // Equal infinities have no distance.
  return combine(Operation::logical_or, combine(Operation::equal, a, b),
                 combine(Operation::less_equal, distance, call.array("tolerance")));
}

Value seed(Call& call) {
  call.evaluator().set_seed(call.count("n"));
  return {};
}

Value here(Call& call) { return beside(call.span(), call.string("path")); }

Value error(Call& call) { throw Error(to_text(call.value("message"))); }

Value warn(Call& call) {
  call.warn(to_text(call.value("message")));
  return {};
}

Value given(Call& call) { return call.has("parameter"); }

Value type(Call& call) {
  const Value& value = call.value("x");
  if (!shape_of(value).empty()) return "array";
  const std::string description = value.description();
  return description.substr(description.find(' ') + 1);
}

Value fields(Call& call) {
  const std::vector<std::string> names = field_names(call.value("x"));
  return stack_values({names.begin(), names.end()});
}

}  // namespace

extern const Topic core_topic{
    "Scripts",
    {
        {"print(values...)",
         "Writes the values on one line, with spaces between. A number is in the shortest form that reads back the "
         "same.",
         print},
        {"assert(condition, message = ...)",
         "Stops the script unless the condition has elements and all of them are true.", assert_holds},
        {"near(a, b, tolerance = 1e-9)", "Whether `abs(a - b) <= tolerance`, element by element.", near},
        {"seed(n)",
         "Sets the seed, from which each random call takes a fresh stream. It is 0 at first, and `--seed` wins over "
         "it.",
         seed},
        {"here(path)", "The path as seen from the script's folder. Other paths start at the working directory.", here},
        {"error(message)", "Stops the script with the message.", error},
        {"warn(message)", "Writes the message on standard error, and goes on.", warn},
        {"given(parameter = ...)", "Whether a parameter that is declared as `name = ...` has a value.", given},
        {"type(x)",
         "A word for the kind of value: \"number\", \"boolean\", \"string\", \"array\", \"record\", \"function\", "
         "\"graph\", \"network\", \"schedule\" or \"result\", among others.",
         type},
        {"fields(x)", "The names that can follow `x.`: a record's fields, a table's columns or a state's groups.",
         fields},
    }};

}  // namespace nnp::language
