#include "compiler/model/weight_step.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace nnp::model {
namespace {

constexpr double most_steps = std::numeric_limits<std::int32_t>::max();
// How far, relative to its size, rounding may have taken a value from its multiple of the step.
constexpr double rounding = 8 * std::numeric_limits<double>::epsilon();

// Every value seen so far is a whole multiple of reference / divisions. Dividing one true value, rather
// than taking remainders in turn, keeps rounding from piling up.
class CommonStep {
 public:
  explicit CommonStep(double reference) : reference_(reference) {}

  bool exists() const { return divisions_ <= most_steps; }
  double step() const { return reference_ / divisions_; }

  void include(double value) {
    if (!exists() || value == 0) return;
    const double steps = std::abs(value) / reference_ * divisions_;
    divisions_ *= denominator_of(steps);
  }

 private:
  // That of the first convergent of the continued fraction that matches. A small value may be the
  // difference of larger ones, and carry their rounding, so it is given more room.
  static double denominator_of(double number) {
    long double rest = number;
    double previous = 0;
    double denominator = 1;
    while (denominator <= most_steps) {
      const double scaled = number * denominator;
      if (scaled > most_steps) break;
      if (scaled >= 0.5 && std::abs(scaled - std::rint(scaled)) <= rounding * std::max(scaled, 64.0))
        return denominator;
      rest = 1 / (rest - std::floor(rest));
      previous = std::exchange(denominator, static_cast<double>(std::floor(rest)) * denominator + previous);
    }
    return std::numeric_limits<double>::infinity();
  }

  double reference_;
  double divisions_ = 1;
};

template <typename Visit>
void for_each_term_of_a_field(const Network& network, const Visit& visit) {
  for (Row row = 0; row < network.biases.size(); ++row) visit(row, network.biases[row]);
  for (const Edge& arc : network.arcs) visit(arc.to, arc.weight);
  for (const Edge& edge : network.edges) {
    visit(edge.from, edge.weight);
    visit(edge.to, edge.weight);
  }
  for (const DenseBlock& block : network.blocks) {
    const double* weight = block.weights.data();
    for (Row from = block.rows.begin; from < block.rows.end; ++from) {
      for (Row to = block.columns.begin; to < block.columns.end; ++to, ++weight) {
        visit(from, *weight);
        if (block.rows != block.columns) visit(to, *weight);
      }
    }
  }
}

}  // namespace

std::optional<WeightStep> find_weight_step(const Network& network) {
  std::vector<double> field_bounds(network.row_count());
  double largest = 0;
  for_each_term_of_a_field(network, [&](Row row, double value) {
    field_bounds[row] += std::abs(value);
    largest = std::max(largest, std::abs(value));
  });
  if (largest == 0) return WeightStep{};

  CommonStep common(largest);
  for_each_term_of_a_field(network, [&](Row, double value) { common.include(value); });
  if (!common.exists()) return std::nullopt;
  const double largest_field = std::rint(std::ranges::max(field_bounds) / common.step());
  if (!(largest_field <= most_steps)) return std::nullopt;

  WeightStep found{.step = common.step(), .largest_field = static_cast<std::int32_t>(largest_field)};
  found.largest_weight = found.in_steps(largest);
  return found;
}

}  // namespace nnp::model
