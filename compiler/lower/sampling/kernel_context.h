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

// Calls body(lane) for each lane in which the mask holds.
void for_each_lane(Value mask, const std::function<void(Value lane)>& body);

enum class Noise : std::uint8_t { exponential, logistic, uniform };

using Tables = std::vector<kernel::BufferInfo>;

// Adjacent tables that are made from the biases and weights, and how to make them for others.
struct WeightTables {
  std::uint32_t first_buffer = 0;
  std::function<Tables(const SamplingSpec&)> make;
};

// The kernel being built, and what all its parts know of the units.
class KernelContext {
 public:
  KernelContext(kernel::Builder& builder, const SamplingSpec& spec, const kernel::Generator& random, Value block);

  kernel::Builder& builder;
  const SamplingSpec& spec;
  mutable kernel::Generator random;
  Value unit_count;
  Value row_count;
  Value block;  // the number of the one that is running

  Value index(std::int64_t number) const { return builder.constant(Element::i64, number); }
  // The energy that a held weight of 1 stands for, as f64.
  Value step() const { return builder.parameter("step", spec.step ? spec.step->step : 1.0); }

  // Declares the tables that `make` gives. Under ChainPlan::changing_weights it is kept, so it must own what it uses.
  std::vector<Buffer> weight_tables(const std::function<Tables(const SamplingSpec&)>& make) const;
  mutable std::vector<WeightTables> changing_tables;

  // Numbers from one of the generator's distributions. A single one is taken from a vector that was drawn ahead.
  Value draw(Noise noise, int lanes) const;
  // Builder::parallel, for passes that draw random numbers.
  void parallel(kernel::Operand begin, Value end, const std::function<void(Value)>& body) const;
  // Once the generator has a new seed.
  void forget_draws() const;
  // In each lane, a whole number below that lane's count.
  Value below(Value counts) const;
  // The same for one count of 16 bits, from half as many random bits.
  Value below(Value count, int lanes) const;

  // A unit's rows end where those of the next begin.
  Value first_row(Value unit) const;
  // The features of rows that are off, from that row on: -1 for a spin, and else 0.
  Value off_value(Value row, Element element, int lanes = 1) const;
  // The same off the fast path, by code that serves both spins and binary units.
  Value passed_off_value(Value row, Element element) const;
  // The value, as f64, that a row of a categorical unit stands for.
  Value category(Value row) const { return categories_->load(row); }
  // Of an integer unit, as f64. Its height is how far it is above its lowest value.
  Value lowest(Value unit) const { return integer_ranges_->load(unit * 2); }
  Value span(Value unit) const { return integer_ranges_->load(unit * 2 + 1); }
  Value worth(Value row) const { return category(row); }
  Value height(Value unit, int lanes, const std::function<Value(Value row)>& feature) const;
  // Gives each of its rows in the usual spelling of a height.
  void spell(Value unit, Value height, const std::function<void(Value row, Value is_on)>& take) const;
  // A term of a field, added to the sum so far.
  Value add_product(Value sum, Value feature, Value weight) const;

  struct RowNumbers {
    Value feature;
    Value field;
    Value bias;
  };
  // Of a pairwise network, without the offset, as f64.
  Value energy_from_fields(int lanes, const std::function<RowNumbers(Value row)>& numbers_of) const;

  // Branches on the unit's domain, with no code for one that the network lacks.
  struct Cases {
    std::function<void()> two_valued;
    std::function<void()> categorical;
    std::function<void()> gaussian;
    std::function<void()> integer;  // only `tracked` runs those
  };
  void by_domain(Value unit, const Cases& cases) const;

  // Over the units that a target of the tape names.
  void for_each_range(Value target, const std::function<void(Value begin, Value end)>& body) const;
  void for_each_unit(Value target, model::UpdateOrder order, const std::function<void(Value unit)>& body) const;

  // Puts what `for_each` visits in a random order, and gives how many there are.
  Value shuffle(const std::function<void(const std::function<void(Value)>&)>& for_each) const;
  Value shuffled(Value turn) const { return as_index(shuffled_->load(turn)); }

 private:
  void describe_units();
  void describe_targets();

  std::optional<Buffer> first_rows_;
  std::optional<Buffer> domains_;
  std::optional<Buffer> categories_;
  std::optional<Buffer> integer_ranges_;
  std::optional<Buffer> off_values_;
  Buffer target_starts_;
  Buffer target_ranges_;
  std::optional<Buffer> shuffled_;
  Buffer drawn_;  // for each distribution
  Buffer draws_left_;
};

}  // namespace nnp::lower
