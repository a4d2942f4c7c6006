#pragma once

#include <span>

namespace nnp::inference {

// What the logs of independent importance weights say of the log of their expected value.
struct ImportanceEstimate {
  double log_mean = 0;
  double error = 0;  // a standard error
  // The variance that log weights would have if they were normal and this uneven. Low weights do no harm, so it
  // is judged from the high ones.
  double log_variance = 0;
  double high_log_weight = 0;  // an eighth of the weights are above it
};

// There are at least 16 weights.
ImportanceEstimate estimate_from(std::span<const double> log_weights);

}  // namespace nnp::inference
