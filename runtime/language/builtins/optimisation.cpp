#include <cmath>

#include "compiler/diagnostics/suggest.h"
#include "compiler/model/shorthand.h"
#include "runtime/base/interrupt.h"
#include "runtime/engine/assessment.h"
#include "runtime/language/builtins/builtin.h"
#include "runtime/language/values/result.h"
#include "runtime/language/values/states.h"
#include "runtime/methods/optimise/as_written.h"
#include "runtime/methods/optimise/qubo.h"
#include "runtime/methods/optimise/temperatures.h"

namespace nnp::language {
namespace {

NetworkPointer problem_in(const Call& call) {
  return model::written_out(call.energy_as_written("net"), check_interrupt);
}

Value list_of_names(const std::vector<std::string>& names) {
  return List{{names.size()}, {names.begin(), names.end()}};
}

std::string summary_of(const model::Network& network, const optimise::Solution& solution) {
  if (solution.feasible)
    return text("objective {}: {}", number_text(engine::objective_of(network, solution.energy)), solution.status());
  if (solution.conflict.size() > 1)
    return text("{}; {} cannot all hold", solution.status(), quoted_list(solution.conflict));
  return text("{}; the nearest state breaks {}", solution.status(),
              quoted_list(engine::violations(network, solution.state)));
}

// A result with a row for each answer, which also says how far to trust it.
class Answer final : public Result {
 public:
  Answer(const NetworkPointer& network, const optimise::Solution& solution, const Context& context)
      : Result(network, along_axes({1}, solution.states), context, fields_of(*network, solution)),
        summary_(summary_of(*network, solution)) {}

  std::string to_text() const override { return summary_; }

 private:
  static Record fields_of(const model::Network& network, const optimise::Solution& solution) {
    const Shape rows{solution.energies.size()};
    return {{{"energies", Array(rows, solution.energies)},
             {"feasible", Array::from_booleans(rows, std::vector<std::uint8_t>(rows[0], solution.feasible ? 1 : 0))},
             {"objective", solution.feasible ? engine::objective_of(network, solution.energy) : unknown},
             {"bound", engine::objective_of(network, solution.bound)},
             {"conflict", list_of_names(solution.conflict)},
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
  const NetworkPointer network = call.energy_as_written("net");
  optimise::SolveOptions options{.seed = call.fresh_seed()};
  if (call.has("seconds")) options.seconds = call.positive("seconds");
  if (call.has("target")) options.target = call.number("target");
  const auto one_state = [&](std::string_view argument) -> std::optional<std::vector<double>> {
    if (!call.has(argument)) return std::nullopt;
    const States states = read_states(call, argument, *network, partial_states);
    if (states.count() != 1)
      call.fail_at(argument, "`solve` takes one state as `{}`, but these are {}", argument, states.count());
    return states.rows.to_vector();
  };
  options.start = one_state("start");
  options.clamp = one_state("clamp");
  options.count = call.count("count", 1);
  call.about("count", [&](const Value&) { element_count(Shape{options.count, network->row_count()}); });
  const optimise::Solution solution = optimise::solve_as_written(network, options, call.context());
  if (solution.ending == optimise::Solution::Ending::interrupt) {
    postpone_interrupt();
    call.warn("`solve` was interrupted, and gives the best that it had found");
  }
  return std::make_shared<Answer>(network, solution, call.context());
}

Value violations(Call& call) {
  const NetworkPointer network = call.about("net", std::mem_fn(&Value::network_as_written));
  const States states = read_states(call, "state", *network, whole_states);
  if (states.count() != 1) call.fail_at("state", "`violations` takes one state, but these are {}", states.count());
  return list_of_names(engine::violations(*network, states.rows.to_vector(), call.boolean("soft")));
}

Value temperatures(Call& call) {
  const optimise::Temperatures range = optimise::find_temperatures(analysed(problem_in(call)), call.context());
  return Record{{{"hot", range.hot}, {"cold", range.cold}}};
}

Value qubo(Call& call) {
  const auto penalty = call.has("penalty") ? std::optional(call.positive("penalty")) : std::nullopt;
  if (penalty && std::isinf(*penalty)) call.fail_at("penalty", "a penalty must be finite");
  return optimise::to_qubo(*problem_in(call), penalty, call.context());
}

}  // namespace

extern const Topic optimisation_topic{
    "Optimisation",
    {{"solve(net, seconds = ..., target = ..., start = ..., clamp = ..., count = 1)",
      "Searches for the feasible state with the best objective, and gives a result with up to `count` different "
      "answers. It has the best `objective`, and a `bound` that no state can beat. `proved` is true if the answers are "
      "known to be the best, or that there is none; `conflict` then names a few requirements that cannot all hold. "
      "Without `seconds` it does a fixed amount of work, and one seed gives one answer. It stops early at an objective "
      "as good as `target`, and Ctrl-C stops it with the best so far. It does no worse than a feasible `start`, and "
      "`clamp` holds units fixed.",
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
      "a categorical unit becomes one unit for each value, and an integer one for each binary digit. The hidden group "
      "`helper` stands in for slack, products and preferences. With the helpers at their best a feasible state keeps "
      "its energy. Any other pays `penalty` or more, which by default is just enough to keep it from being the best.",
      qubo}}};

}  // namespace nnp::language
