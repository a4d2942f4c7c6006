#include "runtime/methods/learning/jumps.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace nnp::learning {
namespace {

// A round offers each chain one jump. The shares swing by about the rate times the steps between jumps, and the model
// keeps those of the last few steps. So the rounds in a step go as one over the part of the run that is left, from
// this up to 5, which makes one for every 9 steps in all.
constexpr double first_rounds = 1.0 / 48;
constexpr double least_part_left = 1.0 / 256;

// Where clusters are nothing like independent units, as with handwriting, no offer is taken, and so fewer are made.
constexpr std::size_t most_fruitless_runs = 16;
constexpr std::uint64_t fruitless_thinning = 8;

// Of the batch's seed. The learners have the lower ones.
constexpr std::uint64_t jump_stream = 16;

}  // namespace

std::size_t Jumps::rounds_at(const Batch& batch) const {
  if (fruitless_runs_ >= most_fruitless_runs && derive_seed(batch.seed, jump_stream + 1) % fruitless_thinning != 0)
    return 0;
  const auto steps = static_cast<double>(batch.steps);
  const auto rounds_before = [&](double step) {
    return std::floor(-first_rounds * steps * std::log1p(-step / steps / (1 + least_part_left)));
  };
  const auto step = static_cast<double>(batch.step);
  return static_cast<std::size_t>(std::max(at_every_batch_ ? 1.0 : 0.0, rounds_before(step + 1) - rounds_before(step)));
}

void Jumps::run(const Batch& batch, std::span<const float> cases, std::span<float> chains,
                const LogWeights& log_weights) {
  Mixture proposals = proposals_;
  proposals.follow(cases);
  const auto log_ratios = [&](std::span<float> states) {
    std::vector<double> ratios = log_weights(states);
    std::ranges::transform(ratios, proposals.log_densities(states), ratios.begin(), std::minus{});
    return ratios;
  };

  Random random(derive_seed(batch.seed, jump_stream));
  const std::size_t width = proposals.width();
  std::vector<double> held = log_ratios(chains);
  std::vector<float> offers(chains.size());
  bool has_jumped = false;
  for (std::size_t rounds = rounds_at(batch); rounds > 0; --rounds) {
    proposals.draw(offers, random);
    const std::vector<double> offered = log_ratios(offers);
    for (std::size_t chain = 0; chain < held.size(); ++chain) {
      if (!(random.uniform() < std::exp(offered[chain] - held[chain]))) continue;
      has_jumped = true;
      held[chain] = offered[chain];
      std::copy_n(&offers[chain * width], width, &chains[chain * width]);
    }
  }
  proposals_ = std::move(proposals);
  fruitless_runs_ = has_jumped ? 0 : fruitless_runs_ + 1;
}

void Jumps::remember(Memory& memory) const {
  proposals_.remember(memory);
  memory["fruitless_runs"] = remembered(std::array{fruitless_runs_});
}

void Jumps::restore(const Memory& memory) {
  if (!memory.contains("fruitless_runs")) return;  // an earlier release saved it, and the mixture starts afresh
  proposals_.restore(memory);
  std::array<std::size_t, 1> runs{};
  recall(memory, "fruitless_runs", runs);
  fruitless_runs_ = runs[0];
}

bool needs_jumps_at_every_batch(const model::Network& network) {
  return std::ranges::any_of(network.groups, [](const model::Group& group) {
    return group.role == model::Role::hidden && group.domain == model::Domain::gaussian;
  });
}

}  // namespace nnp::learning
