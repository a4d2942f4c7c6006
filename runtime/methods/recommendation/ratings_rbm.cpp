#include "runtime/methods/recommendation/ratings_rbm.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "runtime/methods/learning/parameters.h"

namespace nnp::recommendation {
namespace {

using namespace model;

[[noreturn]] void refuse(std::string_view fault) {
  throw Error(text("this network does not suit ratings: {}", fault))
      .with_note(
          "`Recommender(ratings)` makes one that does: `visible v[ratings.items] : categorical(ratings.levels)`, "
          "`hidden h[n] : binary` and `v <-> h`");
}

std::vector<double> values_of(const Group& group) {
  if (group.domain == Domain::categorical) return group.values;
  return {group.domain == Domain::spin ? -1.0 : 0.0, 1.0};
}

std::vector<double> standardised(std::vector<double> values) {
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / values.size();
  double variance = 0;
  for (double& value : values) {
    value -= mean;
    variance += value * value / values.size();
  }
  for (double& value : values) value /= std::sqrt(variance);
  return values;
}

// Where a network's rows lie in a machine. A two-valued unit has one row, which its two levels share with
// opposite signs.
class Layout {
 public:
  Layout(const Network& network, const RatingsRbm& machine)
      : machine_(machine), items_(item_group_of(network)), half_gap_((machine.levels[1] - machine.levels[0]) / 2) {}

  bool is_visible(Row row) const { return items_.rows.contains(row); }
  std::size_t hidden_index(Row row) const { return row < items_.rows.begin ? row : row - items_.rows.size(); }

  // Of a visible row, in an array with `width` numbers for each level.
  void set(std::vector<float>& values, Row row, std::size_t width, std::size_t column, double value) const {
    const std::size_t place = row - items_.rows.begin;
    if (items_.domain == Domain::categorical) {
      values[place * width + column] = value;
    } else {
      values[machine_.row(place, 0) * width + column] = -half_gap_ * value;
      values[machine_.row(place, 1) * width + column] = half_gap_ * value;
    }
  }

  double get(const std::vector<float>& values, Row row, std::size_t width, std::size_t column) const {
    const std::size_t place = row - items_.rows.begin;
    if (items_.domain == Domain::categorical) return values[place * width + column];
    return (values[machine_.row(place, 1) * width + column] - values[machine_.row(place, 0) * width + column]) /
           (2 * half_gap_);
  }

 private:
  const RatingsRbm& machine_;
  const Group& items_;
  double half_gap_;
};

// Half the sum of each row's weights, which counting the hidden units from one half moves into its bias.
void shift_biases(const RatingsRbm& machine, std::vector<float>& biases, double sign) {
  for (std::size_t row = 0; row < biases.size(); ++row) {
    const auto weights = machine.weights.begin() + row * machine.hidden;
    biases[row] += sign * std::accumulate(weights, weights + machine.hidden, 0.0) / 2;
  }
}

// Training on ratings moves an item's weights only in proportion to the levels, which no other training does.
bool has_weights_in_proportion(const Network& network) {
  if (network.groups.size() != 2 || network.blocks.size() != 1) return false;
  const Group& items = network.groups.front();
  const DenseBlock& block = network.blocks.front();
  if (items.values.size() < 2 || block.rows != items.rows) return false;
  const std::vector<double> scores = standardised(items.values);
  const std::size_t width = block.columns.size();
  double largest = 0;
  double misfit = 0;
  for (std::size_t cell = 0; cell < block.weights.size(); ++cell) {
    const std::size_t level = cell / width % scores.size();
    const double first = block.weights[cell - level * width];
    largest = std::max(largest, std::abs(first));
    misfit = std::max(misfit, std::abs(block.weights[cell] * scores[0] - first * scores[level]));
  }
  constexpr double rounding = 1e-4;
  return misfit < rounding * largest;
}

}  // namespace

bool learned_from_ratings(const Network& network) {
  if (network.training != Training::none) return network.training == Training::on_ratings;
  // A saved file need not say how its network was trained.
  return network.name == "Recommender" && has_weights_in_proportion(network);
}

const Group& item_group_of(const Network& network) {
  const auto is_visible = [](const Group& group) { return group.role != Role::hidden; };
  if (std::ranges::count_if(network.groups, is_visible) != 1) refuse("it must have just one visible group");
  const Group& items = *std::ranges::find_if(network.groups, is_visible);
  if (items.dimensions.size() != 1) refuse("its visible group must have one dimension, the items");
  if (items.domain == Domain::gaussian) refuse("its visible units must be categorical, binary or spins");
  for (const Group& group : network.groups) {
    if (!is_visible(group) && group.domain != Domain::binary) refuse("its hidden units must be binary");
  }
  if (!network.is_pairwise()) refuse("it has constraints or higher terms");
  return items;
}

RatingsRbm::RatingsRbm(const Network& network) {
  const Group& group = item_group_of(network);
  items = group.units.size();
  hidden = network.unit_count() - items;
  levels = values_of(group);
  if (levels.size() < 2) refuse("its visible units must have two values or more");
  scores = standardised(levels);
  biases.resize(items * levels.size());
  weights.resize(biases.size() * hidden);

  const Layout layout(network, *this);
  for (Row row = 0; row < network.row_count(); ++row) {
    if (layout.is_visible(row)) {
      layout.set(biases, row, 1, 0, network.biases[row]);
    } else {
      hidden_biases.push_back(network.biases[row]);
    }
  }
  std::size_t connections = 0;
  for_each_connection(network, [&](Row from, Row to, double weight) {
    if (layout.is_visible(from) == layout.is_visible(to)) refuse("it has a connection within a layer");
    if (layout.is_visible(to)) std::swap(from, to);
    layout.set(weights, from, hidden, layout.hidden_index(to), weight);
    ++connections;
  });
  if (connections != group.rows.size() * hidden) refuse("every item must be connected to every hidden unit");
  shift_biases(*this, biases, 1);
}

Network RatingsRbm::network(Network original) const {
  const Layout layout(original, *this);
  std::vector<float> plain_biases = biases;
  shift_biases(*this, plain_biases, -1);
  std::vector<double> parameters;
  parameters.reserve(original.row_count() + weights.size());
  for (Row row = 0; row < original.row_count(); ++row) {
    parameters.push_back(layout.is_visible(row) ? layout.get(plain_biases, row, 1, 0)
                                                : hidden_biases[layout.hidden_index(row)]);
  }
  for_each_connection(original, [&](Row from, Row to, double /*weight*/) {
    if (layout.is_visible(to)) std::swap(from, to);
    parameters.push_back(layout.get(weights, from, hidden, layout.hidden_index(to)));
  });
  learning::set_parameters(original, parameters);
  original.training = Training::on_ratings;
  return original;
}

}  // namespace nnp::recommendation
