#include "compiler/lower/sampling/tracked/tracked_chains.h"

#include <algorithm>

namespace nnp::lower {
namespace {

// Changes in energy below this may be rounding alone. Whole steps do not round.
double tie_of(const SamplingSpec& spec) {
  const model::Expression& higher = spec.network.higher_terms;
  const model::Magnitude functions = magnitude_of(model::Expression{.functions = higher.functions});
  if (spec.step && functions.is_whole && functions.largest <= 0x1p53) return 0;
  std::vector<double> reaches(spec.network.biases.size());
  std::ranges::transform(spec.network.biases, reaches.begin(), [](double bias) { return std::abs(bias); });
  for_each_weight_by_row(spec.network, spec.poll,
                         [&](model::Row row, model::Row, double weight) { reaches[row] += std::abs(weight); });
  const double reach = (reaches.empty() ? 0 : std::ranges::max(reaches)) + magnitude_of(higher).largest;
  return 0x1p-46 * reach / (spec.step ? spec.step->step : 1);
}

}  // namespace

TrackedChains::TrackedChains(const KernelContext& context, const model::MoveGroups& groups, kernel::Type number,
                             const std::optional<RowSpans>& spans)
    : context_(context),
      builder_(context.builder),
      lanes_(number.lanes),
      features_(builder_.scratch("state", number.element, groups.group_of.size() * lanes_)),
      next_(builder_.scratch("next", number.element, groups.group_of.size() * lanes_)),
      pairs_(spans ? kept_fields(context, *spans, lanes_) : summed_fields(context, features_, lanes_)),
      forms_(context, groups, features_, lanes_),
      move_size_(builder_.variable(context.index(0))) {
  const SamplingSpec& spec = context.spec;
  const std::vector<Buffer> tables = context.weight_tables([element = number.element](const SamplingSpec& now) {
    std::vector<double> biases = now.network.biases;
    for (double& bias : biases) bias = now.held(bias);
    return Tables{table_as("own_biases", Element::f64, biases), table_as("tie", element, std::array{tie_of(now)})};
  });
  biases_ = tables[0];
  tie_ = tables[1].load(0);

  std::size_t longest = 1;
  for (std::size_t group = 0; group < groups.size(); ++group) longest = std::max(longest, groups.rows[group].size());
  for (const model::Group& group : spec.network.groups) longest = std::max<std::size_t>(longest, group.digits.count());
  move_rows_ = builder_.scratch("move_rows", Element::i64, 2 * longest + 1);
  move_changes_ = builder_.scratch("move_changes", number.element, (2 * longest + 1) * lanes_);
  if (spec.plan.clamps) free_ = builder_.scratch("free", Element::u8, groups.group_of.size() * lanes_);
  if (spec.summary.stable_depth > 0) active_ = builder_.scratch("active", Element::u8, lanes_);
  if (spec.is_general) notes_.emplace(context, features_, groups.size());
}

void TrackedChains::restart() const {
  builder_.loop(0, context_.row_count, [&](Value row) {
    set_next(row, feature(row));
    overwrite(row, zero());
  });
  pairs_->reset();
  forms_.reset();
  builder_.loop(0, context_.row_count, [&](Value row) { commit(row, next(row)); });
  if (notes_) notes_->start(whole());
}

Value TrackedChains::is_free(Value row) const {
  return free_ ? free_->load(row * lanes_, lanes_) > 0 : builder_.constant(Element::boolean, 1, lanes_);
}

Value TrackedChains::is_movable(Value row) const {
  const Value free = is_free(row);
  return active_ ? free & (active_->load(0, lanes_) > 0) : free;
}

// Kept fields do not know of the move's rows until it has been accepted.
Value TrackedChains::pair_cost(Value row, Value change, Value earlier_rows) const {
  const Variable field = builder_.variable(pairs_->field(row));
  if (pairs_->are_kept() && earlier_rows.builder != nullptr) {
    builder_.loop(0, earlier_rows, [&](Value place) {
      const Value weight = pairs_->weight(move_rows_.load(place), row);
      field.set(field.get() + move_changes_.load(place * lanes_, lanes_) * weight);
    });
  }
  return -(field.get() * change);
}

Cost TrackedChains::price(Value row, Value change, Value follows_move) const {
  const Value earlier_rows = follows_move.builder != nullptr ? select(follows_move, move_size_.get(), 0) : Value{};
  const Value pairs = pair_cost(row, change, earlier_rows);
  Cost cost = forms_.price(row, change, false);
  cost.energy = cost.energy + pairs;
  return cost;
}

void TrackedChains::commit(Value row, Value change) const {
  builder_.when(any(not_equal(change, 0)), [&] {
    forms_.shift(row, change);
    overwrite(row, feature(row) + change);
    pairs_->spread(row, change);
    if (notes_) notes_->note_row(row);
  });
}

void TrackedChains::add_to_move(Value row, Value change) const {
  const Value place = move_size_.get();
  move_rows_.store(place, row);
  move_changes_.store(place * lanes_, change);
  move_size_.set(place + convert(any(not_equal(change, 0)), Element::i64));
}

Value TrackedChains::stepped(Value unit, Value step) const {
  return context_.height(unit, lanes_, [&](Value row) { return feature(row); }) + step;
}

Value TrackedChains::can_go(Value unit, Value height) const {
  return is_movable(context_.first_row(unit)) & (height >= 0) & (height <= context_.span(unit));
}

void TrackedChains::add_integer_to_move(Value unit, Value height, Value mask) const {
  builder_.when(any(mask), [&] {
    context_.spell(unit, height, [&](Value row, Value is_on) {
      add_to_move(row, select(mask, convert(is_on, element()) - feature(row), 0));
    });
  });
}

Value TrackedChains::either_way(Value step) const {
  return select(context_.draw(Noise::uniform, lanes_) < 0.5, splat(step, lanes_), splat(-step, lanes_));
}

Cost TrackedChains::try_move(Value has_pairs, Value pairs) const {
  const CostVariable cost(zero());
  const Variable gross = builder_.variable(zero());
  const bool may_have_pairs = has_pairs.builder != nullptr;
  if (may_have_pairs) cost.set({select(has_pairs, pairs, zero()), zero(), zero()});
  builder_.loop(0, move_size_.get(), [&](Value place) {
    const Value row = move_rows_.load(place);
    const Value change = move_changes_.load(place * lanes_, lanes_);
    const auto add_pairs = [&] {
      const Value energy = pair_cost(row, change, place);
      cost.add({energy, zero(), zero()});
    };
    may_have_pairs ? builder_.when(~has_pairs, add_pairs) : add_pairs();
    const Cost part = forms_.price(row, change, true);
    cost.add(part);
    gross.set(gross.get() + abs(part.penalty));
    overwrite(row, feature(row) + change);
  });
  return settled(cost.get(), gross.get());
}

Cost TrackedChains::settled(const Cost& cost, Value gross_penalty) const {
  const Value least_penalty = gross_penalty * (element() == Element::f32 ? 1e-6 : 1e-12);
  const Value energy = select(abs(cost.energy) <= tie_, 0, cost.energy);
  return {energy, select(abs(cost.penalty) < least_penalty, 0, cost.penalty), cost.broken};
}

void TrackedChains::end_move(Value accepted) const {
  builder_.loop(0, move_size_.get(), [&](Value place) {
    const Value row = move_rows_.load(place);
    const Value change = move_changes_.load(place * lanes_, lanes_);
    builder_.when(any(~accepted), [&] {
      const Value back = select(accepted, 0, -change);
      forms_.shift(row, back);
      overwrite(row, feature(row) + back);
    });
    builder_.when(any(accepted), [&] {
      pairs_->spread(row, select(accepted, change, 0));
      if (notes_) notes_->note_row(row);
    });
  });
}

// Half the sum of x (z + b) counts each connection once.
Cost TrackedChains::whole() const {
  const Variable twice = builder_.variable(builder_.constant(Element::f64, 0, lanes_));
  builder_.loop(0, context_.row_count, [&](Value row) {
    const Value field = convert(pairs_->field(row), Element::f64) + biases_.load(row);
    twice.set(twice.get() - convert(feature(row), Element::f64) * field);
  });
  builder_.loop(0, context_.unit_count, [&](Value unit) {
    const auto add_square = [&] {
      const Value value = convert(feature(context_.first_row(unit)), Element::f64);
      twice.set(twice.get() + value * value);
    };
    context_.by_domain(unit, {[] {}, [] {}, add_square, [] {}});
  });
  Cost cost = forms_.total();
  cost.energy = cost.energy + twice.get() * 0.5;
  return cost;
}

}  // namespace nnp::lower
