#include "compiler/lower/sampling/stability.h"

namespace nnp::lower {

Stability::Stability(const Block& block, Buffer periods)
    : block_(block), builder_(block.context.builder), periods_(periods) {
  const SamplingSpec& spec = block.context.spec;
  const std::size_t depth = spec.summary.stable_depth;
  const std::size_t chains = block.candidate.chains_per_block();
  // One unit at a time, in exact arithmetic and with an energy, no rule raises the energy or undoes a tie, so none can
  // cycle.
  const bool may_cycle = spec.summary.has(model::UpdateOrder::synchronously) || !spec.step || block.candidate.groups ||
                         spec.network.is_directed();
  for (const char* name : {"previous", "before_previous", "checkpoint"}) {
    copies_.push_back(builder_.scratch(name, block.candidate.feature, depth * chains * spec.network.row_count()));
    if (!may_cycle) break;
  }
  moving_ = builder_.scratch("moving", Element::u8, (depth + 1) * chains);
  passes_ = builder_.scratch("passes", Element::u32, 2 * depth);
  found_ = builder_.scratch("found_periods", Element::u32, block.candidate.lanes);
}

Value Stability::place_of_copy(Value depth, Value part, Value row) const {
  return ((depth * block_.candidate.parts + part) * block_.context.row_count + row) * block_.candidate.lanes;
}

Value Stability::place_of_flags(Value depth, Value part) const {
  return ((depth + 1) * block_.candidate.parts + part) * block_.candidate.lanes;
}

void Stability::start() const {
  const int lanes = block_.candidate.lanes;
  block_.for_each_part([&](Value part) {
    const Value chains = min(block_.chain_count - block_.first_chain - part * lanes, lanes);
    const Value has_chain = builder_.iota(Element::u8, lanes) < convert(chains, Element::u8);
    moving_.store(part * lanes, convert(has_chain, Element::u8));
    block_.layout.set_active(part, has_chain);
  });
}

void Stability::begin(Value depth) const {
  passes_.store(depth * 2, builder_.constant(Element::u32, 0, 2));
  block_.for_each_part([&](Value part) {
    moving_.store(place_of_flags(depth, part), moving_.load(place_of_flags(depth - 1, part), block_.candidate.lanes));
    builder_.parallel(0, block_.context.row_count, [&](Value row) {
      const Value features = block_.layout.read(row, part);
      for (const Buffer& copy : copies_) copy.store(place_of_copy(depth, part, row), features);
    });
  });
}

// Zero where a chain matches none of its copies. Moves the copies on.
Value Stability::find_periods(Value depth, Value part) const {
  const int lanes = block_.candidate.lanes;
  const Value passes = passes_.load(depth * 2);
  const Value at_checkpoint = passes_.load(depth * 2 + 1);
  const Value none = builder_.constant(Element::u8, 0, lanes);
  // Sets a bit for each copy that differs.
  const auto compare = [&](Value row, Variable differs) {
    const Value features = block_.layout.read(row, part);
    const Value place = place_of_copy(depth, part, row);
    std::vector<Value> old;
    for (std::size_t copy = 0; copy < copies_.size(); ++copy) {
      old.push_back(copies_[copy].load(place, lanes));
      differs.set(differs.get() | select(not_equal(features, old[copy]), 1 << copy, none));
    }
    copies_[0].store(place, features);
    if (copies_.size() == 1) return;
    copies_[1].store(place, old[0]);
    copies_[2].store(place, select(passes >= 2 * at_checkpoint, features, old[2]));
  };
  const Value differs = builder_.fold(block_.context.row_count, none, compare, std::bit_or{});

  Value periods = builder_.constant(Element::u32, 0, lanes);
  if (copies_.size() > 1) {
    periods = select(equal(differs & 4, 0), passes - at_checkpoint, periods);
    periods = select(equal(differs & 2, 0), 2, periods);
  }
  return select(equal(differs & 1, 0), 1, periods);
}

Value Stability::end_pass(Value depth) const {
  const int lanes = block_.candidate.lanes;
  const Value passes = passes_.load(depth * 2) + 1;
  passes_.store(depth * 2, passes);
  const Variable goes_on = builder_.variable(builder_.constant(Element::boolean, 0));
  block_.for_each_part([&](Value part) {
    const Value flags = place_of_flags(depth, part);
    found_.store(0, find_periods(depth, part));
    block_.for_each_chain(part, [&](Value lane, Value chain) {
      const Value period = found_.load(lane);
      builder_.when(moving_.load(flags + lane) > 0, [&] {
        periods_.store(block_.row_of(chain), period);
        moving_.store(flags + lane, convert(equal(period, 0), Element::u8));
        goes_on.set(goes_on.get() | equal(period, 0));
      });
    });
  });
  builder_.when(passes >= 2 * passes_.load(depth * 2 + 1), [&] { passes_.store(depth * 2 + 1, passes); });

  const Value next_depth = select(goes_on.get(), depth, depth - 1);
  block_.for_each_part(
      [&](Value part) { block_.layout.set_active(part, moving_.load(place_of_flags(next_depth, part), lanes) > 0); });
  return goes_on.get();
}

}  // namespace nnp::lower
