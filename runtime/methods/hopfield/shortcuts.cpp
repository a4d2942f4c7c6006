#include "runtime/methods/hopfield/shortcuts.h"

#include <algorithm>
#include <cmath>

#include "compiler/model/rows.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/wide.h"
#include "runtime/methods/hopfield/spin_rows.h"
#include "runtime/methods/inference/dense_layer.h"

namespace nnp::hopfield {
namespace {

using inference::DenseLayer;

// Sums of whole numbers up to three times this are exact in a float.
constexpr std::int32_t largest_exact_field = 1 << 22;

// Each value of the one categorical unit stands for a pattern of spins.
std::optional<SpinRows> patterns_of(const model::Network& network) {
  if (network.groups.size() != 2 || network.blocks.size() != 1 || !network.edges.empty()) return std::nullopt;
  const model::Group& which = network.groups[0];
  const model::Group& spins = network.groups[1];
  const model::DenseBlock& block = network.blocks[0];
  if (which.domain != model::Domain::categorical || which.units.size() != 1 || spins.domain != model::Domain::spin ||
      block.rows != which.rows || block.columns != spins.rows || block.weights[0] == 0 ||
      std::ranges::any_of(network.biases, [](double bias) { return bias != 0; })) {
    return std::nullopt;
  }
  const std::size_t width = spins.rows.size();
  SpinRows patterns(which.rows.size(), width);
  for (std::size_t row = 0; row < which.rows.size(); ++row) {
    if (!patterns.set(row, std::span(block.weights).subspan(row * width, width), std::abs(block.weights[0])))
      return std::nullopt;
  }
  return patterns;
}

// The first of those that tie.
NNP_WIDE std::size_t place_of_least(std::span<const std::uint32_t> numbers) {
  std::uint64_t least = ~std::uint64_t{0};
  for (std::size_t place = 0; place < numbers.size(); ++place)
    least = std::min(least, std::uint64_t{numbers[place]} << 32 | place);
  return least & 0xffffffff;
}

// Sweeps the units from `first` on in one state, as far as there are `changes` to write, and says whether any changed.
// Their fields follow one another's changes only here.
bool sweep_slab(std::span<const float> weights, std::size_t first, float off, std::span<const float> fields,
                std::uint8_t* state, std::span<float> changes) {
  std::array<float, inference::slab_inputs> own{};
  std::ranges::copy(fields.subspan(first, changes.size()), own.begin());
  bool has_changed = false;
  for (std::size_t place = 0; place < changes.size(); ++place) {
    const std::size_t unit = first + place;
    const float next = off + (1 - off) * static_cast<float>(own[place] >= 0);
    const float change = changes[place] = next - static_cast<std::int8_t>(state[unit]);
    if (change == 0) continue;
    has_changed = true;
    state[unit] = static_cast<std::int8_t>(next);
    const float* row = &weights[unit * fields.size() + first];
    for (std::size_t later = place + 1; later < changes.size(); ++later) own[later] += change * row[later];
  }
  return has_changed;
}

// Of a block of states, which are signed bytes.
void settle_block(std::span<const float> weights, std::span<const float> rest_fields, float off,
                  std::span<std::uint8_t> states) {
  const std::size_t units = rest_fields.size();
  const std::size_t count = states.size() / units;
  // Counted from `off`, about half the inputs are zero.
  const Array::Palette above_rest{-off, 1 - off};
  std::vector<float> fields(states.size());
  DenseLayer<float>{units, weights.data(), false, rest_fields.data()}.find_fields(
      {.count = count, .width = units, .bytes = states.data(), .palette = &above_rest}, 0, count, fields.data());

  std::vector<std::size_t> quiet(count);  // how many units each state has been through since its last change
  std::vector<float> changes;
  for (std::size_t first = 0; std::ranges::min(quiet) < units; first = (first + changes.size() / count) % units) {
    check_interrupt();
    const std::size_t width = std::min(inference::slab_inputs, units - first);
    changes.assign(count * width, 0);
    bool any_changed = false;
    for (std::size_t probe = 0; probe < count; ++probe) {
      if (quiet[probe] >= units) continue;
      const bool has_changed = sweep_slab(weights, first, off, std::span(fields).subspan(probe * units, units),
                                          &states[probe * units], std::span(changes).subspan(probe * width, width));
      quiet[probe] = has_changed ? 0 : quiet[probe] + width;
      any_changed = any_changed || has_changed;
    }
    if (any_changed)
      DenseLayer<float>{units, &weights[first * units]}.find_fields({count, width, changes.data()}, 0, count,
                                                                    fields.data());
  }
}

}  // namespace

// The first sweep picks the first of the nearest patterns and copies it, and the second changes nothing.
std::optional<Array> nearest_patterns(const model::Network& network, const Array& probes, const Context& context) {
  const std::optional<SpinRows> patterns = patterns_of(network);
  if (!patterns) return std::nullopt;
  const std::vector<double>& names = network.groups[0].values;
  const std::size_t units = network.unit_count();
  Array recalled = Array::unwritten(probes.shape());
  const std::span states = recalled.own_values();
  std::vector<std::vector<std::uint32_t>> scratch(worker_count(context), std::vector<std::uint32_t>(names.size()));
  parallel_for(context, probes.shape()[0], [&](std::size_t probe, std::size_t worker) {
    const std::span spins = states.subspan(probe * units + 1, units - 1);
    probes.copy_to(probe * units + 1, spins);
    patterns->find_distances(spins, scratch[worker]);
    const std::size_t nearest = place_of_least(scratch[worker]);
    states[probe * units] = names[nearest];
    std::ranges::transform(std::span(network.blocks[0].weights).subspan(nearest * spins.size(), spins.size()),
                           spins.begin(), [](double weight) { return std::copysign(1.0, weight); });
  });
  return recalled;
}

std::optional<Array> settle_together(const model::Analysis& analysis, const Array& probes, const Context& context) {
  const model::Network& network = analysis.network;
  if (network.groups.size() != 1 || network.blocks.size() != 1 || !network.edges.empty() || !network.is_two_valued())
    return std::nullopt;
  const std::optional<model::WeightStep>& step = analysis.weight_step();
  if (!step || step->largest_field > largest_exact_field || !std::isnormal(step->step)) return std::nullopt;

  const std::size_t units = network.unit_count();
  const float off = model::off_value(network.groups[0]);
  std::vector<float> weights(units * units);
  std::vector<float> rest_fields(units);
  for (std::size_t unit = 0; unit < units; ++unit) {
    check_interrupt();
    const double per_step = 1 / step->step;
    std::int32_t sum = 0;
    for (std::size_t cell = unit * units; cell < (unit + 1) * units; ++cell) {
      const auto weight = static_cast<std::int32_t>(model::nearest_whole(network.blocks[0].weights[cell] * per_step));
      weights[cell] = weight;
      sum += weight;
    }
    rest_fields[unit] = step->in_steps(network.biases[unit]) + off * sum;
  }
  std::vector<std::uint8_t> states(probes.size());
  std::ranges::transform(probes.to_int8(), states.begin(),
                         [](std::int8_t value) { return value == unknown_int8 ? 0 : value; });
  inference::for_each_block_of_rows(context, probes.shape()[0], [&](std::size_t first, std::size_t count) {
    settle_block(weights, rest_fields, off, std::span(states).subspan(first * units, count * units));
  });
  return Array::from_int8(probes.shape(), std::move(states));
}

}  // namespace nnp::hopfield
