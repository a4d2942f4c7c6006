#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runtime/base/array.h"
#include "runtime/base/context.h"
#include "runtime/methods/inference/scaled_network.h"

namespace nnp::inference {

// Every way to fill the `?` of a state, counting up with the last unit fastest. It is far slower than a Split,
// but honours constraints and higher terms.
//
// A gaussian unit stands at its mean given the others. Integrating it out would multiply every state's Boltzmann
// factor by one constant, so the factors are in the right proportion.
class Listing {
 public:
  struct Batch {
    Array states;
    std::vector<double> log_factors;  // -E / T, or log_zero where a `require` is broken
  };

  Listing(const ScaledNetwork& scaled, std::vector<double> state);

  double log2_count() const { return log2_count_; }
  // These two are for a listing that the caller has found small enough.
  std::uint64_t count() const;
  void for_each_batch(const Context& context, const std::function<void(const Batch&)>& visit) const;

  // The state of that index.
  void fill(std::uint64_t index, std::span<double> state) const;

 private:
  double gaussian_mean(Unit unit, std::span<const double> state) const;

  const ScaledNetwork& scaled_;
  std::vector<double> state_;
  std::vector<Unit> counted_;
  std::vector<Unit> gaussians_;
  double log2_count_ = 0;
};

// Refuses a sum with nothing in it.
void check_feasible(const model::Network& network, double log_sum);

}  // namespace nnp::inference
