#pragma once

#include <cstdint>

// The scratch buffers by which the `tracked` layout talks to a search, under ChainPlan::search.
namespace nnp::lower {

// f64, in `tally`. Energies are without the offset and the penalties.
enum class Tally : std::uint8_t {
  energy,
  broken,  // requirements
  best_energy,
  best_broken,  // the best state breaks the fewest, and its features are the i8 of `best_features`
  moves,        // made since the chain was loaded
  surveys,      // while the search has set this, a descent prices every move and makes none
  size,
};

// f64, in `survey`: for each group of rows, these three for the energy of its moves and then for their penalties.
// They leave out the moves that cost nothing.
enum class Surveyed : std::uint8_t { count, sum, least, size };

}  // namespace nnp::lower
