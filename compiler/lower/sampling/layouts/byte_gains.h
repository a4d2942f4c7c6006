#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/lower/sampling/sampling_spec.h"

namespace nnp::lower {

// A pairwise network of two-valued units in the narrow integers of the `bytes` layout. A unit's gain is how much lower
// the energy is with it on: its base, plus the change of each link whose neighbour is on.
struct ByteGains {
  struct Link {
    model::Unit neighbour = 0;
    std::int64_t change = 0;
  };

  kernel::Element element = kernel::Element::i8;
  double quantum = 1;  // the energy that a gain of 1 stands for
  std::vector<std::int64_t> bases;
  model::Lists<Link> links;
  std::vector<std::int64_t> reaches;  // the largest size of each unit's gain

  // For sampling in 16 bits, each unit has a quantum of its own.
  struct Rounding {
    double quantum = 1;
    std::int64_t error = 0;  // in quanta. The true gain is nearer than this, or else it is 0 and they are equal.
  };
  std::vector<Rounding> roundings;
  double share_in_doubt = 0;  // a guess, of the updates

  // Only in a search: a unit of a network in bytes whose own gain may not fit one.
  bool is_hub(model::Unit unit) const { return element == kernel::Element::i8 && reaches[unit] > INT8_MAX; }
};

// For sampling they are exact and fit bytes, or else have roundings. The changes are then even, and each list has a
// multiple of `links_at_once` links. A search may get wider gains, and rounded ones that have no bound on their error.
std::optional<ByteGains> find_byte_gains(const SamplingSpec& spec);
inline constexpr int links_at_once = 4;

// A number in each element of a 32-bit word, which any CPU spreads over a vector as it loads it.
std::uint32_t repeated_in_word(std::int64_t number, kernel::Element element);
kernel::Value spread_word(kernel::Value word, kernel::Element element, int lanes);

// The order of a sweep. Units of one degree come together, so that a CPU foresees where each list ends. For sampling,
// each unit still comes after its neighbours of lower index, which has the effect of index order.
std::vector<model::Unit> sweep_order(const ByteGains& gains, bool is_search);

// Cuts the order into runs of units that do not touch. It gives the place where each starts, and then the end.
std::vector<std::int64_t> independent_runs(const ByteGains& gains, const std::vector<model::Unit>& order,
                                           std::size_t longest);

}  // namespace nnp::lower
