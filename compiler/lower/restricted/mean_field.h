#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/kernel/builder.h"
#include "compiler/lower/restricted/layer_code.h"

// Mean-field inference (Salakhutdinov and Hinton, 2009): the free units are taken as independent, and each side in turn
// gets the means that the other's means give it.
//
// A unit passes a change of its mean on to its neighbours' fields only once that exceeds a tolerance. Most units settle
// in a sweep or two, so the later sweeps add a few rows of weights where a matrix product would take them all.
namespace nnp::lower {

struct Settling {
  float tolerance = 0;
  std::int64_t most_sweeps = 0;
};

struct MeanFieldSide {
  const LayerCode& code;
  kernel::Buffer held;  // u8, laid out as the values: 1 where a slot keeps its value
  kernel::Buffer biases;
  kernel::Buffer weights;  // from the other side
};

// The value at which each slot adds nothing to the network's fields.
std::vector<float> silent_values(const Layer& layer);

// Sets the free values of the first `chains` chains, of at most `most_chains`, to their means. They start silent, but
// for the hidden even slots if `even_starts` has a value for each slot. No chain's answer depends on the others. The
// odd side's fields are left as the even side's values make them, to within the tolerance, or exactly with
// `exact_odd_fields`.
void emit_mean_field(const MeanFieldSide& even, const MeanFieldSide& odd, kernel::Value chains, std::size_t most_chains,
                     const Settling& settling, const std::optional<kernel::Buffer>& even_starts,
                     bool exact_odd_fields = false);

// The same with exact odd fields, which are left in the scratch buffer "odd_fields". The arguments are "chains" (i64),
// "up" and "down", and for each side "even" or "odd" with its "*_held" and "*_biases".
kernel::Program lower_mean_field(const Layers& layers, std::size_t most_chains, const Settling& settling);

}  // namespace nnp::lower
