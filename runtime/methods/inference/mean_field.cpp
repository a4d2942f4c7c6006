#include "runtime/methods/inference/mean_field.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "compiler/lower/restricted/mean_field.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/progress.h"
#include "runtime/execute/executable.h"
#include "runtime/methods/inference/scaled_network.h"

namespace nnp::inference {
namespace {

constexpr std::size_t most_sampled_connections = 30'000;
constexpr lower::Settling fine_settling{.tolerance = 1e-4F, .most_sweeps = 200};
constexpr std::size_t rows_in_a_call = 64;
// Past this, 32-bit sums would round the smaller weights away, or overflow.
constexpr double largest_settled_number = 1e6;

lower::Layers checked_layers(const model::Network& network) {
  check_pairwise(network, "mean field");
  std::optional<lower::Layers> layers = lower::layers_of(network);
  if (!layers) {
    throw Error(text("mean field needs hidden units in connected layers, which `{}` does not have", network.name))
        .with_note("each layer may be joined to those just above and below it, but no unit to one of its own layer");
  }
  element_count(Shape{layers->even.width(), layers->odd.width()});
  return *std::move(layers);
}

// One row's answer, with spins as bits.
struct Settled {
  lower::Sides<float> means;
  lower::Sides<std::uint8_t> held;
  std::span<const float> odd_fields;
};

class MeanField {
 public:
  explicit MeanField(const model::Network& network)
      : layers(checked_layers(network)), weights(lower::layer_weights(network, layers)), name_(network.name) {
    for (const lower::Floats* numbers : {&weights.up, &weights.even_biases, &weights.odd_biases}) {
      for (const float number : *numbers) check_size(number, "a bias or weight");
    }
  }

  void settle(const Array& data, std::span<const std::size_t> rows, const Context& context,
              const std::function<void(std::size_t row, const Settled&)>& visit) const {
    const std::size_t most_rows = std::min(rows_in_a_call, rows.size());
    const Executable executable(lower::lower_mean_field(layers, most_rows, fine_settling), context,
                                static_cast<double>(rows.size() * weights.up.size()));
    std::vector<std::optional<Worker>> workers(worker_count(context));
    Progress progress(context, "mean field", static_cast<double>(rows.size()));
    parallel_for(
        context, (rows.size() + rows_in_a_call - 1) / rows_in_a_call, [&](std::size_t call, std::size_t index) {
          check_interrupt();
          Worker& worker = workers[index] ? *workers[index] : workers[index].emplace(*this, executable, most_rows);
          const auto own = rows.subspan(call * most_rows, std::min(most_rows, rows.size() - call * most_rows));
          std::vector<double> values(data.shape()[1]);
          for (std::size_t item = 0; item < own.size(); ++item) {
            data.copy_to(own[item] * values.size(), values);
            clamp(values, worker.slots_of(item));
          }
          worker.chains = std::ssize(own);
          worker.kernel.call();
          for (std::size_t item = 0; item < own.size(); ++item) visit(own[item], worker.slots_of(item));
          progress.advance(static_cast<double>(own.size()));
        });
  }

  const lower::Layers layers;
  const lower::LayerWeights weights;

 private:
  struct Worker {
    Worker(const MeanField& owner, const Executable& executable, std::size_t rows)
        : even_width(owner.layers.even.width()),
          odd_width(owner.layers.odd.width()),
          even(rows * even_width),
          odd(rows * odd_width),
          even_held(even.size()),
          odd_held(odd.size()),
          kernel(executable) {
      kernel.bind("chains", std::span(&chains, 1));
      kernel.bind<const float>("up", owner.weights.up);
      kernel.bind<const float>("down", owner.weights.down);
      kernel.bind<const float>("even_biases", owner.weights.even_biases);
      kernel.bind<const float>("odd_biases", owner.weights.odd_biases);
      kernel.bind<float>("even", even);
      kernel.bind<float>("odd", odd);
      kernel.bind<std::uint8_t>("even_held", even_held);
      kernel.bind<std::uint8_t>("odd_held", odd_held);
    }

    Settled slots_of(std::size_t item) {
      return {{std::span(even).subspan(item * even_width), std::span(odd).subspan(item * odd_width)},
              {std::span(even_held).subspan(item * even_width), std::span(odd_held).subspan(item * odd_width)},
              kernel.scratch<float>("odd_fields").subspan(item * odd_width)};
    }

    std::size_t even_width;
    std::size_t odd_width;
    lower::Floats even;
    lower::Floats odd;
    std::vector<std::uint8_t> even_held;
    std::vector<std::uint8_t> odd_held;
    std::int64_t chains = 0;
    Instance kernel;
  };

  void check_size(double number, std::string_view what) const {
    if (std::abs(number) > largest_settled_number)
      fail("{} of `{}` is too large for mean field, whose limit is a million", what, name_);
  }

  void clamp(std::span<const double> row, const Settled& slots) const {
    layers.encode_row(row, slots.means);
    layers.hold_visible(slots.held);
    for (const auto& [group, is_odd, column] : layers.parts) {
      for (Unit unit = 0; group.role != model::Role::hidden && unit < group.units.size(); ++unit) {
        if (group.domain == Domain::gaussian) check_size(row[column + unit], "a gaussian value");
        if (!std::isnan(row[column + unit])) continue;
        const auto held = layers.from(group.first_row(group.units.begin + unit), slots.held);
        std::ranges::fill(held.first(group.rows_per_unit()), 0);
      }
    }
  }

  std::string name_;
};

// What a slot adds to the bound apart from its bias and weights. A free gaussian unit has a variance of 1, whose mean
// energy of 1/2 cancels part of its entropy.
double own_term(Domain domain, double mean, bool is_held) {
  const auto surprise = [&](double share) { return is_held || share <= 0 ? 0 : -share * std::log(share); };
  switch (model::unit_kind(domain)) {
    case model::UnitKind::two_valued:
      return surprise(mean) + surprise(1 - mean);
    case model::UnitKind::categorical:
    case model::UnitKind::integer:
      return surprise(mean);
    case model::UnitKind::gaussian:
      return (is_held ? 0 : std::log(2 * std::numbers::pi) / 2) - mean * mean / 2;
  }
  throw std::logic_error("no such kind of unit");
}

}  // namespace

bool suits_mean_field(const model::Network& network) {
  const std::optional<lower::Layers> layers = network.is_pairwise() ? lower::layers_of(network) : std::nullopt;
  if (!layers || !layers->is_dense() || layers->connections <= most_sampled_connections) return false;
  const auto has_hidden = [](const lower::Layer& side) { return std::ranges::count(side.is_given, 0) > 0; };
  return has_hidden(layers->even) && has_hidden(layers->odd);
}

void check_layers(const model::Network& network) { checked_layers(network); }

void for_each_mean_field(const model::Network& network, const Array& data, std::span<const std::size_t> rows,
                         const Context& context,
                         const std::function<void(std::size_t, std::span<const double>)>& visit) {
  const MeanField field(network);
  field.settle(data, rows, context, [&](std::size_t row, const Settled& settled) {
    std::vector<double> means;
    means.reserve(network.row_count());
    for (const lower::Part& part : field.layers.parts) {
      for (const double mean : field.layers.from(part.group.rows.begin, settled.means).first(part.group.rows.size()))
        means.push_back(part.group.domain == Domain::spin ? 2 * mean - 1 : mean);
    }
    visit(row, means);
  });
}

std::vector<double> log_sum_bounds(const model::Network& network, const Array& data, const Context& context) {
  const MeanField field(network);
  std::vector<std::size_t> rows(data.shape().front());
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<double> bounds(rows.size(), -lower::ground_energy(network) - network.offset);
  field.settle(data, rows, context, [&](std::size_t row, const Settled& settled) {
    // The odd fields take in every connection.
    const lower::Sides<const float> slopes{field.weights.even_biases, settled.odd_fields};
    for (const lower::Part& part : field.layers.parts) {
      const Row first = part.group.rows.begin;
      const std::span<const float> means = field.layers.from(first, settled.means);
      const std::span<const float> slope = field.layers.from(first, slopes);
      const std::span<const std::uint8_t> held = field.layers.from(first, settled.held);
      for (std::size_t slot = 0; slot < part.group.rows.size(); ++slot)
        bounds[row] += double{slope[slot]} * means[slot] + own_term(part.group.domain, means[slot], held[slot] != 0);
    }
  });
  return bounds;
}

}  // namespace nnp::inference
