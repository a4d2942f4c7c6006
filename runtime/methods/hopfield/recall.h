#pragma once

#include "runtime/engine/chain_batch.h"

namespace nnp::hopfield {

// Updates each probe of [rows, units] by `threshold` until it is stable. A binary unit or a spin that is `?` adds
// nothing to a field until its first update; a categorical one starts at random.
engine::Draws recall(const model::Analysis& analysis, const Array& probes, model::UpdateOrder order, std::uint64_t seed,
                     const Context& context);

}  // namespace nnp::hopfield
