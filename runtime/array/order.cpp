#include "runtime/array/order.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>

#include "runtime/array/elementwise.h"
#include "runtime/array/vectors.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"

namespace nnp {
namespace {

// Highway cannot be stopped, so it is given long work in halves.
template <typename Key>
void sort_keys(std::span<Key> keys) {
  constexpr std::size_t longest = 1 << 24;
  check_interrupt();
  if (keys.size() <= longest) return hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending());
  const std::size_t half = keys.size() / 2;
  hwy::VQSelect(keys.data(), keys.size(), half, hwy::SortAscending());
  sort_keys(keys.first(half));
  sort_keys(keys.subspan(half));
}

// Turns -0 into 0, as their order would depend on the CPU. Gives whether any number is `?`.
bool prepare(std::span<double> numbers) {
  return in_vectors([=](auto) {
    std::size_t unknowns = 0;
    for (double& number : numbers) unknowns += std::isnan(number += 0.0);
    return unknowns > 0;
  });
}

}  // namespace

void sort_numbers(std::span<double> numbers) {
  if (prepare(numbers))
    numbers = {numbers.begin(),
               std::ranges::partition(numbers, [](double number) { return !std::isnan(number); }).begin()};
  sort_keys(numbers);
}

void replace_by_order(std::span<double> numbers) {
  std::vector<hwy::uint128_t> keys(numbers.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    // Whole numbers in the same order as the doubles.
    const auto bits = std::bit_cast<std::int64_t>(numbers[i] + 0.0);
    keys[i] = {.lo = i,
               .hi = std::isnan(numbers[i]) ? UINT64_MAX : static_cast<std::uint64_t>(bits ^ (bits >> 63 | INT64_MIN))};
  }
  sort_keys(std::span(keys));
  for (std::size_t i = 0; i < keys.size(); ++i) numbers[i] = static_cast<std::uint32_t>(keys[i].lo);
}

void select_nth(std::span<double> numbers, std::size_t place) {
  check_interrupt();
  prepare(numbers);
  hwy::VQSelect(numbers.data(), numbers.size(), place, hwy::SortAscending());
}

// The searches go step by step side by side, so none waits for the memory or depends on a branch.
void replace_by_places(std::span<const double> sorted, std::span<double> items, bool counts_equal) {
  constexpr std::size_t at_once = 256;
  std::array<std::size_t, at_once> places;
  for (; !items.empty(); items = items.subspan(std::min(at_once, items.size()))) {
    const std::size_t count = std::min(at_once, items.size());
    std::fill_n(places.begin(), count, 0);
    const auto search = [&](auto is_before) {
      for (std::size_t left = sorted.size() + 1; left > 1; left -= left / 2) {
        const std::size_t half = left / 2;
        for (std::size_t i = 0; i < count; ++i) {
          std::size_t step = -std::size_t{is_before(sorted[places[i] + half - 1], items[i])};
          asm("" : "+r"(step));  // or the compiler makes a branch of it
          places[i] += step & half;
        }
      }
    };
    counts_equal ? search(std::less_equal{}) : search(std::less{});
    for (std::size_t i = 0; i < count; ++i)
      if (!std::isnan(items[i])) items[i] = static_cast<std::uint32_t>(places[i]);
  }
}

Array is_among(const Array& items, std::vector<double> pool, double otherwise) {
  const bool sorts = items.size() > 1;
  if (sorts) sort_numbers(pool);
  const auto look_up = [&](std::span<double> block) {
    std::array<double, block_size> places;
    std::ranges::copy(block, places.begin());
    if (sorts) replace_by_places(pool, {places.data(), block.size()}, false);
    const std::array answers{otherwise, 1.0};
    for (std::size_t i = 0; i < block.size(); ++i) {
      if (std::isnan(block[i])) continue;
      const std::size_t place =
          sorts ? static_cast<std::uint32_t>(places[i]) : std::ranges::find(pool, block[i]) - pool.begin();
      block[i] = answers[!pool.empty() && pool[std::min(place, pool.size() - 1)] == block[i]];
    }
  };
  return map_blocks(items, look_up).marked_boolean(true);
}

}  // namespace nnp
