#include "compiler/lower/sampling/exchanges.h"

#include <limits>

#include "compiler/kernel/math.h"
#include "compiler/lower/sampling/layouts/bit_planes.h"
#include "compiler/lower/sampling/records.h"

namespace nnp::lower {
namespace {

constexpr int tally_count = static_cast<int>(ExchangeTally::size);

}  // namespace

Value beta_of(Value temperature) { return min(1 / temperature, std::numeric_limits<double>::max()); }

Exchanges::Exchanges(const Block& block)
    : block_(block),
      builder_(block.context.builder),
      lanes_(block.candidate.lanes),
      chains_(block.candidate.chains_per_block()) {
  const std::size_t rungs = block.context.spec.summary.rungs;
  betas_ = builder_.scratch("rung_betas", Element::f64, rungs);
  turn_ = builder_.scratch("exchange_turn", Element::i64, 1);
  energies_ = builder_.scratch("rung_energies", Element::f64, std::size_t{2} * chains_);
  swaps_ = builder_.scratch("swaps", Element::u8, chains_);
  descends_ = builder_.scratch("descends", Element::u8, rungs * chains_);
  tallies_ = builder_.scratch("exchange_tallies", Element::f64, rungs * tally_count * chains_);
}

Value Exchanges::tally_place(ExchangeTally tally, Value rung) const {
  return (rung * tally_count + static_cast<int>(tally)) * chains_;
}

void Exchanges::reset() const {
  turn_.store(0, 0);
  builder_.loop(0, block_.replicas.rungs(), [&](Value rung) { betas_.store(rung, 0); });
  builder_.loop(0, block_.replicas.rungs() * chains_, lanes_,
                [&](Value place) { descends_.store(place, builder_.constant(Element::u8, 0, lanes_)); });
}

void Exchanges::clear_tallies() const {
  builder_.parallel(0, block_.replicas.rungs() * (tally_count * chains_),
                    [&](Value place) { tallies_.store(place, 0); });
}

void Exchanges::store_tallies() const {
  const Buffer given = builder_.argument("exchanges", Element::f64);
  const Value per_chain = block_.replicas.rungs() * tally_count;
  builder_.parallel(0, min(block_.chain_count - block_.first_chain, chains_), [&](Value chain) {
    builder_.loop(0, per_chain, [&](Value tally) {
      given.store((block_.first_chain + chain) * per_chain + tally, tallies_.load(tally * chains_ + chain));
    });
  });
}

void Exchanges::note_temperatures(const Buffer& ladders, Value first) const {
  builder_.loop(0, block_.replicas.rungs(),
                [&](Value rung) { betas_.store(rung, beta_of(ladders.load(first + rung))); });
}

void Exchanges::exchange() const {
  const Replicas& replicas = block_.replicas;
  const int per_rung = replicas.per_rung();
  const Value turn = turn_.load(0);
  turn_.store(0, turn ^ 1);
  builder_.loop(turn, replicas.rungs() - 1, 2, [&](Value rung) {
    builder_.loop(rung * per_rung, (rung + 1) * per_rung, [&](Value lower) {
      builder_.loop(block_.context.index(0), 2, [&](Value side) {
        replicas.enter(lower + side * per_rung);
        Measures(block_).energy(
            true, [&](Value part, Value energies) { energies_.store(side * chains_ + part * lanes_, energies); });
      });
      decide(rung, equal(lower + 1, (rung + 1) * per_rung));
      swap(lower, lower + per_rung);
    });
  });
  note_arrivals();
}

void Exchanges::decide(Value rung, Value is_tallied) const {
  const Value gap = betas_.load(rung) - betas_.load(rung + 1);
  block_.for_each_part([&](Value part) {
    const Value first = part * lanes_;
    const Value higher = energies_.load(first + chains_, lanes_);
    const Value rise = convert((higher - energies_.load(first, lanes_)) * gap, Element::f32);
    const Value swaps = rise <= block_.context.draw(Noise::exponential, lanes_);
    swaps_.store(first, convert(swaps, Element::u8));
    builder_.when(is_tallied, [&] {
      const auto add = [&](ExchangeTally tally, kernel::Operand more) {
        const Value place = tally_place(tally, rung) + first;
        tallies_.store(place, tallies_.load(place, lanes_) + more);
      };
      add(ExchangeTally::offers, 1);
      add(ExchangeTally::chances, convert(exp(-max(rise, 0)), Element::f64));
      const Value place = rung * chains_ + first;
      const Value own = descends_.load(place, lanes_);
      const Value next = descends_.load(place + chains_, lanes_);
      descends_.store(place, select(swaps, next, own));
      descends_.store(place + chains_, select(swaps, own, next));
    });
  });
}

void Exchanges::swap(Value lower, Value upper) const {
  const Replicas& replicas = block_.replicas;
  const Layout& layout = block_.layout;
  if (replicas.swap_banks()) return builder_.when(swaps_.load(0) > 0, [&] { replicas.swap(lower, upper); });

  const auto swap_all = [&](Value count, const std::function<Value(Value)>& read,
                            const std::function<void(Value, Value)>& write,
                            const std::function<Value(Value kept, Value taken)>& blend) {
    builder_.parallel(0, count, [&](Value item) {
      replicas.enter(upper);
      const Value high = read(item);
      replicas.enter(lower);
      const Value low = read(item);
      write(item, blend(low, high));
      replicas.enter(upper);
      write(item, blend(high, low));
    });
  };
  const KernelContext& context = block_.context;
  if (block_.candidate.has_planes) {
    const Variable mask = builder_.variable(builder_.constant(Element::u64, 0, plane_words(builder_)));
    block_.for_each_part([&](Value part) {
      mask.set(mask.get() | (bitcast(swaps_.load(part * lanes_, lanes_), Element::u64) << convert(part, Element::u64)));
    });
    return swap_all(
        context.row_count, [&](Value row) { return layout.plane(row); },
        [&](Value row, Value bits) { layout.set_plane(row, bits); },
        [&](Value kept, Value taken) { return kept ^ ((kept ^ taken) & mask.get()); });
  }
  block_.for_each_part([&](Value part) {
    const Value swaps = swaps_.load(part * lanes_, lanes_) > 0;
    const auto blend = [&](Value kept, Value taken) { return select(swaps, taken, kept); };
    if (block_.candidate.holds_places) {
      return swap_all(
          context.unit_count, [&](Value unit) { return layout.place(unit); },
          [&](Value unit, Value places) { layout.set_place(context, unit, places); }, blend);
    }
    swap_all(
        context.row_count, [&](Value row) { return layout.read(row, part); },
        [&](Value row, Value features) { layout.write(row, part, features); }, blend);
  });
  builder_.loop(block_.context.index(0), 2, [&](Value side) {
    replicas.enter(select(side > 0, upper, lower));
    layout.start();
  });
}

void Exchanges::note_arrivals() const {
  const Value last = (block_.replicas.rungs() - 1) * chains_;
  block_.for_each_part([&](Value part) {
    const Value first = part * lanes_;
    const Value place = tally_place(ExchangeTally::arrivals, block_.context.index(0)) + first;
    const Value arrived = convert(descends_.load(first, lanes_), Element::f64);
    tallies_.store(place, tallies_.load(place, lanes_) + arrived);
    descends_.store(first, builder_.constant(Element::u8, 0, lanes_));
    descends_.store(last + first, builder_.constant(Element::u8, 1, lanes_));
  });
}

}  // namespace nnp::lower
