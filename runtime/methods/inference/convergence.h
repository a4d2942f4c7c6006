#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "runtime/base/array.h"
#include "runtime/methods/inference/rhat.h"
#include "runtime/methods/inference/scaled_network.h"

namespace nnp::inference {

// The worst over the energy and the feature of each row. Both numbers are `?` for chains of under 4 records.
struct Convergence {
  static constexpr double max_rhat = 1.02;

  double rhat = unknown;            // near 1 when the halves of all the chains agree
  double effective_size = unknown;  // the number of independent draws that the records are worth
  std::optional<Unit> worst_unit;   // of the highest R-hat

  bool agrees() const { return rhat <= max_rhat; }
};

// Measures convergence as the records come, in bounded memory. While they are few it keeps them, and gives the numbers
// of `agreement_of`. Otherwise it keeps sums over blocks of them.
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

  // Some statistics of each record. A chain is cut into blocks of one length, less a few records at its start.
  class Blocks {
   public:
    Blocks(std::size_t statistics, std::size_t chains, std::size_t records, std::size_t per_chain);
    void add(std::size_t chain, std::size_t record, std::span<const double> statistics);
    Agreement judge(std::size_t statistic, double least_variance) const;

   private:
    std::size_t chains_;
    std::size_t per_chain_;
    std::size_t length_;
    std::size_t skipped_;
    std::vector<double> origins_;  // the first values, which are taken from all to keep the sums precise
    std::vector<double> sums_;     // [chains, blocks, statistics]
    std::vector<double> squares_;
  };

  void observe(std::span<const double> state, std::span<double> features) const;

  double temperature_;
  std::optional<Unit> pivot_;
  std::vector<Watched> watched_;
  bool watches_whole_state_ = false;
  std::size_t chains_;
  std::size_t records_;
  std::size_t seen_ = 0;
  std::optional<Blocks> features_;
  std::optional<Blocks> energies_;  // over the temperature
};

}  // namespace nnp::inference
