#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "runtime/methods/inference/mixture.h"

namespace nnp::inference {

struct SeenState {
  std::size_t chain = 0;
  std::size_t record = 0;
  std::span<const double> values;
  double energy = 0;
};

// Runs the chains, and visits those of their records that meet every `require`.
void for_each_feasible_record(Chains& chains, std::size_t records, std::uint64_t every,
                              const std::function<void(const SeenState&)>& visit);

// What one or more short runs have seen of a mode. The halves of the runs are kept apart: their noise is nearly
// independent, so it can be told from a true difference however many units there are.
class Sighting {
 public:
  Sighting() = default;
  explicit Sighting(const ScaledNetwork& scaled);

  void add(const SeenState& seen, std::size_t half);
  void add(const Sighting& other);
  void keep(Array state) { states_.push_back(std::move(state)); }

  bool is_usable() const;
  double count() const { return counts_[0] + counts_[1]; }
  Shares shares() const;
  // Feasible ones, each from another run.
  const std::vector<Array>& states() const { return states_; }

  bool is_like(const Sighting& other) const;
  // An upper bound on the log of the mode's part of Z: no distribution has more entropy than its units have apart.
  double most_log_weight(std::span<const double> clamp) const;

 private:
  Shares shares_of_half(std::size_t half) const;

  const ScaledNetwork* scaled_ = nullptr;
  std::array<std::vector<double>, 2> totals_;
  std::array<double, 2> counts_{};
  double total_energy_ = 0;
  std::vector<Array> states_;
};

std::vector<Mixture::Component> components_of(std::span<const Sighting> modes);
// As [origins, units]: a state of each of those modes, and another each time for as long as the mode has more.
Array states_from(const model::Network& network, std::span<const Sighting> modes, std::span<const std::size_t> origins);

// Runs the chains, and gives what each has seen.
std::vector<Sighting> watch(Chains& chains, const ScaledNetwork& scaled, std::size_t records, std::uint64_t every);

}  // namespace nnp::inference
