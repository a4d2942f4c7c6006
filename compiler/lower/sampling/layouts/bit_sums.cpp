#include "compiler/lower/sampling/layouts/bit_sums.h"

#include <algorithm>

namespace nnp::lower {
namespace {

// Terms are counted in short numbers that stay in registers, and those are added to the totals of the parts.
constexpr int short_digits = 7;
constexpr int terms_at_once = 4;
constexpr int short_terms = (1 << short_digits) - terms_at_once;
constexpr int part_count = 8;

}  // namespace

void sum_in_planes(const ExpressionCode::Run& run, bool are_spins, const std::function<Value(Value row)>& plane_of,
                   Value parts, const ExpressionCode::Take& take) {
  kernel::Builder& builder = *parts.builder;
  const int plane_bytes = 8 * plane_words(builder);
  const Value nothing = builder.constant(Element::u64, 0, plane_words(builder));
  const Value terms = (run.end - run.begin) / run.degree;
  // Set where a product of binary units is 1, or one of spins is -1.
  const auto products_from = [&](Value first, int count) {
    std::vector<Variable> products;
    products.reserve(count);
    for (int term = 0; term < count; ++term) products.push_back(builder.variable(are_spins ? nothing : ~nothing));
    builder.loop(run.begin + first * run.degree, run.begin + (first + 1) * run.degree, [&](Value factor) {
      for (int term = 0; term < count; ++term) {
        const Value plane = plane_of(as_index(run.factors.load(factor + run.degree * term)));
        products[term].set(are_spins ? products[term].get() ^ ~plane : products[term].get() & plane);
      }
    });
    Planes planes(count);
    std::ranges::transform(products, planes.begin(), &Variable::get);
    return planes;
  };

  const Buffer totals = builder.scratch("plane_totals", Element::i16, std::size_t{part_count} * plane_bytes);
  builder.loop(0, parts,
               [&](Value part) { totals.store(part * plane_bytes, builder.constant(Element::i16, 0, plane_bytes)); });
  builder.loop(0, terms, short_terms, [&](Value begin) {
    std::vector<Variable> counter(short_digits);
    for (Variable& digit : counter) digit = builder.variable(nothing);
    const auto count_from = [&](Value first, int count) {
      Planes digits(short_digits);
      std::ranges::transform(counter, digits.begin(), &Variable::get);
      digits = add_bits(digits, products_from(first, count));
      for (int digit = 0; digit < short_digits; ++digit) counter[digit].set(digits[digit]);
    };
    const Value end = min(begin + short_terms, terms);
    const Value grouped = end & -terms_at_once;
    builder.loop(begin, grouped, terms_at_once, [&](Value first) { count_from(first, terms_at_once); });
    builder.loop(grouped, end, [&](Value first) { count_from(first, 1); });

    builder.loop(0, parts, [&](Value part) {
      Value bytes = nothing;
      for (int digit = 0; digit < short_digits; ++digit)
        bytes = bytes | (((counter[digit].get() >> convert(part, Element::u64)) & 0x0101010101010101) << digit);
      const Value total = totals.load(part * plane_bytes, plane_bytes);
      totals.store(part * plane_bytes, total + convert(bitcast(bytes, Element::u8), Element::i16));
    });
  });
  builder.loop(0, parts, [&](Value part) {
    const Value total = totals.load(part * plane_bytes, plane_bytes);
    take(part, are_spins ? convert(terms, Element::i16) - total * 2 : total);
  });
}

}  // namespace nnp::lower
