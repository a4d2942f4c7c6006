#pragma once

#include <array>

#include "compiler/kernel/builder.h"

namespace nnp::kernel {

// Four SFC64 generators side by side. Each bit that they make is handed out once, so lanes are independent.
// A draw has a power of two of lanes, and is cheapest for each lane when it fills 32 bytes.
//
// In a program for a GPU it is Philox4x32-10, which makes 16 bytes at a time from a counter. So each pass of
// a parallel loop can have a stream of its own, whichever thread runs it.
class Generator {
 public:
  // The u64 elements that `save` writes.
  static constexpr int state_size = 16;

  // The stream of that index within a seed; both are u64.
  static Generator seeded(Value seed, Value stream);
  static Generator loaded(const Buffer& state);
  void save(const Buffer& state) const;

  // For a GPU. Starts a new family of streams, and gives the member for an index below 2^32.
  void next_family() const;
  Generator member(Value index) const;

  Value bits(Element integer, int lanes) const;

  // The rest are f32, each made from 32 bits so that both tails reach a probability of 2^-32.
  Value uniform(int lanes) const;      // above 0 and up to 1, finest near 0
  Value exponential(int lanes) const;  // at least x with probability exp(-x)
  Value logistic(int lanes) const;     // below x with probability sigmoid(x)
  Value gumbel(int lanes) const;       // the largest of x_i + gumbel is a draw from softmax(x)
  Value normal(int lanes) const;

 private:
  Value next() const;
  Value next_of_philox() const;

  std::array<Variable, 4> words_;
};

}  // namespace nnp::kernel
