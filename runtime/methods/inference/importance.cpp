#include "runtime/methods/inference/importance.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

// When weights are very uneven, the rare ones that carry the mean are missing from the sample, whose own variance
// then says too little. This is a fit to the further error in simulations of log-normal weights.
double error_of_unseen_weights(double deviation, double count) {
  const double excess = std::max(0.0, deviation - 0.42 * std::sqrt(2 * std::log(count)));
  return excess * excess / 3;
}

}  // namespace

ImportanceEstimate estimate_from(std::span<const double> log_weights) {
  const auto count = static_cast<double>(log_weights.size());
  // With so few chains of any weight, nothing is known of the spread.
  const auto has_weight = [](double log_weight) { return log_weight != log_zero; };
  if (static_cast<std::size_t>(std::ranges::count_if(log_weights, has_weight)) <= log_weights.size() / 8) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    return {log_zero, infinity, infinity, log_zero};
  }
  std::vector<double> shares(log_weights.size());
  softmax(log_weights, shares.data());
  const double relative_variance = variance(shares) * count * count;

  // The highest eighth of a normal sample lies on average half a standard deviation above the next value.
  std::vector<double> falling(log_weights.begin(), log_weights.end());
  std::ranges::sort(falling, std::greater{});
  const std::size_t eighth = falling.size() / 8;
  const double deviation = 2 * (mean(std::span(falling).first(eighth)) - falling[eighth]);
  return {.log_mean = log_mean_exp(log_weights),
          .error = std::hypot(std::sqrt(relative_variance / count), error_of_unseen_weights(deviation, count)),
          .log_variance = std::max(std::log1p(relative_variance), deviation * deviation),
          .high_log_weight = falling[eighth]};
}

}  // namespace nnp::inference
