#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace nnp::model {

// A unit holds one value of a state. A row has a bias and weights, and a feature that they multiply. Most
// units have one row, whose feature is the unit's value. A categorical unit has a row for each of its
// values, whose feature is 1 when the unit has that value and else 0. An integer has a row for each of
// its Digits.
using Unit = std::uint32_t;
using Row = std::uint32_t;

// A constant plus a sum of products of features. Like terms are not gathered as they are added.
class Polynomial {
 public:
  double constant = 0;

  void add_term(double coefficient, std::span<const Row> rows) {
    coefficients_.push_back(coefficient);
    factors_.insert(factors_.end(), rows.begin(), rows.end());
    ends_.push_back(static_cast<std::uint32_t>(factors_.size()));
  }

  std::size_t term_count() const { return coefficients_.size(); }
  double coefficient(std::size_t term) const { return coefficients_[term]; }
  std::span<const Row> factors(std::size_t term) const {
    const std::uint32_t begin = term == 0 ? 0 : ends_[term - 1];
    return {factors_.data() + begin, ends_[term] - begin};
  }

  std::span<const Row> all_factors() const { return factors_; }

  bool operator==(const Polynomial&) const = default;

 private:
  std::vector<double> coefficients_;
  std::vector<std::uint32_t> ends_;
  std::vector<Row> factors_;
};

}  // namespace nnp::model
