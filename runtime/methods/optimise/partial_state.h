#pragma once

#include <cstdint>
#include <vector>

#include "runtime/methods/optimise/problem.h"

namespace nnp::optimise {

// A state in which some rows are undecided, with the range that is left to each form and a lower bound under the
// energy.
class PartialState {
 public:
  explicit PartialState(const Problem& problem);

  // Gives an undecided row a value. Call `propagate` next.
  void decide(Row row, std::int8_t feature);
  // Decides the rows that the requirements force. False when they cannot all hold.
  bool propagate();
  // Takes back the latest decisions, until `count` are left.
  void undo_to(std::size_t count);

  const Features& features() const { return features_; }
  std::span<const Row> decided() const { return trail_; }  // in order
  // No way to decide the rest has less energy. It is the energy itself once all rows are decided.
  Amount lower_bound() const { return lower_bound_; }
  // What turning an undecided row on would add, given the decided ones.
  Amount field(Row row) const { return fields_[row]; }
  // Of a one-hot form.
  std::size_t undecided_count(std::uint32_t form) const;
  // The terms and couplings visited so far.
  double work() const { return static_cast<double>(work_); }

 private:
  struct Interval {
    Amount low = 0;
    Amount high = 0;
  };
  struct Product;

  Product product_without(const Term& term, Row left_out) const;
  bool is_lost(const Form& form, Interval range) const;
  Amount lower_bound_of(std::uint32_t form) const;
  Amount lower_bound_of_row(Row row) const;
  Amount lower_bound_of_pair(Row row, const Coupling& to) const;
  void shift_pairs(Row row, int direction);
  void shift_forms(Row row, std::int8_t before, std::int8_t after);
  void force_rows_of(std::uint32_t form);

  const Problem& problem_;
  Features features_;
  std::vector<Amount> fields_;
  std::vector<Interval> ranges_;  // of each form
  Amount lower_bound_ = 0;
  std::vector<Row> trail_;
  std::vector<std::uint32_t> unchecked_;  // hard forms whose range has shrunk
  std::vector<std::uint8_t> is_unchecked_;
  std::uint64_t work_ = 0;
};

}  // namespace nnp::optimise
