#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>

#include "runtime/base/interrupt.h"
#include "runtime/methods/optimise/quantised_energy.h"

namespace nnp::optimise {

using Clock = std::chrono::steady_clock;

// What ends a search before its work is done, besides Ctrl-C.
struct Stops {
  std::optional<Clock::time_point> deadline;
  Amount goal = std::numeric_limits<Amount>::min();  // a feasible state of this energy or less is enough
  std::atomic<bool> goal_met = false;
  std::function<void(Clock::time_point)> on_time;  // called by the runs, whenever they look at the clock

  bool is_enough(Score score) const { return score.broken == 0 && score.energy <= goal; }
  // Ctrl-C, the deadline, or that another run has met the goal.
  bool are_due() const { return interrupt_requested() || goal_met || (deadline && Clock::now() >= *deadline); }
};

// Counts off the sweeps of one run. With a deadline the run hurries as much as it must to end in time, and cold.
class Pace {
 public:
  // More sweeps than any run makes, yet few enough that a share of them is exact as a double.
  static constexpr std::uint64_t endless = std::uint64_t{1} << 53;

  Pace(std::uint64_t sweeps, const Stops& stops) : sweeps_(sweeps), stops_(stops), goal_(stops.goal) {}

  // At least one, and at most `endless`.
  static std::uint64_t whole_sweeps(double sweeps) {
    return sweeps > 1 ? static_cast<std::uint64_t>(std::min(sweeps, static_cast<double>(endless))) : 1;
  }

  // For a stage of the run, which takes that share of the whole. Call `count` after it.
  Pace stage(double share) const {
    share = std::min(share, 1.0);
    Pace part(whole_sweeps(share * static_cast<double>(sweeps_)), stops_);
    if (end_)
      part.end_ = std::min(*end_, part.start_ + std::chrono::duration_cast<Clock::duration>((*end_ - start_) * share));
    part.goal_ = goal_;
    return part;
  }
  double likely_sweeps(double work_per_sweep) const {
    const auto most = static_cast<double>(sweeps_);
    return end_ ? std::min(most, std::chrono::duration<double, std::nano>(*end_ - start_).count() / work_per_sweep)
                : most;
  }
  // Work that was worth so many sweeps.
  void count(double sweeps) { done_ += static_cast<std::uint64_t>(sweeps); }

  // False when the run is over.
  bool next_sweep() {
    if (share_ >= 1 || interrupt_requested() || stops_.goal_met) return false;
    share_ = static_cast<double>(++done_) / static_cast<double>(sweeps_);
    if (end_) {
      const std::chrono::duration<double> allowed = (*end_ - start_) * share_of_time_for_sweeps;
      const Clock::time_point now = Clock::now();
      if (stops_.on_time) stops_.on_time(now);
      const std::chrono::duration<double> used = now - start_;
      share_ = used >= allowed ? 1 : std::max(share_, used / allowed);
    }
    return true;
  }

  // How much of the run is done after this sweep, up to 1.
  double share() const { return share_; }
  std::uint64_t sweeps_done() const { return done_; }
  const Stops& stops() const { return stops_; }

  // As in the Stops, until a run that counts in other quanta changes it.
  Amount goal() const { return goal_; }
  void set_goal(Amount goal) { goal_ = goal; }
  bool is_enough(Score score) const { return score.broken == 0 && score.energy <= goal_; }

 private:
  // The rest is left for the descent that ends a run.
  static constexpr double share_of_time_for_sweeps = 0.97;

  std::uint64_t sweeps_;
  const Stops& stops_;
  Amount goal_;
  Clock::time_point start_ = Clock::now();
  std::optional<Clock::time_point> end_ = stops_.deadline;
  std::uint64_t done_ = 0;
  double share_ = 0;
};

// The best state that some search has met.
struct Finding {
  Features features;
  Score score;
  std::uint64_t hits = 1;   // the chains that ended this well
  std::uint64_t tries = 1;  // all chains
};

// Whether the first is better by more than rounding.
inline bool is_better(Score a, Score b) { return Score{a.broken, a.energy + QuantisedEnergy::tolerance} < b; }

}  // namespace nnp::optimise
