#pragma once

#include "runtime/methods/optimise/quantised_energy.h"

namespace nnp::optimise {

// What is left of a problem when some rows are held. Each free row becomes a unit, and a categorical unit a one-hot
// requirement. A state has the energy, and breaks the constraints, of the whole state that it stands for.
class Restriction {
 public:
  Restriction(const model::Network& whole, Features held);

  const model::Network& network() const { return rest_; }
  Features whole_of(const Features& rest) const;
  Features rest_of(const Features& whole) const;

 private:
  model::Expression restricted(const model::Expression& expression) const;
  void add_groups(const model::Network& whole);
  void add_energy(const model::Network& whole);

  Features held_;
  std::vector<Row> renumbered_;
  model::Network rest_;
};

}  // namespace nnp::optimise
