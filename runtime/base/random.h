#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <utility>

namespace nnp {

// The seed of the index-th part of a job. Randomness belongs to the work, never to the worker.
std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t index);

// Doty-Humphrey's SFC64, with distributions of our own: the standard library's differ between its makers.
class Random {
 public:
  explicit Random(std::uint64_t seed) : a_(derive_seed(seed, 0)), b_(derive_seed(seed, 1)), c_(derive_seed(seed, 2)) {}

  std::uint64_t bits() {
    const std::uint64_t result = a_ + b_ + counter_++;
    a_ = b_ ^ (b_ >> 11);
    b_ = c_ + (c_ << 3);
    c_ = std::rotl(c_, 24) + result;
    return result;
  }

  // In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  double normal();
  std::uint64_t below(std::uint64_t bound);

  template <typename T>
  void shuffle(std::span<T> items) {
    for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

 private:
  std::uint64_t a_;
  std::uint64_t b_;
  std::uint64_t c_;
  std::uint64_t counter_ = 1;
};

}  // namespace nnp
