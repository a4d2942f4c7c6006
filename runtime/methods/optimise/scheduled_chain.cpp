#include "runtime/methods/optimise/scheduled_chain.h"

#include <algorithm>
#include <cmath>

#include "runtime/base/interrupt.h"
#include "runtime/engine/assessment.h"

namespace nnp::optimise {

model::Range rows_of(const model::Network& network, model::Range units) {
  const auto first_row = [&](model::Unit unit) {
    return unit == network.unit_count() ? network.row_count() : network.group_of_unit(unit).first_row(unit);
  };
  return {first_row(units.begin), first_row(units.end)};
}

void ScheduledChain::run(const model::Steps& steps) {
  check_interrupt();
  for (const model::Step& step : steps) std::visit([&](const auto& action) { run(action); }, step.action);
}

void ScheduledChain::run(const model::Update& update) {
  check_interrupt();
  visits_.clear();
  for (const model::Range units : update.who) {
    const model::Range rows = rows_of(network_, units);
    for (Row row = rows.begin; row < rows.end; ++row) {
      const Place place = sites_.places[row];
      if (place.site != Place::nowhere && place.index == 0) visits_.push_back(place.site);
    }
    listener_.progress(units.size());
  }
  const double temperature = model::is_stochastic(update.rule) ? update.temperature : problem_.quantum;
  // The floor keeps a cost finite, so that a change of zero costs zero at any temperature.
  const double in_quanta = std::max(temperature / problem_.quantum, 0x1p-64);
  const Acceptance acceptance{update.rule, 1 / in_quanta, 1 / in_quanta};
  if (update.order == model::UpdateOrder::synchronously) return chain_.update_together(visits_, acceptance);
  if (update.order == model::UpdateOrder::randomly) random_.shuffle(std::span(visits_));
  const bool draws = update.order == model::UpdateOrder::with_replacement;
  for (const std::uint32_t site : visits_)
    chain_.update(draws ? visits_[random_.below(visits_.size())] : site, acceptance);
}

void ScheduledChain::run(const model::Repeat& repeat) {
  for (std::uint64_t done = 0; done < repeat.count; ++done) run(repeat.body);
}

// States are compared with the one before and, as in Brent's method, with one that is kept for longer and longer.
void ScheduledChain::run(const model::UntilStable& loop) {
  const Features& present = chain_.walker.features();
  Features kept = present;
  for (std::uint32_t since_kept = 1, limit = 1;; ++since_kept) {
    const Features before = present;
    run(loop.body);
    if (present == before || present == kept) {
      period_ = present == before ? 1 : since_kept;
      return;
    }
    if (since_kept < limit) continue;
    kept = present;
    since_kept = 0;
    limit *= 2;
  }
}

void ScheduledChain::run(const model::RecordState& /*record*/) const { listener_.state(chain_.walker.features()); }

void ScheduledChain::run(const model::RecordNumber& record) const {
  const Features& features = chain_.walker.features();
  listener_.number(record.name, value_of(*record.expression, std::vector<double>(features.begin(), features.end())));
}

double ScheduledChain::value_of(const model::Expression& expression, std::span<const double> features) const {
  using Op = model::Expression::Op;
  const auto operand = [&](std::size_t index) { return value_of(expression.operands[index], features); };
  switch (expression.op) {
    case Op::polynomial:
      return engine::value_of(expression.polynomial, features);
    case Op::energy:
      return problem_.offset + problem_.quantum * static_cast<double>(chain_.walker.score().energy);
    case Op::sum: {
      double sum = 0;
      for (std::size_t index = 0; index < expression.operands.size(); ++index) sum += operand(index);
      return sum;
    }
    case Op::product:
      return operand(0) * operand(1);
    case Op::quotient:
      return operand(0) / operand(1);
    case Op::min:
      return std::min(operand(0), operand(1));
    case Op::max:
      return std::max(operand(0), operand(1));
    case Op::less:
      return operand(0) < operand(1);
    case Op::less_equal:
      return operand(0) <= operand(1);
    case Op::equal:
      return operand(0) == operand(1);
    case Op::abs:
      return std::abs(operand(0));
    case Op::sqrt:
      return std::sqrt(operand(0));
    case Op::exp:
      return std::exp(operand(0));
    case Op::log:
      return std::log(operand(0));
  }
  return 0;
}

}  // namespace nnp::optimise
