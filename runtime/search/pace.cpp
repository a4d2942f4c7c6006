#include "runtime/search/pace.h"

#include <algorithm>

#include "runtime/base/interrupt.h"

namespace nnp::search {
namespace {

// The rest is left for the descent that ends a run.
constexpr double share_of_time_for_sweeps = 0.97;

}  // namespace

bool Stops::are_due() const { return interrupt_requested() || goal_met || (deadline && Clock::now() >= *deadline); }

bool Pace::next_sweep() {
  if (share_ >= 1 || interrupt_requested() || stops_.goal_met) return false;
  share_ = static_cast<double>(++done_) / static_cast<double>(sweeps_);
  if (stops_.deadline) {
    const std::chrono::duration<double> allowed = (*stops_.deadline - start_) * share_of_time_for_sweeps;
    const std::chrono::duration<double> used = Clock::now() - start_;
    share_ = used >= allowed ? 1 : std::max(share_, used / allowed);
  }
  return true;
}

}  // namespace nnp::search
