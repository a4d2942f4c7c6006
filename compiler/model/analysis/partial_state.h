#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/model/analysis/forms.h"

namespace nnp::model {

// A state in which some rows are undecided, with the range that is left to each form.
class PartialState {
 public:
  // Energies are counted in that quantum, so that taking a decision back is exact. With 0 they are not counted.
  explicit PartialState(const Forms& forms, double quantum = 0);

  // Gives an undecided row a value. Call `propagate` next.
  void decide(Row row, std::int8_t feature);
  // Decides the rows that the requirements force. False when they cannot all hold.
  bool propagate();
  // Takes back the latest decisions, until `count` are left.
  void undo_to(std::size_t count);

  const Features& features() const { return features_; }
  std::span<const Row> decided() const { return trail_; }  // in order
  Interval range(std::uint32_t form) const { return ranges_[form]; }
  // However the rest is decided, the forms add no less to the energy. It is what they add once all rows are decided.
  std::int64_t lower_bound() const { return lower_bound_; }
  // Whether the row is a digit of an integer that can now only get the other spelling of a value. An enumeration may
  // pass over such states, as it meets each of them again.
  bool misspells(Row row) const;
  // Of a one-hot form.
  std::size_t undecided_count(std::uint32_t form) const;
  // The terms visited so far.
  double work() const { return static_cast<double>(work_); }

 private:
  struct Product;

  Product product_without(const Term& term, Row left_out) const;
  void bound_energy_of(std::uint32_t form);
  void shift_forms(Row row, std::int8_t before, std::int8_t after);
  void force_rows_of(std::uint32_t form);

  const Forms& forms_;
  double quantum_;
  Features features_;
  std::vector<Interval> ranges_;  // of each form
  std::vector<std::int64_t> least_energies_;
  std::int64_t lower_bound_ = 0;
  std::vector<Row> trail_;
  std::vector<std::uint32_t> unchecked_;  // hard forms whose range has shrunk
  std::vector<std::uint8_t> is_unchecked_;
  std::uint64_t work_ = 0;
};

}  // namespace nnp::model
