#pragma once

#include <vector>

#include "compiler/model/algebra.h"
#include "compiler/model/expression.h"
#include "runtime/array/elementwise.h"
#include "runtime/language/values/units.h"

// Values that depend on the state of a network. With Units, they are the "expressions in units".
namespace nnp::language {

class Formula final : public Object {
 public:
  Formula(Space where, model::Sum value) : space(std::move(where)), sum(std::move(value)) {}

  std::string description() const override { return "an expression in units"; }

  Space space;  // of a constant, none
  model::Sum sum;
  bool is_truth = false;  // it is always 0 or 1
};

// Of one or two operands. In a network it refuses what only a `record` may use, by that spelling.
Formula function_of(std::variant<model::Operator, model::RecordOperator> op, std::span<const Formula> operands,
                    std::string_view spelling = {});

// The elements of an array of expressions in units, ready to be summed with many rows of numbers.
class Summands {
 public:
  explicit Summands(const Value& array);

  // Of the elements first, first + stride and so on, one for each weight. It is the number 0 if all the weights are.
  Value weighted_sum(std::size_t first, std::size_t stride, std::span<const double> weights) const;

 private:
  Space space_;
  std::vector<model::Expression> expressions_;
};

// Comparisons that must all hold. They stay as written, for `require` to see, until they are used as a number.
class Condition final : public Object {
 public:
  struct Comparison {
    Operation operation;
    Value left;
    Value right;
  };

  explicit Condition(std::vector<Comparison> parts) : comparisons(std::move(parts)) {}

  std::string description() const override { return "a comparison of units"; }

  std::vector<Comparison> comparisons;
  // If these are here, the one comparison counts them: at least 1 for `any`, or at most 0 for its negation.
  std::vector<Value> alternatives;
};

// It is Units, a Formula or a Condition, or a list with one in it.
bool holds_units(const Value& value);

// Of a number, one unit, a Formula, or a Condition as 0 or 1.
Formula formula_of(const Value& value);
// The same, but it must be 0 or 1.
Formula truth_of(const Value& value);

// Of comparisons that must all hold, if any is of sums: what is above zero just where one fails.
std::optional<Formula> shortfall_of_sums(const Value& condition);
// From the d of `d < 0`, or of `d > 0`, that of the same comparison with `<=` or `>=`. It must take whole steps.
Formula made_inclusive(Formula difference, bool is_upper_bound);

// The operands are numbers and single expressions in units.
Value apply_to_units(Operation operation, const Value& left, const Value& right);
// Joins the values two at a time, and then the results, so that a long product or maximum nests only a little.
Value apply_to_all(Operation operation, std::span<const Value> values);
Value negate_condition(const Value& value);
// What `and` or `or` makes of single expressions in units, where taking them two at a time would be dear.
std::optional<Value> join_at_once(Operation operation, std::span<const Value> conditions);

}  // namespace nnp::language
