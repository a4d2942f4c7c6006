#pragma once

#include <cstdint>
#include <vector>

#include "compiler/model/analysis/analysis.h"

namespace nnp::optimise {

using model::Features;
using model::Form;
using model::Row;

// A number in fixed point. Sums of them are exact, so states compare alike however they were reached.
using Amount = std::int64_t;

// What an amount of 1 stands for, in a sum of that magnitude. It is a power of two, so whole numbers stay exact.
double quantum_for(double magnitude);

// Lower is better, and breaking fewer requirements comes first.
struct Score {
  std::uint32_t broken = 0;
  Amount energy = 0;
  auto operator<=>(const Score&) const = default;
};

// The analysed network's energy in amounts, by which a search compares and bounds states. With x the features,
//   E = offset + quantum * (sum linear_r x_r + sum coupling_rq x_r x_q + what the forms add)
class QuantisedEnergy {
 public:
  // `magnitude` is the total of Coefficients.
  QuantisedEnergy(const model::Analysis& given, double magnitude);

  // Energies this close differ by rounding alone. The magnitudes of all terms add up to about 2^60.
  static constexpr Amount tolerance = 1024;

  std::size_t row_count() const { return linear.size(); }
  std::size_t degree(Row row) const { return adjacency_.degree(row); }
  bool has_couplings() const { return !couplings_.empty(); }

  // Calls visit(neighbour, coupling).
  template <typename Visit>
  void for_each_coupling(Row row, const Visit& visit) const {
    // Held here, as a visit that stores bytes would have them loaded again each time.
    const Row* const neighbours = adjacency_.neighbours.data();
    const Amount* const couplings = couplings_.data();
    for (std::uint32_t entry = adjacency_.starts[row], end = adjacency_.starts[row + 1]; entry < end; ++entry) {
      visit(neighbours[entry], couplings[entry]);
    }
  }

  Score score_of(const Features& features) const;
  // Between an amount and the energy, with its offset, that it stands for.
  Amount amount_of(double energy) const;
  double energy_of(Amount amount) const { return analysis.network.offset + static_cast<double>(amount) * quantum; }

  const model::Analysis& analysis;
  const model::Forms& forms;
  double quantum;
  std::vector<Amount> linear;

 private:
  const model::Adjacency& adjacency_;
  std::vector<Amount> couplings_;
};

// Whether it has forms, and few enough products for a linear program to say something of it.
bool is_mostly_linear(const QuantisedEnergy& energy);
// Any two energies differ by a multiple of this many quanta, to within the tolerance.
double energy_step(const QuantisedEnergy& energy);

bool is_linear(const model::Forms& forms, std::uint32_t form);
// Whether it has whole values alone.
bool is_whole(const model::Forms& forms, std::uint32_t form);

}  // namespace nnp::optimise
