#include "compiler/lower/sampling/layouts/bit_coins.h"

#include <algorithm>
#include <bit>

#include "compiler/lower/sampling/rules.h"

namespace nnp::lower {
namespace {

constexpr int vector_words = plane_words(false);
constexpr int vector_bytes = 8 * vector_words;

// One lookup covers a page of 16 sizes.
constexpr int page_digits = 4;
constexpr int page_size = 1 << page_digits;

// Digits are stored and compared as signed bytes, which every vector unit can do.
Value look_up_digit(Value table, Value sizes) { return bitcast(lookup(table, sizes), Element::i8); }

Value as_bytes(Value mask) { return select(mask, 0xff, mask.builder->constant(Element::u8, 0)); }

// A coin is a uniform number compared with the chance, digit by digit in base 256, and a digit is drawn only
// while all before it have tied. So the chance is met in full, for about nine random bits a coin.
class PagedCoins final : public BitCoins {
 public:
  PagedCoins(const KernelContext& context, const std::vector<Scale>& scales, int digits);

  void prepare(model::UpdateRule rule, Value beta) const override;
  Value toss(Value scale, const Planes& size) const override;

 private:
  Value toss_page(Value page, const Planes& size, Value wanted, const Planes& full_size) const;
  Value settle_ties(Value page, const Planes& size, Value ties, Value second_digit_used) const;

  const KernelContext& context_;
  kernel::Builder& builder_;
  int entries_;  // for each scale
  Value entry_count_;
  Buffer rises_;
  Buffer prepared_for_;
  Buffer first_digits_;
  Buffer second_digits_;
  Buffer remainders_;  // what is left of the chance after one digit, and after two
  Buffer page_is_open_;
  Buffer spill_;
};

PagedCoins::PagedCoins(const KernelContext& context, const std::vector<Scale>& scales, int digits)
    : context_(context), builder_(context.builder), entries_(1 << std::max(digits, page_digits)) {
  std::vector<double> rises = rises_of(scales, entries_);
  const std::size_t count = rises.size();
  entry_count_ = builder_.parameter<std::int64_t>("chance_count", count);
  rises_ = builder_.table("rises", std::move(rises));
  prepared_for_ = builder_.scratch("prepared_for", Element::f64, 2);
  first_digits_ = builder_.scratch("first_digits", Element::u8, count);
  second_digits_ = builder_.scratch("second_digits", Element::u8, count);
  remainders_ = builder_.scratch("remainders", Element::f64, 2 * count);
  page_is_open_ = builder_.scratch("page_is_open", Element::i32, count / page_size);
  spill_ = builder_.scratch("spill", Element::u64, vector_words * (digits + 3));
}

void PagedCoins::prepare(model::UpdateRule rule, Value beta) const {
  const int tag = static_cast<int>(rule);
  builder_.when(not_equal(prepared_for_.load(0), beta) | not_equal(prepared_for_.load(1), tag), [&] {
    prepared_for_.store(0, beta);
    prepared_for_.store(1, tag);
    constexpr int lanes = 4;
    builder_.loop(0, entry_count_, lanes, [&](Value entry) {
      Value rest = chance_of_rise(rule, rises_.load(entry, lanes) * beta);
      const Value is_open = slice(rest, lanes - 1, 1) >= 0x1p-16;
      page_is_open_.store(entry >> page_digits, -convert(is_open, Element::i32));
      for (int position = 0; position < 2; ++position) {
        (position == 0 ? first_digits_ : second_digits_).store(entry, take_digit(rest));
        remainders_.store(entry + entry_count_ * position, rest);
      }
    });
  });
}

Value PagedCoins::toss(Value scale, const Planes& size) const {
  const Value first_page = scale * (entries_ / page_size);
  const Value everyone = builder_.constant(Element::u64, -1, vector_words);
  if (size.size() <= page_digits) return toss_page(first_page, size, everyone, size);

  // Once a page ends with two zero digits, so does every later size, and its last entry stands for them all.
  // Until then, the chains whose size lies beyond the page wait for the next.
  const Variable page = builder_.variable(first_page);
  const Variable waiting = builder_.variable(everyone);
  const Variable coins = builder_.variable(~everyone);
  std::vector<Variable> pages_ahead;
  for (std::size_t digit = page_digits; digit < size.size(); ++digit)
    pages_ahead.push_back(builder_.variable(size[digit]));

  const auto toss_a_page = [&] {
    Planes rest(size.begin(), size.begin() + page_digits);
    Value beyond = ~everyone;
    for (const Variable& digit : pages_ahead) beyond = beyond | rest.emplace_back(digit.get());
    Planes capped;
    for (int digit = 0; digit < page_digits; ++digit) capped.push_back(size[digit] | beyond);
    const Value later = waiting.get() & beyond & plane_from_mask(page_is_open_.load(page.get()));
    coins.set(coins.get() | toss_page(page.get(), capped, waiting.get() ^ later, rest));
    waiting.set(later);
    return any_bit(later);
  };
  builder_.loop_while(toss_a_page, [&] {
    page.set(page.get() + 1);
    Value borrow = everyone;
    for (const Variable& digit : pages_ahead) {
      digit.set(digit.get() ^ borrow);
      borrow = borrow & digit.get();
    }
  });
  return coins.get();
}

Value PagedCoins::toss_page(Value page, const Planes& size, Value wanted, const Planes& full_size) const {
  const std::array<Value, 8> sizes = spread_to_bytes(size);
  const Value first_digits = first_digits_.load(page * page_size, page_size);
  Value heads = builder_.constant(Element::u64, 0, vector_words);
  Value tied = heads;
  Value tied_size = sizes[7];
  for (int bit = 7; bit >= 0; --bit) {
    const Value digit = look_up_digit(first_digits, sizes[bit]);
    const Value drawn = context_.random.bits(Element::i8, vector_bytes);
    const Value tie = equal(drawn, digit);
    const auto as_bit = [&](Value mask) {
      return bitcast(as_bytes(mask), Element::u64) & (0x0101010101010101U << bit);
    };
    heads = heads | as_bit(drawn < digit);
    tied = tied | as_bit(tie);
    tied_size = select(tie, sizes[bit], tied_size);
  }

  // Of the eight chains in a byte, seldom more than one ties, and then it gets the byte's second digit.
  const Value ties = bitcast(tied, Element::u8);
  const Value is_alone = as_bytes(equal(ties & (ties - 1), 0));
  const Value digit = look_up_digit(second_digits_.load(page * page_size, page_size), tied_size);
  const Value drawn = context_.random.bits(Element::i8, vector_bytes);
  const Value coins = bitcast(heads, Element::u8) | (ties & is_alone & as_bytes(drawn < digit));
  const Value unsettled = bitcast(ties & (~is_alone | as_bytes(equal(drawn, digit))), Element::u64) & wanted;

  const Variable result = builder_.variable(bitcast(coins, Element::u64) & wanted);
  builder_.seldom(any_bit(unsettled), [&] {
    result.set(result.get() | settle_ties(page, full_size, unsettled, bitcast(is_alone, Element::u64)));
  });
  return result.get();
}

// One chain at a time, against the whole remainder of its chance.
Value PagedCoins::settle_ties(Value page, const Planes& size, Value ties, Value second_digit_used) const {
  constexpr int tie_slot = 0;
  constexpr int used_slot = 1;
  constexpr int coin_slot = 2;
  constexpr int size_slot = 3;
  spill_.store(tie_slot * vector_words, ties);
  spill_.store(used_slot * vector_words, second_digit_used);
  spill_.store(coin_slot * vector_words, ties ^ ties);
  for (std::size_t digit = 0; digit < size.size(); ++digit)
    spill_.store((size_slot + digit) * vector_words, size[digit]);

  builder_.loop(context_.index(0), vector_words, [&](Value word) {
    const Variable left = builder_.variable(spill_.load(word + tie_slot * vector_words));
    const auto settle_one = [&] {
      const Value bit = trailing_zeros(left.get());
      const auto bit_of = [&](std::size_t slot) {
        return as_index((spill_.load(word + slot * vector_words) >> bit) & 1);
      };
      Value entry = page * page_size + bit_of(used_slot) * entry_count_;
      for (std::size_t digit = 0; digit < size.size(); ++digit) entry = entry + (bit_of(size_slot + digit) << digit);
      const Value uniform = convert(as_index(context_.random.bits(Element::u64, 1) >> 11), Element::f64) * 0x1p-53;
      const Value coin = convert(uniform < remainders_.load(entry), Element::u64) << bit;
      spill_.store(word + coin_slot * vector_words, spill_.load(word + coin_slot * vector_words) | coin);
      left.set(left.get() & (left.get() - 1));
    };
    builder_.loop_while([&] { return not_equal(left.get(), 0); }, settle_one);
  });
  return spill_.load(coin_slot * vector_words, vector_words);
}

}  // namespace

std::vector<double> BitCoins::rises_of(const std::vector<Scale>& scales, int sizes) {
  std::vector<double> rises;
  for (const Scale& scale : scales) {
    for (int size = 0; size < sizes; ++size) rises.push_back(scale.first + size * scale.slope);
  }
  return rises;
}

std::unique_ptr<BitCoins> make_cpu_coins(const KernelContext& context, const std::vector<BitCoins::Scale>& scales,
                                         int largest) {
  return std::make_unique<PagedCoins>(context, scales, std::bit_width(static_cast<unsigned>(largest)));
}

}  // namespace nnp::lower
