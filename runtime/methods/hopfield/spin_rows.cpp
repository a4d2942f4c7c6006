#include "runtime/methods/hopfield/spin_rows.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>

#include "runtime/base/interrupt.h"
#include "runtime/base/wide.h"

namespace nnp::hopfield {
namespace {

struct Word {
  std::uint64_t on;
  std::uint64_t known;  // of the right size
};

// Of the 64 values from `first` on.
NNP_WIDE Word word_of(std::span<const double> values, std::size_t first, double size) {
  const std::size_t count = std::min<std::size_t>(64, values.size() - first);
  std::uint64_t on = 0;
  std::uint64_t known = 0;
  for (std::size_t bit = 0; bit < count; ++bit) {
    on |= std::uint64_t{values[first + bit] > 0} << bit;
    known |= std::uint64_t{std::abs(values[first + bit]) == size} << bit;
  }
  return {on, known};
}

NNP_WIDE void add_distances(Word word, const std::uint64_t* others, std::span<std::uint32_t> distances) {
  for (std::size_t row = 0; row < distances.size(); ++row)
    distances[row] += std::popcount((others[row] ^ word.on) & word.known);
}

std::optional<SpinRows> spin_rows_of(const Array& spins) {
  std::vector<double> values(spins.shape().back());
  SpinRows rows(spins.size() / values.size(), values.size());
  for (std::size_t first = 0; first < spins.size(); first += values.size()) {
    spins.copy_to(first, values);
    if (!rows.set(first / values.size(), values)) return std::nullopt;
  }
  return rows;
}

}  // namespace

SpinRows::SpinRows(std::size_t count, std::size_t width) : count_(count), words_((width + 63) / 64 * count) {}

bool SpinRows::set(std::size_t row, std::span<const double> values, double size) {
  check_interrupt();
  std::size_t known = 0;
  for (std::size_t first = 0; first < values.size(); first += 64) {
    const Word word = word_of(values, first, size);
    words_[first / 64 * count_ + row] = word.on;
    known += std::popcount(word.known);
  }
  return known == values.size();
}

void SpinRows::find_distances(std::span<const double> spins, std::span<std::uint32_t> distances) const {
  check_interrupt();
  std::ranges::fill(distances, 0);
  for (std::size_t first = 0; first < spins.size(); first += 64)
    add_distances(word_of(spins, first, 1), words_.data() + first / 64 * count_, distances);
}

std::optional<Array> overlaps_of_pairs(const Array& first, const Array& second, const Context& context) {
  const std::optional<SpinRows> others = spin_rows_of(second);
  if (!others || !spin_rows_of(first)) return std::nullopt;
  const std::size_t width = first.shape().back();
  Shape shape = first.shape();
  const std::size_t count = shape.back() = second.size() / width;
  std::vector<double> overlaps(width + 1);
  for (std::size_t distance = 0; distance <= width; ++distance) overlaps[distance] = (width - 2.0 * distance) / width;

  const std::size_t rows = first.size() / width;
  constexpr std::size_t rows_at_once = 64;
  const auto for_each_row = [&](const auto& use) {
    parallel_for(context, (rows + rows_at_once - 1) / rows_at_once, [&](std::size_t block, std::size_t /*worker*/) {
      std::vector<double> spins(width);
      std::vector<std::uint32_t> distances(count);
      for (std::size_t row = block * rows_at_once; row < std::min((block + 1) * rows_at_once, rows); ++row) {
        first.copy_to(row * width, spins);
        others->find_distances(spins, distances);
        use(row, std::span<const std::uint32_t>(distances));
      }
    });
  };

  // Unrelated patterns differ in about half their places, so a byte nearly always holds the distance. The last two
  // stand for equal patterns, and for zero.
  constexpr std::uint32_t window = 254;
  const std::uint32_t least = std::max<std::size_t>(width / 2, window / 2) - window / 2;
  std::vector<std::uint8_t> bytes(element_count(shape));
  std::atomic<bool> fits = true;
  for_each_row([&](std::size_t row, std::span<const std::uint32_t> distances) {
    std::uint8_t* __restrict own = bytes.data() + row * count;
    std::uint32_t highest = 0;
    for (const std::uint32_t distance : distances) {
      *own++ = distance == 0 ? window : distance - least;
      highest = std::max(highest, distance == 0 ? 0 : distance - least);
    }
    if (highest >= window) fits = false;
  });
  if (fits) {
    Array::Palette palette{};
    std::copy_n(&overlaps[least], std::min<std::size_t>(window, overlaps.size() - least), palette.begin());
    palette[window] = 1;
    return Array(shape, std::move(bytes), palette);
  }
  Array wide = Array::unwritten(shape);
  const std::span values = wide.own_values();
  for_each_row([&](std::size_t row, std::span<const std::uint32_t> distances) {
    std::ranges::transform(distances, &values[row * count], [&](std::uint32_t distance) { return overlaps[distance]; });
  });
  return wide;
}

}  // namespace nnp::hopfield
