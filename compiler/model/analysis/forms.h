#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "compiler/model/analysis/interval.h"
#include "compiler/model/analysis/lists.h"
#include "compiler/model/network.h"
#include "compiler/model/poll.h"

// All of a network beyond its biases and weights, as sums that can be kept up to date while units change.
//
//   minimize 3 * abs(w @ x - 13)                  one form, w @ x - 13, that adds 3 * |value| to the energy
//   require sum(x) <= 4                           one form, sum(x), with a highest value of 4
//   require maximum(a @ x, b @ x) <= 9            two forms as operands, and a third that combines them
namespace nnp::model {

// The feature of each row of a network without gaussian units: 1, or the row's value for off.
using Features = std::vector<std::int8_t>;

// Among features, a row that has no value yet.
inline constexpr std::int8_t undecided = 2;

inline constexpr std::uint32_t no_index = ~std::uint32_t{0};

// How a form is made of two earlier ones. Without an operator it is the sum of the two, each times its scale.
struct Combination {
  std::optional<Operator> op;
  std::array<std::uint32_t, 2> operands{};
  std::array<double, 2> scales{1, 1};
  int exponent = 1;

  template <typename Number>
  Number of(const std::vector<Number>& values) const {
    const Number a = values[operands[0]] * scales[0];
    const Number b = values[operands[1]] * scales[1];
    return op ? model::apply(*op, a, b, exponent) : a + b;
  }
};

// A polynomial, or a combination of other forms, and what its value is for. A polynomial's coefficients are rounded
// to where no sum of them rounds, so a value that is updated a billion times does not drift.
struct Form {
  enum class Use : std::uint8_t {
    summand,      // it adds coefficient * (its value held within the bounds, or the size of that) ** exponent
    operand,      // of its parent
    preference,   // it adds the coefficient when it is broken
    requirement,  // from a `require`
    domain,       // a categorical unit has one value
  };

  Use use = Use::operand;
  bool takes_size = false;  // of a summand
  bool excludes = false;    // a constraint that holds outside the bounds, and not inside
  bool is_one_hot = false;  // a requirement or domain that says just this: one of its binary rows is on
  int exponent = 1;
  std::uint32_t parent = no_index;
  std::uint32_t root = 0;                // its last ancestor, or itself
  std::uint32_t combination = no_index;  // among Forms::combinations
  std::uint32_t constraint = no_index;   // among the network's
  double constant = 0;
  double coefficient = 0;
  Interval bounds{-std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};
  double widest_term = 0;  // the most that one term can change
  double mean_term = 1;    // the size of an average coefficient, which is the unit of distance from holding

  bool is_constraint() const { return use >= Use::preference; }
  bool is_hard() const { return use >= Use::requirement; }
  // Whether a constraint is broken, or holds, at every value in the range.
  bool is_lost(Interval range) const { return excludes ? lies_inside(range) : lies_outside(range); }
  bool is_safe(Interval range) const { return excludes ? lies_outside(range) : lies_inside(range); }
  bool is_broken(double value) const { return is_lost({value, value}); }
  // The least that it adds to the energy at any value in the range.
  double least_energy(Interval range) const;

 private:
  bool lies_inside(Interval range) const { return bounds.low <= range.low && range.high <= bounds.high; }
  bool lies_outside(Interval range) const {
    return range.high < bounds.low || range.low > bounds.high || bounds.low > bounds.high;
  }
};

// Its factors are Forms::factors[first, first + degree).
struct Term {
  double coefficient = 0;
  std::uint32_t form = 0;
  std::uint32_t first = 0;
  std::uint32_t degree = 0;
};

// An integer unit, whose rows are [first, first + digits.count()). To the forms they are binary rows like any others.
struct IntegerRows {
  Row first = 0;
  Digits digits;

  double value_at(std::span<const std::int8_t> features) const;
  void set(std::span<std::int8_t> features, double value) const;
};

// A constraint that no state can break has no form.
struct Forms {
  std::size_t size() const { return list.size(); }
  const Form& operator[](std::size_t form) const { return list[form]; }
  std::size_t row_count() const { return off.size(); }
  std::int8_t flipped(Row row, std::int8_t feature) const { return static_cast<std::int8_t>(1 + off[row] - feature); }
  std::span<const Row> factors_of(const Term& term) const { return {factors.data() + term.first, term.degree}; }
  const Term& term(std::uint32_t index) const { return terms.items()[index]; }
  std::vector<double> values_at(const Features& features) const;
  // Null unless the row is a digit.
  const IntegerRows* integer_at(Row row) const {
    return integer_of.empty() || integer_of[row] == no_index ? nullptr : &integers[integer_of[row]];
  }
  // With each integer in its usual spelling, so that equal states have equal features.
  Features respelled(Features features) const;

  Features off;            // for each row: 0, or -1 for a spin
  std::vector<Form> list;  // each after its operands; the terms of degree three or more come first, if there are any
  std::vector<Combination> combinations;
  Lists<Term> terms;              // of each form
  Lists<std::uint32_t> mentions;  // the terms that each row is in, rising
  std::vector<Row> factors;
  std::vector<IntegerRows> integers;
  std::vector<std::uint32_t> integer_of;  // each row, among those; empty if there are none
};

// No gaussian unit may be in a higher term or a constraint.
Forms forms_of(const Network& network, Poll poll);

// Whether the ranges of its terms leave the constraint any way to be broken.
bool may_break(const Network& network, const Constraint& constraint);

// The values of a constraint's difference that count as meeting it or, for `!=`, as breaking it.
Interval bounds_of(const Constraint& constraint);

// The features of a state, in which a unit that is NaN leaves its rows undecided. Those of gaussian units mean nothing.
Features features_from(const Network& network, std::span<const double> state);
std::vector<double> state_from(const Network& network, std::span<const std::int8_t> features);

}  // namespace nnp::model
