#include "runtime/methods/hopfield/trace.h"

#include <algorithm>
#include <cmath>

#include "runtime/base/interrupt.h"
#include "runtime/methods/hopfield/couplings.h"

namespace nnp::hopfield {
namespace {

class Tracer {
 public:
  Tracer(const model::Analysis& analysis, std::vector<double> state)
      : couplings_(analysis), offset_(analysis.network.offset), state_(std::move(state)) {
    std::ranges::replace_if(state_, [](double value) { return std::isnan(value); }, 0);
    for (model::Unit unit = 0; unit < state_.size(); ++unit)
      energy_ -= state_[unit] * (couplings_.field(unit, state_) + couplings_.biases[unit]) / 2;
  }

  // Whether the unit changed.
  bool update(model::Unit unit) {
    check_interrupt();
    const double field = couplings_.field(unit, state_);
    const double change = couplings_.value_for(unit, field) - state_[unit];
    state_[unit] += change;
    energy_ -= change * field;
    trace.units.push_back(unit);
    trace.fields.push_back(field * couplings_.step);
    trace.values.push_back(state_[unit]);
    trace.energies.push_back(offset_ + energy_ * couplings_.step);
    return change != 0;
  }

  Trace trace;

 private:
  Couplings couplings_;
  double offset_;
  std::vector<double> state_;
  double energy_ = 0;  // in steps
};

}  // namespace

Trace trace_units(const model::Analysis& analysis, std::vector<double> state, std::span<const model::Unit> units) {
  Tracer tracer(analysis, std::move(state));
  for (const model::Unit unit : units) tracer.update(unit);
  return std::move(tracer.trace);
}

Trace trace_recall(const model::Analysis& analysis, std::vector<double> state) {
  Tracer tracer(analysis, std::move(state));
  for (bool changed = true; changed;) {
    changed = false;
    for (model::Unit unit = 0; unit < analysis.network.unit_count(); ++unit) changed |= tracer.update(unit);
  }
  return std::move(tracer.trace);
}

}  // namespace nnp::hopfield
