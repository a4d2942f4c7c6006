#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/model/network.h"
#include "compiler/model/schedule.h"
#include "runtime/methods/learning/row_weights.h"

namespace nnp::learning {

enum class Method { cd, pcd, two_phase, exact_gradient, pseudolikelihood };

inline bool is_deterministic(Method method) {
  return method == Method::exact_gradient || method == Method::pseudolikelihood;
}

struct LearningRule {
  Method method = Method::pcd;
  std::uint32_t sweeps = 1;           // the k of cd(k) and pcd(k)
  std::optional<std::size_t> chains;  // in the free phase of pcd and two_phase
  model::Schedule schedule;           // of two_phase
  std::optional<bool> mean_field;     // in the clamped phase of cd and pcd
};

// A number to follow during training. It becomes a column of the history.
struct Measure {
  std::string name;
  std::function<double(const model::Network&)> of;
};

// What is left empty gets a default that suits the network and the data.
struct Settings {
  LearningRule rule;
  RowWeights weights;
  std::optional<std::size_t> epochs;  // for a deterministic rule, the most iterations
  std::optional<std::size_t> batch;
  std::optional<double> rate;
  double final_rate = 0;  // the rate goes there in a straight line
  double momentum = 0;
  // The aim is the mean log-likelihood of a row, less weight_decay / 2 times the sum of the squared weights.
  // Biases do not decay.
  double weight_decay = 0;
  bool centre = true;
  std::optional<std::size_t> restarts;  // runs from different seeds, of which the most likely is kept
  std::uint64_t seed = 0;

  std::vector<Measure> measures;
  std::optional<std::size_t> measure_every;  // epochs

  std::optional<std::string> checkpoint;  // a path
  double checkpoint_seconds = 30;
  // A run goes on from a checkpoint only if these are the same. It takes `seed` from there, for that also depends on
  // how many random calls came before.
  std::uint64_t script_seed = 0;
  double validation_fingerprint = 0;
};

}  // namespace nnp::learning
