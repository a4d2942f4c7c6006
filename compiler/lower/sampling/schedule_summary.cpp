#include "compiler/lower/sampling/schedule_summary.h"

#include <algorithm>

namespace nnp::lower {

bool ScheduleSummary::has(model::UpdateOrder order) const {
  return std::ranges::find(updates, order, &UpdateKind::order) != updates.end();
}

bool ScheduleSummary::has_random_order() const {
  return has(model::UpdateOrder::randomly) || has(model::UpdateOrder::with_replacement);
}

bool ScheduleSummary::has_stochastic_rule() const {
  return std::ranges::any_of(updates, model::is_stochastic, &UpdateKind::rule);
}

std::optional<ScheduleSummary> usual_repertoire_around(ScheduleSummary summary) {
  using enum model::UpdateRule;
  using enum model::UpdateOrder;
  const model::UpdateOrder order = summary.has(with_replacement) ? with_replacement : by_index;
  const std::vector<UpdateKind> usual{{descent}, {gibbs, order}, {metropolis, order}};
  if (!std::ranges::includes(usual, summary.updates) || !summary.measures.empty() || summary.rungs > 0 ||
      summary.has_clusters || summary.stable_depth > 1)
    return std::nullopt;
  summary.updates = usual;
  summary.stable_depth = 1;
  return summary;
}

ScheduleSummary summary_of(const model::Schedule& schedule) {
  ScheduleSummary found;
  std::size_t repeats = 0;
  std::size_t stables = 0;
  std::vector<bool> is_seen(schedule.shapes().size());
  for (const std::uint32_t shape : schedule.shape_numbers()) {
    if (is_seen[shape]) continue;
    is_seen[shape] = nesting_of(schedule.shapes()[shape]) == 0;
    match(
        schedule.shapes()[shape],
        [&](const model::Update& update) {
          const UpdateKind kind{update.rule, update.order};
          if (update.rule == model::UpdateRule::cluster) {
            found.has_clusters = true;
          } else if (std::ranges::find(found.updates, kind) == found.updates.end()) {
            found.updates.push_back(kind);
          }
          found.rungs = std::max(found.rungs, update.ladder.size());
          found.targets.try_emplace(update.who.ranges(), found.targets.size());
        },
        [&](model::Exchange) { found.has_exchanges = true; },
        [&](model::BeginRepeat) { found.repeat_depth = std::max(found.repeat_depth, ++repeats); },
        [&](model::EndRepeat) { --repeats; },
        [&](model::BeginStable) { found.stable_depth = std::max(found.stable_depth, ++stables); },
        [&](model::EndStable) { --stables; }, [](model::RecordState) {},
        [&](const model::RecordNumber& record) {
          found.measures.try_emplace(record.expression, found.measures.size());
          found.has_twins = found.has_twins || record.has_twin;
        });
  }
  // So that schedules of the same kinds share their code.
  std::ranges::sort(found.updates);
  return found;
}

std::uint32_t unit_count_of(const std::vector<model::Range>& who) {
  std::uint32_t count = 0;
  for (const model::Range range : who) count += range.size();
  return count;
}

}  // namespace nnp::lower
