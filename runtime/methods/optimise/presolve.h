#pragma once

#include <optional>
#include <vector>

#include "runtime/methods/optimise/quantised_energy.h"

namespace nnp::optimise {

// A network in which each sum has one price, however that was written. With s a sum of whole numbers, both
//   prefer s >= 1 penalty 9, prefer s >= 2 penalty 9, prefer s >= 3 penalty 9
//   minimize 9 * short, require s + short >= 3
// become `minimize 9 * maximum(0, 3 - s)`. A slack unit such as `short` keeps its place, but is held at one value.
class Presolve {
 public:
  // There is none if nothing would change.
  static std::optional<Presolve> of(const model::Analysis& analysis, bool removes_slack);

  // Each of its states is feasible if some values of the slack make it so, and has the energy of the best of those.
  const model::Network& network() const { return network_; }
  Features with_slack_held(Features features) const;
  Features with_best_slack(Features features) const;

  // A sum of rows that are on.
  using Terms = std::vector<std::pair<Row, std::int64_t>>;

  // One value of a slack unit.
  struct Option {
    Row row = model::no_index;  // the one that is on, if any
    std::int64_t amount = 0;    // in its requirement
    double cost = 0;
  };

  // A requirement that the sum, times the scale, plus the slack is within the limits.
  struct Slackened {
    Terms terms;
    std::int64_t scale = 1;
    model::Interval limits;
    std::vector<std::vector<Option>> units;
  };

 private:
  friend class PresolveWriter;

  model::Network network_;
  Features off_;
  std::vector<Slackened> slackened_;
};

}  // namespace nnp::optimise
