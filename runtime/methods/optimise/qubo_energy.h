#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <vector>

#include "compiler/model/network.h"

namespace nnp::optimise {

using Rows = std::vector<model::Row>;  // rising

// A polynomial in binary units. The constant is the term without rows.
class BinaryTerms {
 public:
  void add(const Rows& rows, double coefficient) {
    const double sum = terms_[rows] += coefficient;
    if (sum == 0) terms_.erase(rows);
  }
  BinaryTerms plus(const Rows& rows, double coefficient) const {
    BinaryTerms sum = *this;
    sum.add(rows, coefficient);
    return sum;
  }
  BinaryTerms negated() const {
    BinaryTerms result = *this;
    for (auto& term : result.terms_) term.second = -term.second;
    return result;
  }

  double lowest() const {
    double sum = 0;
    for (const auto& [rows, coefficient] : terms_) sum += rows.empty() ? coefficient : std::min(coefficient, 0.0);
    return sum;
  }
  double highest() const { return -negated().lowest(); }
  double magnitude() const {
    double sum = 0;
    for (const auto& term : terms_) sum += std::abs(term.second);
    return sum;
  }

  auto begin() const { return terms_.begin(); }
  auto end() const { return terms_.end(); }
  auto operator<=>(const BinaryTerms&) const = default;
  double size() const { return static_cast<double>(terms_.size()); }

 private:
  std::map<Rows, double> terms_;
};

void check_qubo_size(double terms);

// The same for degree 2 at most, and quicker where squares of long sums make many terms.
class QuadraticTerms {
 public:
  static constexpr model::Row no_row = ~model::Row{0};

  void add(const Rows& rows, double coefficient) {
    add(rows.empty() ? no_row : rows[0], rows.size() < 2 ? no_row : rows[1], coefficient);
  }
  // In either order. A row times itself is that row.
  void add(model::Row a, model::Row b, double coefficient);
  // It may lag behind.
  double size() const { return static_cast<double>(gathered_); }
  // Sorted, with `from` below `to`. A term that lacks a factor has no_row in its place.
  std::vector<model::Edge> take() &&;

 private:
  void gather();

  std::vector<model::Edge> terms_;
  std::size_t gathered_ = 0;  // of the first terms, which are sorted and unlike
};

// Biases and weights over binary rows and over helpers, which it numbers after them. What each call adds is exact once
// the helpers are at their best. A `sum` is of whole numbers, and has no constant.
class QuboEnergy {
 public:
  explicit QuboEnergy(model::Row rows) : rows_(rows) {}

  void add_objective(const BinaryTerms& terms);
  // Nothing from `low` to `high`. Outside, each step further away adds the penalty or more.
  void add_limits(const BinaryTerms& sum, double low, double high, double penalty);
  // Each entry adds its value where the sum is above its key.
  void add_steps(const BinaryTerms& sum, const std::map<double, double>& steps);

  // Ties the helpers of products to their factors.
  std::vector<model::Edge> finish();
  model::Row row_count() const { return rows_; }

 private:
  // The most that could be saved by giving the helper of a product the wrong value.
  struct Stake {
    double energy = 0;
    double penalty = 0;
  };
  // A stretch of the values of a sum, on which its price has one slope.
  struct Stretch {
    double length = 0;
    double slope = 0;
  };

  Rows shortened(Rows rows, std::size_t degree, Stake stake);
  BinaryTerms shortened(const BinaryTerms& terms, std::size_t degree, Stake stake);
  void add(const BinaryTerms& terms, double factor);
  void add_square(const BinaryTerms& linear, double factor);
  void add_slopes(const BinaryTerms& height, std::span<const double> slopes, Stake stake);
  void add_stretches(BinaryTerms height, std::span<const Stretch> stretches, double stiffness);
  void add_step(const BinaryTerms& sum, double last_free, double cost);

  model::Row rows_;  // with the helpers so far
  QuadraticTerms energy_;
  std::map<std::pair<model::Row, model::Row>, std::pair<model::Row, Stake>> products_;
};

}  // namespace nnp::optimise
