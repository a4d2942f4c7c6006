#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/model/analysis/adjacency.h"
#include "compiler/model/analysis/forms.h"

namespace nnp::model {

// What limits the moves of a chain. Each list has an entry for every row, or is empty.
struct Freedom {
  Features held;                     // undecided where a row may change
  std::vector<std::uint32_t> zones;  // a move stays within one
  bool permutations = true;
  bool tours = true;
};

// Rows that are updated together.
struct MoveGroup {
  enum class Kind : std::uint8_t {
    flip,      // one row with two values; for the digit of an integer, a chain steps by its power of two
    gaussian,  // one row with any value
    choice,    // rows of which one is on
    line,      // a choice within a permutation
    fixed,     // one row, whose value the requirements force
  };

  Kind kind = Kind::flip;
  std::int8_t feature = 0;  // of a fixed row
  std::uint32_t zone = 0;
  std::uint32_t permutation = 0;
};

// A square of rows with one on in each line and in each column. Its lines are consecutive groups.
struct Permutation {
  std::uint32_t first_group = 0;
  std::uint32_t size = 0;
  // In a tour, each line is connected only to the next, and the last to the first. The weight from column a of
  // a line to column b of the next is then tables[table_of[line]][a * size + b].
  std::vector<std::vector<double>> tables;
  std::vector<std::uint32_t> table_of;

  bool is_tour() const { return !tables.empty(); }
};

// All the rows, divided into groups so that moves keep as many one-hot constraints as they can.
struct MoveGroups {
  std::size_t size() const { return list.size(); }
  // The logarithm of the number of states that moves can reach, with those rows held. Gaussian units are left out.
  double log_state_count(const Features& held = {}) const;

  std::vector<MoveGroup> list;  // by first row, but for the lines of a permutation
  Lists<Row> rows;              // of each group
  std::vector<Permutation> permutations;
  std::vector<std::uint32_t> group_of;  // each row
  // For each form, whether a chain must follow it. That leaves out a requirement that every move keeps.
  std::vector<bool> is_live;
};

class Analysis;

MoveGroups find_move_groups(const Analysis& analysis, Freedom freedom = {});

}  // namespace nnp::model
