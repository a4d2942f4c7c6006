// Coins for a GPU, which has no lookup in bytes. Each is 32 random bits compared with its chance.

#include "compiler/lower/sampling/layouts/bit_coins.h"
#include "compiler/lower/sampling/rules.h"

namespace nnp::lower {
namespace {

constexpr int chance_bits = 32;
// With more sizes, choosing among their chances costs more than taking the chains one by one.
constexpr int most_sizes_in_planes = 16;

class WordCoins final : public BitCoins {
 public:
  WordCoins(const KernelContext& context, const std::vector<Scale>& scales, int sizes)
      : context_(context),
        builder_(context.builder),
        sizes_(sizes),
        count_(builder_.parameter<std::int64_t>("chance_count", std::ssize(scales) * sizes)),
        rises_(builder_.table("rises", rises_of(scales, sizes))),
        chances_(builder_.scratch("chances", Element::u32, scales.size() * sizes)) {}

  void prepare(model::UpdateRule rule, Value beta) const override {
    builder_.parallel(0, count_, [&](Value entry) {
      const Value scaled = chance_of_rise(rule, rises_.load(entry) * beta) * 0x1p32;
      chances_.store(entry, convert(min(scaled, 0x1p32 - 1), Element::u32));
    });
  }

  Value toss(Value scale, const Planes& size) const override {
    return sizes_ <= most_sizes_in_planes ? toss_in_planes(scale * sizes_, size) : toss_singly(scale * sizes_, size);
  }

 private:
  // From the highest bit down, for as long as some chain has tied at every one.
  Value toss_in_planes(Value first, const Planes& size) const {
    constexpr int places_at_once = 2;
    std::vector<Variable> chances(sizes_);
    for (int entry = 0; entry < sizes_; ++entry)
      chances[entry] = builder_.variable(bitcast(chances_.load(first + entry), Element::i32));
    const Variable coins = builder_.variable(builder_.constant(Element::u64, 0));
    const Variable ties = builder_.variable(~coins.get());
    const Variable place = builder_.variable(builder_.constant(Element::i32, 0));
    const auto compare_next = [&] {
      const Value drawn = context_.random.bits(Element::u64, places_at_once);
      for (int ahead = 0; ahead < places_at_once; ++ahead) {
        Planes bits;
        for (const Variable& chance : chances) {
          bits.push_back(plane_from_mask(chance.get() >> (chance_bits - 1)));
          chance.set(chance.get() << 1);
        }
        const Value bit = choose(std::move(bits), size);
        const Value differs = bit ^ slice(drawn, ahead, 1);
        coins.set(coins.get() | (ties.get() & differs & bit));
        ties.set(ties.get() & ~differs);
      }
      place.set(place.get() + places_at_once);
    };
    builder_.loop_while([&] { return not_equal(ties.get(), 0) & (place.get() < chance_bits); }, compare_next);
    return coins.get();
  }

  // Each chain's bit from the plane that its size names.
  static Value choose(Planes planes, const Planes& size) {
    for (const Value digit : size) {
      Planes chosen;
      for (std::size_t even = 0; even < planes.size(); even += 2)
        chosen.push_back(even + 1 == planes.size() ? planes[even]
                                                   : (planes[even] & ~digit) | (planes[even + 1] & digit));
      planes = std::move(chosen);
    }
    return planes.front();
  }

  Value toss_singly(Value first, const Planes& size) const {
    constexpr int lanes = 4;
    const Value lane = builder_.iota(Element::u32, lanes);
    const Variable coins = builder_.variable(builder_.constant(Element::u64, 0));
    builder_.loop(builder_.constant(Element::u64, 0), 64, lanes, [&](Value chain) {
      Value entries = splat(convert(first, Element::u32), lanes);
      for (std::size_t digit = 0; digit < size.size(); ++digit)
        entries = entries + (((convert(size[digit] >> chain, Element::u32) >> lane) & 1) << digit);
      coins.set(coins.get() |
                (mask_bits(context_.random.bits(Element::u32, lanes) < chances_.gather(entries)) << chain));
    });
    return coins.get();
  }

  const KernelContext& context_;
  kernel::Builder& builder_;
  int sizes_;
  Value count_;
  Buffer rises_;
  Buffer chances_;
};

}  // namespace

std::unique_ptr<BitCoins> make_gpu_coins(const KernelContext& context, const std::vector<BitCoins::Scale>& scales,
                                         int largest) {
  return std::make_unique<WordCoins>(context, scales, largest + 1);
}

}  // namespace nnp::lower
