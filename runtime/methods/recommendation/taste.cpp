#include "runtime/methods/recommendation/taste.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace nnp::recommendation {
namespace {

// The precisions of the normal priors on a user's generosity, and on a leaning to one level.
constexpr double generosity_prior = 3;
constexpr double leaning_prior = 3;
constexpr int habit_rounds = 2;

void to_probabilities(std::span<double> logits) {
  const double largest = std::ranges::max(logits);
  double sum = 0;
  for (double& logit : logits) sum += logit = std::exp(static_cast<float>(logit - largest));
  for (double& probability : logits) probability /= sum;
}

}  // namespace

Taste::Taste(const RatingsRbm& machine, std::span<const Vote> votes)
    : machine_(machine), habits_(machine.levels.size()) {
  fit_habits(votes);
  fields_ = fields_of(votes);
}

std::vector<float> Taste::fields_of(std::span<const Vote> votes) const {
  std::vector<float> fields = machine_.hidden_biases;
  for (const Vote vote : votes) add_vote(vote, 1, fields);
  return fields;
}

// A habit is generosity times the level's score, plus a leaning to that level. They take turns at Newton steps,
// which are cut short so that none overshoots.
void Taste::fit_habits(std::span<const Vote> votes) {
  const std::vector<double>& scores = machine_.scores;
  const std::size_t levels = scores.size();
  std::vector<double> counts(levels), leanings(levels), usual(levels), expected(levels);
  for (const Vote vote : votes) ++counts[vote.level];
  double generosity = 0;
  for (int round = 0; round < 2 * habit_rounds; ++round) {
    std::ranges::fill(expected, 0);
    double curvature = generosity_prior;
    for (const Vote vote : votes) {
      usual_levels(vote.item, usual);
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
  }
}

void Taste::usual_levels(std::uint32_t item, std::span<double> out) const { levels_given(item, {}, out); }

void Taste::levels_given(std::uint32_t item, std::span<const float> hidden, std::span<double> out) const {
  for (std::size_t level = 0; level < out.size(); ++level) {
    const std::span<const float> weights = machine_.weights_of(item, level);
    out[level] = machine_.biases[machine_.row(item, level)] + habits_[level];
    for (std::size_t j = 0; j < hidden.size(); ++j) out[level] += weights[j] * (hidden[j] - 0.5F);
  }
  to_probabilities(out);
}

void Taste::add_centre(std::uint32_t item, float sign, std::span<float> fields) const {
  std::vector<double> usual(habits_.size());
  usual_levels(item, usual);
  for (std::size_t level = 0; level < usual.size(); ++level) {
    const float share = sign * usual[level];
    const std::span<const float> weights = machine_.weights_of(item, level);
    for (std::size_t j = 0; j < fields.size(); ++j) fields[j] += share * weights[j];
  }
}

void Taste::add_vote(Vote vote, float sign, std::span<float> fields) const {
  add_centre(vote.item, -sign, fields);
  const std::span<const float> weights = machine_.weights_of(vote.item, vote.level);
  for (std::size_t j = 0; j < fields.size(); ++j) fields[j] += sign * weights[j];
}

void Taste::foresee(std::uint32_t item, std::span<const float> fields, std::span<double> out,
                    std::span<float> hidden_means) const {
  std::vector<float> centred(fields.begin(), fields.end());
  add_centre(item, -1, centred);
  for (std::size_t level = 0; level < out.size(); ++level) {
    const std::span<const float> weights = machine_.weights_of(item, level);
    // log(1 + exp(z)) is max(z, 0) plus the log of a factor from 1 to 2, so few logs are needed.
    double sum = machine_.biases[machine_.row(item, level)] + habits_[level];
    double product = 1;
    for (std::size_t j = 0; j < centred.size(); ++j) {
      const float field = centred[j] + weights[j];
      const float tail = std::exp(-std::abs(field));
      hidden_means[level * centred.size() + j] = 0.5F + std::copysign(0.5F * (1 - tail) / (1 + tail), field);
      sum += (field + std::abs(field) - weights[j]) / 2;
      product *= 1 + tail;
      if (j % 512 == 511) sum += std::log(std::exchange(product, 1));
    }
    out[level] = sum + std::log(product);
  }
  to_probabilities(out);
}

double Taste::expected_rating(std::uint32_t item) const {
  std::vector<double> probabilities(habits_.size());
  std::vector<float> hidden_means(habits_.size() * machine_.hidden);
  foresee(item, fields_, probabilities, hidden_means);
  return std::inner_product(probabilities.begin(), probabilities.end(), machine_.levels.begin(), 0.0);
}

}  // namespace nnp::recommendation
