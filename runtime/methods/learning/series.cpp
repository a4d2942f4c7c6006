#include "runtime/methods/learning/series.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "runtime/methods/learning/conditional_loss.h"

namespace nnp::learning {

Steps steps_in(const model::Network& network, const Array& rows, std::size_t length) {
  if (!network.inhibitions.empty())
    fail("`{}` has inhibitory inputs, which leave a unit no chance to fire, so it cannot fit a series", network.name);
  const std::size_t units = network.unit_count();
  if (rows.shape()[1] != units)
    fail("`{}` has directed connections and hidden units, but a series must show every unit", network.name);
  std::vector<std::size_t> starts;
  Steps steps;
  std::vector<double> state(units);
  bool was_known = false;
  for (std::size_t row = 0; row < rows.shape()[0]; ++row) {
    rows.copy_to(row * units, state);
    const bool is_known = std::ranges::none_of(state, [](double value) { return std::isnan(value); });
    if (std::exchange(was_known, is_known) && is_known && row % length != 0) {
      starts.push_back((row - 1) * units);
      steps.ends.push_back(row);
    }
  }
  steps.states = rows.take({starts.size(), 2 * units}, starts, 2 * units);
  return steps;
}

std::vector<double> series_log_likelihoods(const model::Network& network, const Array& rows, std::size_t length,
                                           const Context& context) {
  const Steps steps = steps_in(network, rows, length);
  const std::vector<double> logs = conditional_logs(network, steps.states, context);
  std::vector<double> by_row(rows.shape()[0], unknown);
  for (std::size_t step = 0; step < logs.size(); ++step) by_row[steps.ends[step]] = logs[step];
  return by_row;
}

}  // namespace nnp::learning
