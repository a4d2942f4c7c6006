#include "runtime/methods/inference/scaled_network.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

constexpr std::array<double, 2> binary_values{0, 1};
constexpr std::array<double, 2> spin_values{-1, 1};

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

std::span<const double> values_of(const model::Group& group) {
  switch (group.domain) {
    case Domain::binary:
      return binary_values;
    case Domain::spin:
      return spin_values;
    case Domain::categorical:
    case Domain::gaussian:
      break;
    case Domain::integer:  // inference is given them as categorical units
      fail("`{}` is an integer, which this cannot sum over", group.name);
  }
  return group.values;
}

std::vector<Unit> visible_units(const model::Network& network) {
  std::vector<Unit> units;
  for (const model::Group& group : network.groups) {
    if (group.role == model::Role::hidden) continue;
    for (Unit unit = group.units.begin; unit < group.units.end; ++unit) units.push_back(unit);
  }
  return units;
}

void check_sizes(std::span<const double> values) {
  constexpr double largest = 1e150;  // so that sums and squares stay finite
  if (std::ranges::any_of(values, [](double value) { return std::abs(value) > largest; })) {
    fail("a bias or weight is too large to compute with at this temperature");
  }
}

// None where the analysis's own will do.
std::optional<model::Adjacency> links_at(const model::Analysis& analysis, double temperature) {
  if (temperature == 1) return std::nullopt;
  model::Adjacency links = analysis.adjacency();
  for (double& weight : links.weights) weight /= temperature;
  return links;
}

}  // namespace

Row UnitInfo::row_of_value(double value) const {
  return first_row + (is_categorical() ? std::ranges::find(values, value) - values.begin() : 0);
}

double UnitInfo::log_sum(const double* fields, double temperature) const {
  const double field = fields[0];
  switch (domain) {
    case Domain::binary:
      return softplus(field);
    case Domain::spin:
      return softplus(2 * field) - field;
    case Domain::gaussian:
      return (temperature * field * field + std::log(2 * std::numbers::pi * temperature)) / 2;
    case Domain::categorical:
    case Domain::integer:
      break;
  }
  return log_sum_exp({fields, values.size()});
}

void UnitInfo::expect(const double* fields, double temperature, double* means) const {
  switch (domain) {
    case Domain::binary:
      means[0] = 1 / (1 + std::exp(-fields[0]));
      break;
    case Domain::spin:
      means[0] = std::tanh(fields[0]);
      break;
    case Domain::gaussian:
      means[0] = temperature * fields[0];
      break;
    case Domain::categorical:
    case Domain::integer:
      softmax({fields, values.size()}, means);
      break;
  }
}

double UnitInfo::expected_value(const double* means) const {
  return is_categorical() ? dot(values.data(), means, values.size()) : means[0];
}

std::vector<UnitInfo> unit_infos(const model::Network& network) {
  std::vector<UnitInfo> infos;
  infos.reserve(network.unit_count());
  for (const model::Group& group : network.groups) {
    for (Unit unit = group.units.begin; unit < group.units.end; ++unit) {
      infos.push_back({group.domain, group.first_row(unit), values_of(group)});
    }
  }
  return infos;
}

void check_pairwise(const model::Network& network, std::string_view method) {
  if (network.is_pairwise()) return;
  throw Error(text("{} needs a network of biases and weights alone, but `{}` has {}", method, network.name,
                   network.constraints.empty() ? "higher terms" : "constraints"))
      .with_note("`sample`, `predict` and `ais` honour them, and `solve` finds good states");
}

void check_distribution(const model::Network& network, double temperature) {
  if (network.is_directed()) {
    fail("`{}` has directed connections, so it has no energy and no distribution; `<->` makes symmetric ones",
         network.name);
  }
  if (!(temperature > 0)) fail("the temperature must be above zero, but it is {}", temperature);
  if (std::isinf(temperature) && network.has_domain(Domain::gaussian)) {
    fail("gaussian units have no distribution at an infinite temperature");
  }
}

ScaledNetwork::ScaledNetwork(const model::Analysis& analysis, double at_temperature)
    : ScaledNetwork(analysis.network, at_temperature, links_at(analysis, at_temperature), &analysis) {}

ScaledNetwork::ScaledNetwork(const model::Network& source, EveryConnection)
    : ScaledNetwork(source, 1, model::adjacency_of(source, check_interrupt, true), nullptr) {}

ScaledNetwork::ScaledNetwork(const model::Network& source, double at_temperature, std::optional<model::Adjacency> own,
                             const model::Analysis* shared)
    : own_links_(std::move(own)),
      network(source),
      temperature(at_temperature),
      infos(unit_infos(network)),
      visible(visible_units(network)),
      biases(network.biases),
      links(own_links_ ? *own_links_ : shared->adjacency()) {
  check_distribution(network, temperature);
  for (Unit unit = 0; unit < infos.size(); ++unit) unit_of_row.resize(infos[unit].end_row(), unit);
  for (double& bias : biases) bias /= temperature;
  check_sizes(biases);
  check_sizes(links.weights);
}

std::vector<double> ScaledNetwork::state_from(const Array& data, std::size_t row) const {
  std::vector<double> state(infos.size(), unknown);
  for (std::size_t column = 0; column < visible.size(); ++column) {
    state[visible[column]] = data[row * visible.size() + column];
  }
  return state;
}

void add_weights(const model::Adjacency& links, Row row, double factor, double* fields) {
  const std::uint32_t degree = links.degree(row);
  if (degree == 0 || factor == 0) return;
  const Row* neighbours = &links.neighbours[links.starts[row]];
  const double* weights = &links.weights[links.starts[row]];
  if (neighbours[degree - 1] - neighbours[0] == degree - 1) {
    add_scaled(fields + neighbours[0], factor, weights, degree);
  } else {
    for (std::uint32_t link = 0; link < degree; ++link) fields[neighbours[link]] += factor * weights[link];
  }
}

}  // namespace nnp::inference
