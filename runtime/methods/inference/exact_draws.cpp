#include "runtime/methods/inference/exact_draws.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"
#include "runtime/methods/inference/block_walk.h"
#include "runtime/methods/inference/listing.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

constexpr double listing_slowness = 16;

// Draws with replacement from weights that are seen once, a run at a time. Each draw moves to a new run with the
// probability that is the run's share of all the weight so far.
class Reservoir {
 public:
  explicit Reservoir(std::size_t draws) : picks(draws) {}

  // The weights of the items from `first` on are these times exp(scale).
  void add(std::uint64_t first, double scale, std::span<const double> weights, Random& random) {
    const double log_run = scale + std::log(sum(weights));
    if (log_run == log_zero) return;
    const double log_stay = std::log1p(-1 / (1 + std::exp(log_sum - log_run)));
    log_sum = log_add(log_sum, log_run);
    cumulative_.clear();
    for (std::size_t draw = 0;; ++draw) {
      const double staying = std::floor(std::log1p(-random.uniform()) / log_stay);
      if (!(staying < static_cast<double>(picks.size() - draw))) return;
      draw += static_cast<std::size_t>(staying);
      if (cumulative_.empty()) std::partial_sum(weights.begin(), weights.end(), std::back_inserter(cumulative_));
      const double point = (1 - random.uniform()) * cumulative_.back();
      picks[draw] = first + (std::ranges::lower_bound(cumulative_, point) - cumulative_.begin());
    }
  }

  std::vector<std::uint64_t> picks;
  double log_sum = log_zero;

 private:
  std::vector<double> cumulative_;
};

// The states drawn for the listed units of a part.
struct PartDraws {
  std::vector<Unit> units;  // the digits of a pick, lowest first
  std::vector<std::uint64_t> picks;
};

PartDraws draw_part(const ScaledNetwork& scaled, const Conditional& conditional, const Part& part, std::size_t rows,
                    Random& random) {
  const PartTables tables(scaled, conditional.split(), part);
  Reservoir reservoir(rows);
  BlockWalk walk(tables, conditional.fields(), 0);
  for (std::uint64_t block = 0; block < tables.block_count; ++block, walk.next()) {
    check_interrupt();
    if (walk.is_negligible_beside(reservoir.log_sum)) continue;
    const double scale = walk.weigh();
    reservoir.add(block * tables.width, scale, walk.weights(), random);
  }
  // The first inner unit changes fastest within a block, and the last outer one from block to block.
  std::vector<Unit> units = part.listed;
  std::ranges::reverse(units);
  std::ranges::reverse(std::span(units).first(tables.inner.size()));
  return {std::move(units), std::move(reservoir.picks)};
}

void draw_pairwise(const ScaledNetwork& scaled, const TargetDistribution& target, std::size_t rows, Random& random,
                   ArrayWriter& states) {
  const std::vector<double> clamp = clamp_of(target);
  Conditional conditional(scaled, target.context);
  conditional.condition_on(clamp);
  std::vector<PartDraws> parts;
  for (const Part& part : conditional.split().parts)
    parts.push_back(draw_part(scaled, conditional, part, rows, random));
  std::vector<double> state;
  for (std::size_t row = 0; row < rows; ++row) {
    state = clamp;
    for (const PartDraws& part : parts) {
      std::uint64_t pick = part.picks[row];
      for (const Unit unit : part.units) {
        const std::span<const double> values = scaled.infos[unit].values;
        state[unit] = values[pick % values.size()];
        pick /= values.size();
      }
    }
    if (!parts.empty()) conditional.condition_on(state);
    draw_lone_units(scaled, conditional, state, random);
    states.append(state);
  }
}

void draw_by_listing(const ScaledNetwork& scaled, const TargetDistribution& target, std::size_t rows, Random& random,
                     ArrayWriter& states) {
  const Listing listing(scaled, clamp_of(target));
  Reservoir reservoir(rows);
  std::uint64_t first = 0;
  listing.for_each_batch(target.context, [&](const Listing::Batch& batch) {
    std::vector<double> weights = batch.log_factors;
    const double peak = std::ranges::max(weights);
    for (double& weight : weights) weight = std::exp(weight - peak);
    if (peak != log_zero) reservoir.add(first, peak, weights, random);
    first += weights.size();
  });
  check_feasible(scaled.network, reservoir.log_sum);
  std::vector<double> state(scaled.infos.size());
  for (const std::uint64_t pick : reservoir.picks) {
    listing.fill(pick, state);
    states.append(state);
  }
}

}  // namespace

double summing_cost(const model::Network& network, const Conditional& conditional) {
  return conditional.work() * (network.is_pairwise() ? 1 : listing_slowness);
}

double summing_cost(const TargetDistribution& target) {
  const ScaledNetwork scaled(target.analysis, 1);
  Conditional conditional(scaled, target.context);
  conditional.condition_on(clamp_of(target));
  return summing_cost(target.network, conditional);
}

std::vector<double> clamp_of(const TargetDistribution& target) {
  return target.clamp ? target.clamp->to_vector() : std::vector(target.network.unit_count(), unknown);
}

Array draw_exactly(const TargetDistribution& target, std::size_t rows, std::uint64_t seed) {
  const model::Network& network = target.network;
  const ScaledNetwork scaled(target.analysis, target.temperature);
  ArrayWriter states({rows, network.unit_count()}, !network.has_domain(Domain::gaussian));
  Random random(seed);
  (network.is_pairwise() ? draw_pairwise : draw_by_listing)(scaled, target, rows, random, states);
  return std::move(states).finish();
}

void draw_lone_units(const ScaledNetwork& scaled, const Conditional& conditional, std::span<double> state,
                     Random& random) {
  std::vector<double> means;
  for (const Unit unit : conditional.split().lone) {
    const UnitInfo& info = scaled.infos[unit];
    const double* fields = &conditional.fields()[info.first_row];
    if (info.is_gaussian()) {
      state[unit] = scaled.temperature * fields[0] + std::sqrt(scaled.temperature) * random.normal();
    } else if (info.is_categorical()) {
      means.resize(info.row_count());
      info.expect(fields, scaled.temperature, means.data());
      state[unit] = info.values[choice_at(means, random.uniform())];
    } else {
      const double odds_against = std::exp((info.values[0] - info.values[1]) * fields[0]);
      state[unit] = info.values[random.uniform() * (1 + odds_against) < 1 ? 1 : 0];
    }
  }
}

}  // namespace nnp::inference
