#include "compiler/lower/sampling/tape.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <stdexcept>

namespace nnp::lower {
namespace {

class TapeWriter {
 public:
  TapeWriter(const ScheduleSummary& summary, std::size_t unit_count) : summary_(summary), units_(unit_count) {}

  Tape finish(const model::Steps& steps) {
    write(steps);
    append(Action::stop, 0, 0, 0);
    return std::move(tape_);
  }

 private:
  void write(const model::Steps& steps) {
    for (const model::Step& step : steps) std::visit([&](const auto& action) { write(action); }, step.action);
  }

  void write(const model::Update& update) {
    const std::size_t kind =
        std::ranges::find(summary_.updates, UpdateKind{update.rule, update.order}) - summary_.updates.begin();
    const auto target = summary_.targets.find(update.who.ranges());
    require(kind < summary_.updates.size() && target != summary_.targets.end());
    const double beta = std::min(1 / update.temperature, std::numeric_limits<double>::max());
    append(static_cast<Action>(static_cast<std::size_t>(Action::first_update) + kind), target->second,
           std::bit_cast<std::uint64_t>(beta), unit_count_of(update.who.ranges()));
  }

  void write(const model::Repeat& repeat) {
    if (repeat.count == 0 || repeat.body.empty()) return;
    const std::size_t depth = repeat_depth_++;
    require(depth < summary_.repeat_depth);
    append(Action::begin_repeat, depth, repeat.count, 0);
    const double outer_passes = passes_;
    passes_ *= static_cast<double>(repeat.count);
    write_loop(repeat.body, Action::end_repeat, depth, 0);
    passes_ = outer_passes;
    --repeat_depth_;
  }

  void write(const model::UntilStable& until) {
    const std::size_t depth = stable_depth_++;
    require(depth < summary_.stable_depth);
    tape_.finds_periods = true;
    append(Action::begin_stable, depth, 0, units_);
    write_loop(until.body, Action::end_stable, depth, units_);
    --stable_depth_;
  }

  void write(const model::RecordState&) {
    tape_.state_records += passes_;
    append(Action::record_state, 0, 0, units_);
  }

  void write(const model::RecordNumber& record) {
    const auto measure = summary_.measures.find(record.expression);
    require(measure != summary_.measures.end());
    const std::size_t name = std::ranges::find(tape_.series, record.name, &Tape::Series::name) - tape_.series.begin();
    if (name == tape_.series.size()) tape_.series.push_back({record.name});
    tape_.series[name].records += passes_;
    append(Action::record_number, measure->second, name, units_);
  }

  void write_loop(const model::Steps& body, Action end, std::size_t depth, std::size_t work) {
    const std::size_t start = tape_.words.size();
    write(body);
    append(end, depth, start, work);
  }

  void append(Action action, std::uint64_t subject, std::uint64_t value, std::uint64_t work) {
    // Every step counts for something, so that any loop uses up the kernel's budget.
    for (const std::uint64_t word : {static_cast<std::uint64_t>(action), subject, value, work + 1}) {
      tape_.words.push_back(static_cast<std::int64_t>(word));
    }
    tape_.work += passes_ * static_cast<double>(work + 1);
  }

  static void require(bool is_provided_for) {
    if (!is_provided_for) throw std::logic_error("a schedule has a step that its kernel was not prepared for");
  }

  const ScheduleSummary& summary_;
  std::size_t units_;
  Tape tape_;
  double passes_ = 1;
  std::size_t repeat_depth_ = 0;
  std::size_t stable_depth_ = 0;
};

}  // namespace

Tape write_tape(const model::Schedule& schedule, const ScheduleSummary& summary, std::size_t unit_count) {
  return TapeWriter(summary, unit_count).finish(schedule.steps);
}

}  // namespace nnp::lower
