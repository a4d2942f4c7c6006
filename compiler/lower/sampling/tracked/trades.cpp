#include "compiler/lower/sampling/tracked/trades.h"

#include "compiler/kernel/seed.h"

namespace nnp::lower {
namespace {

using Kind = model::MoveGroup::Kind;

// A search also trades within a function of a plain sum, which is often a penalty written by hand.
bool has_trades(const SamplingSpec& spec, const model::MoveGroups& groups, std::size_t form) {
  const model::Forms& forms = spec.analysis.forms();
  const auto is_linear = [](const model::Term& term) { return term.degree == 1; };
  return groups.is_live[form] && (forms[forms[form].root].is_constraint() ||
                                  (spec.is_general && std::ranges::all_of(forms.terms[form], is_linear)));
}

// Halves go away from zero, so that a number and its negation round alike.
Value nearest_whole(Value number) {
  const Value size = convert(as_index(min(abs(number), 0x1p60) + 0.5), Element::f64);
  return select(number < 0, -size, size);
}

// The least whole m for which m * a is a multiple of b, by Euclid's algorithm.
Value least_multiplier(Value a, Value b) {
  kernel::Builder& builder = *a.builder;
  const Value rounding = max(abs(a), abs(b)) * 1e-9;
  const Variable divisor = builder.variable(abs(b));
  const Variable rest = builder.variable(abs(a));
  builder.loop_while([&] { return rest.get() > rounding; },
                     [&] {
                       const Value next = abs(divisor.get() - nearest_whole(divisor.get() / rest.get()) * rest.get());
                       divisor.set(rest.get());
                       rest.set(next);
                     });
  return nearest_whole(abs(b) / divisor.get());
}

}  // namespace

bool Trades::are_needed(const SamplingSpec& spec, const model::MoveGroups& groups) {
  for (std::size_t form = 0; form < groups.is_live.size(); ++form) {
    if (has_trades(spec, groups, form)) return spec.summary.has_stochastic_rule();
  }
  return spec.is_general;
}

Trades::Trades(const KernelContext& context, const GroupTables& groups, const TrackedChains& chains)
    : context_(context), groups_(groups), chains_(chains) {
  const model::Forms& forms = context.spec.analysis.forms();
  std::vector<std::uint32_t> starts{0};
  std::vector<std::uint32_t> members;
  std::vector<double> slopes;
  for (std::size_t form = 0; form < forms.size(); ++form) {
    if (has_trades(context.spec, groups.groups, form)) {
      for (const model::Term& term : forms.terms[form]) {
        for (const model::Row row : forms.factors_of(term)) {
          if (const model::IntegerRows* integer = forms.integer_at(row)) {
            slopes.resize(members.size());
            slopes.push_back(term.coefficient / std::max(integer->digits.worth(row - integer->first), 1.0));
          }
          members.push_back(2 * row + (term.coefficient < 0 ? 1 : 0));
        }
      }
    }
    starts.push_back(members.size());
  }
  member_starts_ = context.builder.table("member_starts", std::move(starts));
  members_ = context.builder.table("members", std::move(members));
  if (groups.has_integers()) member_slopes_ = context.builder.table("member_slopes", std::move(slopes));
  sequence_ = context.builder.scratch("trade_sequence", Element::u64, 1);
}

void Trades::propose(Value group) const {
  kernel::Builder& builder = context_.builder;
  const FormValues& forms = chains_.forms();
  const Value turn = sequence_.load(0);
  sequence_.store(0, turn + 1);
  // Each pick takes the leading digits of a fraction, and leaves the rest to the next.
  const Value bits = kernel::derive_seed(builder.constant(Element::u64, 0), turn);
  Value fraction = bits >> 32;
  const auto pick = [&](Value begin, Value end) {
    const Value scaled = fraction * convert(end - begin, Element::u64);
    fraction = scaled & 0xffffffff;
    return begin + as_index(scaled >> 32);
  };

  const Value row = groups_.row(group, pick(context_.index(0), groups_.size(group)));
  const Value first_mention = forms.first_mention(row);
  const Value end_mention = forms.first_mention(row + 1);
  const Value mention = pick(first_mention, end_mention);
  fraction = bits & 0xffffffff;
  builder.when(first_mention < end_mention, [&] {
    const Value form = forms.form_of(mention);
    const Value first_member = as_index(member_starts_.load(form));
    const Value end_member = as_index(member_starts_.load(form + 1));
    builder.when(first_member < end_member, [&] {
      const Value place = pick(first_member, end_member);
      const Value member = as_index(members_.load(place));
      const Value partner = groups_.group_of(member >> 1);
      Value suits = not_equal(partner, group);
      for (const auto part : {&GroupTables::kind, &GroupTables::size, &GroupTables::zone}) {
        const Value own = (groups_.*part)(group);
        suits = suits & equal(own, (groups_.*part)(partner));
      }
      if (groups_.has_integers()) {
        builder.when(suits & groups_.is_digit(partner) & not_equal(groups_.unit(group), groups_.unit(partner)), [&] {
          propose_offset(group, convert(forms.own_coefficient(mention), Element::f64), groups_.unit(partner),
                         member_slopes_.load(place), equal(bits >> 32 & 1, 0));
        });
        suits = suits & ~groups_.is_digit(group) & ~groups_.is_digit(partner);
      }
      builder.when(suits, [&] {
        const Value is_negative = as_index(forms.own_coefficient(mention) < 0);
        groups_.when_kind(group, Kind::flip, [&] { propose_flips(row, member >> 1, equal(is_negative, member & 1)); });
        groups_.when_kind(group, Kind::choice, [&] { propose_choices(group, partner); });
      });
    });
  });
}

void Trades::propose_flips(Value row, Value partner, Value are_alike) const {
  const auto flip_of = [&](Value flipped) {
    const Value off = context_.off_value(flipped, chains_.element());
    return 1 + off - chains_.feature(flipped) * 2;
  };
  const Value own = flip_of(row);
  const Value other = flip_of(partner);
  Value offsets = (own * other < 0) ^ ~are_alike;
  for (const Value changed : {row, partner}) offsets = offsets & chains_.is_movable(changed);
  chains_.add_to_move(row, select(offsets, own, 0));
  chains_.add_to_move(partner, select(offsets, other, 0));
}

// A flip or a digit changes, and the integer by what comes nearest to leaving their sum as it was. With `is_exact`, the
// digit's step is made so long that the integer can make up for all of it, as an equation needs.
void Trades::propose_offset(Value group, Value coefficient, Value integer, Value slope, Value is_exact) const {
  kernel::Builder& builder = context_.builder;
  const Value row = groups_.row(group, 0);
  const auto offset = [&](Value gain, Value is_allowed) {
    const Value height = chains_.stepped(integer, -nearest_whole(gain / slope));
    const Value goes = is_allowed & chains_.can_go(integer, height);
    chains_.add_integer_to_move(integer, height, goes);
    return goes;
  };
  const auto step = [&] {
    const Value unit = groups_.unit(group);
    const Value own_slope = coefficient / max(context_.worth(row), 1);
    const Value change =
        chains_.either_way(groups_.step(group) * select(is_exact, least_multiplier(own_slope, slope), 1));
    const Value height = chains_.stepped(unit, change);
    chains_.add_integer_to_move(unit, height, offset(change * own_slope, chains_.can_go(unit, height)));
  };
  const auto flip = [&] {
    const Value change = 1 + context_.off_value(row, chains_.element()) - chains_.feature(row) * 2;
    const Value goes = offset(convert(change, Element::f64) * coefficient, chains_.is_movable(row));
    chains_.add_to_move(row, select(goes, change, 0));
  };
  builder.when(groups_.is_digit(group), step, flip);
}

void Trades::propose_choices(Value group, Value partner) const {
  kernel::Builder& builder = context_.builder;
  const auto for_each_pair = [&](const std::function<void(Value row, Value other, Value change)>& body) {
    builder.loop(0, groups_.size(group), [&](Value place) {
      const Value row = groups_.row(group, place);
      const Value other = groups_.row(partner, place);
      const Value own = chains_.feature(row);
      body(row, other, chains_.feature(other) - own);
    });
  };
  const Variable is_allowed = builder.variable(builder.constant(Element::boolean, 1, chains_.lanes()));
  if (context_.spec.plan.clamps) {
    for_each_pair([&](Value row, Value other, Value change) {
      const Value is_free = chains_.is_free(row);
      is_allowed.set(is_allowed.get() & ((is_free & chains_.is_free(other)) | equal(change, 0)));
    });
  }
  for_each_pair([&](Value row, Value other, Value change) {
    const Value made = select(is_allowed.get(), change, 0);
    chains_.add_to_move(row, made);
    chains_.add_to_move(other, -made);
  });
}

}  // namespace nnp::lower
