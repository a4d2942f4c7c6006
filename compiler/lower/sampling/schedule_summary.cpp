#include "compiler/lower/sampling/schedule_summary.h"

#include <algorithm>

namespace nnp::lower {
namespace {

void collect(const model::Steps& steps, std::size_t repeat_depth, std::size_t stable_depth, ScheduleSummary& found) {
  found.repeat_depth = std::max(found.repeat_depth, repeat_depth);
  found.stable_depth = std::max(found.stable_depth, stable_depth);
  for (const model::Step& step : steps) {
    if (const auto* update = std::get_if<model::Update>(&step.action)) {
      const UpdateKind kind{update->rule, update->order};
      if (std::ranges::find(found.updates, kind) == found.updates.end()) found.updates.push_back(kind);
      found.targets.try_emplace(update->who.ranges(), found.targets.size());
    } else if (const auto* repeat = std::get_if<model::Repeat>(&step.action)) {
      collect(repeat->body, repeat_depth + 1, stable_depth, found);
    } else if (const auto* until = std::get_if<model::UntilStable>(&step.action)) {
      collect(until->body, repeat_depth, stable_depth + 1, found);
    } else if (const auto* record = std::get_if<model::RecordNumber>(&step.action)) {
      found.measures.try_emplace(record->expression, found.measures.size());
    }
  }
}

}  // namespace

bool ScheduleSummary::has(model::UpdateOrder order) const {
  // To a layout, the two random orders are one.
  if (order == model::UpdateOrder::randomly && has(model::UpdateOrder::with_replacement)) return true;
  return std::ranges::find(updates, order, &UpdateKind::order) != updates.end();
}

bool ScheduleSummary::has_stochastic_rule() const {
  return std::ranges::any_of(updates, model::is_stochastic, &UpdateKind::rule);
}

ScheduleSummary summary_of(const model::Schedule& schedule) {
  ScheduleSummary found;
  collect(schedule.steps, 0, 0, found);
  return found;
}

std::uint32_t unit_count_of(const std::vector<model::Range>& who) {
  std::uint32_t count = 0;
  for (const model::Range range : who) count += range.size();
  return count;
}

}  // namespace nnp::lower
