#pragma once

#include <functional>
#include <optional>

#include "compiler/kernel/builder.h"
#include "compiler/kernel/random.h"
#include "compiler/lower/sampling/sampling_spec.h"

namespace nnp::lower {

using kernel::Buffer;
using kernel::Element;
using kernel::Value;
using kernel::Variable;

// The most elements that a vector load may reach past the end of a table indexed by row.
inline constexpr int row_padding = 32;

// An index as the parts of a sampling kernel exchange them.
inline Value as_index(Value integer) { return convert(integer, Element::i64); }

// The kernel being built, and what all its parts know of the units.
class KernelContext {
 public:
  KernelContext(kernel::Builder& builder, const SamplingSpec& spec, const kernel::Generator& random,
                int chains_per_block);

  kernel::Builder& builder;
  const SamplingSpec& spec;
  kernel::Generator random;
  Value unit_count;
  Value row_count;
  // f64, for each chain of the block: what multiplies 1 / temperature. Under ChainPlan::chain_temperatures.
  std::optional<Buffer> chain_coldness;

  Value index(std::int64_t number) const { return builder.constant(Element::i64, number); }
  // A unit's rows end where those of the next begin.
  Value first_row(Value unit) const;
  // The features of rows that are off, from that row on: -1 for a spin, and else 0.
  Value off_value(Value row, Element element, int lanes = 1) const;
  // The value, as f64, that a row of a categorical unit stands for.
  Value category(Value row) const { return categories_->load(row); }
  // A term of a field, added to the sum so far.
  Value add_product(Value sum, Value feature, Value weight) const;

  // Branches on the unit's domain, with no code for one that the network lacks.
  struct Cases {
    std::function<void()> two_valued;
    std::function<void()> categorical;
    std::function<void()> gaussian;
  };
  void by_domain(Value unit, const Cases& cases) const;

  // Over the units that a target of the tape names.
  void for_each_range(Value target, const std::function<void(Value begin, Value end)>& body) const;
  void for_each_unit(Value target, model::UpdateOrder order, const std::function<void(Value unit)>& body) const;

 private:
  void describe_units();
  void describe_targets();

  std::optional<Buffer> first_rows_;
  std::optional<Buffer> domains_;
  std::optional<Buffer> categories_;
  std::optional<Buffer> off_values_;
  Buffer target_starts_;
  Buffer target_ranges_;
  std::optional<Buffer> shuffled_;
};

}  // namespace nnp::lower
