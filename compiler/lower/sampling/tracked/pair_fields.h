#pragma once

#include <memory>

#include "compiler/lower/sampling/layouts/weight_rows.h"

namespace nnp::lower {

// What a row's bias and weights give its field, in each lane.
class PairFields {
 public:
  virtual ~PairFields() = default;

  virtual Value field(Value row) const = 0;

  // Fields that are kept, and not summed afresh from the features, have these too.
  virtual bool are_kept() const { return false; }
  // To the fields of a state in which every feature is zero.
  virtual void reset() const {}
  // Adds a change in one row's feature to the fields of its neighbours.
  virtual void spread(Value /*row*/, Value /*change*/) const {}
  // What `spread` adds to the field of `to` for each step in `from`.
  virtual Value weight(Value /*from*/, Value /*to*/) const { return {}; }
};

// `features` is [rows, lanes], and its element is that of the fields.
std::unique_ptr<PairFields> summed_fields(const KernelContext& context, const Buffer& features, int lanes);
std::unique_ptr<PairFields> kept_fields(const KernelContext& context, const RowSpans& spans, int lanes);

}  // namespace nnp::lower
