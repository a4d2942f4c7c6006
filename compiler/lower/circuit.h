#pragma once

#include <string>
#include <vector>

#include "compiler/kernel/ir.h"
#include "compiler/model/network.h"

namespace nnp::lower {

struct CircuitPlan {
  // With it, each unit sees the other units' values from the step before. Without it, a step carries the
  // inputs right through to the outputs, and the circuit must have no loop.
  bool has_delay = false;
  int lanes = 1;                   // cases that run side by side
  std::vector<model::Unit> shown;  // the units to give out
};

// A kernel that runs a circuit of McCulloch-Pitts units for some steps. Its arguments are
//   steps    i32 [1]
//   state    i8  [units, lanes], read before the first step and left as it is after the last
//   inputs   i8  [steps, input units, lanes]
//   outputs  i8  [steps, shown units, lanes]
// The wiring is in tables, so one compiled kernel serves for every circuit.
kernel::Program lower_circuit(const model::Network& network, const CircuitPlan& plan);

// The kernel's arithmetic, in a phrase for users.
std::string describe_circuit_kernel(const model::Network& network);

}  // namespace nnp::lower
