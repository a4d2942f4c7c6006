#include "runtime/methods/recommendation/taste.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "runtime/base/wide.h"
#include "runtime/methods/inference/dense_layer.h"
#include "runtime/methods/inference/elementary.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/recommendation/level_rows.h"

namespace nnp::recommendation {
namespace {

// The precisions of the normal priors on a user's generosity, and on a leaning to one level.
constexpr double generosity_prior = 3;
constexpr double leaning_prior = 3;
constexpr int habit_rounds = 2;

// Eight go at once, whatever the CPU.
NNP_WIDE void to_probabilities(std::span<double> logits) {
  using Lanes [[gnu::vector_size(32)]] = float;
  double largest = logits[0];
  for (std::size_t at = 1; at < logits.size(); ++at) largest = std::max(largest, logits[at]);
  double sum = 0;
  for (std::size_t first = 0; first < logits.size(); first += 8) {
    Lanes odds;
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < 8; ++lane)
      odds[lane] = largest - logits[std::min(first + lane, logits.size() - 1)];
    inference::decay<float>(odds);
    for (std::size_t at = first; at < std::min(first + 8, logits.size()); ++at) sum += logits[at] = odds[at - first];
  }
  const double share = 1 / sum;
  for (std::size_t at = logits.size(); at-- > 0;) logits[at] *= share;
}

// What the habits make of a row of probabilities, given their odds.
void tilt_by(std::span<const double> odds, const double* plain, std::span<double> out) {
  double sum = 0;
  for (std::size_t level = 0; level < out.size(); ++level) sum += out[level] = plain[level] * odds[level];
  const double share = 1 / sum;
  for (double& probability : out) probability *= share;
}

}  // namespace

Taste::Taste(const RatingsRbm& machine, std::span<const Vote> votes)
    : machine_(machine), habits_(machine.levels.size()), centred_biases_(machine.hidden_biases) {
  const std::size_t levels = habits_.size();
  std::vector<double> plain(votes.size() * levels);
  for (std::size_t at = 0; at < votes.size(); ++at) usual_levels(votes[at].item, {&plain[at * levels], levels});
  const std::vector<double> odds = fit_habits(votes, plain);
  std::vector<double> usual(levels);
  for (std::size_t at = 0; at < votes.size(); ++at) {
    tilt_by(odds, &plain[at * levels], usual);
    take_centre(votes[at].item, usual, centred_biases_);
    usual_scores_.push_back(std::inner_product(usual.begin(), usual.end(), machine.scores.begin(), 0.0));
  }
  fields_ = fields_of(votes);
}

std::vector<float> Taste::fields_of(std::span<const Vote> votes) const {
  std::vector<float> fields = centred_biases_;
  for (const Vote vote : votes) add_weights(vote, 1, fields);
  return fields;
}

// A habit is generosity times the level's score, plus a leaning to that level. They take turns at Newton steps,
// which are cut short so that none overshoots.
std::vector<double> Taste::fit_habits(std::span<const Vote> votes, std::span<const double> plain) {
  const std::vector<double>& scores = machine_.scores;
  const std::size_t levels = scores.size();
  std::vector<double> counts(levels), leanings(levels), usual(levels), expected(levels), odds(levels, 1);
  for (const Vote vote : votes) ++counts[vote.level];
  double generosity = 0;
  for (int round = 0; round < 2 * habit_rounds; ++round) {
    std::ranges::fill(expected, 0);
    double curvature = generosity_prior;
    for (std::size_t first = 0; first < plain.size(); first += levels) {
      tilt_by(odds, &plain[first], usual);
      curvature -= std::pow(std::inner_product(usual.begin(), usual.end(), scores.begin(), 0.0), 2);
      for (std::size_t level = 0; level < levels; ++level) expected[level] += usual[level];
    }
    double slope = -generosity_prior * generosity;
    for (std::size_t level = 0; level < levels; ++level) {
      slope += (counts[level] - expected[level]) * scores[level];
      curvature += expected[level] * scores[level] * scores[level];
      if (round % 2 == 0) continue;
      const double gap = counts[level] - expected[level] - leaning_prior * leanings[level];
      leanings[level] += std::clamp(gap / (expected[level] + leaning_prior), -1.0, 1.0);
    }
    if (round % 2 == 0) generosity += std::clamp(slope / curvature, -1.0, 1.0);
    for (std::size_t level = 0; level < levels; ++level) habits_[level] = generosity * scores[level] + leanings[level];
    std::ranges::transform(habits_, odds.begin(), [](double habit) { return std::exp(habit); });
  }
  return odds;
}

void Taste::usual_levels(std::uint32_t item, std::span<double> out) const {
  std::ranges::transform(habits_, std::span(machine_.biases).subspan(machine_.row(item, 0)), out.begin(), std::plus{});
  to_probabilities(out);
}

void Taste::levels_given(std::uint32_t item, std::span<const float> hidden, std::span<double> out) const {
  for (std::size_t level = 0; level < out.size(); ++level) {
    const std::span<const float> weights = machine_.weights_of(item, level);
    out[level] = machine_.biases[machine_.row(item, level)] + habits_[level];
    out[level] += inference::add_terms(hidden.size(), [&](std::size_t j) { return weights[j] * (hidden[j] - 0.5F); });
  }
  to_probabilities(out);
}

void Taste::take_centre(std::uint32_t item, std::span<const double> usual, std::span<float> fields) const {
  sum_levels(usual, -1, machine_.weights_of(item, 0).data(), fields);
}

void Taste::add_weights(Vote vote, float factor, std::span<float> fields) const {
  const std::span<const float> weights = machine_.weights_of(vote.item, vote.level);
  for (std::size_t j = 0; j < fields.size(); ++j) fields[j] += factor * weights[j];
}

void Taste::foresee(std::uint32_t item, std::span<const float> fields, std::span<double> out,
                    std::span<float> hidden_means) const {
  for (std::size_t level = 0; level < out.size(); ++level) {
    const std::span<const float> weights = machine_.weights_of(item, level);
    std::ranges::transform(fields, weights, &hidden_means[level * fields.size()], std::plus{});
  }
  for (std::size_t level = 0; level < out.size(); ++level) {
    const std::span<const float> weights = machine_.weights_of(item, level);
    const std::span<float> own = hidden_means.subspan(level * fields.size(), fields.size());
    out[level] = machine_.biases[machine_.row(item, level)] + habits_[level] -
                 inference::add_terms(weights.size(), [&](std::size_t j) { return weights[j]; }) / 2 +
                 inference::log_sum_of_bits(own, own.data());
  }
  to_probabilities(out);
}

double Taste::expected_rating(std::uint32_t item) const {
  std::vector<double> probabilities(habits_.size());
  std::vector<float> hidden_means(habits_.size() * machine_.hidden);
  std::vector<float> centred = fields_;
  usual_levels(item, probabilities);
  take_centre(item, probabilities, centred);
  foresee(item, centred, probabilities, hidden_means);
  return std::inner_product(probabilities.begin(), probabilities.end(), machine_.levels.begin(), 0.0);
}

}  // namespace nnp::recommendation
