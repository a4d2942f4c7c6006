#pragma once

#include <vector>

#include "compiler/lower/sampling/kernel_context.h"

namespace nnp::lower {

// From each row's first neighbour to its last, and whether it is quicker to add all that lies between.
struct RowSpans {
  Element field;
  std::vector<model::Range> spans;
  bool dense = false;
  double cycles_per_row = 0;
};

RowSpans row_spans_of(const SamplingSpec& spec, Element field);

// A tiny weight would be lost beside a large one, and a field that once overflows never comes back.
bool fields_stay_accurate(const SamplingSpec& spec);

// The weight matrix, for adding a multiple of one row to all the fields.
class WeightRows {
 public:
  // The fields have this many elements to spare after the last row.
  static constexpr int padding = 64;

  WeightRows(const KernelContext& context, const RowSpans& spans);

  Value bias(Value row) const { return biases_.load(row); }
  // The row's field when every unit is off.
  Value rest_field(Value row) const { return rest_fields_.load(row); }
  // What `add` would add to the field of `to`.
  Value weight(Value from, Value to) const;

  // To the fields from `first` on, or from 0.
  void add(Value row, Value multiple, const Buffer& fields, Value first = {}) const;
  // The same for the first `count` of `rows`. The multiple is 1 or 2.
  void add_all(const Buffer& rows, Value count, Value multiple, const Buffer& fields) const;

 private:
  int lanes_at_once() const;

  const KernelContext& context_;
  Element field_;
  bool dense_;
  bool rows_match_ = false;  // they are dense, and span the same columns
  Buffer biases_;
  Buffer rest_fields_;
  Buffer starts_;
  Buffer columns_;  // dense: the first of each row; sparse: that of each weight
  Buffer weights_;
};

}  // namespace nnp::lower
