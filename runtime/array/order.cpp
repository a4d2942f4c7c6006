#include "runtime/array/order.h"

#include <algorithm>

#include "runtime/array/elementwise.h"
#include "runtime/base/interrupt.h"

namespace nnp {
namespace {

auto interruptible_less(std::uint16_t& comparisons) {
  return [&comparisons](double a, double b) {
    if (++comparisons == 0) check_interrupt();
    return a < b;
  };
}

}  // namespace

void sort_numbers(std::span<double> numbers) {
  const auto unknowns = std::ranges::partition(numbers, [](double number) { return !std::isnan(number); });
  std::uint16_t comparisons = 0;
  std::sort(numbers.begin(), unknowns.begin(), interruptible_less(comparisons));
}

void select_nth(std::span<double> numbers, std::size_t place) {
  std::uint16_t comparisons = 0;
  std::ranges::nth_element(numbers, numbers.begin() + place, interruptible_less(comparisons));
}

Array is_among(const Array& items, std::vector<double> pool, double otherwise) {
  const bool sorts = items.size() > 1;
  if (sorts) sort_numbers(pool);
  const auto look_up = [&](double item) {
    if (std::isnan(item)) return unknown;
    const bool found = sorts ? std::ranges::binary_search(pool, item, precedes) : std::ranges::count(pool, item) > 0;
    return found ? 1 : otherwise;
  };
  return map_elements(items, look_up).marked_boolean(true);
}

}  // namespace nnp
