// Categorical units with the couplings of a Potts model. A unit is held as its place, so a neighbour costs one
// comparison however many values there are. The lanes hold chains, or slices of one chain.

#include <algorithm>
#include <bit>

#include "compiler/diagnostics/error.h"
#include "compiler/lower/sampling/clusters.h"
#include "compiler/lower/sampling/layouts/lists.h"
#include "compiler/lower/sampling/layouts/slices.h"
#include "compiler/lower/sampling/rules.h"

namespace nnp::lower {
namespace {

using model::UpdateOrder;

// What the two arrangements share. A site is what one vector holds: a unit of several chains, or a slice.
class PottsLayout : public Layout {
 public:
  Value read(Value row, Value) const override {
    const Value unit = unit_of_.load(row);
    return convert(equal(place(as_index(unit)), place_of(row, as_index(unit))), Element::i8);
  }
  void write(Value row, Value, Value features) const override {
    const Value unit = as_index(unit_of_.load(row));
    set_place(context_, unit, select(features > 0, place_of(row, unit), place(unit)));
  }

 protected:
  using Visit = std::function<void(Value places, Value couplings)>;
  struct Site {
    Value places;
    std::function<void(const Visit&)> for_each_neighbour;
    // Of a place in each lane, or of one for all.
    std::function<Value(Value places)> bias;
    std::function<Value(Value places)> row;
  };

  explicit PottsLayout(const KernelContext& context)
      : context_(context),
        builder_(context.builder),
        potts_(*context.spec.analysis.potts()),
        has_biases_(potts_.has_biases()),
        size_(builder_.parameter<std::int64_t>("place_count", potts_.size)) {
    std::vector<std::uint32_t> units(context.spec.network.row_count());
    for (std::uint32_t row = 0; row < units.size(); ++row) units[row] = row / potts_.size;
    unit_of_ = builder_.table("unit_of_row", std::move(units));
  }

  Value field(const Site& site, Value places) const {
    const Element element = context_.spec.field;
    const Value wanted = convert(places, Element::i16);
    const Variable sum = builder_.variable(builder_.constant(element, 0, site.places.lanes()));
    site.for_each_neighbour([&](Value theirs, Value couplings) {
      sum.set(sum.get() + select(equal(theirs, wanted), convert(couplings, element), 0));
    });
    return has_biases_ ? sum.get() + site.bias(places) : sum.get();
  }

  Value next_places(const Rules& rules, const Site& site) const {
    const auto& step = context_.spec.step;
    const Choice choice{
        .size = size_,
        .largest_size = potts_.size,
        .lanes = site.places.lanes(),
        .element = context_.spec.field,
        .field = [&](Value places) { return field(site, places); },
        .is_present = [&](Value place) { return equal(site.places, convert(place, Element::i16)); },
        .row = site.row,
        .present = site.places,
        .largest_lag = step ? std::optional(std::int64_t{step->largest_field} * (has_biases_ ? 2 : 1)) : std::nullopt};
    return convert(rules.choose(choice), Element::i16);
  }

  // Half of it counts each coupling once.
  Value twice_the_gain(const Site& site) const {
    const Value own = convert(field(site, site.places), Element::f64);
    return has_biases_ ? own + convert(site.bias(site.places), Element::f64) : own;
  }

  std::vector<double> held(std::vector<double> numbers) const {
    for (double& number : numbers) number = context_.spec.held(number);
    return numbers;
  }

  const KernelContext& context_;
  kernel::Builder& builder_;
  const model::Potts& potts_;
  bool has_biases_;
  Value size_;

 private:
  Value place_of(Value row, Value unit) const { return convert(row - unit * size_, Element::i16); }

  Buffer unit_of_;
};

std::vector<std::uint32_t> degrees_in(const model::Potts& potts) {
  std::vector<std::uint32_t> degrees(potts.couplings.starts.size() - 1);
  for (model::Unit unit = 0; unit < degrees.size(); ++unit) degrees[unit] = potts.couplings.degree(unit);
  return degrees;
}

class PottsChains final : public PottsLayout {
 public:
  PottsChains(const KernelContext& context, int lanes)
      : PottsLayout(context), lanes_(lanes), lists_(degrees_in(potts_), 4), reference_(reference_table(context)) {
    const SamplingSpec& spec = context.spec;
    const model::Adjacency& couplings = potts_.couplings;
    std::vector<std::uint32_t> neighbours(lists_.entry_count());
    std::vector<double> weights(lists_.entry_count());
    for (model::Unit unit = 0; unit < spec.network.unit_count(); ++unit) {
      for (std::uint32_t entry = 0; entry < couplings.degree(unit); ++entry) {
        neighbours[lists_.start(unit) + entry] = couplings.neighbours[couplings.starts[unit] + entry] * lanes;
        weights[lists_.start(unit) + entry] = couplings.weights[couplings.starts[unit] + entry];
      }
    }
    lists_.declare(builder_);
    neighbours_ = builder_.table("neighbours", std::move(neighbours));
    weights_ = table_as(builder_, "couplings", spec.field, held(std::move(weights)));
    biases_ = table_as(builder_, "biases", spec.field, held(potts_.biases));
    const std::size_t count = std::size_t{spec.network.unit_count()} * lanes;
    state_ = builder_.scratch("state", Element::i16, count);
    if (spec.summary.has(UpdateOrder::synchronously)) next_ = builder_.scratch("next", Element::i16, count);
    if (spec.plan.clamps) free_ = builder_.scratch("free", Element::u8, count);
    if (spec.summary.stable_depth > 0) active_ = builder_.scratch("active", Element::u8, lanes);
  }

  Value place(Value unit) const override { return state_.load(unit * lanes_, lanes_); }
  void set_place(const KernelContext&, Value unit, Value places) const override { state_.store(unit * lanes_, places); }
  void set_free(Value unit, Value, Value mask) const override {
    free_->store(unit * lanes_, convert(mask, Element::u8));
  }
  void set_active(Value, Value mask) const override { active_->store(0, convert(mask, Element::u8)); }

  void update(UpdateKind kind, Value target, Value beta) const override {
    const Rules rules(context_, kind.rule, beta, lanes_, reference_);
    const bool is_synchronous = kind.order == UpdateOrder::synchronously;
    context_.for_each_unit(target, kind.order, [&](Value unit) {
      const Site site = site_of(unit);
      Value next = next_places(rules, site);
      if (free_) next = select(free_->load(unit * lanes_, lanes_) > 0, next, site.places);
      if (active_) next = select(active_->load(0, lanes_) > 0, next, site.places);
      (is_synchronous ? *next_ : state_).store(unit * lanes_, next);
    });
    if (!is_synchronous) return;
    context_.for_each_unit(target, kind.order,
                           [&](Value unit) { set_place(context_, unit, next_->load(unit * lanes_, lanes_)); });
  }

  Value energy(Value, bool) const override {
    const Variable sum = builder_.variable(builder_.constant(Element::f64, 0, lanes_));
    builder_.loop(0, context_.unit_count, [&](Value unit) { sum.set(sum.get() + twice_the_gain(site_of(unit))); });
    return sum.get() * (context_.step() * -0.5);
  }

 private:
  Site site_of(Value unit) const {
    const auto row = [=, this](Value places) { return unit * size_ + as_index(places); };
    const auto for_each_neighbour = [=, this](const Visit& visit) {
      lists_.for_each_group(unit, [&](Value first, int count) {
        for (int entry = 0; entry < count; ++entry)
          visit(state_.load(neighbours_.load(first + entry), lanes_), weights_.load(first + entry));
      });
    };
    const auto bias = [=, this](Value places) {
      return places.lanes() == 1 ? biases_.load(row(places)) : biases_.gather(row(places));
    };
    return {place(unit), for_each_neighbour, bias, row};
  }

  int lanes_;
  PaddedLists lists_;
  std::optional<Buffer> reference_;
  Buffer neighbours_;
  Buffer weights_;
  Buffer biases_;
  Buffer state_;
  std::optional<Buffer> next_;
  std::optional<Buffer> free_;
  std::optional<Buffer> active_;
};

class PottsSlices final : public PottsLayout {
 public:
  PottsSlices(const KernelContext& context, std::shared_ptr<const Slices> slices)
      : PottsLayout(context),
        slices_(context, std::move(slices), Element::i16),
        slot_count_(builder_.parameter<std::int64_t>("slots_per_place", slices_.slot_count())),
        near_places_(builder_.scratch("near_places", Element::i16, slices_.most_terms() * slice_width)),
        near_couplings_(builder_.scratch("near_couplings", context.spec.field, slices_.most_terms() * slice_width)) {
    std::vector<double> biases;
    std::vector<double> of_place(context.spec.network.unit_count());
    for (std::uint32_t place = 0; has_biases_ && place < potts_.size; ++place) {
      for (std::size_t unit = 0; unit < of_place.size(); ++unit)
        of_place[unit] = potts_.biases[unit * potts_.size + place];
      std::ranges::copy(held(slices_.by_slot(of_place)), std::back_inserter(biases));
    }
    biases_ = table_as(builder_, "biases", context.spec.field, biases);
  }

  Value place(Value unit) const override { return slices_.state().load(slices_.slot_of(unit)); }
  void set_place(const KernelContext&, Value unit, Value places) const override {
    slices_.state().store(slices_.slot_of(unit), places);
  }
  void set_free(Value unit, Value, Value mask) const override { slices_.set_free(unit, mask); }

  void update(UpdateKind kind, Value target, Value beta) const override {
    const Rules rules(context_, kind.rule, beta, 1, std::nullopt);
    slices_.for_each_slice([&](Value first) {
      const Site site = site_of(first);
      slices_.state().store(first, select(slices_.movable(target, first), next_places(rules, site), site.places));
    });
  }

  Value energy(Value, bool) const override {
    const Variable sum = builder_.variable(builder_.constant(Element::f64, 0, slice_width));
    slices_.for_each_slice([&](Value first) { sum.set(sum.get() + twice_the_gain(site_of(first))); });
    return sum_lanes(sum.get()) * (context_.step() * -0.5);
  }

 private:
  // The neighbours are fetched once, for all the places.
  Site site_of(Value first) const {
    const Variable fetched = builder_.variable(context_.index(0));
    slices_.for_each_term(first, [&](Value places, Value couplings) {
      near_places_.store(fetched.get(), places);
      near_couplings_.store(fetched.get(), convert(couplings, near_couplings_.element));
      fetched.set(fetched.get() + slice_width);
    });
    const auto for_each_neighbour = [=, this](const Visit& visit) {
      builder_.loop(0, fetched.get(), slice_width, [&](Value term) {
        visit(near_places_.load(term, slice_width), near_couplings_.load(term, slice_width));
      });
    };
    const auto bias = [=, this](Value places) {
      const Value start = as_index(places) * slot_count_ + first;
      return places.lanes() == 1 ? biases_.load(start, slice_width)
                                 : biases_.gather(start + builder_.iota(Element::i64, slice_width));
    };
    return {slices_.state().load(first, slice_width), for_each_neighbour, bias};
  }

  SliceCode slices_;
  Value slot_count_;
  Buffer near_places_;
  Buffer near_couplings_;
  Buffer biases_;
};

bool is_potts_model(const SamplingSpec& spec) {
  return !spec.network.is_two_valued() && !spec.plan.changing_weights && spec.acts_pairwise() && spec.analysis.potts();
}

// How many fields an update sums.
double sums_per_update(const SamplingSpec& spec) {
  const auto is_metropolis = [](UpdateKind kind) { return kind.rule == model::UpdateRule::metropolis; };
  return std::ranges::all_of(spec.summary.updates, is_metropolis) ? 2 : spec.analysis.potts()->size;
}

double choosing_cycles(const SamplingSpec& spec, int lanes) {
  return 20 + lanes + sums_per_update(spec) * (4 + 0.5 * lanes);
}

}  // namespace

std::optional<LayoutCandidate> consider_potts(const SamplingSpec& spec) {
  if (!is_potts_model(spec)) return std::nullopt;
  const std::size_t most = spec.summary.has_clusters || spec.field != Element::i16 ? Clusters::most_lanes : 32;
  const int lanes =
      spec.summary.has_random_order() ? 1 : static_cast<int>(std::bit_ceil(std::min(spec.plan.chains, most)));
  const double vectors = std::max(1.0, static_cast<double>(lanes * size_of(spec.field)) / 32);
  const double summing = sums_per_update(spec) * spec.mean_degree * (0.5 + 0.8 * vectors);
  return LayoutCandidate{
      .description = text("{}, holding which value each unit has",
                          lanes == 1 ? "one chain at a time" : text("{} chains in vector lanes", lanes)),
      .lanes = lanes,
      .has_energy = true,
      .holds_places = true,
      .cycles = spec.blocks_of(lanes) * (choosing_cycles(spec, lanes) + summing),
      .make = [=](const KernelContext& context) { return std::make_unique<PottsChains>(context, lanes); }};
}

std::optional<LayoutCandidate> consider_potts_levels(const SamplingSpec& spec) {
  if (!may_suit_slices(spec) || !is_potts_model(spec) || !spec.plan.reference_biases.empty()) return std::nullopt;
  const std::shared_ptr<const Slices> slices = find_slices(spec, spec.analysis.potts()->couplings);
  if (!slices) return std::nullopt;
  return LayoutCandidate{
      .description = text("one chain at a time, with the values of {} independent units in vector lanes", slice_width),
      .has_energy = true,
      .holds_places = true,
      .cycles = cycles_in_slices(spec, *slices, sums_per_update(spec), 20 + choosing_cycles(spec, slice_width)),
      .make = [slices](const KernelContext& context) { return std::make_unique<PottsSlices>(context, slices); }};
}

}  // namespace nnp::lower
