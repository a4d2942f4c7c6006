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

  // Only in a search: a unit of a network in bytes whose own gain may not fit one.
  bool is_hub(model::Unit unit) const { return element == kernel::Element::i8 && reaches[unit] > INT8_MAX; }
};

// For sampling they are exact and fit bytes, or there are none. A search may get wider ones, and rounded ones.
std::optional<ByteGains> find_byte_gains(const SamplingSpec& spec);

// The order of a sweep. Units of one degree come together, so that a CPU foresees where each list ends. For sampling,
// each unit still comes after its neighbours of lower index, which has the effect of index order.
std::vector<model::Unit> sweep_order(const ByteGains& gains, bool is_search);

}  // namespace nnp::lower
