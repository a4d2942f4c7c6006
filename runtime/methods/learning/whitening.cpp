#include "runtime/methods/learning/whitening.h"

#include <algorithm>
#include <cmath>

#include "runtime/methods/learning/parameters.h"
#include "runtime/methods/learning/strips.h"

namespace nnp::learning {
namespace {

// A feature that hardly ever varies would otherwise take huge steps.
constexpr double least_variance = 1e-3;

}  // namespace

Whitening::Whitening(const model::Network& network, const Array& states, std::span<const double> shares,
                     double weight_decay)
    : source_means_(network.row_count()), target_means_(network.row_count()) {
  const std::vector<inference::UnitInfo> units = inference::unit_infos(network);
  std::vector<double> variances(network.row_count());
  std::vector<double> state(units.size());
  for (std::size_t item = 0; item < shares.size(); ++item) {
    states.copy_to(item * state.size(), state);
    for (model::Unit unit = 0; unit < state.size(); ++unit) {
      const model::Row row = units[unit].row(units[unit].is_categorical() ? place_of(units[unit], state[unit]) : 0);
      const double feature = units[unit].feature_of_value(state[unit]);
      source_means_[row] += shares[item] * feature;
      variances[row] += shares[item] * feature * feature;
    }
  }
  if (!network.is_directed()) target_means_ = source_means_;

  std::vector<double> curvatures;  // of a row's log probability in its field
  for (model::Row row = 0; row < variances.size(); ++row) {
    variances[row] = std::max(variances[row] - source_means_[row] * source_means_[row], 0.0) + least_variance;
    curvatures.push_back(network.group_of_row(row).domain == model::Domain::gaussian ? 1 : variances[row]);
    bias_scales_.push_back(1 / std::sqrt(curvatures[row]));
  }
  for_each_term(network, [&](std::span<const model::Row> rows, double) {
    if (rows.size() > 2) return;
    const double back = network.is_directed() ? 0 : variances[rows[1]] * curvatures[rows[0]];
    const double curvature = std::min(variances[rows[0]] * curvatures[rows[1]] + back + weight_decay, 1e60);
    pairs_.push_back({rows[0], rows[1], static_cast<float>(1 / std::sqrt(curvature))});
  });
}

void Whitening::add_mean_fields(double multiple, std::span<double> parameters) const {
  const double* weight = parameters.data() + bias_scales_.size();
  for (auto pair = pairs_.begin(); pair != pairs_.end();) {
    const model::Row from = pair->from;
    const double source = multiple * source_means_[from];
    double back = 0;
    for (; pair != pairs_.end() && pair->from == from; ++pair, ++weight) {
      parameters[pair->to] += *weight * source;
      back += *weight * target_means_[pair->to];
    }
    parameters[from] += multiple * back;
  }
}

std::vector<double> Whitening::point_of(std::vector<double> parameters) const {
  add_mean_fields(1, parameters);
  double* next = parameters.data();
  for (const double scale : bias_scales_) *next++ /= scale;
  for (const Pair& pair : pairs_) *next++ /= pair.scale;
  return parameters;
}

void Whitening::find_parameters(std::span<const double> point, std::span<double> parameters) const {
  std::size_t place = 0;
  for (; place < bias_scales_.size(); ++place) parameters[place] = point[place] * bias_scales_[place];
  for (const Pair& pair : pairs_) {
    parameters[place] = point[place] * pair.scale;
    ++place;
  }
  std::ranges::copy(point.subspan(place), parameters.subspan(place).begin());
  add_mean_fields(-1, parameters);
}

void Whitening::pull_back(std::span<double> gradient) const {
  double* slope = gradient.data() + bias_scales_.size();
  for (const auto& [from, to, scale] : pairs_) {
    *slope = scale * (*slope - gradient[to] * source_means_[from] - gradient[from] * target_means_[to]);
    ++slope;
  }
  for (std::size_t row = 0; row < bias_scales_.size(); ++row) gradient[row] *= bias_scales_[row];
}

}  // namespace nnp::learning
