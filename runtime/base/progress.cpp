#include "runtime/base/progress.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <mutex>

namespace nnp {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds first_delay{700};
constexpr std::chrono::milliseconds redraw_delay{100};
constexpr int ticks = 1000;

std::atomic<bool> terminal_taken = false;

}  // namespace

struct Progress::Bar {
  Bar(const std::string& label, double total_work)
      : drawing(indicators::option::PrefixText{label + " "}, indicators::option::BarWidth{30},
                indicators::option::MaxProgress{ticks}, indicators::option::ShowPercentage{true},
                indicators::option::Stream{std::cerr}),
        total(total_work) {}

  indicators::ProgressBar drawing;
  double total;
  double done = 0;
  std::string note;
  bool shown = false;
  Clock::time_point start = Clock::now();
  Clock::time_point next_draw = start + first_delay;
  std::mutex mutex;
};

Progress::Progress(const Context& context, const std::string& label, double total) {
  if (context.show_progress && total > 0 && !terminal_taken.exchange(true)) {
    bar_ = std::make_unique<Bar>(label, total);
  }
}

Progress::~Progress() {
  if (!bar_) return;
  if (bar_->shown) std::cerr << "\r\x1b[K" << std::flush;
  terminal_taken = false;
}

void Progress::set_note(const std::string& note) {
  if (!bar_) return;
  const std::scoped_lock lock(bar_->mutex);
  bar_->note = "; " + note;
}

void Progress::reach(double done) {
  if (!bar_) return;
  {
    const std::scoped_lock lock(bar_->mutex);
    bar_->done = std::max(bar_->done, done);
  }
  advance(0);
}

void Progress::advance(double amount) {
  if (!bar_) return;
  const std::scoped_lock lock(bar_->mutex);
  bar_->done += amount;
  const Clock::time_point now = Clock::now();
  if (now < bar_->next_draw || bar_->done <= 0) return;
  bar_->next_draw = now + redraw_delay;
  bar_->shown = true;
  const double share = std::min(bar_->done / bar_->total, 1.0);
  const double seconds_left = std::chrono::duration<double>(now - bar_->start).count() * (1 - share) / share;
  bar_->drawing.set_option(indicators::option::PostfixText{std::to_string(static_cast<std::int64_t>(seconds_left) + 1) +
                                                           " s left" + bar_->note});
  // A full bar would end its line, and could then not be wiped.
  bar_->drawing.set_progress(std::min(static_cast<int>(share * ticks), ticks - 1));
}

}  // namespace nnp
