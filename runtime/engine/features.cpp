#include "runtime/engine/features.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "compiler/lower/scoring/features_kernel.h"
#include "compiler/lower/scoring/row_features.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/progress.h"
#include "runtime/execute/executable.h"

namespace nnp::engine {

std::optional<Array> independent_features(const model::Network& network, const Array& data, const Context& context) {
  if (!lower::has_independent_features(network)) return std::nullopt;
  const std::size_t rows = data.shape()[0];
  const std::size_t visible = data.shape()[1];
  const Shape shape{rows, lower::count_rows(lower::groups_of(network, true))};
  std::vector<double> features(element_count(shape));

  const std::size_t work_per_row = (visible + 1) * (shape[1] + 32);
  const std::size_t rows_per_task = 1 + (1 << 20) / work_per_row;
  const Executable executable(lower::lower_features(network), context, static_cast<double>(rows * work_per_row) / 4);
  Progress progress(context, "features", static_cast<double>(rows));
  std::atomic<bool> has_unknown = false;
  parallel_for(context, (rows + rows_per_task - 1) / rows_per_task, [&](std::size_t task, std::size_t) {
    check_interrupt();
    if (has_unknown) return;
    const std::size_t first = task * rows_per_task;
    const auto count = static_cast<std::int64_t>(std::min(rows_per_task, rows - first));
    std::vector<double> values(count * visible);
    data.copy_to(first * visible, values);
    if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) {
      has_unknown = true;
      return;
    }
    Instance instance(executable);
    instance.bind("rows", std::span(&count, 1));
    instance.bind("data", std::span(values));
    instance.bind("features", std::span(features).subspan(first * shape[1], count * shape[1]));
    instance.call();
    progress.advance(static_cast<double>(count));
  });
  return has_unknown ? std::nullopt : std::optional(Array(shape, std::move(features)));
}

}  // namespace nnp::engine
