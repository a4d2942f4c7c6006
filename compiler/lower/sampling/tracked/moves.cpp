#include "compiler/lower/sampling/tracked/moves.h"

namespace nnp::lower {
namespace {

using model::UpdateOrder;
using model::UpdateRule;
using Kind = model::MoveGroup::Kind;

constexpr int trades_surveyed = 4;

// With every row's cost at hand, a search gains more from drawing among them all than from trying one.
UpdateRule for_searching(UpdateRule rule) { return is_stochastic(rule) ? UpdateRule::gibbs : rule; }

// Whether two rows of some choice are connected, which those of a categorical unit never are.
bool has_inner_weights(const SamplingSpec& spec, const model::MoveGroups& groups) {
  bool found = false;
  for_each_connection(spec.network, [&](model::Row from, model::Row to, double) {
    found = found || groups.group_of[from] == groups.group_of[to];
  });
  return found;
}

}  // namespace

Moves::Moves(const KernelContext& context, const GroupTables& groups, const TrackedChains& chains,
             const std::optional<Trades>& trades, Value kind, Value beta)
    : context_(context), builder_(context.builder), groups_(groups), chains_(chains), trades_(trades), kind_(kind) {
  const std::optional<Buffer> reference = reference_table(context);
  for (const UpdateKind each : context.spec.summary.updates) {
    rules_.try_emplace(each.rule, context, each.rule, beta, chains.lanes(), reference);
  }
  if (groups.provides_for(Kind::line)) reorderings_.emplace(context, groups, chains);
  is_stochastic_ = kind_is([](UpdateKind each) { return is_stochastic(each.rule); });
  is_synchronous_ = is_in_order(UpdateOrder::synchronously);
  surveys_ = chains.notes() ? chains.notes()->surveys() : builder_.constant(Element::boolean, 0);
}

Value Moves::kind_is(const std::function<bool(UpdateKind)>& test) const {
  const std::vector<UpdateKind>& kinds = context_.spec.summary.updates;
  if (std::ranges::all_of(kinds, test)) return builder_.constant(Element::boolean, 1);
  Value found = builder_.constant(Element::boolean, 0);
  for (std::size_t index = 0; index < kinds.size(); ++index) {
    if (test(kinds[index])) found = found | equal(kind_, index);
  }
  return found;
}

Value Moves::is_in_order(UpdateOrder order) const {
  return kind_is([&](UpdateKind each) { return each.order == order; });
}

Value Moves::by_rule(Value otherwise, const std::function<Value(const Rules&)>& verdict,
                     UpdateRule (*as)(UpdateRule)) const {
  const Variable result = builder_.variable(otherwise);
  for (const auto& [rule, rules] : rules_) {
    if (as != nullptr && as(rule) != rule) continue;
    const Value applies = kind_is([&](UpdateKind each) { return (as != nullptr ? as(each.rule) : each.rule) == rule; });
    builder_.when(applies & ~surveys_, [&] { result.set(verdict(rules)); });
  }
  return result.get();
}

void Moves::update(Value target) const {
  const ScheduleSummary& summary = context_.spec.summary;
  const Value begin = groups_.first_place(target);
  const Value end = groups_.first_place(target + 1);
  const auto for_each_group = [&](const std::function<void(Value)>& body) {
    builder_.loop(begin, end, [&](Value place) { body(groups_.group_at(place)); });
  };
  const bool may_shuffle = summary.has(UpdateOrder::randomly);
  const Value shuffles = is_in_order(UpdateOrder::randomly);
  if (may_shuffle) builder_.when(shuffles, [&] { context_.shuffle(for_each_group); });
  builder_.loop(begin, end, [&](Value place) {
    const Variable group = builder_.variable(groups_.group_at(place));
    if (may_shuffle) builder_.when(shuffles, [&] { group.set(context_.shuffled(place - begin)); });
    if (summary.has(UpdateOrder::with_replacement)) {
      builder_.when(is_in_order(UpdateOrder::with_replacement),
                    [&] { group.set(groups_.group_at(begin + context_.below(end - begin))); });
    }
    visit(group.get());
  });

  if (!summary.has(UpdateOrder::synchronously)) return;
  builder_.when(is_synchronous_, [&] {
    for_each_group([&](Value group) {
      const Value is_fixed = equal(groups_.kind(group), static_cast<int>(Kind::fixed));
      builder_.loop(0, select(is_fixed, 0, groups_.size(group)), [&](Value place) {
        const Value row = groups_.row(group, place);
        const Value old = chains_.feature(row);
        chains_.commit(row, chains_.next(row) - old);
      });
    });
  });
}

void Moves::visit(Value group) const {
  groups_.when_kind(group, Kind::flip, [&] {
    if (!groups_.has_integers()) return update_flip(group);
    builder_.when(~groups_.is_digit(group), [&] { update_flip(group); });
  });
  groups_.when_kind(group, Kind::gaussian, [&] { update_gaussian(group); });
  groups_.when_kind(group, Kind::choice, [&] { decide_choice(group); });
  if (trades_ || reorderings_ || groups_.provides_for(Kind::choice) || groups_.has_integers()) {
    builder_.when(~is_synchronous_, [&] { try_moves(group); });
  }
}

void Moves::assign(Value row, Value feature) const {
  const Value old = chains_.feature(row);
  const Value next = select(chains_.is_movable(row), feature, old);
  builder_.when(is_synchronous_, [&] { chains_.set_next(row, next); }, [&] { chains_.commit(row, next - old); });
}

void Moves::update_flip(Value group) const {
  const Value row = groups_.row(group, 0);
  const Value old = chains_.feature(row);
  const Value off = context_.off_value(row, chains_.element());
  const Value change = 1 + off - old * 2;
  const Cost cost = chains_.price(row, change);
  // The field is the cost over the change, and a change is 1 or 2 either way.
  const Value field = -(cost.total() * change) * (1 + off * 0.75);
  const Value next = by_rule(old, [&](const Rules& rules) {
    const Value noise = rules.noise(chains_.lanes());
    return rules.next_value(field, old, off, rules.load_reference(row), noise);
  });
  assign(row, next);
  if (const auto& notes = chains_.notes()) {
    builder_.when(not_equal(next, old), [&] { notes->note_move(cost); });
    builder_.seldom(surveys_, [&] { notes->survey(group, chains_.settled(cost, chains_.zero())); });
  }
}

// It is in no form, so its weights give all of its field.
void Moves::update_gaussian(Value group) const {
  const Value row = groups_.row(group, 0);
  const Value field = chains_.pair_field(row);
  assign(row, by_rule(chains_.feature(row), [&](const Rules& rules) { return rules.next_gaussian(field, row); }));
}

// With the present row turned off, each row has a field as the value of a categorical unit has.
void Moves::decide_choice(Value group) const {
  const int lanes = chains_.lanes();
  const Value size = groups_.size(group);
  const auto row_at = [&](Value place) { return groups_.row(group, place); };
  const Variable may_move = builder_.variable(builder_.constant(Element::boolean, 1, lanes));
  chains_.begin_move();
  builder_.loop(0, size, [&](Value place) {
    const Value feature = chains_.feature(row_at(place));
    chains_.add_to_move(row_at(place), -feature);
    may_move.set(may_move.get() & (chains_.is_movable(row_at(place)) | equal(feature, 0)));
  });
  const Cost leaving = chains_.try_move();
  const Value follows =
      builder_.parameter<std::uint8_t>("inner_weights", has_inner_weights(context_.spec, groups_.groups)) > 0;
  // The fields wait where the rows' next features will go.
  builder_.loop(0, size, [&](Value place) {
    const Cost cost = chains_.price(row_at(place), chains_.zero() + 1, follows);
    chains_.set_next(row_at(place), -cost.total());
    if (const auto& notes = chains_.notes()) {
      builder_.seldom(surveys_, [&] { notes->survey(group, chains_.settled(leaving + cost, abs(cost.penalty))); });
    }
  });
  chains_.end_move(builder_.constant(Element::boolean, 0, lanes));

  std::size_t largest = 0;
  for (std::size_t each = 0; each < groups_.groups.size(); ++each)
    largest = std::max(largest, groups_.groups.rows[each].size());
  Choice choice{size,
                largest,
                lanes,
                chains_.element(),
                [&](Value place) { return chains_.next(row_at(place)); },
                [&](Value place) { return chains_.feature(row_at(place)) > 0; },
                row_at};
  if (context_.spec.plan.clamps) choice.is_allowed = [&](Value place) { return chains_.is_free(row_at(place)); };
  const Value chosen = by_rule(
      builder_.constant(Element::i32, -1, lanes),
      [&](const Rules& rules) { return convert(rules.choose(choice), Element::i32); },
      context_.spec.is_general ? for_searching : nullptr);
  const Value moves = may_move.get() & (chosen >= 0);
  builder_.loop(0, size, [&](Value place) {
    const Value is_chosen = convert(equal(chosen, convert(place, Element::i32)), chains_.element());
    chains_.set_next(row_at(place), select(moves, is_chosen, chains_.feature(row_at(place))));
  });
}

// A stochastic rule tries the step one way, drawn at random. Any other tries it down in turn -2, and up in turn -1.
void Moves::propose_step(Value digit, Value turn) const {
  const Value size = groups_.step(digit);
  const Variable step = builder_.variable(splat(select(equal(turn, -1), size, -size), chains_.lanes()));
  builder_.when(is_stochastic_, [&] { step.set(chains_.either_way(size)); });
  const Value unit = groups_.unit(digit);
  const Value height = chains_.stepped(unit, step.get());
  chains_.add_integer_to_move(unit, height, chains_.can_go(unit, height));
}

// The moves of several rows. Below turn 0 are a digit's steps, or a choice's move, which has been decided. Then come
// trades, or a line's reorderings.
void Moves::try_moves(Value group) const {
  const auto is = [&](Kind kind) { return equal(groups_.kind(group), static_cast<int>(kind)); };
  Value first_turn = groups_.provides_for(Kind::choice) ? -as_index(is(Kind::choice)) : context_.index(0);
  if (groups_.has_integers()) first_turn = select(groups_.is_digit(group), as_index(is_stochastic_) - 2, first_turn);
  const Variable end_turn = builder_.variable(context_.index(0));
  if (trades_) end_turn.set(select(surveys_, trades_surveyed, as_index(is_stochastic_)));
  groups_.when_kind(group, Kind::line, [&] { end_turn.set(reorderings_->try_count(group, is_stochastic_)); });

  builder_.loop(first_turn, end_turn.get(), [&](Value turn) {
    const int lanes = chains_.lanes();
    const Value is_decided = (turn < 0) & is(Kind::choice);
    const Variable has_pairs = builder_.variable(builder_.constant(Element::boolean, 0));
    const Variable pairs = builder_.variable(chains_.zero());
    const Variable noise = builder_.variable(builder_.constant(Element::f32, 0, lanes));
    const auto draw_noise = [&] {
      noise.set(by_rule(noise.get(), [&](const Rules& rules) {
        return is_stochastic(rules.rule()) ? rules.noise(lanes) : noise.get();
      }));
    };
    const auto accepts = [&](Value cost) {
      return by_rule(builder_.constant(Element::boolean, 0, lanes),
                     [&](const Rules& rules) { return rules.accepts(cost, noise.get()); });
    };

    chains_.begin_move();
    if (groups_.provides_for(Kind::choice)) {
      builder_.when(is_decided, [&] {
        builder_.loop(0, groups_.size(group), [&](Value place) {
          const Value row = groups_.row(group, place);
          const Value old = chains_.feature(row);
          chains_.add_to_move(row, chains_.next(row) - old);
        });
      });
    }
    if (groups_.has_integers()) builder_.when((turn < 0) & ~is_decided, [&] { propose_step(group, turn); });
    if (trades_) builder_.when((turn >= 0) & ~is(Kind::line), [&] { trades_->propose(group); });
    builder_.when(~is_decided & (is(Kind::line) | chains_.has_move()), draw_noise);
    groups_.when_kind(group, Kind::line, [&] {
      reorderings_->choose(group, turn, is_stochastic_);
      // Where the weights are all that a stretch can change, most are refused before their rows are listed.
      const Variable may_win = builder_.variable(builder_.constant(Element::boolean, 1));
      builder_.when(reorderings_->is_stretch(), [&] {
        has_pairs.set(1);
        pairs.set(reorderings_->pair_cost_of_stretch());
        const Value has_forms = chains_.forms().first_mention(context_.row_count) > 0;
        may_win.set(accepts(pairs.get()) | has_forms | surveys_);
      });
      builder_.when(may_win.get(), [&] { reorderings_->list(); });
    });

    builder_.when(chains_.has_move(), [&] {
      const Cost cost = reorderings_ ? chains_.try_move(has_pairs.get(), pairs.get()) : chains_.try_move();
      const Value accepted = accepts(cost.total()) | is_decided;
      chains_.end_move(accepted);
      groups_.when_kind(group, Kind::line, [&] { builder_.when(accepted, [&] { reorderings_->note_accepted(); }); });
      if (const auto& notes = chains_.notes()) {
        builder_.when(accepted, [&] { notes->note_move(cost); });
        builder_.seldom(surveys_, [&] { notes->survey(group, cost); });
      }
    });
  });
}

}  // namespace nnp::lower
