#include "compiler/model/algebra.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "compiler/diagnostics/error.h"

namespace nnp::model {
namespace {

constexpr double max_terms = 1e8;
// Over all the terms of a product, which is the limit that high degrees meet first.
constexpr double max_factors = 2 * max_terms;

void check_term_count(double count) {
  if (count > max_terms) fail("this expression has {:.0f} terms, and the limit is {:.0f}", count, max_terms);
}

double factor_count(const Polynomial& polynomial, std::size_t terms) {
  std::size_t count = 0;
  for (std::size_t term = 0; term < terms; ++term) count += polynomial.factors(term).size();
  return static_cast<double>(count);
}

// Leaves the sorted factors of a product in `factors`. False when the product is always zero.
bool multiply_factors(std::span<const Row> left, std::span<const Row> right, const Network& network,
                      std::vector<Row>& factors) {
  factors.resize(left.size() + right.size());
  std::ranges::merge(left, right, factors.begin());
  std::size_t kept = 0;
  for (const Row row : factors) {
    const Group& group = network.group_of_row(row);
    const bool same_unit =
        kept > 0 && group.rows.contains(factors[kept - 1]) && group.unit_of(factors[kept - 1]) == group.unit_of(row);
    if (!same_unit || group.domain == Domain::gaussian) {
      factors[kept++] = row;
    } else if (group.domain == Domain::spin) {
      --kept;
    } else if (factors[kept - 1] != row) {
      return false;
    }
  }
  factors.resize(kept);
  return true;
}

Polynomial gather_first(const Polynomial& polynomial, std::size_t count, double constant, Poll poll) {
  std::vector<std::uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  const auto precedes = [&](std::uint32_t a, std::uint32_t b) {
    if (b % 1024 == 0) poll();
    return std::ranges::lexicographical_compare(polynomial.factors(a), polynomial.factors(b));
  };
  if (!std::ranges::is_sorted(order, precedes)) std::ranges::stable_sort(order, precedes);

  Polynomial result;
  result.constant = constant;
  for (std::size_t next = 0; next < order.size();) {
    const std::uint32_t term = order[next];
    double coefficient = 0;
    while (next < order.size() && !precedes(term, order[next])) coefficient += polynomial.coefficient(order[next++]);
    if (coefficient != 0) result.add_term(coefficient, polynomial.factors(term));
  }
  return result;
}

}  // namespace

Polynomial gathered(const Polynomial& polynomial, Poll poll) {
  return gather_first(polynomial, polynomial.term_count(), polynomial.constant, poll);
}

Sum::Sum(Polynomial terms) : constant_(terms.constant), count_(terms.term_count()) {
  terms_ = std::make_shared<Polynomial>(std::move(terms));
}

Sum Sum::feature(Row row, double coefficient) {
  Polynomial terms;
  terms.add_term(coefficient, std::array{row});
  return Sum(std::move(terms));
}

template <typename Change>
Sum Sum::with_coefficients(const Change& change) const {
  Polynomial terms;
  terms.constant = change(constant_);
  for (std::size_t term = 0; term < count_; ++term) {
    const double coefficient = change(terms_->coefficient(term));
    if (coefficient != 0) terms.add_term(coefficient, terms_->factors(term));
  }
  return Sum(std::move(terms));
}

Polynomial Sum::polynomial(Poll poll) const {
  static const Polynomial none;
  return gather_first(terms_ ? *terms_ : none, count_, constant_, poll);
}

Sum operator+(const Sum& left, const Sum& right) {
  const Sum& shorter = left.count_ < right.count_ ? left : right;
  Sum total = left.count_ < right.count_ ? right : left;
  total.constant_ = left.constant_ + right.constant_;
  if (shorter.count_ == 0) return total;
  check_term_count(static_cast<double>(total.count_ + shorter.count_));
  const bool can_extend = total.terms_->term_count() == total.count_ && total.terms_ != shorter.terms_;
  if (!can_extend) total = total.with_coefficients(std::identity{});
  for (std::size_t term = 0; term < shorter.count_; ++term) {
    total.terms_->add_term(shorter.terms_->coefficient(term), shorter.terms_->factors(term));
  }
  total.count_ += shorter.count_;
  return total;
}

Sum operator*(const Sum& sum, double factor) {
  return factor == 1 ? sum : sum.with_coefficients([&](double coefficient) { return coefficient * factor; });
}

Sum operator/(const Sum& sum, double divisor) {
  return sum.with_coefficients([&](double coefficient) { return coefficient / divisor; });
}

Sum product(const Sum& first, const Sum& second, const Network& network, Poll poll) {
  if (first.count_ == 0) return second * first.constant_;
  if (second.count_ == 0) return first * second.constant_;
  // Gathering keeps a product of many factors, such as a high power, from growing with each one.
  const auto tidy = [&](const Sum& sum) { return sum.count_ > 2 ? Sum(sum.polynomial(poll)) : sum; };
  // A square needs each pair of terms only once.
  const bool is_square = first.terms_ == second.terms_ && first.count_ == second.count_;
  const Sum left = tidy(first);
  const Sum right = is_square ? left : tidy(second);
  const double share = is_square ? 0.5 : 1;
  check_term_count(share * static_cast<double>(left.count_) * static_cast<double>(right.count_));
  const auto copied_from = [](const Sum& sum, const Sum& other) {
    return factor_count(*sum.terms_, sum.count_) * static_cast<double>(other.count_ + (other.constant_ != 0));
  };
  if (share * (copied_from(left, right) + copied_from(right, left)) > max_factors) {
    fail("multiplied out, the terms of this expression would have over {:.0f} factors, which is the limit",
         max_factors);
  }

  Polynomial terms;
  terms.constant = left.constant_ * right.constant_;
  std::vector<Row> factors;
  const auto add = [&](double coefficient, std::span<const Row> rows) {
    if (rows.empty()) terms.constant += coefficient;
    if (!rows.empty() && coefficient != 0) terms.add_term(coefficient, rows);
  };
  // In this order the square of a linear sum comes out sorted.
  for (std::size_t i = 0; i < left.count_; ++i) {
    poll();
    add(left.terms_->coefficient(i) * (right.constant_ + (is_square ? left.constant_ : 0)), left.terms_->factors(i));
    for (std::size_t j = is_square ? i : 0; j < right.count_; ++j) {
      if (!multiply_factors(left.terms_->factors(i), right.terms_->factors(j), network, factors)) continue;
      add((is_square && i != j ? 2 : 1) * left.terms_->coefficient(i) * right.terms_->coefficient(j), factors);
    }
  }
  for (std::size_t j = 0; !is_square && j < right.count_; ++j) {
    add(right.terms_->coefficient(j) * left.constant_, right.terms_->factors(j));
  }
  return Sum(std::move(terms));
}

}  // namespace nnp::model
