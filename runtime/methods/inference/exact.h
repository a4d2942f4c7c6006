#pragma once

#include <cstdint>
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

// Whether the states are few enough for draw_exactly, which needs all gaussian units clamped beside higher terms.
bool can_draw_exactly(const model::Network& network, const std::optional<Array>& clamp);

// Independent draws from the same distribution, as [rows, units], without holding all its states.
Array draw_exactly(const model::Analysis& analysis, double temperature, const std::optional<Array>& clamp,
                   std::size_t rows, std::uint64_t seed, const Context& context);

}  // namespace nnp::inference
