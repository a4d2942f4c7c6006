#pragma once

#include <vector>

#include "compiler/model/analysis/analysis.h"

namespace nnp::hopfield {

// A column for each, with a row for each update.
struct Trace {
  std::vector<double> units;
  std::vector<double> fields;
  std::vector<double> values;    // after the update
  std::vector<double> energies;  // the same, with a unit that is still `?` counted as 0
};

// Updates the given units by `threshold`, one after another.
Trace trace_units(const model::Analysis& analysis, std::vector<double> state, std::span<const model::Unit> units);
// Sweeps in index order, up to and including the first sweep that changes nothing.
Trace trace_recall(const model::Analysis& analysis, std::vector<double> state);

}  // namespace nnp::hopfield
