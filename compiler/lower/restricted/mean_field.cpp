#include "compiler/lower/restricted/mean_field.h"

#include <array>
#include <string>
#include <vector>

#include "compiler/lower/restricted/row_list.h"

namespace nnp::lower {
namespace {

using kernel::Buffer;
using kernel::Builder;
using kernel::Element;
using kernel::Value;
using kernel::Variable;

// The weights from a block of slots to a few tiles stay in the first-level cache while every chain reads them.
constexpr int block_rows = 6 * tile_lanes;
constexpr int tiles_at_once = 4;

class SettlingSide {
 public:
  SettlingSide(const MeanFieldSide& side, const std::string& name, Value chains, std::size_t most_chains)
      : builder_(*chains.builder),
        side_(side),
        chains_(chains),
        width_(side.code.width()),
        silent_(builder_.table(name + "_silent", silent_values(side.code.layer()))),
        passed_(builder_.scratch(name + "_passed", Element::f32, most_chains * side.code.layer().width())),
        changes_(builder_.scratch(name + "_changes", Element::f32, side.code.layer().width())),
        open_{builder_.scratch(name + "_open", Element::u8, side.code.layer().width()),
              builder_.constant(Element::i64, 0)},
        open_tiles_(builder_.scratch(name + "_open_tiles", Element::i64, side.code.layer().width() / tile_lanes)),
        open_count_(builder_.variable(builder_.constant(Element::i64, 0))),
        moves_(builder_.scratch(name + "_moves", Element::i64, most_chains)),
        moved_(builder_, name + "_moved",
               {most_chains * (side.code.layer().width() / block_rows + 1), block_rows, tile_lanes, true}) {}

  // With `all_open`, the fields of held slots are kept up to date too.
  void start(bool all_open) const {
    for_each_tile(
        [&](Value slot) { open_.marks.store(slot, builder_.constant(Element::u8, all_open ? 1 : 0, tile_lanes)); });
    builder_.loop(0, chains_, [&](Value chain) {
      for_each_tile([&](Value slot) {
        const Value place = chain * width_ + slot;
        open_.marks.store(slot, open_.marks.load(slot, tile_lanes) | convert(is_free(place), Element::u8));
        side_.code.fields().store(place, side_.biases.load(slot, tile_lanes));
        passed_.store(place, builder_.constant(Element::f32, 0, tile_lanes));
        put(place, silent_.load(slot, tile_lanes));
      });
    });
    for_each_tile([&](Value slot) {
      builder_.when(open_.touches_tile(slot), [&] {
        open_tiles_.store(open_count_.get(), slot);
        open_count_.set(open_count_.get() + 1);
      });
    });
  }

  // Moves the hidden slots to `starts`. That is the same in every chain, so the other side takes it in once.
  void start_from(const Buffer& starts, const SettlingSide& other) const {
    const Buffer is_given = builder_.table("settling_is_given", side_.code.layer().is_given);
    for_each_tile([&](Value slot) {
      const Value is_hidden = kernel::equal(is_given.load(slot, tile_lanes), 0);
      const Value start = select(is_hidden, starts.load(slot, tile_lanes), 0);
      changes_.store(slot, start);
      builder_.loop(0, chains_, [&](Value chain) {
        passed_.store(chain * width_ + slot, start);
        put(chain * width_ + slot, select(is_hidden, start, silent_.load(slot, tile_lanes)));
      });
    });
    const SettlingSide first = first_chain();
    first.list_moves(builder_.constant(Element::i64, 0));
    other.first_chain().take_changes(first);
    const Buffer& fields = other.side_.code.fields();
    builder_.loop(1, chains_, [&](Value chain) {
      other.for_each_tile(
          [&](Value slot) { fields.store(chain * other.width_ + slot, fields.load(slot, tile_lanes)); });
    });
  }

  // Lists the values that are further than the tolerance from those last passed on. A held value always goes in full.
  void list_changes(Value chain, Value tolerance) const {
    for_each_tile([&](Value slot) {
      const Value place = chain * width_ + slot;
      const Value now = side_.code.values().load(place, tile_lanes);
      const Value before = passed_.load(place, tile_lanes);
      const Value goes = (abs(now - before) > tolerance) | ~is_free(place);
      changes_.store(slot, select(goes, now - before, 0));
      passed_.store(place, select(goes, now, before));
    });
    list_moves(chain);
  }

  Value has_moved(Value chain) const { return moves_.load(chain) > 0; }

  // Adds the source's listed changes to the fields.
  void take_changes(const SettlingSide& source) const {
    builder_.loop(0, open_count_.get(), tiles_at_once, [&](Value first) {
      // The last tile stands in for any that are lacking, and gets the same sums again.
      std::array<Value, tiles_at_once> slots;
      for (int tile = 0; tile < tiles_at_once; ++tile)
        slots[tile] = open_tiles_.load(kernel::min(first + tile, open_count_.get() - 1));
      builder_.loop(0, source.width_, block_rows, [&](Value row) {
        builder_.loop(0, chains_, [&](Value chain) {
          builder_.when(source.moved_.length(source.list_of(chain, row)) > 0,
                        [&] { add_block(source, chain, row, slots); });
        });
      });
    });
  }

  // Brings the means up to date with the source's changes, lists their own, and says whether there are any.
  Value follow(const SettlingSide& source, Value is_first_sweep, Value tolerance) const {
    take_changes(source);
    const Variable listed = builder_.variable(builder_.constant(Element::i64, 0));
    builder_.loop(0, chains_, [&](Value chain) {
      builder_.when(
          is_first_sweep | source.has_moved(chain),
          [&] {
            side_.code.means(chain, [&](Value slot, Value means) {
              builder_.when(open_.touches_tile(slot), [&] { put(chain * width_ + slot, means); });
            });
            list_changes(chain, tolerance);
          },
          [&] {
            moves_.store(chain, 0);
            builder_.loop(0, width_, block_rows, [&](Value row) { moved_.clear(list_of(chain, row)); });
          });
      listed.set(listed.get() + moves_.load(chain));
    });
    return listed.get() > 0;
  }

 private:
  SettlingSide first_chain() const {
    SettlingSide first = *this;
    first.chains_ = builder_.constant(Element::i64, 1);
    return first;
  }

  void list_moves(Value chain) const {
    moves_.store(chain, 0);
    builder_.loop(0, width_, block_rows, [&](Value row) {
      moved_.list_nonzero(list_of(chain, row), changes_, row, kernel::min(width_ - row, block_rows));
      moves_.store(chain, moves_.load(chain) + moved_.length(list_of(chain, row)));
    });
  }

  Value list_of(Value chain, Value first_row) const { return first_row / block_rows * chains_ + chain; }

  void add_block(const SettlingSide& source, Value chain, Value first_row,
                 const std::array<Value, tiles_at_once>& slots) const {
    const Buffer& fields = side_.code.fields();
    std::array<Variable, tiles_at_once> sums;
    for (int tile = 0; tile < tiles_at_once; ++tile)
      sums[tile] = builder_.variable(fields.load(chain * width_ + slots[tile], tile_lanes));
    source.moved_.for_each(source.list_of(chain, first_row), [&](Value offset, Value change) {
      for (int tile = 0; tile < tiles_at_once; ++tile) {
        const Value block = slots[tile] * (source.width_ + 1) + first_row * tile_lanes;
        sums[tile].set(sums[tile].get() + side_.weights.load(block + offset, tile_lanes) * change);
      }
    });
    for (int tile = 0; tile < tiles_at_once; ++tile) fields.store(chain * width_ + slots[tile], sums[tile].get());
  }

  void for_each_tile(const std::function<void(Value)>& body) const { builder_.loop(0, width_, tile_lanes, body); }
  Value is_free(Value place) const { return kernel::equal(side_.held.load(place, tile_lanes), 0); }
  void put(Value place, Value means) const {
    const Buffer& values = side_.code.values();
    values.store(place, select(is_free(place), means, values.load(place, tile_lanes)));
  }

  Builder& builder_;
  const MeanFieldSide& side_;
  Value chains_;
  Value width_;
  Buffer silent_;
  Buffer passed_;      // the values that the other side's fields stand for
  Buffer changes_;     // of one chain
  SlotMask open_;      // the slots that are free in some chain
  Buffer open_tiles_;  // the first slot of each tile that has one
  Variable open_count_;
  Buffer moves_;    // how many changes each chain has listed
  RowLists moved_;  // for each block and chain
};

}  // namespace

std::vector<float> silent_values(const Layer& layer) {
  std::vector<float> values(layer.width());
  for (std::size_t slot = 0; slot < values.size(); ++slot) values[slot] = layer.is_spin(slot) ? 0.5 : 0;
  return values;
}

void emit_mean_field(const MeanFieldSide& even_side, const MeanFieldSide& odd_side, Value chains,
                     std::size_t most_chains, const Settling& settling, const std::optional<Buffer>& even_starts,
                     bool exact_odd_fields) {
  Builder& builder = *chains.builder;
  const SettlingSide even(even_side, "settling_even", chains, most_chains);
  const SettlingSide odd(odd_side, "settling_odd", chains, most_chains);
  const Value tolerance = builder.parameter("tolerance", settling.tolerance);
  const Value most_sweeps = builder.parameter("most_sweeps", settling.most_sweeps);
  even.start(false);
  odd.start(exact_odd_fields);
  if (even_starts) even.start_from(*even_starts, odd);
  builder.loop(0, chains, [&](Value chain) { even.list_changes(chain, tolerance); });

  const Variable sweep = builder.variable(builder.constant(Element::i64, 0));
  builder.loop_while([&] { return sweep.get() < most_sweeps; },
                     [&] {
                       const Value is_first = kernel::equal(sweep.get(), 0);
                       odd.follow(even, is_first, tolerance);
                       sweep.set(select(even.follow(odd, is_first, tolerance), sweep.get() + 1, most_sweeps));
                     });
  odd.take_changes(even);
  if (!exact_odd_fields) return;
  builder.loop(0, chains, [&](Value chain) { even.list_changes(chain, builder.constant(Element::f32, 0)); });
  odd.take_changes(even);
}

kernel::Program lower_mean_field(const Layers& layers, std::size_t most_chains, const Settling& settling) {
  Builder builder("mean_field");
  const auto floats = [&](const char* name) { return builder.argument(name, Element::f32); };
  const LayerCode even(builder, "even", layers.even, floats("even"), most_chains);
  const LayerCode odd(builder, "odd", layers.odd, floats("odd"), most_chains);
  const MeanFieldSide even_side{even, builder.argument("even_held", Element::u8), floats("even_biases"),
                                floats("down")};
  const MeanFieldSide odd_side{odd, builder.argument("odd_held", Element::u8), floats("odd_biases"), floats("up")};
  emit_mean_field(even_side, odd_side, builder.argument("chains", Element::i64).load(0), most_chains, settling,
                  std::nullopt, true);
  return builder.finish();
}

}  // namespace nnp::lower
