#pragma once

#include "runtime/methods/optimise/enumerate.h"

namespace nnp::optimise {

// The side of a search that bounds the energy from below. It takes turns with the runs, and may find better states too.
class Prover {
 public:
  explicit Prover(const QuantisedEnergy& energy);

  // No feasible state has less energy.
  Amount lower_bound() const { return lower_bound_; }
  // No feasible state beats the best that it was last given.
  bool is_through() const { return is_through_; }
  const std::optional<Relaxation>& relaxation() const { return relaxation_; }

  // Of the work that the whole search may take.
  void relax(double all_work, const Stops& stops);

  struct Turn {
    double round_work = 0;
    double work_so_far = 0;
    double work_left = 0;
    bool runs_agree = false;  // so they are unlikely to find more
    bool has_target = false;
  };
  void take_turn(const Turn& turn, Finding& best, const Stops& stops);

  // The steps that an enumeration is worth after that much other work.
  double steps_worth(double work) const;

 private:
  double state_bits() const;
  void raise_bound(double amount);
  void enumerate(const Turn& turn, Finding& best, const Stops& stops);
  void fix_hopeless_rows(Score best);
  void plan_branching(double simplex_work);
  bool is_branching_due(const Turn& turn) const;
  void branch(const Turn& turn, Finding& best, const Stops& stops);

  const QuantisedEnergy& energy_;
  double step_;
  Amount lower_bound_;
  bool is_through_ = false;
  std::optional<LinearProgram> program_;  // for the states that could beat the best
  std::optional<Relaxation> relaxation_;
  std::optional<Enumeration> enumeration_;
  double simplex_allowance_ = 0;
  bool has_branched_ = false;
  std::optional<double> next_branching_work_;
  double branching_share_;  // of the work so far, that the next may take
};

}  // namespace nnp::optimise
