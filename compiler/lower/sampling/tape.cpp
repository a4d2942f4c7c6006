#include "compiler/lower/sampling/tape.h"

#include <algorithm>
#include <stdexcept>

namespace nnp::lower {
namespace {

void require(bool is_provided_for) {
  if (!is_provided_for) throw std::logic_error("a schedule has a step that its kernel was not prepared for");
}

struct Shape {
  Action action;
  std::size_t subject = 0;
  std::size_t detail = 0;
  std::size_t work = 0;
  std::size_t ladder = SIZE_MAX;
};

Shape shape_of(const model::Update& update, const ScheduleSummary& summary, Tape& tape) {
  const bool is_cluster = update.rule == model::UpdateRule::cluster;
  const std::size_t kind =
      std::ranges::find(summary.updates, UpdateKind{update.rule, update.order}) - summary.updates.begin();
  const auto target = summary.targets.find(update.who.ranges());
  require((is_cluster ? summary.has_clusters : kind < summary.updates.size()) && target != summary.targets.end());
  Shape shape{is_cluster ? Action::cluster : Action::update, target->second, kind, unit_count_of(update.who.ranges())};
  if (update.ladder.empty()) return shape;
  require(update.ladder.size() == summary.rungs);
  shape.ladder = tape.ladders.size();
  tape.ladders.insert(tape.ladders.end(), update.ladder.begin(), update.ladder.end());
  return shape;
}

Shape shape_of(const model::Step& step, const ScheduleSummary& summary, std::size_t units, Tape& tape) {
  return match(
      step, [&](const model::Update& update) { return shape_of(update, summary, tape); },
      [&](model::Exchange) {
        require(summary.has_exchanges);
        return Shape{Action::exchange, 0, 0, units};
      },
      [](model::BeginRepeat) { return Shape{Action::begin_repeat}; },
      [](model::EndRepeat) { return Shape{Action::end_repeat}; },
      [&](model::BeginStable) { return Shape{Action::begin_stable, 0, 0, units}; },
      [&](model::EndStable) { return Shape{Action::end_stable, 0, 0, units}; },
      [&](model::RecordState) { return Shape{Action::record_state, 0, 0, units}; },
      [&](const model::RecordNumber& record) {
        const auto measure = summary.measures.find(record.expression);
        require(measure != summary.measures.end());
        const std::size_t name = std::ranges::find(tape.series, record.name, &Tape::Series::name) - tape.series.begin();
        if (name == tape.series.size()) tape.series.push_back({record.name, 0, record.shape});
        const std::size_t terms = record.expression->polynomial.term_count();
        return Shape{Action::record_number, measure->second, name,
                     record.expression->functions.empty() ? terms : units};
      });
}

}  // namespace

Tape write_tape(const model::Schedule& schedule, const ScheduleSummary& summary, std::size_t unit_count) {
  Tape tape{.steps = schedule.shape_numbers(), .values = schedule.values()};
  std::vector<Shape> shapes;
  for (const model::Step& step : schedule.shapes()) {
    Shape& shape = shapes.emplace_back(shape_of(step, summary, unit_count, tape));
    // Every step counts for something, so that any loop uses up the kernel's budget.
    ++shape.work;
    for (const std::size_t word :
         {static_cast<std::size_t>(shape.action), shape.subject, shape.detail, shape.work, shape.ladder}) {
      tape.shapes.push_back(static_cast<std::int64_t>(word));
    }
  }

  std::vector<double> passes{1};  // outside all repeats, and in each
  std::size_t stable_depth = 0;
  for (std::size_t step = 0; step < tape.steps.size(); ++step) {
    const Shape& shape = shapes[tape.steps[step]];
    tape.work += passes.back() * static_cast<double>(shape.work);
    switch (shape.action) {
      case Action::update:
      case Action::cluster:
      case Action::exchange:
        break;
      case Action::record_state:
        tape.state_records += passes.back();
        break;
      case Action::record_number:
        tape.series[shape.detail].records += passes.back();
        break;
      case Action::begin_repeat:
        require(passes.size() <= summary.repeat_depth);
        passes.push_back(passes.back() * tape.values[step]);
        break;
      case Action::end_repeat:
        passes.pop_back();
        break;
      case Action::begin_stable:
        require(++stable_depth <= summary.stable_depth);
        tape.finds_periods = true;
        tape.last_settling = static_cast<std::int64_t>(step);
        break;
      case Action::end_stable:
        --stable_depth;
        break;
    }
  }
  return tape;
}

}  // namespace nnp::lower
