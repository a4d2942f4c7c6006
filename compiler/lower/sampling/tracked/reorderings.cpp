#include "compiler/lower/sampling/tracked/reorderings.h"

namespace nnp::lower {
namespace {

// A tour draws evenly from six numbers, of which the last three are all reversals.
enum Way : std::uint8_t { swap, shift_up, shift_down, reversal, way_count = 6 };

}  // namespace

Reorderings::Reorderings(const KernelContext& context, const GroupTables& groups, const TrackedChains& chains)
    : context_(context),
      builder_(context.builder),
      groups_(groups),
      chains_(chains),
      new_columns_(builder_.scratch("new_columns", Element::i64, groups.groups.size())),
      first_(builder_.variable(context.index(0))),
      last_(builder_.variable(context.index(0))),
      way_(builder_.variable(context.index(swap))) {
  std::vector<std::int64_t> places(groups.groups.size(), -1);
  std::vector<double> weights;
  for (const model::Permutation& tour : groups.groups.permutations) {
    for (std::size_t line = 0; line < tour.table_of.size(); ++line) {
      places[tour.first_group + line] = weights.size() + tour.table_of[line] * tour.tables[0].size();
    }
    for (const std::vector<double>& table : tour.tables) {
      for (const double weight : table) weights.push_back(context.spec.held(weight));
    }
  }
  tour_places_ = builder_.table("tour_places", std::move(places));
  tour_weights_ = builder_.table("tour_weights", std::move(weights));
}

Value Reorderings::try_count(Value line, Value is_random) const {
  const Value others = groups_.size(line) - 1;
  return select(is_tour(line) & ~is_random, others * 2, others);
}

void Reorderings::choose(Value line, Value turn, Value is_random) const {
  const Value others = groups_.size(line) - 1;
  const Value ways = select(is_tour(line), context_.index(way_count), 1);
  const Variable other = builder_.variable(select(is_tour(line), turn >> 1, turn));
  way_.set(select(is_tour(line), (turn & 1) * +reversal, +swap));
  builder_.when(is_random, [&] {
    const Value bits = as_index(context_.random.bits(Element::u32, 2));
    other.set((slice(bits, 0, 1) * others) >> 32);
    way_.set(min((slice(bits, 1, 1) * ways) >> 32, +reversal));
  });
  const Value drawn = groups_.first_line(line) + other.get();
  const Value partner = drawn + as_index(drawn >= line);
  const Value first = min(line, partner);
  const Value last = max(line, partner);
  first_.set(first);
  last_.set(last);

  const Buffer& columns = groups_.columns();
  const Value way = way_.get();
  const Value shift = select(equal(way, +shift_up), context_.index(-1), 1);
  const Value is_shift = equal(way, +shift_up) | equal(way, +shift_down);
  for_each_line([&](Value each, Value) {
    const Value beside = each + shift;
    const Value wrapped = select(beside < first, last, select(beside > last, first, beside));
    new_columns_.store(each, columns.load(select(is_shift, wrapped, first + last - each)));
  });
}

Value Reorderings::is_stretch() const { return not_equal(way_.get(), +swap); }

void Reorderings::for_each_line(const std::function<void(Value, Value)>& body) const {
  const Value stride = select(is_stretch(), 1, last_.get() - first_.get());
  const Variable line = builder_.variable(first_.get());
  builder_.loop_while([&] { return line.get() <= last_.get(); },
                      [&] {
                        const Value each = line.get();
                        body(each, new_columns_.load(each));
                        line.set(each + stride);
                      });
}

// The fields price each line's change alone, and the tables add what two neighbouring changes do together.
Value Reorderings::pair_cost_of_stretch() const {
  const Buffer& columns = groups_.columns();
  const Value size = groups_.size(first_.get());
  const Value is_whole = equal(last_.get() - first_.get() + 1, size);
  const Variable gain = builder_.variable(builder_.constant(Element::f64, 0));
  for_each_line([&](Value line, Value column) {
    const Value old = columns.load(line);
    const auto field = [&](Value at) { return convert(chains_.pair_field(groups_.row(line, at)), Element::f64); };
    const Value lost = field(old);
    gain.set(gain.get() + (field(column) - lost));
    builder_.when((line < last_.get()) | is_whole, [&] {
      const Value next = select(line < last_.get(), line + 1, first_.get());
      const auto change_from = [&](Value from) {
        const Value table = tour_places_.load(line) + from * size;
        const Value before = tour_weights_.load(table + columns.load(next));
        return tour_weights_.load(table + new_columns_.load(next)) - before;
      };
      const Value from_old = change_from(old);
      gain.set(gain.get() + (change_from(column) - from_old));
    });
  });
  return convert(-gain.get(), chains_.element());
}

void Reorderings::list() const {
  for_each_line([&](Value line, Value column) {
    const Value old = groups_.columns().load(line);
    const Value change = convert(not_equal(old, column), chains_.element());
    chains_.add_to_move(groups_.row(line, old), -change);
    chains_.add_to_move(groups_.row(line, column), change);
  });
}

void Reorderings::note_accepted() const {
  for_each_line([&](Value line, Value column) { groups_.columns().store(line, column); });
}

}  // namespace nnp::lower
