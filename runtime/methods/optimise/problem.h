#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/methods/optimise/lists.h"

namespace nnp::optimise {

using model::Row;

// A number in fixed point. A sum that is updated a billion times does not drift, and an undo is exact.
using Amount = std::int64_t;
// What an amount of 1 stands for, in a sum of that magnitude. It is a power of two, so whole numbers stay exact.
double quantum_for(double magnitude);

// The feature of each row: 1, or the row's value for off.
using Features = std::vector<std::int8_t>;
// Among features, a row that has no value yet.
inline constexpr std::int8_t undecided = 2;

// A polynomial whose value a search keeps up to date.
struct Form {
  enum class Kind : std::uint8_t {
    summand,      // the terms of degree three or more, whose value is added to the energy
    preference,   // adds its penalty to the energy when it is broken
    requirement,  // from a `require`
    domain,       // a categorical unit has one value
  };

  // Beyond every value, and still safe to subtract one from.
  static constexpr Amount unbounded = Amount{1} << 62;

  Kind kind = Kind::summand;
  bool one_hot = false;   // a requirement or domain that says just this: one of its binary rows is on
  bool excludes = false;  // it holds outside [lowest, highest], and not inside
  Amount constant = 0;
  Amount lowest = 0;
  Amount highest = 0;
  Amount penalty = 0;
  Amount widest_term = 0;  // the most that one term can change
  double mean_term = 1;    // the size of an average coefficient, which is the unit of distance from holding

  bool is_hard() const { return kind >= Kind::requirement; }
  // How far a value is from holding.
  Amount excess(Amount value) const {
    const Amount outside = std::max({lowest - value, value - highest, Amount{0}});
    if (excludes) [[unlikely]]
      return outside == 0 ? static_cast<Amount>(mean_term) : 0;
    return outside;
  }
  bool is_broken(Amount value) const { return excess(value) > 0; }
};

// A term of a form. Its factors are Problem::factors[first, first + degree).
struct Term {
  Amount coefficient = 0;
  std::uint32_t form = 0;
  std::uint32_t first = 0;
  std::uint32_t degree = 0;
};

struct Coupling {
  Amount amount = 0;
  Row row = 0;
};

// Lower is better, and breaking fewer requirements comes first.
struct Score {
  std::uint32_t broken = 0;
  Amount energy = 0;

  auto operator<=>(const Score&) const = default;
};

// A network laid out for changing a few rows at a time. A gaussian unit is taken as a spin. With x the features,
//   E = offset + quantum * (sum linear_r x_r + sum coupling_rq x_r x_q + what the forms add)
struct Problem {
  explicit Problem(const model::Network& network);

  // Energies this close differ by rounding alone. The magnitudes of all terms add up to about 2^60.
  static constexpr Amount tolerance = 1024;

  std::size_t row_count() const { return off.size(); }
  std::int8_t flipped(Row row, std::int8_t feature) const { return static_cast<std::int8_t>(1 + off[row] - feature); }
  std::span<const Row> factors_of(const Term& term) const { return {factors.data() + term.first, term.degree}; }
  Amount coupling(Row a, Row b) const;
  // The energy of a state without what the forms add.
  Amount pairwise_energy(const Features& features) const;

  double offset = 0;
  double quantum = 1;
  Features off;  // for each row: 0, or -1 for a spin
  std::vector<Amount> linear;
  Lists<Coupling> couplings;  // of each row, by rising neighbour

  std::vector<Form> forms;
  Lists<Term> terms;     // of each form
  Lists<Term> mentions;  // the terms that each row is in
  std::vector<Row> factors;

 private:
  void add_form(Form form, const model::Polynomial& polynomial, double form_quantum);
  void add_constraint(const model::Constraint& constraint);
  void add_domains(const model::Group& group);

  std::vector<Amount> coupling_table_;  // for small problems that change several rows at once
};

// The features of a state, in which a unit that is `?` leaves its rows undecided.
Features features_from(const model::Network& network, std::span<const double> state);
std::vector<double> state_from(const model::Network& network, const Features& features);

}  // namespace nnp::optimise
