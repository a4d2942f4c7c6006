#pragma once

#include "compiler/lower/sampling/kernel_context.h"

namespace nnp::lower {

// What a change would add, in each lane. Energies are held as fields are.
struct Cost {
  Value energy;
  Value penalty;  // of broken requirements
  Value broken;   // how many more of them are

  Value total() const { return energy + penalty; }
  Cost operator+(const Cost& other) const {
    return {energy + other.energy, penalty + other.penalty, broken + other.broken};
  }
};

// A cost that changes as the code runs.
class CostVariable {
 public:
  explicit CostVariable(Value zero);

  Cost get() const { return {energy_.get(), penalty_.get(), broken_.get()}; }
  void set(const Cost& cost) const;
  void add(const Cost& cost) const { set(get() + cost); }

 private:
  Variable energy_;
  Variable penalty_;
  Variable broken_;
};

// Keeps the value of each live form up to date, in each lane.
//
// A broken constraint's penalty is its weight times (1 + its distance from holding) / 2: a step, so that no violation
// is too small to matter, and a slope that leads back. The weights are the argument `penalties`, one for each form.
class FormValues {
 public:
  // `features` is [rows, lanes], and its element is that of all numbers here.
  FormValues(const KernelContext& context, const model::MoveGroups& groups, const Buffer& features, int lanes);

  // Whether f32 holds every form and every change in energy exactly.
  static bool fits_single_precision(const SamplingSpec& spec, const model::MoveGroups& groups);

  // To the values that they have when every feature is zero.
  void reset() const;

  // These are for a change to one row's feature, which the caller makes. `price` changes the values if it `keeps`.
  Cost price(Value row, Value change, bool keeps) const;
  void shift(Value row, Value change) const;

  // What all the forms add, as f64.
  Cost total() const;

  // The live forms that a row is in are its mentions [first_mention(row), first_mention(row + 1)).
  Value first_mention(Value row) const { return as_index(mention_starts_.load(row)); }
  Value form_of(Value mention) const { return as_index(mention_forms_.load(mention)); }
  Value own_coefficient(Value mention) const { return mention_coefficients_.load(mention); }

 private:
  // The code that the forms need.
  struct Needs {
    bool summands = false;
    bool shapes = false;  // of summands: bounds, or a size
    bool constraints = false;
    bool preferences = false;
    bool exclusions = false;
    bool combinations = false;
    bool products = false;
    bool long_products = false;
    std::optional<int> exponent;  // that all the summands share
  };

  void describe_forms(const model::MoveGroups& groups);
  void describe_mentions(const model::MoveGroups& groups);

  Value value(Value form) const { return values_.load(form * lanes_, lanes_); }
  Value is_operand(Value form) const;
  Value slope(Value mention) const;
  Value combine(Value form) const;
  // Works out the ancestors of an operand again, and gives the last of them with the value that it had.
  std::pair<Value, Value> climb(Value form) const;
  // What the form adds at that value, less what it adds at `before` if that is given.
  void add_cost(Value form, Value after, Value before, const CostVariable& cost) const;

  const KernelContext& context_;
  kernel::Builder& builder_;
  Buffer features_;
  int lanes_;
  Needs needs_;
  Value zero_;
  Value form_count_;
  Value per_step_;
  Buffer values_;
  Buffer first_values_;
  Buffer penalties_;
  Buffer links_;    // u32 for each form: see Link
  Buffer numbers_;  // for each form: see Number
  Buffer mention_starts_;
  Buffer mention_forms_;
  Buffer mention_coefficients_;
  Buffer product_starts_;  // for each mention
  Buffer product_coefficients_;
  Buffer product_factors_;  // the first of the other factors
  Buffer further_starts_;   // for each product
  Buffer further_factors_;
};

}  // namespace nnp::lower
