#pragma once

#include <optional>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"

namespace nnp::engine {

// Values here are those that the caller has checked against the units' domains.
struct CircuitRun {
  Array inputs;  // [cases, steps, input units]
  std::vector<model::Unit> shown;
  bool has_delay = false;      // as in lower::CircuitPlan
  std::optional<Array> start;  // [1 or cases, units]; a unit is off at first where this is `?` or not given
};

// The shown units after each step: [cases, steps, shown].
Array run_circuit(const model::Network& network, const CircuitRun& run, const Context& context);

}  // namespace nnp::engine
