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

  // If given, `field` is asked for only when the rough one leaves a two-valued unit's fate in doubt.
  std::function<RoughField(Value row)> rough_field;
  // Of the fields and features, where it is not the spec's.
  std::optional<Element> element;
};

// Rows of which one is on, by their places from 0.
struct Choice {
  Value size;
  std::size_t largest_size = 0;
  int lanes = 1;
  Element element = Element::f64;  // of a field
  std::function<Value(Value place)> field;
  std::function<Value(Value place)> is_present;
  std::function<Value(Value place)> row;
  std::function<Value(Value place)> is_allowed;  // if not all are
  // The place that is on, from a layout whose `field` and `row` take another place in each lane.
  Value present;
  // The most by which one field can be below another, if they are whole and that is known.
  std::optional<std::int64_t> largest_lag;
};

// The rules that update one unit, for every domain. A stochastic rule compares the field with noise that does not
// depend on the state, so a CPU can make the noise while it waits for the field.
class Rules {
 public:
  // `reference_biases` is the table that reference_table made. Lanes that are not chains have `lanes` 1.
  Rules(const KernelContext& context, model::UpdateRule rule, Value beta, int lanes,
        std::optional<Buffer> reference_biases);

  model::UpdateRule rule() const { return rule_; }

  // What next_value and accepts need, which is nothing under a deterministic rule.
  Value noise(int lanes) const;
  // For two-valued units. `reference` is from load_reference.
  Value next_value(Value field, Value old, Value off, Value reference, Value noise) const {
    return judge(field, old, off, reference, noise).next;
  }
  Value load_reference(Value row, int lanes = 1) const;

  // The place of the row to turn on, as an integer. It is -1 where none is allowed.
  Value choose(const Choice& choice) const;
  Value next_gaussian(Value field, Value row) const;
  // Whether to make a move of several rows that adds so much to the energy, held as a field is.
  Value accepts(Value cost, Value noise) const;

  void update(Value unit, const UnitAccess& access) const;

 private:
  struct Verdict {
    Value next;
    Value clearance;  // what was compared with zero: the field, or under a stochastic rule its gain less the noise
  };

  Verdict judge(Value field, Value old, Value off, Value reference, Value noise) const;
  Value gain(Value field, Value off, Value reference) const;
  Value drive(Value field, Value reference) const;
  Value choose_highest(const Choice& choice) const;
  Value choose_by_gibbs(const Choice& choice) const;
  Value choose_by_metropolis(const Choice& choice) const;
  bool counts_steps(const Choice& choice) const;
  Value odds_of(const Choice& choice, Value lag) const;
  Value score_of(const Choice& choice, Value place) const;
  Element score_element(const Choice& choice) const;
  void update_two_valued(Value row, const UnitAccess& access) const;
  void update_categorical(Value unit, const UnitAccess& access) const;

  const KernelContext& context_;
  model::UpdateRule rule_;
  int lanes_;
  Value beta_;
  Value scale_;  // turns a field, as it is held, into the field over the temperature
  Value narrow_scale_;
  std::vector<Value> odds_of_digits_;  // of a field that lags by 1, 2, 4 and so on steps
  std::optional<Buffer> reference_biases_;
  Value reference_temperature_;
};

// The same rules for two-valued units, in layouts that know only the sign and the size of a field. The units that flip
// follow from those that are `opposed`: on with a field below zero, or off with any other. The masks are of any kind.
Value flips_under(model::UpdateRule rule, Value opposed, const std::function<Value()>& has_field,
                  const std::function<Value()>& toss_coins);
// The chance of such a coin, as f64, where going against the field would raise the energy by so many temperatures.
Value chance_of_rise(model::UpdateRule rule, Value rise);
// Takes the first digit in base 256 off a chance. It is the u8 that compares, as a signed byte, as the digit does.
Value take_digit(Value& chance);

// ChainPlan::reference_biases by row, if there are any.
std::optional<Buffer> reference_table(const KernelContext& context);

}  // namespace nnp::lower
