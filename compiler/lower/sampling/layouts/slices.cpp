#include "compiler/lower/sampling/layouts/slices.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace nnp::lower {
namespace {

using model::Unit;

constexpr int width = slice_width;
constexpr Unit no_unit = ~Unit{0};

// Units by level, each level padded to whole slices of `width` places, with a spare slice at each end for
// loads that reach outside.
struct Levels {
  std::vector<Unit> unit_at;
  std::vector<std::uint32_t> place_of;

  std::size_t slice_count() const { return unit_at.size() / width - 2; }
};

// Nothing if the levels are so narrow that most lanes would be empty, as in a ring.
std::optional<Levels> find_levels(const model::Adjacency& adjacency) {
  const std::size_t count = adjacency.starts.size() - 1;
  std::vector<std::uint32_t> level(count);
  for (Unit unit = 0; unit < count; ++unit) {
    for (std::uint32_t entry = adjacency.starts[unit]; entry < adjacency.starts[unit + 1]; ++entry) {
      const Unit neighbour = adjacency.neighbours[entry];
      if (neighbour < unit) level[unit] = std::max(level[unit], level[neighbour] + 1);
    }
    if (level[unit] > count / 4 + width) return std::nullopt;
  }
  // Units of one degree side by side need the least padding.
  std::vector<Unit> units(count);
  std::iota(units.begin(), units.end(), 0);
  std::ranges::stable_sort(units, {}, [&](Unit unit) { return std::pair(level[unit], adjacency.degree(unit)); });

  Levels levels{std::vector<Unit>(width, no_unit), std::vector<std::uint32_t>(count)};
  const auto end_slice = [&] { levels.unit_at.resize((levels.unit_at.size() + width - 1) / width * width, no_unit); };
  for (std::size_t rank = 0; rank < count; ++rank) {
    if (rank > 0 && level[units[rank]] != level[units[rank - 1]]) end_slice();
    levels.place_of[units[rank]] = levels.unit_at.size();
    levels.unit_at.push_back(units[rank]);
  }
  end_slice();
  levels.unit_at.resize(levels.unit_at.size() + width, no_unit);
  return levels;
}

// For each slice, rows of `width` weights. On a lattice the neighbours of adjacent units are adjacent too, so
// one plain load fetches them: a run. The others are gathered.
struct SliceTerms {
  std::vector<std::uint32_t> run_starts{0};
  std::vector<std::uint32_t> run_places;  // one for each row
  std::vector<double> run_weights;
  std::vector<std::uint32_t> gather_starts{0};
  std::vector<std::int32_t> gather_places;  // one for each weight
  std::vector<double> gather_weights;
};

void add_slice(const SamplingSpec& spec, const model::Adjacency& adjacency, const Levels& levels, std::size_t first,
               SliceTerms& terms) {
  struct Term {
    std::uint32_t origin;  // where a load would start, to have the neighbour in this lane
    int lane;
    double weight;
  };
  std::vector<Term> all;
  for (int lane = 0; lane < width; ++lane) {
    const Unit unit = levels.unit_at[first + lane];
    if (unit == no_unit) break;
    for (std::uint32_t entry = adjacency.starts[unit]; entry < adjacency.starts[unit + 1]; ++entry) {
      all.push_back({levels.place_of[adjacency.neighbours[entry]] - lane, lane, spec.held(adjacency.weights[entry])});
    }
  }
  std::ranges::sort(all, {}, &Term::origin);
  std::size_t origins = 0;
  for (std::size_t term = 0; term < all.size(); ++term)
    origins += term == 0 || all[term].origin != all[term - 1].origin;

  // A gather costs as much as about six runs.
  const bool as_runs = origins * width <= 6 * std::max<std::size_t>(all.size(), width);
  std::array<std::size_t, width> gathered{};
  for (std::size_t term = 0; term < all.size(); ++term) {
    const auto [origin, lane, weight] = all[term];
    if (as_runs) {
      if (term == 0 || origin != all[term - 1].origin) terms.run_places.push_back(origin);
      terms.run_weights.resize(terms.run_places.size() * width);
      terms.run_weights[terms.run_weights.size() - width + lane] = weight;
      continue;
    }
    const std::size_t row = terms.gather_starts.back() + gathered[lane]++;
    terms.gather_places.resize(std::max(terms.gather_places.size(), (row + 1) * width));
    terms.gather_weights.resize(terms.gather_places.size());
    terms.gather_places[row * width + lane] = static_cast<std::int32_t>(origin + lane);
    terms.gather_weights[row * width + lane] = weight;
  }
  terms.run_starts.push_back(terms.run_places.size());
  terms.gather_starts.push_back(terms.gather_places.size() / width);
}

}  // namespace

struct Slices {
  Levels levels;
  SliceTerms terms;
};

bool may_suit_slices(const SamplingSpec& spec) {
  const ScheduleSummary& summary = spec.summary;
  // Past these, another layout always wins, and the levels are not worth finding.
  const bool may_win =
      (spec.plan.chains < (spec.network.is_two_valued() ? width / 2 : width) || !spec.plan.layout.empty()) &&
      spec.mean_degree <= 32 && summary.targets.size() <= 4;
  return may_win && !spec.network.is_directed() && !summary.has_random_order() &&
         !summary.has(model::UpdateOrder::synchronously);
}

std::shared_ptr<const Slices> find_slices(const SamplingSpec& spec, const model::Adjacency& adjacency) {
  std::optional<Levels> levels = find_levels(adjacency);
  if (!levels) return nullptr;
  const auto slices = std::make_shared<Slices>(*std::move(levels));
  for (std::size_t slice = 1; slice <= slices->levels.slice_count(); ++slice)
    add_slice(spec, adjacency, slices->levels, slice * width, slices->terms);
  return slices;
}

double cycles_in_slices(const SamplingSpec& spec, const Slices& slices, double sums, double cycles_per_slice) {
  const double sum = sums * static_cast<double>(size_of(spec.field)) / 2;
  const double sweep = cycles_per_slice * static_cast<double>(slices.levels.slice_count()) +
                       (2 + sum) * slices.terms.run_starts.back() + (16 + sum) * slices.terms.gather_starts.back();
  // An update goes through every slice, however few units it names.
  std::uint32_t fewest = spec.network.unit_count();
  for (const auto& [who, number] : spec.summary.targets) fewest = std::min(fewest, unit_count_of(who));
  return spec.blocks_of(1) * sweep / std::max(fewest, 1U);
}

SliceCode::SliceCode(const KernelContext& context, std::shared_ptr<const Slices> slices, Element state)
    : builder_(context.builder), slices_(std::move(slices)) {
  const SamplingSpec& spec = context.spec;
  const auto& [levels, terms] = *slices_;
  std::vector<std::uint8_t> members(spec.summary.targets.size() * slot_count());
  for (const auto& [who, number] : spec.summary.targets) {
    for (const model::Range range : who) {
      for (Unit unit = range.begin; unit < range.end; ++unit)
        members[number * slot_count() + levels.place_of[unit]] = 1;
    }
  }
  members_ = builder_.table("target_members", std::move(members));
  slot_count_ = builder_.parameter<std::int64_t>("slot_count", slot_count());
  slot_of_ = builder_.table("slot_of", levels.place_of);
  state_ = builder_.scratch("state", state, slot_count());
  if (spec.plan.clamps) free_ = builder_.scratch("free", Element::u8, slot_count());
  runs_ = {builder_.table("run_starts", terms.run_starts), builder_.table("run_places", terms.run_places),
           table_as(builder_, "run_weights", spec.weight, terms.run_weights)};
  gathers_ = {builder_.table("gather_starts", terms.gather_starts),
              builder_.table("gather_places", terms.gather_places),
              table_as(builder_, "gather_weights", spec.weight, terms.gather_weights)};
}

std::size_t SliceCode::slot_count() const { return slices_->levels.unit_at.size(); }

std::size_t SliceCode::most_terms() const {
  const SliceTerms& terms = slices_->terms;
  std::uint32_t most = 0;
  for (std::size_t end = 1; end < terms.run_starts.size(); ++end) {
    most = std::max({most, terms.run_starts[end] - terms.run_starts[end - 1],
                     terms.gather_starts[end] - terms.gather_starts[end - 1]});
  }
  return most;
}

std::vector<double> SliceCode::by_slot(const std::vector<double>& by_unit) const {
  std::vector<double> placed(slot_count());
  for (Unit unit = 0; unit < by_unit.size(); ++unit) placed[slices_->levels.place_of[unit]] = by_unit[unit];
  return placed;
}

void SliceCode::set_free(Value unit, Value mask) const { free_->store(slot_of(unit), convert(mask, Element::u8)); }

void SliceCode::for_each_slice(const std::function<void(Value)>& body) const {
  builder_.loop(width, slot_count_ - width, width, body);
}

Value SliceCode::movable(Value target, Value first) const {
  const Value members = members_.load(target * slot_count_ + first, width);
  return (free_ ? members & free_->load(first, width) : members) > 0;
}

void SliceCode::for_each_term(Value first, const std::function<void(Value, Value)>& visit) const {
  const Value end = first >> std::countr_zero(unsigned{width});
  const auto walk = [&](const Terms& terms, const std::function<Value(Value)>& states) {
    builder_.loop(as_index(terms.starts.load(end - 1)), as_index(terms.starts.load(end)),
                  [&](Value row) { visit(states(row), terms.weights.load(row * width, width)); });
  };
  walk(runs_, [&](Value row) { return state_.load(runs_.places.load(row), width); });
  walk(gathers_, [&](Value row) { return gather(row * width, width); });
}

// By single loads, which is as quick as AVX2's gather and works for every element.
Value SliceCode::gather(Value first, int lanes) const {
  if (lanes == 1) return state_.load(gathers_.places.load(first));
  const Value low = gather(first, lanes / 2);
  return concat(low, gather(first + lanes / 2, lanes / 2));
}

}  // namespace nnp::lower
