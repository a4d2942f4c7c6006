#pragma once

#include <functional>
#include <optional>

#include "compiler/lower/sampling/kernel_context.h"

namespace nnp::lower {

// A field to within a margin, as f32.
struct RoughField {
  Value estimate;
  Value margin;
};

// How a layout lets a rule see and change one unit.
struct UnitAccess {
  int lanes = 1;
  std::function<Value(Value row)> field;
  std::function<Value(Value row)> feature;
  std::function<void(Value row, Value feature)> assign;
  std::function<Value()> noise;  // stands in for Rules::noise, if given
  // If given, `field` is asked for only when the rough one leaves a two-valued unit's fate in doubt.
  std::function<RoughField(Value row)> rough_field;
};

// The four rules, for every domain. A stochastic rule compares the field with noise that does not depend
// on the state, so a CPU can make the noise while it waits for the field.
class Rules {
 public:
  // `reference_biases` is the table that reference_table made. Lanes that are not chains have `lanes` 1.
  Rules(const KernelContext& context, model::UpdateRule rule, Value beta, int lanes,
        std::optional<Buffer> reference_biases);

  // What next_value needs, which is nothing under a deterministic rule.
  Value noise(int lanes) const;
  // For two-valued units. `reference` is from load_reference.
  Value next_value(Value field, Value old, Value off, Value reference, Value noise) const {
    return judge(field, old, off, reference, noise).next;
  }
  Value load_reference(Value row, int lanes = 1) const;

  void update(Value unit, const UnitAccess& access) const;

 private:
  struct Verdict {
    Value next;
    Value clearance;  // what was compared with zero: the field, or under a stochastic rule its gain less the noise
  };

  Verdict judge(Value field, Value old, Value off, Value reference, Value noise) const;
  Value gain(Value field, Value off, Value reference) const;
  Value drive(Value field, Value reference) const;
  void update_two_valued(Value row, const UnitAccess& access) const;
  void update_categorical(Value unit, const UnitAccess& access) const;
  void update_gaussian(Value row, const UnitAccess& access) const;

  const KernelContext& context_;
  model::UpdateRule rule_;
  Value beta_;
  Value scale_;  // turns a field, as it is held, into the field over the temperature
  Value narrow_scale_;
  std::optional<Buffer> reference_biases_;
};

// ChainPlan::reference_biases by row, if there are any.
std::optional<Buffer> reference_table(const KernelContext& context);

}  // namespace nnp::lower
