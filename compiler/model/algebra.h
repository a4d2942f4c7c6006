#pragma once

#include <memory>

#include "compiler/model/network.h"
#include "compiler/model/poll.h"

namespace nnp::model {

// The same polynomial with like terms gathered and sorted, and without those that come to zero.
// Each term's factors must already be sorted, as they are in a Sum.
Polynomial gathered(const Polynomial& polynomial, Poll poll);

// A polynomial as an immutable value. A longer sum shares the terms of the one that it extends, so
// `total = total + term` takes constant time however long the total is.
class Sum {
 public:
  Sum(double constant = 0) : constant_(constant) {}
  static Sum feature(Row row, double coefficient = 1);

  double constant() const { return constant_; }
  std::size_t term_count() const { return count_; }
  // With like terms gathered.
  Polynomial polynomial(Poll poll) const;

  friend Sum operator+(const Sum& left, const Sum& right);
  friend Sum operator*(const Sum& sum, double factor);
  friend Sum operator/(const Sum& sum, double divisor);
  // Multiplies out, knowing that x * x is x for a binary unit and 1 for a spin, and that a categorical unit
  // has one value at a time.
  friend Sum product(const Sum& left, const Sum& right, const Network& network, Poll poll);

 private:
  explicit Sum(Polynomial terms);
  template <typename Change>
  Sum with_coefficients(const Change& change) const;

  double constant_ = 0;
  std::shared_ptr<Polynomial> terms_;  // of which the first count_ are this sum's
  std::size_t count_ = 0;
};

}  // namespace nnp::model
