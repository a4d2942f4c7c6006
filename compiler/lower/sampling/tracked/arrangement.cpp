#include "compiler/lower/sampling/tracked/arrangement.h"

namespace nnp::lower {
namespace {

using Kind = model::MoveGroup::Kind;

struct Arranger {
  const KernelContext& context;
  const GroupTables& groups;
  const TrackedChains& chains;
  const std::function<Value(Value row)>& open;
  bool keeps;
  kernel::Builder& builder = context.builder;
  Variable has_changed = builder.variable(builder.constant(Element::boolean, 0));

  void put(Value row, Value feature) const {
    const Value old = chains.feature(row);
    const Value next = select(open(row), convert(feature, chains.element()), old);
    has_changed.set(has_changed.get() | any(not_equal(next, old)));
    chains.overwrite(row, next);
  }

  Value stays_on(Value row) const {
    const Value is_on = chains.feature(row) > 0;
    return keeps ? is_on : is_on & ~open(row);
  }

  void arrange_choice(Value group) const {
    const auto number = [&](int value) {
      return builder.variable(builder.constant(Element::i32, value, chains.lanes()));
    };
    const Variable open_rows = number(0);
    const Variable chosen = number(-1);
    builder.loop(0, groups.size(group), [&](Value place) {
      const Value row = groups.row(group, place);
      const Value is_open = open(row);
      const Value is_first = chosen.get() < 0;
      const Value wins = stays_on(row) & (is_first | ~is_open);
      chosen.set(select(wins, convert(place, Element::i32), chosen.get()));
      open_rows.set(open_rows.get() + convert(is_open, Element::i32));
    });
    const Variable to_pass = builder.variable(context.below(open_rows.get()));
    builder.loop(0, groups.size(group), [&](Value place) {
      const Value row = groups.row(group, place);
      const Value is_drawn = (chosen.get() < 0) & equal(to_pass.get(), 0);
      to_pass.set(to_pass.get() - convert(open(row), Element::i32));
      put(row, equal(chosen.get(), convert(place, Element::i32)) | is_drawn);
    });
  }

  void arrange_permutation(Value first) const {
    const Value size = groups.size(first);
    const Buffer& columns = groups.columns();
    const Buffer spare = builder.scratch("spare_columns", Element::i64, groups.groups.size());
    builder.loop(0, size, [&](Value column) { spare.store(column, column); });
    builder.loop(first, first + size, [&](Value line) {
      columns.store(line, -1);
      builder.loop(0, size, [&](Value column) {
        const Value is_untaken = (columns.load(line) < 0) & (spare.load(column) >= 0);
        builder.when(is_untaken & stays_on(groups.row(line, column)), [&] {
          columns.store(line, column);
          spare.store(column, -1);
        });
      });
    });

    const Variable count = builder.variable(context.index(0));
    builder.loop(0, size, [&](Value place) {
      const Value column = spare.load(place);
      spare.store(count.get(), column);
      count.set(count.get() + as_index(column >= 0));
    });
    builder.loop(first, first + size, [&](Value line) {
      builder.when(columns.load(line) < 0, [&] {
        const Value drawn = context.below(count.get());
        count.set(count.get() - 1);
        columns.store(line, spare.load(drawn));
        spare.store(drawn, spare.load(count.get()));
      });
      builder.loop(0, size, [&](Value column) { put(groups.row(line, column), equal(column, columns.load(line))); });
    });
  }
};

}  // namespace

Value arrange(const KernelContext& context, const GroupTables& groups, const TrackedChains& chains, Value target,
              const std::function<Value(Value row)>& open, bool keeps) {
  const Arranger arranger{context, groups, chains, open, keeps};
  context.builder.loop(groups.first_place(target), groups.first_place(target + 1), [&](Value place) {
    const Value group = groups.group_at(place);
    groups.when_kind(group, Kind::fixed, [&] { arranger.put(groups.row(group, 0), groups.fixed_feature(group)); });
    groups.when_kind(group, Kind::choice, [&] { arranger.arrange_choice(group); });
    groups.when_kind(group, Kind::line, [&] {
      context.builder.when(equal(groups.first_line(group), group), [&] { arranger.arrange_permutation(group); });
    });
  });
  return arranger.has_changed.get();
}

}  // namespace nnp::lower
