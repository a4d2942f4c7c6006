#include "runtime/engine/energy.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/base/interrupt.h"

namespace nnp::engine {
namespace {

// States are taken this many at a time, side by side, so that each weight is read once for all of them.
constexpr std::size_t batch = 8;
using Lanes = std::array<double, batch>;

void add_scaled(Lanes& sum, double scale, const Lanes& terms) {
  for (std::size_t lane = 0; lane < batch; ++lane) sum[lane] += scale * terms[lane];
}

void add_products(Lanes& sum, const Lanes& left, const Lanes& right) {
  for (std::size_t lane = 0; lane < batch; ++lane) sum[lane] += left[lane] * right[lane];
}

void set_features(const model::Network& network, std::span<const double> state, std::size_t lane,
                  std::vector<Lanes>& features) {
  for (const model::Group& group : network.groups) {
    model::Row row = group.rows.begin;
    for (const double value : state.subspan(group.units.begin, group.units.size())) {
      if (group.domain != model::Domain::categorical) features[row++][lane] = value;
      for (const double category : group.values) features[row++][lane] = std::isnan(value) ? value : value == category;
    }
  }
}

// The sum of b x + w x x, less x^2 / 2 for gaussian units.
Lanes harmony(const model::Network& network, const std::vector<Lanes>& features) {
  Lanes total{};
  auto edge = network.edges.begin();
  for (const model::Group& group : network.groups) {
    for (model::Row row = group.rows.begin; row < group.rows.end; ++row) {
      Lanes field;
      field.fill(network.biases[row]);
      if (group.domain == model::Domain::gaussian) add_scaled(field, -0.5, features[row]);
      for (; edge != network.edges.end() && edge->from == row; ++edge)
        add_scaled(field, edge->weight, features[edge->to]);
      add_products(total, features[row], field);
    }
  }
  for (const model::DenseBlock& block : network.blocks) {
    for (model::Row row = block.rows.begin; row < block.rows.end; ++row) {
      const double* weights = &block.weights[std::size_t{row - block.rows.begin} * block.columns.size()];
      Lanes field{};
      for (model::Row column = std::max(row + 1, block.columns.begin); column < block.columns.end; ++column) {
        add_scaled(field, weights[column - block.columns.begin], features[column]);
      }
      add_products(total, features[row], field);
    }
  }
  return total;
}

}  // namespace

std::vector<double> pairwise_energies(const model::Network& network, const Array& states, const Context& context) {
  const std::size_t units = network.unit_count();
  const std::size_t count = element_count(std::span(states.shape()).first(states.rank() - 1));
  std::vector<double> energies(count);
  const std::size_t per_task = batch * (1 + 4096 / (units + 1));
  parallel_for(context, (count + per_task - 1) / per_task, [&](std::size_t task, std::size_t) {
    check_interrupt();
    std::vector<double> state(units);
    std::vector<Lanes> features(network.row_count());
    for (std::size_t first = task * per_task; first < std::min(count, (task + 1) * per_task); first += batch) {
      const std::size_t lanes = std::min(batch, count - first);
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        states.copy_to((first + lane) * units, state);
        set_features(network, state, lane, features);
      }
      const Lanes total = harmony(network, features);
      for (std::size_t lane = 0; lane < lanes; ++lane) energies[first + lane] = network.offset - total[lane];
    }
  });
  return energies;
}

}  // namespace nnp::engine
