#pragma once

#include "compiler/lower/sampling/layouts/lists.h"
#include "compiler/lower/sampling/rules.h"

namespace nnp::lower {

// Fields that are summed afresh from each row's list of neighbours, for chains in lanes.
class NeighbourSums {
 public:
  struct Options {
    Element element;  // of a field. Where the features are narrower, a rough field is summed in theirs.
    // A higher term is one more summand: its weight times its other factors. The features then have a last row of ones.
    bool has_higher_terms = false;
  };

  // `features` is [rows, lanes].
  NeighbourSums(const KernelContext& context, const Buffer& features, int lanes, Options options);

  Value field(Value row) const { return sum(row, exact_); }
  Value bias(Value row) const { return exact_.biases.load(row); }
  bool has_rough_field() const { return rough_.has_value(); }
  RoughField rough_field(Value row) const;

 private:
  struct Weights {
    Buffer biases;
    Buffer pairs;
    Buffer products;
  };

  Value sum(Value row, const Weights& weights) const;

  const KernelContext& context_;
  Buffer features_;
  int lanes_;
  bool prefetches_;
  PaddedLists lists_;
  Buffer neighbours_;
  std::optional<ProductLists> products_;
  Weights exact_;
  std::optional<Weights> rough_;
  Buffer margins_;
};

}  // namespace nnp::lower
