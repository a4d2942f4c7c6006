#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/lower/sampling/schedule_summary.h"

namespace nnp::lower {

// A step on the tape is four words: the action, its subject, a value, and the work that it stands for.
enum class Action : std::uint8_t {
  stop,
  record_state,
  record_number,  // subject: the measure; value: the name
  begin_repeat,   // subject: the depth; value: the count
  end_repeat,     // subject: the depth; value: where the body starts
  begin_stable,   // subject: the depth
  end_stable,     // subject: the depth; value: where the body starts
  first_update,   // plus the kind; subject: the target; value: the bits of 1 / temperature
};
inline constexpr int step_words = 4;

// A schedule as the data that its kernel reads. The counts are for one chain, and are floating-point
// because nested repeats can multiply past any integer.
struct Tape {
  struct Series {
    std::string name;
    double records = 0;
  };

  std::vector<std::int64_t> words;
  double state_records = 0;
  std::vector<Series> series;
  double work = 0;  // in units visited, with one pass for each `until stable`
  bool finds_periods = false;
};

// One of a tape's counts as a size. Any that is cut short is still past the limit on arrays.
inline std::size_t as_count(double records) { return static_cast<std::size_t>(records < 0x1p62 ? records : 0x1p62); }

Tape write_tape(const model::Schedule& schedule, const ScheduleSummary& summary, std::size_t unit_count);

}  // namespace nnp::lower
