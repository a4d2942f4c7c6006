// One chain of a sparse network, with units in the lanes. A unit's level is one more than that of any
// neighbour before it, so the units of a level are independent, and taking the levels in turn has just the
// effect of taking the units by index.

#include <algorithm>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "compiler/lower/sampling/layout.h"
#include "compiler/lower/sampling/rules.h"
#include "compiler/model/rows.h"

namespace nnp::lower {
namespace {

using model::Unit;

constexpr int width = 16;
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

void add_slice(const SamplingSpec& spec, const Levels& levels, std::size_t first, SliceTerms& terms) {
  struct Term {
    std::uint32_t origin;  // where a load would start, to have the neighbour in this lane
    int lane;
    double weight;
  };
  const model::Adjacency& adjacency = spec.adjacency();
  std::vector<Term> all;
  for (int lane = 0; lane < width; ++lane) {
    const Unit unit = levels.unit_at[first + lane];
    if (unit == no_unit) break;
    for (std::uint32_t entry = adjacency.starts[unit]; entry < adjacency.starts[unit + 1]; ++entry) {
      all.push_back({levels.place_of[adjacency.neighbours[entry]] - lane, lane, spec.held(adjacency.weights[entry])});
    }
  }
  std::ranges::stable_sort(all, {}, &Term::origin);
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

struct Slices {
  Levels levels;
  SliceTerms terms;
};

class LevelLayout final : public Layout {
 public:
  LevelLayout(const KernelContext& context, const Slices& slices) : context_(context), builder_(context.builder) {
    const SamplingSpec& spec = context.spec;
    const auto& [levels, terms] = slices;
    const auto by_place = [&](const std::vector<double>& by_unit) {
      std::vector<double> placed(levels.unit_at.size());
      for (Unit unit = 0; unit < by_unit.size(); ++unit) placed[levels.place_of[unit]] = by_unit[unit];
      return placed;
    };
    std::vector<double> biases = by_place(spec.network.biases);
    for (double& bias : biases) bias = spec.held(bias);
    biases_ = table_as(builder_, "biases", spec.field, biases);
    off_values_ = table_as(builder_, "off_by_place", Element::i8, by_place(off_values_of(spec.network)));
    if (!spec.plan.reference_biases.empty()) {
      reference_ = builder_.table("reference_biases", by_place(spec.plan.reference_biases));
    }

    std::vector<std::uint8_t> members(spec.summary.targets.size() * levels.unit_at.size());
    for (const auto& [who, number] : spec.summary.targets) {
      for (const model::Range range : who) {
        for (Unit unit = range.begin; unit < range.end; ++unit) {
          members[number * levels.unit_at.size() + levels.place_of[unit]] = 1;
        }
      }
    }
    members_ = builder_.table("target_members", std::move(members));
    slice_count_ = builder_.parameter<std::int64_t>("slice_count", levels.slice_count());
    place_of_ = builder_.table("place_of", levels.place_of);
    state_ = builder_.scratch("state", spec.field, levels.unit_at.size());
    if (spec.plan.clamps) free_ = builder_.scratch("free", Element::u8, levels.unit_at.size());
    runs_ = {builder_.table("run_starts", terms.run_starts), builder_.table("run_places", terms.run_places),
             table_as(builder_, "run_weights", spec.weight, terms.run_weights)};
    gathers_ = {builder_.table("gather_starts", terms.gather_starts),
                builder_.table("gather_places", terms.gather_places),
                table_as(builder_, "gather_weights", spec.weight, terms.gather_weights)};
  }

  Value read(Value row, Value) const override { return state_.load(place_of_.load(row)); }
  void write(Value row, Value, Value features) const override { state_.store(place_of_.load(row), features); }
  void set_free(Value unit, Value, Value mask) const override {
    free_->store(place_of_.load(unit), convert(mask, Element::u8));
  }

  void update(UpdateKind kind, Value target, Value beta) const override {
    const Rules rules(context_, kind.rule, beta, 1, reference_);
    const model::Network& network = context_.spec.network;
    const bool is_mixed = network.has_domain(model::Domain::binary) && network.has_domain(model::Domain::spin);
    const Value first_member = target * (slice_count_ + 2) * width;
    builder_.loop(0, slice_count_, [&](Value slice) {
      const Value first = (slice + 1) * width;
      const Value noise = rules.noise(width);
      const Value old = state_.load(first, width);
      const Value off = is_mixed ? convert(off_values_.load(first, width), state_.element)
                                 : context_.off_value(first, state_.element);
      const Value next = rules.next_value(fields(slice, first), old, off, rules.load_reference(first, width), noise);
      Value movable = members_.load(first_member + first, width);
      if (free_) movable = movable & free_->load(first, width);
      state_.store(first, select(movable > 0, next, old));
    });
  }

 private:
  struct Terms {
    Buffer starts;
    Buffer places;
    Buffer weights;
  };

  Value fields(Value slice, Value first) const {
    const Variable sum = builder_.variable(builder_.constant(state_.element, 0, width));
    const auto add = [&](const Terms& terms, const std::function<Value(Value)>& features) {
      builder_.loop(as_index(terms.starts.load(slice)), as_index(terms.starts.load(slice + 1)), [&](Value row) {
        const Value weights = convert(terms.weights.load(row * width, width), state_.element);
        sum.set(add_exact_product(sum.get(), features(row), weights));
      });
    };
    add(runs_, [&](Value row) { return state_.load(runs_.places.load(row), width); });
    add(gathers_, [&](Value row) { return gather(row * width, width); });
    return sum.get() + biases_.load(first, width);
  }

  // By single loads, which is as quick as AVX2's gather and works for every element.
  Value gather(Value first, int lanes) const {
    if (lanes == 1) return state_.load(gathers_.places.load(first));
    const Value low = gather(first, lanes / 2);
    return concat(low, gather(first + lanes / 2, lanes / 2));
  }

  const KernelContext& context_;
  kernel::Builder& builder_;
  Value slice_count_;
  Buffer place_of_;
  Buffer state_;
  Buffer biases_;
  Buffer off_values_;
  Buffer members_;
  Terms runs_;
  Terms gathers_;
  std::optional<Buffer> reference_;
  std::optional<Buffer> free_;
};

}  // namespace

std::optional<LayoutCandidate> consider_levels(const SamplingSpec& spec) {
  const ScheduleSummary& summary = spec.summary;
  // Past these, another layout always wins, and the levels are not worth finding.
  const bool may_win =
      (spec.plan.chains < width || !spec.plan.layout.empty()) && spec.mean_degree <= 32 && summary.targets.size() <= 4;
  if (!may_win || !spec.acts_pairwise() || spec.plan.changing_weights || !spec.network.is_two_valued() ||
      summary.has_random_order() || summary.has(model::UpdateOrder::synchronously)) {
    return std::nullopt;
  }
  std::optional<Levels> levels = find_levels(spec.adjacency());
  if (!levels) return std::nullopt;

  const auto slices = std::make_shared<Slices>(*std::move(levels));
  const std::size_t count = slices->levels.slice_count();
  for (std::size_t slice = 1; slice <= count; ++slice) add_slice(spec, slices->levels, slice * width, slices->terms);
  const double vectors = static_cast<double>(size_of(spec.field)) / 2;
  const double sweep = 50.0 * count + (2 + vectors) * slices->terms.run_starts.back() +
                       (16 + vectors) * slices->terms.gather_starts.back();
  // An update goes through every slice, however few units it names.
  std::uint32_t fewest = spec.network.unit_count();
  for (const auto& [who, number] : summary.targets) fewest = std::min(fewest, unit_count_of(who));
  return LayoutCandidate{
      .description = text("one chain at a time, with {} independent units in vector lanes and {} fields", width,
                          spec.arithmetic_name()),
      .feature = spec.field,
      .cycles = spec.blocks_of(1) * sweep / std::max(fewest, 1U),
      .make = [slices](const KernelContext& context) { return std::make_unique<LevelLayout>(context, *slices); }};
}

}  // namespace nnp::lower
