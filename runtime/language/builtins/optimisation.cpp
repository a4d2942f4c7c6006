#include <cmath>

#include "compiler/diagnostics/suggest.h"
#include "compiler/model/builder.h"
#include "runtime/base/interrupt.h"
#include "runtime/engine/assessment.h"
#include "runtime/language/builtins/builtin.h"
#include "runtime/language/values/result.h"
#include "runtime/language/values/states.h"
#include "runtime/methods/optimise/qubo.h"
#include "runtime/methods/optimise/solve.h"
#include "runtime/methods/optimise/temperatures.h"

namespace nnp::language {
namespace {

// A result of one row, which also says how far to trust it.
class Answer final : public Result {
 public:
  Answer(const NetworkPointer& network, const optimise::Solution& solution, const Context& context)
      : Result(network, Array({1, 1, solution.state.size()}, solution.state), context, fields_of(solution)),
        summary_(solution.feasible
                     ? text("objective {}: {}", number_text(engine::objective_of(*network, solution.energy)),
                            solution.status())
                     : text("{}; the nearest state breaks {}", solution.status(),
                            quoted_list(engine::violations(*network, solution.state)))) {}

  std::string to_text() const override { return summary_; }

 private:
  static Record fields_of(const optimise::Solution& solution) {
    return {{{"energies", Array({1}, {solution.energy})},
             {"feasible", Array::from_booleans({1}, {solution.feasible})},
             {"proved", solution.is_proved()},
             {"hits", solution.hits},
             {"tries", solution.tries},
             {"status", solution.status()}}};
  }

  std::string summary_;
};

Value solve(Call& call) {
  // The script went on after Ctrl-C so that it could report an answer, and not to search again.
  if (interrupt_is_postponed()) throw Interrupted{};
  const NetworkPointer network = call.symmetric_network("net");
  optimise::SolveOptions options{.seed = call.fresh_seed()};
  if (call.has("seconds")) options.seconds = call.positive("seconds");
  if (call.has("target")) options.target = call.number("target");
  const optimise::Solution solution = optimise::solve(analysed(network), options, call.context());
  if (solution.ending == optimise::Solution::Ending::interrupt) {
    postpone_interrupt();
    call.warn("`solve` was interrupted, and gives the best that it had found");
  }
  return std::make_shared<Answer>(network, solution, call.context());
}

Value violations(Call& call) {
  const NetworkPointer network = call.network("net");
  const States states = read_states(call, "state", *network, whole_states);
  if (states.count() != 1) call.fail_at("state", "`violations` takes one state, but these are {}", states.count());
  List names;
  for (std::string& name : engine::violations(*network, states.rows.to_vector(), call.boolean("soft"))) {
    names.items.emplace_back(std::move(name));
  }
  names.shape = {names.items.size()};
  return names;
}

Value temperatures(Call& call) {
  const optimise::Temperatures range =
      optimise::find_temperatures(analysed(call.symmetric_network("net")), call.context());
  return Record{{{"hot", range.hot}, {"cold", range.cold}}};
}

Value qubo(Call& call) {
  const auto penalty = call.has("penalty") ? std::optional(call.positive("penalty")) : std::nullopt;
  if (penalty && std::isinf(*penalty)) call.fail_at("penalty", "a penalty must be finite");
  return optimise::to_qubo(*model::multiplied_out(call.symmetric_network("net"), check_interrupt), penalty);
}

}  // namespace

extern const Topic optimisation_topic{
    "Optimisation",
    {{"solve(net, seconds = ..., target = ...)",
      "Searches for the feasible state with the best objective, and gives a result of one row. A small problem is "
      "enumerated, and `proved` is then true. Otherwise `hits` of the `tries` chains met the best value, and `status` "
      "says so in words. Without `seconds` it does a fixed amount of work, and one seed gives one answer. It stops "
      "early at an objective as good as `target`, and Ctrl-C stops it with the best so far.",
      solve, true},
     {"violations(net, state, soft = false)",
      "The names of the `require` constraints that the state breaks, such as `cover[\"Mon\", 2]`. With `soft` they are "
      "the `prefer` constraints instead.",
      violations},
     {"temperatures(net)",
      "The temperatures between which the network freezes, as a record of `hot` and `cold`. They come from what moves "
      "out of a few local minima cost, so they follow the scale of the weights, and no single term sways them.",
      temperatures},
     {"qubo(net, penalty = ...)",
      "The network as binary units with biases and weights alone, to `save` for other solvers. A spin's -1 becomes 0, "
      "a categorical unit becomes one unit for each value, and the hidden group `helper` stands in for slack, products "
      "and preferences. With the helpers at their best a feasible state keeps its energy. Any other pays `penalty` or "
      "more, which by default is more than the objective can vary.",
      qubo}}};

}  // namespace nnp::language
