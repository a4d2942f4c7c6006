#pragma once

#include <vector>

#include "compiler/lower/sampling/kernel_context.h"

namespace nnp::lower {

// From each row's first neighbour to its last, and whether it is quicker to add all that lies between.
struct RowSpans {
  std::vector<model::Range> spans;
  bool dense = false;
  double cycles_per_row = 0;
};

RowSpans row_spans_of(const SamplingSpec& spec);

// The weight matrix, for adding a multiple of one row to all the fields.
class WeightRows {
 public:
  // The fields have this many elements to spare after the last row.
  static constexpr int padding = 64;

  WeightRows(const KernelContext& context, const RowSpans& spans);

  // A weight or bias as it enters that row's field. Real ones lose their last bits, so that no sum of them rounds:
  // a field then depends on the state alone, and is zero again once all that was added has been taken away.
  double held(model::Row row, double number) const {
    return context_.spec.step ? context_.spec.held(number) : (number + rounders_[row]) - rounders_[row];
  }

  void add(Value row, Value multiple, const Buffer& fields) const;
  // The same for the first `count` of `rows`. The multiple is 1 or 2.
  void add_all(const Buffer& rows, Value count, Value multiple, const Buffer& fields) const;

 private:
  void describe_dense(const std::vector<model::Range>& spans);
  void describe_sparse();

  const KernelContext& context_;
  bool dense_;
  bool rows_match_ = false;  // they are dense, and span the same columns
  std::vector<double> rounders_;
  Buffer starts_;
  Buffer columns_;  // dense: the first of each row; sparse: that of each weight
  Buffer weights_;
};

}  // namespace nnp::lower
