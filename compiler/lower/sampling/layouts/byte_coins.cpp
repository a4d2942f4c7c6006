#include "compiler/lower/sampling/layouts/byte_coins.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "compiler/lower/sampling/rules.h"

namespace nnp::lower {
namespace {

// A coin is a uniform number compared with the chance. Two digits in base 256 settle nearly all, where one lookup finds
// those of the chance. The chance of the last size in the lookup is above those of all larger sizes, so it settles
// most of them too. The few coins that are left get more digits, one at a time.
class ExactCoins final : public ByteCoins {
 public:
  ExactCoins(const KernelContext& context, const ByteGains& gains, int lanes)
      : context_(context), builder_(context.builder), lanes_(lanes) {
    const std::int64_t largest = gains.reaches.empty() ? 0 : std::ranges::max(gains.reaches);
    size_count_ = builder_.parameter<std::int64_t>("size_count", largest + 1);
    quantum_ = builder_.parameter("quantum", gains.quantum);
    chances_ = builder_.scratch("chances", Element::f64, sizes);
    for (Buffer& digits : digits_) digits = builder_.scratch("digits", Element::u8, sizes);
    spill_ = builder_.scratch("spill", Element::i8, 4 * lanes);
  }

  void prepare(model::UpdateRule rule, Value beta) const override {
    constexpr int at_once = 4;
    builder_.loop(0, size_count_, at_once, [&](Value size) {
      const Value rises = (builder_.iota(Element::f64, at_once) + convert(size, Element::f64)) * quantum_;
      Value rest = chance_of_rise(rule, rises * beta);
      chances_.store(size, rest);
      for (const Buffer& digits : digits_) digits.store(size, take_digit(rest));
    });
  }

  Value toss(Value size) const override {
    const Value place = bitcast(min(size, looked_up - 1), Element::u8);
    std::array<Value, 2> drawn;
    std::array<Value, 2> digit;
    for (int which = 0; which < 2; ++which) {
      drawn[which] = context_.random.bits(Element::i8, lanes_);
      digit[which] = bitcast(lookup(digits_[which].load(0, looked_up), place), Element::i8);
    }
    const Value first_ties = equal(drawn[0], digit[0]);
    const Value is_below = select(first_ties, drawn[1] < digit[1], drawn[0] < digit[0]);
    const Value both_tie = first_ties & equal(drawn[1], digit[1]);
    const Value is_unsettled = both_tie | (is_below & (size >= looked_up));
    const Variable coins = builder_.variable(is_below);
    builder_.seldom(any(is_unsettled), [&] {
      const std::array parts{drawn[0], drawn[1], size, convert(is_below, Element::i8)};
      for (int part = 0; part < 4; ++part) spill_.store(part * lanes_, parts[part]);
      for_each_lane(is_unsettled, [&](Value lane) {
        const auto part = [&](int which) { return as_index(spill_.load(lane + which * lanes_)); };
        const Value high = (part(0) + 128) * 256;
        const Value digits = convert(high + part(1) + 128, Element::f64);
        const Value rest = chances_.load(part(2)) * 65536 - digits;
        const Value uniform = convert(as_index(context_.random.bits(Element::u64, 1) >> 11), Element::f64) * 0x1p-53;
        spill_.store(lane + 3 * lanes_, convert(uniform < rest, Element::i8));
      });
      coins.set(spill_.load(3 * lanes_, lanes_) > 0);
    });
    return coins.get();
  }

 private:
  static constexpr int sizes = 128;
  static constexpr int looked_up = 16;

  const KernelContext& context_;
  kernel::Builder& builder_;
  int lanes_;
  Value size_count_;
  Value quantum_;
  Buffer chances_;
  std::array<Buffer, 2> digits_;
  Buffer spill_;
};

class TableCoins final : public ByteCoins {
 public:
  TableCoins(const KernelContext& context, const ByteGains& gains, int lanes)
      : context_(context),
        builder_(context.builder),
        lanes_(lanes),
        quantum_(builder_.parameter("quantum", gains.quantum)),
        exponentials_(builder_.declare(exponentials())),
        thresholds_(builder_.scratch("thresholds", gains.element, count)),
        prepared_for_(builder_.scratch("prepared_for", Element::f64, 1)),
        draw_(builder_.variable(builder_.constant(Element::u64, 0))) {}

  void prepare(model::UpdateRule /*rule*/, Value beta) const override {
    draw_.set(context_.random.bits(Element::u64, 1));
    builder_.when(not_equal(prepared_for_.load(0), beta), [&] {
      constexpr int at_once = 32;
      const double largest = std::min(std::ldexp(1, 8 * size_of(thresholds_.element) - 1) - 1, 0x1p30);
      const Value factor = convert(min(1 / (beta * quantum_), 1e30), Element::f32);
      builder_.loop(0, count, at_once, [&](Value place) {
        const Value whole = convert(min(exponentials_.load(place, at_once) * factor, largest), Element::i32);
        thresholds_.store(place, convert(whole, thresholds_.element));
      });
      prepared_for_.store(0, beta);
    });
  }

  Value toss(Value size) const override {
    draw_.set(draw_.get() * 6364136223846793005U + 1442695040888963407U);
    return size <= thresholds_.load(draw_.get() >> (64 - place_bits), lanes_);
  }

 private:
  static constexpr int place_bits = 13;
  static constexpr int count = (1 << place_bits) + 64;

  // Evenly spaced quantiles of the exponential distribution, in a fixed and random order.
  static const kernel::BufferInfo& exponentials() {
    static const kernel::BufferInfo table = [] {
      std::vector<float> values(count);
      std::mt19937 random;  // the standard fixes its numbers, though not what std::shuffle makes of them
      for (int index = 0; index < count; ++index) {
        values[index] = static_cast<float>(-std::log((index + 0.5) / count));
        std::swap(values[index], values[random() % (index + 1)]);
      }
      return kernel::table_of("exponentials", std::move(values));
    }();
    return table;
  }

  const KernelContext& context_;
  kernel::Builder& builder_;
  int lanes_;
  Value quantum_;
  Buffer exponentials_;
  Buffer thresholds_;
  Buffer prepared_for_;
  Variable draw_;
};

}  // namespace

std::unique_ptr<ByteCoins> exact_coins(const KernelContext& context, const ByteGains& gains, int lanes) {
  return std::make_unique<ExactCoins>(context, gains, lanes);
}

std::unique_ptr<ByteCoins> table_coins(const KernelContext& context, const ByteGains& gains, int lanes) {
  return std::make_unique<TableCoins>(context, gains, lanes);
}

}  // namespace nnp::lower
