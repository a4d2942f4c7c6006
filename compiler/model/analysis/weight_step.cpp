#include "compiler/model/analysis/weight_step.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>
#include <utility>

#include "compiler/model/analysis/adjacency.h"

namespace nnp::model {
namespace {

constexpr double most_steps = std::numeric_limits<std::int32_t>::max();
// How far, relative to its size, rounding may have taken a value from its multiple of the step.
constexpr double rounding = 8 * std::numeric_limits<double>::epsilon();

// A small value may be the difference of larger ones, and carry their rounding, so it is given more room.
bool is_whole_multiple(double number) {
  return number >= 0.5 && number <= most_steps &&
         std::abs(number - nearest_whole(number)) <= rounding * std::max(number, 64.0);
}

// That of the first convergent of the continued fraction that matches.
double denominator_of(double number) {
  long double rest = number;
  double previous = 0;
  double denominator = 1;
  while (denominator <= most_steps && number * denominator <= most_steps) {
    if (is_whole_multiple(number * denominator)) return denominator;
    rest = 1 / (rest - std::floor(rest));
    previous = std::exchange(denominator, static_cast<double>(std::floor(rest)) * denominator + previous);
  }
  return std::numeric_limits<double>::infinity();
}

template <typename Visit>
void for_each_term_of_a_field(const Network& network, Poll poll, const Visit& visit) {
  for (Row row = 0; row < network.biases.size(); ++row) visit(row, network.biases[row]);
  for (const Edge& arc : network.arcs) visit(arc.to, arc.weight);
  for_each_weight_by_row(network, poll, [&](Row row, Row, double weight) { visit(row, weight); });
  const auto& [terms, functions] = network.higher_terms;
  for (std::size_t term = 0; term < terms.term_count(); ++term) {
    for (const Row row : terms.factors(term)) visit(row, terms.coefficient(term));
  }
  // These are in no row's field, so they are added up past the last.
  for (const FunctionTerm& term : functions) visit(network.row_count(), term.coefficient);
  for (const Constraint& constraint : network.constraints) visit(network.row_count(), constraint.penalty.value_or(0));
}

// The largest step that is a multiple of reference / divisions. Dividing one true value, rather than taking
// remainders in turn, keeps rounding from piling up.
std::optional<double> find_step(const Network& network, double reference, double most_divisions, Poll poll) {
  double divisions = 1;
  std::int64_t multiple = 0;
  const auto take = [&](double value) {
    if (value == 0) return;
    double steps = std::abs(value) / reference * divisions;
    if (!is_whole_multiple(steps)) {
      const double finer = denominator_of(steps);
      divisions *= finer;
      if (divisions > most_divisions) return;
      steps *= finer;
      multiple *= static_cast<std::int64_t>(finer);
    }
    if (multiple != 1) multiple = std::gcd(multiple, std::llround(steps));
  };
  // Whole weights take few values, and one that was taken before changes nothing.
  std::array<double, 1024> taken{};
  for_each_term_of_a_field(network, poll, [&](Row, double value) {
    double& slot = taken[std::bit_cast<std::uint64_t>(std::abs(value)) * 0x9e3779b97f4a7c15 >> 54];
    if (slot != std::abs(value) && divisions <= most_divisions) take(slot = std::abs(value));
  });
  if (divisions > most_divisions) return std::nullopt;
  return reference * static_cast<double>(multiple) / divisions;
}

}  // namespace

std::optional<WeightStep> find_weight_step(const Network& network, Poll poll) {
  std::vector<double> field_bounds(network.row_count() + 1);
  double largest = 0;
  for_each_term_of_a_field(network, poll, [&](Row row, double value) {
    field_bounds[row] += std::abs(value);
    largest = std::max(largest, std::abs(value));
  });
  if (largest == 0) return WeightStep{};

  // The ratio of two long numbers is ambiguous within rounding, so plain fractions get the first try.
  std::optional<double> step = find_step(network, 1, 1e6, poll);
  if (!step) step = find_step(network, largest, most_steps, poll);
  if (!step) return std::nullopt;
  const double largest_field = std::rint(std::ranges::max(field_bounds) / *step);
  if (!(largest_field <= most_steps)) return std::nullopt;

  WeightStep found{.step = *step, .largest_field = static_cast<std::int32_t>(largest_field)};
  found.largest_weight = found.in_steps(largest);
  return found;
}

}  // namespace nnp::model
