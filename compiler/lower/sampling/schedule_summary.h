#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "compiler/model/schedule.h"

namespace nnp::lower {

struct UpdateKind {
  model::UpdateRule rule = model::UpdateRule::gibbs;
  model::UpdateOrder order = model::UpdateOrder::by_index;

  auto operator<=>(const UpdateKind&) const = default;
};

// What a schedule is made of. A kernel has code for each kind of step and reads their sequence from a tape,
// so its size does not grow with the schedule.
struct ScheduleSummary {
  std::vector<UpdateKind> updates;                           // of one unit at a time, so without `cluster`
  std::map<std::vector<model::Range>, std::size_t> targets;  // each WHO, with its number
  std::map<std::shared_ptr<const model::Expression>, std::size_t> measures;  // likewise
  std::size_t repeat_depth = 0;
  std::size_t stable_depth = 0;
  std::size_t rungs = 0;  // none unless the chains are ladders
  bool has_twins = false;
  bool has_exchanges = false;
  bool has_clusters = false;

  // Each chain gives a row of results for each rung.
  std::size_t rows_per_chain() const { return std::max<std::size_t>(rungs, 1); }
  std::size_t replicas_per_chain() const { return rows_per_chain() * (has_twins ? 2 : 1); }

  bool has(model::UpdateOrder order) const;
  bool has_random_order() const;
  bool has_stochastic_rule() const;
};

// The targets or the measures, by rising number.
template <typename Key>
std::vector<const Key*> by_number(const std::map<Key, std::size_t>& numbered) {
  std::vector<const Key*> keys(numbered.size());
  for (const auto& [key, number] : numbered) keys[number] = &key;
  return keys;
}

// The usual repertoire is that of `Anneal`: sweeps in index order by `metropolis`, `gibbs` and `descent`, and one
// `until stable`. The first two may both be `with_replacement`. This gives it for a summary that is a part of it.
std::optional<ScheduleSummary> usual_repertoire_around(ScheduleSummary summary);

ScheduleSummary summary_of(const model::Schedule& schedule);
std::uint32_t unit_count_of(const std::vector<model::Range>& who);

}  // namespace nnp::lower
