#pragma once

#include "compiler/lower/sampling/block.h"

namespace nnp::lower {

// The code of `record NAME = expression`: the measure of that number, as f64, for each lane of the part.
Value measure_lanes(const Block& block, Value measure, Value part);

}  // namespace nnp::lower
