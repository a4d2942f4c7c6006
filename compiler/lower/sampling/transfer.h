#pragma once

#include "compiler/lower/sampling/clusters.h"

namespace nnp::lower {

// Rows of values, one for each unit, in which some may be unknown.
struct GivenStates {
  Buffer values;
  Value stride;       // from one chain's row to the next; zero when they share a row
  Value rung_stride;  // the same from rung to rung, in a start
};

// Moves states between a layout and the caller's rows.
class Transfer {
 public:
  Transfer(const Block& block, const std::optional<GivenStates>& clamp);

  // A unit takes its value from the clamp, or else from the start, or else at random.
  void load(const GivenStates& start, const std::optional<Clusters>& clusters) const;
  // As row number `record`, of each chain's `records` rows.
  void store(const Buffer& rows, Value records, Value record) const;

 private:
  Value fetch(const GivenStates& given, Value part, Value unit) const;
  void load_unit(Value unit, Value part, Value given) const;
  Value value_of(Value unit, Value part) const;
  Value unrounded(Value value, Value chain, Value unit) const;

  const Block& block_;
  const KernelContext& context_;
  std::optional<GivenStates> clamp_;
};

}  // namespace nnp::lower
