#include "runtime/methods/recommendation/gradient.h"

#include <algorithm>

#include "runtime/base/interrupt.h"
#include "runtime/methods/inference/dense_layer.h"

namespace nnp::recommendation {
namespace {

// The parts of one vote's gradient.
struct Slot {
  Slot(const RatingsRbm& machine, const Gradient& gradient, std::size_t vote)
      : bias(gradient.votes[vote * gradient_width(machine)]), weights(&bias + 1, machine.hidden) {}

  float& bias;
  std::span<float> weights;
};

std::uint32_t draw_level(std::span<const double> probabilities, Random& random) {
  double left = random.uniform();
  std::uint32_t level = 0;
  while (level + 1 < probabilities.size() && (left -= probabilities[level]) >= 0) ++level;
  return level;
}

void add_phase(const RatingsRbm& machine, std::span<const Vote> votes, std::vector<float> fields,
               std::span<const float> usual, float sign, const Gradient& out) {
  inference::fields_to_means(fields);
  for (std::size_t j = 0; j < fields.size(); ++j) {
    fields[j] = sign * (fields[j] - 0.5F);
    out.hidden_biases[j] += fields[j];
  }
  for (std::size_t at = 0; at < votes.size(); ++at) {
    const Slot slot(machine, out, at);
    const float surprise = machine.scores[votes[at].level] - usual[at];
    slot.bias += sign * surprise;
    for (std::size_t j = 0; j < fields.size(); ++j) slot.weights[j] += surprise * fields[j];
  }
}

}  // namespace

void pseudolikelihood_gradient(const RatingsRbm& machine, std::span<const Vote> votes, const Gradient& out) {
  const Taste taste(machine, votes);
  const std::vector<float>& usual = taste.usual_scores();
  std::vector<float> others(machine.hidden);
  std::vector<double> probabilities(machine.levels.size());
  std::vector<float> hidden_means(probabilities.size() * machine.hidden);
  // Each vote as the one foreseen. It is no evidence for itself, so its own pull is taken off in advance.
  for (std::size_t at = 0; at < votes.size(); ++at) {
    check_interrupt();
    others = taste.fields();
    taste.add_weights(votes[at], -1, others);
    taste.foresee(votes[at].item, others, probabilities, hidden_means);
    const Slot slot(machine, out, at);
    for (std::size_t level = 0; level < probabilities.size(); ++level) {
      const float error = (level == votes[at].level) - probabilities[level];
      const float gap = machine.scores[level] - machine.scores[votes[at].level];
      slot.bias += error * gap;
      for (std::size_t j = 0; j < machine.hidden; ++j) {
        const float pull = error * (hidden_means[level * machine.hidden + j] - 0.5F);
        slot.weights[j] += pull * gap;
        out.hidden_biases[j] += pull;
      }
    }
  }
  // Each vote as evidence for all.
  for (std::size_t at = 0; at < votes.size(); ++at) {
    const Slot slot(machine, out, at);
    const float surprise = machine.scores[votes[at].level] - usual[at];
    for (std::size_t j = 0; j < machine.hidden; ++j) slot.weights[j] += surprise * out.hidden_biases[j];
  }
}

void contrastive_gradient(const RatingsRbm& machine, std::span<const Vote> votes, std::span<Vote> chain,
                          std::uint32_t sweeps, Random& random, const Gradient& out) {
  const Taste taste(machine, votes);
  std::vector<double> probabilities(machine.levels.size());
  for (std::uint32_t sweep = 0; sweep < sweeps; ++sweep) {
    check_interrupt();
    std::vector<float> hidden = taste.fields_of(chain);
    inference::fields_to_means(hidden);
    for (float& unit : hidden) unit = random.uniform() < unit;
    for (Vote& vote : chain) {
      taste.levels_given(vote.item, hidden, probabilities);
      vote.level = draw_level(probabilities, random);
    }
  }
  const std::vector<float>& usual = taste.usual_scores();
  add_phase(machine, votes, taste.fields(), usual, 1, out);
  add_phase(machine, chain, taste.fields_of(chain), usual, -1, out);
}

}  // namespace nnp::recommendation
