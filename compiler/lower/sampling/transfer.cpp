#include "compiler/lower/sampling/transfer.h"

namespace nnp::lower {
namespace {

// States are turned from lanes into rows this many units at a time, so that each chain writes whole lines. A GPU's
// threads do that together.
int tile_units_of(const kernel::Builder& builder) { return builder.is_for_gpu() ? 1 : 64; }

Value is_known(Value value) { return is_float(value.element()) ? equal(value, value) : not_equal(value, INT8_MIN); }

}  // namespace

Transfer::Transfer(const Block& block, const std::optional<GivenStates>& clamp)
    : block_(block), context_(block.context), clamp_(clamp) {}

Value Transfer::fetch(const GivenStates& given, Value part, Value unit) const {
  const int lanes = block_.candidate.lanes;
  const bool has_rungs = block_.replicas.are_several() && given.rung_stride.builder != nullptr;
  const Value column = has_rungs ? block_.replicas.rung() * given.rung_stride + unit : unit;
  if (lanes == 1) return given.values.load(block_.first_chain * given.stride + column);
  // Lanes without a chain copy the first.
  const Value first = block_.first_chain + part * lanes;
  const Variable values = context_.builder.variable(splat(given.values.load(first * given.stride + column), lanes));
  context_.builder.when(given.stride > 0, [&] {
    const Buffer tile = context_.builder.scratch("fetched", context_.spec.value, lanes);
    tile.store(0, values.get());
    block_.for_each_chain(
        part, [&](Value lane, Value chain) { tile.store(lane, given.values.load(chain * given.stride + column)); });
    values.set(tile.load(0, lanes));
  });
  return values.get();
}

void Transfer::load(const GivenStates& start, const std::optional<Clusters>& clusters) const {
  block_.for_each_part([&](Value part) {
    context_.parallel(0, context_.unit_count, [&](Value unit) {
      Value given = fetch(start, part, unit);
      if (clamp_) {
        const Value held = fetch(*clamp_, part, unit);
        given = select(is_known(held), held, given);
        block_.layout.set_free(unit, part, ~is_known(held));
        if (clusters) clusters->set_free(unit, ~is_known(held));
      }
      block_.layout.set_given(unit, part, is_known(given));
      load_unit(unit, part, given);
    });
  });
  block_.layout.complete();
}

void Transfer::load_unit(Value unit, Value part, Value given) const {
  const int lanes = block_.candidate.lanes;
  const Value first = context_.first_row(unit);
  const Value known = is_known(given);
  const auto write = [&](Value row, Value features) {
    block_.layout.write(row, part, convert(features, block_.candidate.feature));
  };
  const auto two_valued = [&] {
    const Value drawn =
        select(context_.random.bits(Element::i8, lanes) < 0, 1, context_.passed_off_value(first, given.element()));
    write(first, select(known, given, drawn));
  };
  const auto categorical = [&] {
    const Value end = context_.first_row(unit + 1);
    const Value drawn = first + ((as_index(context_.random.bits(Element::u32, lanes)) * (end - first)) >> 32);
    context_.builder.loop(first, end, [&](Value row) {
      write(row, select(known, equal(given, convert(context_.category(row), given.element())), equal(drawn, row)));
    });
  };
  const auto gaussian = [&] {
    write(first, select(known, given, convert(context_.random.normal(lanes), Element::f64)));
  };
  const auto integer = [&] {
    const Value share = convert(as_index(context_.random.bits(Element::u64, lanes) >> 11), Element::f64) * 0x1p-53;
    const Value drawn = convert(as_index(share * (context_.span(unit) + 1)), Element::f64);
    context_.spell(unit, select(known, convert(given, Element::f64) - context_.lowest(unit), drawn), write);
  };
  context_.by_domain(unit, {two_valued, categorical, gaussian, integer});
}

Value Transfer::value_of(Value unit, Value part) const {
  const Element element = context_.spec.value;
  const Value first = context_.first_row(unit);
  const Variable value = context_.builder.variable(convert(block_.layout.read(first, part), element));
  const auto categorical = [&] {
    context_.builder.loop(first, context_.first_row(unit + 1), [&](Value row) {
      value.set(select(block_.layout.read(row, part) > 0, convert(context_.category(row), element), value.get()));
    });
  };
  const auto integer = [&] {
    const auto feature = [&](Value row) { return block_.layout.read(row, part); };
    value.set(convert(context_.height(unit, block_.candidate.lanes, feature) + context_.lowest(unit), element));
  };
  context_.by_domain(unit, {[] {}, categorical, [] {}, integer});
  return value.get();
}

// A gaussian unit that is held comes back as it was given, even from a layout that keeps only 32 bits of it.
Value Transfer::unrounded(Value value, Value chain, Value unit) const {
  if (!clamp_ || block_.candidate.feature != Element::f32 || value.element() != Element::f64) return value;
  const Value held = clamp_->values.load(chain * clamp_->stride + unit);
  return select(is_known(held), held, value);
}

void Transfer::store(const Buffer& rows, Value records, Value record) const {
  kernel::Builder& builder = context_.builder;
  const int lanes = block_.candidate.lanes;
  const auto row_of = [&](Value chain) { return (block_.row_of(chain) * records + record) * context_.unit_count; };
  if (lanes == 1) {
    const Value row = row_of(block_.first_chain);
    return builder.parallel(0, context_.unit_count, [&](Value unit) {
      rows.store(row + unit, unrounded(value_of(unit, context_.index(0)), block_.first_chain, unit));
    });
  }
  block_.for_each_part([&](Value part) {
    const int tile_units = tile_units_of(builder);
    builder.parallel(0, context_.unit_count, tile_units, [&](Value first) {
      const Buffer tile = builder.scratch("tile", context_.spec.value, static_cast<std::size_t>(tile_units) * lanes);
      const Value count = min(context_.unit_count - first, tile_units);
      builder.loop(0, count, [&](Value place) { tile.store(place * lanes, value_of(first + place, part)); });
      block_.for_each_chain(part, [&](Value lane, Value chain) {
        const Value start = row_of(chain) + first;
        builder.loop(0, count, [&](Value place) {
          rows.store(start + place, unrounded(tile.load(place * lanes + lane), chain, first + place));
        });
      });
    });
  });
}

}  // namespace nnp::lower
