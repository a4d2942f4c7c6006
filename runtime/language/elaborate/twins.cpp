#include "runtime/language/elaborate/twins.h"

#include <algorithm>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/elaborate/formula.h"
#include "runtime/language/evaluate/operators.h"

namespace nnp::language {
namespace {

void check_has_twin(const Space& space, bool is_twins) {
  if (!space.is_schedule) fail("only a chain has a twin, so `twin` belongs in a schedule's `record`");
  if (is_twins) fail("this is already in the twin, which has no twin of its own");
}

model::Expression moved_to_twin(const model::Expression& expression, model::Row rows) {
  model::Expression moved;
  moved.polynomial.constant = expression.polynomial.constant;
  std::vector<model::Row> factors;
  for (std::size_t term = 0; term < expression.polynomial.term_count(); ++term) {
    factors.clear();
    for (const model::Row row : expression.polynomial.factors(term)) factors.push_back(row + rows);
    moved.polynomial.add_term(expression.polynomial.coefficient(term), factors);
  }
  for (const auto& [coefficient, function] : expression.functions) {
    if (function->operands.empty()) fail("`twin` takes units and expressions in them, but not `energy`");
    model::Function same = *function;
    for (model::Expression& operand : same.operands) operand = moved_to_twin(operand, rows);
    moved.functions.push_back({coefficient, std::make_shared<const model::Function>(std::move(same))});
  }
  return moved;
}

}  // namespace

Value twin_of(const Value& value) {
  if (const Units* units = value.as<Units>()) {
    bool is_twins = false;
    for (std::size_t index = 0; index < units->count(); ++index)
      is_twins = is_twins || units->unit(index) >= units->space().own_units();
    check_has_twin(units->space(), is_twins);
    return std::make_shared<Units>(units->of_twin());
  }
  if (!holds_units(value)) value.refuse("units, as in a schedule's `record q = mean(s * twin(s))`");
  if (value.is(Value::Kind::list))
    return map_values(value, [](const Value& element) { return holds_units(element) ? twin_of(element) : element; });
  Formula formula = formula_of(value);
  if (!formula.space.network) return value;
  const model::Expression expression = formula.sum.expression(check_interrupt);
  check_has_twin(formula.space, mentions_twin(expression, formula.space));
  formula.sum = model::Sum(moved_to_twin(expression, formula.space.network->row_count() / 2));
  return std::make_shared<Formula>(std::move(formula));
}

bool mentions_twin(const model::Expression& expression, const Space& space) {
  bool found = false;
  const auto is_twins = [first = space.network->row_count() / 2](model::Row row) { return row >= first; };
  for_each_polynomial(expression, [&](const model::Polynomial& polynomial) {
    found = found || std::ranges::any_of(polynomial.all_factors(), is_twins);
  });
  return found;
}

}  // namespace nnp::language
