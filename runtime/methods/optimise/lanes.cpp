#include "runtime/methods/optimise/lanes.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#if defined(__x86_64__) && defined(__linux__)
#define NNP_WIDEST_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define NNP_WIDEST_VECTORS
#endif

namespace nnp::optimise {
namespace {

constexpr int threshold_bits = 13;
constexpr std::size_t threshold_count = (std::size_t{1} << threshold_bits) + 32;
// Hubs are summed in wide lanes, at several times the cost.
constexpr double most_links_of_hubs = 0.1;

template <typename T>
using Vector [[gnu::vector_size(32)]] = T;

double largest_in(int bytes) { return std::ldexp(1, 8 * bytes - 1) - 1; }

std::uint32_t repeated(std::int64_t value, int bytes) {
  if (bytes == 1) return static_cast<std::uint8_t>(value) * 0x01010101U;
  return bytes == 2 ? static_cast<std::uint16_t>(value) * 0x00010001U : static_cast<std::uint32_t>(value);
}

// Evenly spaced quantiles of the exponential distribution, in a random order.
const std::vector<float>& exponentials() {
  static const std::vector<float> table = [] {
    std::vector<float> values(threshold_count);
    for (std::size_t index = 0; index < values.size(); ++index) {
      values[index] = static_cast<float>(-std::log((static_cast<double>(index) + 0.5) / threshold_count));
    }
    Random(0).shuffle(std::span(values));
    return values;
  }();
  return table;
}

template <typename T>
void fill_thresholds(std::uint8_t* bytes, float factor) {
  constexpr float largest = std::min<float>(std::numeric_limits<T>::max(), 0x1p30F);
  const float* draws = exponentials().data();
  T thresholds[threshold_count];
  for (std::size_t index = 0; index < threshold_count; ++index) {
    thresholds[index] = static_cast<T>(std::min(draws[index] * factor, largest));
  }
  std::memcpy(bytes, thresholds, sizeof thresholds);
}

struct Sweep {
  const RoundedSpins& layout;
  void* downs;
  const std::uint8_t* thresholds;
  std::uint64_t draw;
};

// A flip costs twice spin * field, and is made when that product is at most a random threshold.
template <typename T>
[[gnu::always_inline]] inline void flip_if_cheap(Vector<T>& down, const Vector<T>& field, Sweep& sweep) {
  using Wrapping = Vector<std::make_unsigned_t<T>>;
  sweep.draw = sweep.draw * 6364136223846793005U + 1442695040888963407U;
  Vector<T> threshold;
  std::memcpy(&threshold, sweep.thresholds + (sweep.draw >> (64 - threshold_bits)) * sizeof(T), sizeof threshold);
  down ^= Vector<T>(Wrapping(field ^ down) - Wrapping(down)) <= threshold;
}

template <typename T>
[[gnu::always_inline]] inline void sweep_units(Sweep& sweep) {
  using Wrapping = Vector<std::make_unsigned_t<T>>;  // a sum may overflow on its way to a field that fits
  auto* downs = static_cast<Vector<T>*>(sweep.downs);
  const RoundedSpins::Unit* units = sweep.layout.units.data();
  const RoundedSpins::Link* links = sweep.layout.links.data();
  const RoundedSpins::Link* link = links;
  for (std::size_t unit = 0, count = sweep.layout.first_hub; unit < count; ++unit) {
    auto field = Wrapping(Vector<std::uint32_t>{} + units[unit].field);
    for (const RoundedSpins::Link* end = links + units[unit].links_end; link != end; ++link) {
      field += Wrapping(Vector<std::uint32_t>{} + link->weight) & Wrapping(downs[link->unit]);
    }
    flip_if_cheap<T>(downs[unit], Vector<T>(field), sweep);
  }
}

[[gnu::always_inline]] inline void sweep_hubs(Sweep& sweep) {
  using Wide [[gnu::vector_size(128)]] = std::int32_t;
  auto* downs = static_cast<Vector<std::int8_t>*>(sweep.downs);
  const RoundedSpins& layout = sweep.layout;
  for (std::size_t unit = layout.first_hub; unit < layout.units.size(); ++unit) {
    Wide sum = Wide{} + static_cast<std::int32_t>(layout.units[unit].field);
    for (std::size_t at = layout.units[unit - 1].links_end; at < layout.units[unit].links_end; ++at) {
      const RoundedSpins::Link link = layout.links[at];
      sum += __builtin_convertvector(downs[link.unit], Wide) & static_cast<std::int32_t>(link.weight);
    }
    Vector<std::int8_t> field;
    for (int lane = 0; lane < 32; ++lane) field[lane] = static_cast<std::int8_t>(std::clamp(+sum[lane], -127, 127));
    flip_if_cheap<std::int8_t>(downs[unit], field, sweep);
  }
}

NNP_WIDEST_VECTORS void run_sweep(Sweep given) {
  Sweep sweep = given;
  if (sweep.layout.lane_bytes == 4) return sweep_units<std::int32_t>(sweep);
  if (sweep.layout.lane_bytes == 2) return sweep_units<std::int16_t>(sweep);
  sweep_units<std::int8_t>(sweep);
  sweep_hubs(sweep);
}

}  // namespace

RoundedSpins::RoundedSpins(const Problem& problem, double coldest) : row_of(problem.row_count()) {
  Amount common = 0;
  std::vector<double> reach(problem.row_count());  // the largest field of each row
  for (Row row = 0; row < problem.row_count(); ++row) {
    Amount sum = std::abs(problem.linear[row]);
    common = std::gcd(common, sum);
    for (const Coupling& to : problem.couplings[row]) {
      sum += std::abs(to.amount);
      if (common != std::abs(to.amount)) common = std::gcd(common, to.amount);
    }
    reach[row] = static_cast<double>(sum);
  }
  step = static_cast<double>(std::max<Amount>(common, 1));
  const auto is_hub = [&](Row row) { return lane_bytes == 1 && reach[row] > largest_in(1) * step; };
  double farthest = 0;
  double links_of_hubs = 0;
  double highest_degree = 0;
  for (Row row = 0; row < problem.row_count(); ++row) {
    const auto degree = static_cast<double>(problem.couplings[row].size());
    farthest = std::max(farthest, reach[row]);
    highest_degree = std::max(highest_degree, degree);
    if (is_hub(row)) links_of_hubs += degree + 1;
  }
  const auto link_count = static_cast<double>(problem.couplings.items().size());
  if (links_of_hubs > most_links_of_hubs * link_count || coldest > 4 * step || farthest > largest_in(2) * step) {
    // Each weight may round up by half a step.
    const auto step_for = [&](int bytes) {
      return farthest / std::max(largest_in(bytes) / 2, largest_in(bytes) - highest_degree);
    };
    const bool exact = farthest <= largest_in(2) * step;
    const double rounding = step_for(2) * std::sqrt(1 + link_count / static_cast<double>(problem.row_count()));
    lane_bytes = exact || (rounding < coldest && highest_degree < largest_in(2) / 2) ? 2 : 4;
    if (farthest > largest_in(lane_bytes) * step) step = step_for(lane_bytes);
  }

  // Taking even rows before odd ones keeps a unit from waiting for the neighbour just before it.
  std::iota(row_of.begin(), row_of.end(), 0);
  std::ranges::stable_sort(row_of, {},
                           [&](Row row) { return std::tuple(is_hub(row), problem.couplings[row].size(), row % 2); });
  first_hub = std::ranges::partition_point(row_of, [&](Row row) { return !is_hub(row); }) - row_of.begin();
  std::vector<std::uint32_t> unit_of(row_of.size());
  for (std::uint32_t unit = 0; unit < row_of.size(); ++unit) unit_of[row_of[unit]] = unit;

  const auto weight_of = [&](Amount amount) { return std::llrint(static_cast<double>(-amount) / step); };
  links.reserve(problem.couplings.items().size());
  for (const Row row : row_of) {
    const int bytes = is_hub(row) ? 4 : lane_bytes;
    std::int64_t field = weight_of(problem.linear[row]);
    for (const Coupling& to : problem.couplings[row]) {
      field += weight_of(to.amount);
      links.push_back({unit_of[to.row], repeated(-2 * weight_of(to.amount), bytes)});
    }
    units.push_back({static_cast<std::uint32_t>(links.size()), repeated(field, bytes)});
  }
}

Lanes::Lanes(const RoundedSpins& layout, Random& random)
    : layout_(layout), random_(random), downs_(layout.units.size()), thresholds_(threshold_count * layout.lane_bytes) {
  for (Block& block : downs_) {
    const std::uint64_t bits = random.bits();
    for (int byte = 0; byte < 32; ++byte) block.bytes[byte] = (bits >> (byte & -layout.lane_bytes)) % 2 == 1 ? 0xff : 0;
  }
}

void Lanes::set_temperature(double temperature) {
  const auto factor = static_cast<float>(temperature / (2 * layout_.step));
  if (layout_.lane_bytes == 1) fill_thresholds<std::int8_t>(thresholds_.data(), factor);
  if (layout_.lane_bytes == 2) fill_thresholds<std::int16_t>(thresholds_.data(), factor);
  if (layout_.lane_bytes == 4) fill_thresholds<std::int32_t>(thresholds_.data(), factor);
}

void Lanes::sweep() { run_sweep({layout_, downs_.data(), thresholds_.data(), random_.bits()}); }

Features Lanes::chain(int lane) const {
  Features spins(downs_.size());
  for (std::size_t unit = 0; unit < downs_.size(); ++unit) {
    spins[layout_.row_of[unit]] = static_cast<std::int8_t>(downs_[unit].bytes[lane * layout_.lane_bytes] | 1);
  }
  return spins;
}

}  // namespace nnp::optimise
