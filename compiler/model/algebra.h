#pragma once

#include <memory>
#include <optional>

#include "compiler/model/network.h"
#include "compiler/model/poll.h"

namespace nnp::model {

// The same polynomial with like terms gathered and sorted, and without those that come to zero.
// Each term's factors must already be sorted, as they are in a Sum.
Polynomial gathered(const Polynomial& polynomial, Poll poll);

// An expression as an immutable value. A longer sum shares the terms of the one that it extends, so
// `total = total + term` takes constant time however long the total is.
class Sum {
 public:
  Sum(double constant = 0) : constant_(constant) {}
  explicit Sum(Expression expression);
  explicit Sum(TableTerm term);
  static Sum feature(Row row, double coefficient = 1);
  // The value of one of the group's units.
  static Sum value_of(const Group& group, Unit unit);

  double constant() const { return constant_; }
  std::size_t term_count() const { return count_ + function_count_ + table_count_; }
  // With like terms gathered, and tables written out.
  Expression expression(Poll poll) const;
  // The same in two parts.
  Expression without_tables(Poll poll) const;
  std::span<const TableTerm> tables() const;

  friend Sum operator+(const Sum& left, const Sum& right);
  friend Sum operator*(const Sum& sum, double factor);
  friend Sum operator/(const Sum& sum, double divisor);

  // Multiplied out where that gives few terms, or biases and weights of a modest number. Otherwise it is kept as
  // written, and so is any product of two integers.
  friend Sum product(const Sum& left, const Sum& right, const Network& network, Poll poll);
  friend Sum power(const Sum& base, int exponent, const Network& network, Poll poll);

  // With no function left. There is none if it has an `abs`, a minimum or a maximum.
  static std::optional<Sum> multiplied_out(const Expression& expression, const Network& network, Poll poll);

 private:
  struct Outline;
  struct Terms : Expression {
    std::vector<TableTerm> tables;
  };

  template <typename Change>
  Sum with_coefficients(const Change& change) const;
  // Of two polynomials, knowing that x * x is x for a binary unit and 1 for a spin, and that a categorical unit has
  // one value at a time.
  static Sum multiply_out(const Sum& first, const Sum& second, const Network& network, Poll poll);
  bool is_same_as(const Sum& other) const;

  double constant_ = 0;
  std::shared_ptr<Terms> terms_;  // of which so many of each kind, from the first, are this sum's
  std::uint32_t count_ = 0;
  std::uint32_t function_count_ = 0;
  std::uint32_t table_count_ = 0;
};

}  // namespace nnp::model
