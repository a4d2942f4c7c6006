#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "runtime/base/array.h"
#include "runtime/methods/inference/scaled_network.h"

namespace nnp::inference {

// The worst over the energy and the feature of each row. Both numbers are `?` for chains of under 4 records.
struct Convergence {
  static constexpr double max_rhat = 1.02;

  double rhat = unknown;            // split R-hat: near 1 when the halves of all the chains agree
  double effective_size = unknown;  // the number of independent draws that the records are worth
  std::optional<Unit> worst_unit;   // of the highest R-hat

  bool agrees() const { return rhat <= max_rhat; }
};

// Measures convergence as the records come, in memory that does not grow with their number.
class Monitor {
 public:
  // With a pivot, every spin is multiplied by that one, so a state and its mirror image count as the same.
  Monitor(const model::Network& network, double temperature, std::size_t chains, std::size_t records,
          std::optional<Unit> pivot = {});

  // The next records of each chain: [chains, records, units] and [chains, records]. Further chains are ignored.
  void add(const Array& states, const Array& energies);
  Convergence convergence() const;

 private:
  struct Watched {
    Unit unit = 0;
    double value = unknown;  // of a categorical unit
  };

  void observe(std::span<const double> state, double energy, std::span<double> statistics) const;
  Convergence judge(std::size_t statistic, double floor) const;

  double temperature_;
  std::optional<Unit> pivot_;
  std::vector<Watched> watched_;
  bool watches_whole_state_ = false;

  // Each chain is cut into an even number of segments of one length, less a few records at its start.
  std::size_t chains_;
  std::size_t records_;
  std::size_t segments_;
  std::size_t length_;
  std::size_t seen_ = 0;

  // Statistics are those watched, then E / T. They are measured from their first values, to keep the sums precise.
  std::vector<double> origins_;
  std::vector<double> sums_;  // [chains, segments, statistics]
  std::vector<double> squares_;
};

}  // namespace nnp::inference
