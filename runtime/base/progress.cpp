#include "runtime/base/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <mutex>

#include "runtime/base/progress_watch.h"

namespace nnp {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds first_delay{700};
constexpr std::chrono::milliseconds redraw_delay{100};
constexpr int ticks = 1000;

std::atomic<bool> terminal_taken = false;
thread_local ProgressWatch* current_watch = nullptr;

}  // namespace

ProgressWatch::Scope::Scope(ProgressWatch* watch) : outer_(std::exchange(current_watch, watch)) {}
ProgressWatch::Scope::~Scope() { current_watch = outer_; }

struct Progress::Bar {
  Bar(std::string name, double total_work) : label(std::move(name)), total(total_work) {}

  void draw(double share, const std::string& outlook) const {
    namespace option = indicators::option;
    indicators::ProgressBar drawing(option::PrefixText{label + " "}, option::PostfixText{outlook}, option::BarWidth{30},
                                    option::MaxProgress{ticks}, option::ShowPercentage{true},
                                    option::Stream{std::cerr});
    // A full bar would end its line, and could then not be wiped.
    drawing.set_progress(std::min(static_cast<int>(share * ticks), ticks - 1));
  }

  ProgressWatch* watch = current_watch;
  std::string label;
  double total;
  double done = 0;
  std::string note;
  bool shown = false;
  Clock::time_point start = Clock::now();
  Clock::time_point next_draw = start + first_delay;
  std::mutex mutex;
};

Progress::Progress(const Context& context, const std::string& label, double total) {
  if (total <= 0 || (current_watch == nullptr && !context.show_progress)) return;
  if (!(current_watch ? current_watch->is_taken_ : terminal_taken).exchange(true)) {
    bar_ = std::make_unique<Bar>(label, total);
  }
}

Progress::~Progress() {
  if (!bar_) return;
  if (bar_->shown && bar_->watch) bar_->watch->exchange(ProgressWatch::Report{});
  if (bar_->shown && !bar_->watch) std::cerr << "\r\x1b[K" << std::flush;
  (bar_->watch ? bar_->watch->is_taken_ : terminal_taken) = false;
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
  const std::string outlook = fmt::format("{:.0f} s left{}", std::floor(seconds_left) + 1, bar_->note);
  if (!bar_->watch) return bar_->draw(share, outlook);
  bar_->watch->exchange(ProgressWatch::Report{bar_->label + ": " + outlook, share});
}

}  // namespace nnp
