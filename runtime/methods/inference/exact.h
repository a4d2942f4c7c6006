#pragma once

#include <optional>
#include <vector>

#include "compiler/model/analysis/analysis.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"

namespace nnp::inference {

// In the order of a Listing.
struct Distribution {
  Array states;                       // [rows, units]
  std::vector<double> probabilities;  // zero where a `require` is broken
};

// Every state that agrees with `clamp`, which has a value or `?` for each unit.
Distribution exact(const model::Analysis& analysis, double temperature, const std::optional<Array>& clamp,
                   const Context& context);

}  // namespace nnp::inference
