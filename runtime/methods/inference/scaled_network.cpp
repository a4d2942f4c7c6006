#include "runtime/methods/inference/scaled_network.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "compiler/diagnostics/error.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

constexpr std::array<double, 2> binary_values{0, 1};
constexpr std::array<double, 2> spin_values{-1, 1};

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

std::span<const double> values_of(const model::Group& group) {
  if (group.domain == Domain::binary) return binary_values;
  if (group.domain == Domain::spin) return spin_values;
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

void divide(std::vector<double>& values, double temperature) {
  constexpr double largest = 1e150;  // so that sums and squares stay finite
  for (double& value : values) {
    value /= temperature;
    if (std::abs(value) > largest) fail("a bias or weight is too large to compute with at this temperature");
  }
}

}  // namespace

Row UnitInfo::row_of_value(double value) const {
  return first_row + (is_categorical() ? std::ranges::find(values, value) - values.begin() : 0);
}

double UnitInfo::log_sum(const double* fields, double temperature) const {
  const double field = fields[0];
  if (domain == Domain::binary) return softplus(field);
  if (domain == Domain::spin) return softplus(2 * field) - field;
  if (is_gaussian()) return (temperature * field * field + std::log(2 * std::numbers::pi * temperature)) / 2;
  return log_sum_exp({fields, values.size()});
}

void UnitInfo::expect(const double* fields, double temperature, double* means) const {
  if (domain == Domain::binary) {
    means[0] = 1 / (1 + std::exp(-fields[0]));
  } else if (domain == Domain::spin) {
    means[0] = std::tanh(fields[0]);
  } else if (is_gaussian()) {
    means[0] = temperature * fields[0];
  } else {
    softmax({fields, values.size()}, means);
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
  if (engine::is_pairwise(network)) return;
  throw Error(text("{} needs a network of biases and weights alone, but `{}` has {}", method, network.name,
                   network.constraints.empty() ? "terms above the second degree" : "constraints"))
      .with_note("`exact` and `log_partition` honour them in a small network, and `solve` finds good states");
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

model::Network without_offset(model::Network network) {
  network.offset = 0;
  return network;
}

ScaledNetwork::ScaledNetwork(model::Network source, double at_temperature)
    : network(without_offset(std::move(source))),
      temperature(at_temperature),
      infos(unit_infos(network)),
      visible(visible_units(network)),
      biases(network.biases),
      links(model::adjacency_of(network)) {
  check_distribution(network, temperature);
  for (Unit unit = 0; unit < infos.size(); ++unit) unit_of_row.resize(infos[unit].end_row(), unit);
  divide(biases, temperature);
  divide(links.weights, temperature);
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
