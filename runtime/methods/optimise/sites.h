#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "runtime/base/random.h"
#include "runtime/methods/optimise/problem.h"

namespace nnp::optimise {

// What limits the moves of a chain. Each list has an entry for every row, or is empty.
struct Freedom {
  Features held;                     // undecided where a row may change
  Features start;                    // a one-hot constraint that this breaks is not kept
  std::vector<std::uint32_t> zones;  // a move stays within one
  bool permutations = true;
};

// Rows that are updated together.
struct MoveGroup {
  enum class Kind : std::uint8_t {
    flip,    // one row
    choice,  // rows of which one is on
    line,    // a choice within a permutation
  };

  Kind kind = Kind::flip;
  std::uint32_t zone = 0;
  std::uint32_t permutation = 0;
};

// A square of rows with one on in each line and in each column. Its lines are consecutive sites.
struct Permutation {
  std::uint32_t first_site = 0;
  std::uint32_t size = 0;
  // In a tour, each line is coupled only to the next, and the last to the first. The couplings from column a of
  // a line to column b of the next are then tables[table_of[line]][a * size + b].
  std::vector<std::vector<Amount>> tables;
  std::vector<std::uint32_t> table_of;

  bool is_tour() const { return !tables.empty(); }
};

struct Place {
  static constexpr std::uint32_t nowhere = std::numeric_limits<std::uint32_t>::max();

  std::uint32_t site = nowhere;
  std::uint32_t index = 0;  // among the site's rows
};

// The rows that can change, divided into sites so that moves keep as many one-hot constraints as they can.
// A row that the requirements force is in no site.
struct Sites {
  explicit Sites(const Problem& problem, const Freedom& freedom = {});

  std::size_t size() const { return list.size(); }
  Features random_state(Random& random) const;
  // The base-2 logarithm of the number of states that moves can reach.
  double bits() const;

  std::vector<MoveGroup> list;  // by first row, but for the lines of a permutation
  Lists<Row> rows;              // of each site
  std::vector<Permutation> permutations;
  std::vector<Place> places;       // of each row
  std::vector<std::uint8_t> kept;  // for each form, whether every move keeps it
  bool any_form_changes = false;
  Features resting;  // the value of each row that is in no site, and off for the others
};

}  // namespace nnp::optimise
