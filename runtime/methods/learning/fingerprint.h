#pragma once

#include <string>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/base/ratings.h"
#include "runtime/methods/learning/memory.h"
#include "runtime/methods/learning/settings.h"

// How a checkpoint knows the run that it belongs to. A fingerprint is a hash that is cut to fit an array's numbers.
namespace nnp::learning {

double fingerprint_of(const Array& data);
double fingerprint_of(const Ratings& ratings);
double fingerprint_of(const Memory& memory);

// Something that changes the result of a run, named as the argument of `train`.
struct Trait {
  std::string name;
  double value = 0;
  bool is_fingerprint = false;
};
using Traits = std::vector<Trait>;

// A trait comes before those whose defaults depend on it. The settings' epochs, batch and rate must be given.
Traits traits_of(const model::Network& start, double data_fingerprint, const Settings& settings);

}  // namespace nnp::learning
