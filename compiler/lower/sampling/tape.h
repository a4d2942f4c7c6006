#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "compiler/lower/sampling/schedule_summary.h"

namespace nnp::lower {

// A shape of step is five words: the action, its subject, a detail, the work that it stands for, and where its
// temperatures start among the ladders, or -1.
enum class Action : std::uint8_t {
  update,   // subject: the target; detail: the kind
  cluster,  // subject: the target
  exchange,
  record_state,
  record_number,  // subject: the measure; detail: the name
  begin_repeat,
  end_repeat,
  begin_stable,
  end_stable,
};
inline constexpr int shape_words = 5;

// A schedule as the data that its kernel reads. The counts are for one chain, and are floating-point
// because nested repeats can multiply past any integer.
struct Tape {
  struct Series {
    std::string name;
    double records = 0;  // counting each element of an array
    std::vector<std::size_t> shape;
  };

  std::vector<std::int64_t> shapes;
  std::vector<double> ladders;
  std::span<const std::uint32_t> steps;  // these two are the schedule's own, which must outlive the tape
  std::span<const double> values;
  double state_records = 0;
  std::vector<Series> series;
  double work = 0;  // in units visited, with one pass for each `until stable`
  bool finds_periods = false;
  std::int64_t last_settling = 0;  // the step that begins the last `until stable`
};

// One of a tape's counts as a size. Any that is cut short is still past the limit on arrays.
inline std::size_t as_count(double records) { return static_cast<std::size_t>(records < 0x1p62 ? records : 0x1p62); }

Tape write_tape(const model::Schedule& schedule, const ScheduleSummary& summary, std::size_t unit_count);

}  // namespace nnp::lower
