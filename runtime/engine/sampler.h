#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/lower/sampling/chain_plan.h"
#include "compiler/model/network.h"
#include "compiler/model/schedule.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"

namespace nnp::engine {

using lower::ChainPlan;

// States here are [rows, units], with values that the caller has checked against the units' domains.
struct RunInputs {
  std::uint64_t seed = 0;
  // One row for all chains, or one for each. A unit that is `?` in `start` starts at random, and one that
  // is `?` in `clamp` is free.
  std::optional<Array> start;
  std::optional<Array> clamp;
  std::vector<double> temperature_factors;  // for each chain, under ChainPlan::chain_temperatures
};

struct Draws {
  Array states;                          // [chains, records, units]; the final state if none is recorded
  Array final_states;                    // [chains, units], from which another run can go on
  std::map<std::string, Array> numbers;  // [chains, records] for each `record NAME = ...`
  std::vector<std::uint32_t> periods;    // from the last `until stable`; empty without one
};

// Independent chains on the biases and symmetric weights of a network, which it copies. It knows nothing of
// constraints or higher terms. Results depend on the arguments alone, not on the context.
class Sampler {
 public:
  // Prepares for the schedule, and for any other that is made of the same updates (at any temperatures),
  // the same pointers to recorded expressions, and no deeper loops.
  Sampler(const model::Network& network, const model::Schedule& schedule, const ChainPlan& plan,
          const Context& context);
  ~Sampler();
  Sampler(Sampler&&) noexcept;
  Sampler& operator=(Sampler&&) noexcept;

  // Shows progress, and throws Interrupted after Ctrl-C.
  Draws run(const model::Schedule& schedule, const RunInputs& inputs);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// The kernel that a Sampler would choose, in a phrase for users.
std::string describe_kernel(const model::Network& network, const model::Schedule& schedule, const ChainPlan& plan);

}  // namespace nnp::engine
