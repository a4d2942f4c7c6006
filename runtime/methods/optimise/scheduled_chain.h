#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "compiler/model/schedule.h"
#include "runtime/methods/optimise/chain.h"

namespace nnp::optimise {

// Takes a chain through the steps of a schedule. The weights of its penalties are in quanta.
class ScheduledChain {
 public:
  struct Listener {
    std::function<void(const Features&)> state;
    std::function<void(const std::string& name, double value)> number;
    std::function<void(double units)> progress;
  };

  ScheduledChain(const model::Network& network, const Problem& problem, const Sites& sites, Chain& chain,
                 Random& random, Listener listener)
      : network_(network),
        problem_(problem),
        sites_(sites),
        chain_(chain),
        random_(random),
        listener_(std::move(listener)) {}

  // Throws Interrupted after Ctrl-C.
  void run(const model::Steps& steps);
  // From the last `until stable`.
  std::uint32_t period() const { return period_; }

 private:
  void run(const model::Update& update);
  void run(const model::Repeat& repeat);
  void run(const model::UntilStable& loop);
  void run(const model::RecordState& record) const;
  void run(const model::RecordNumber& record) const;
  double value_of(const model::Expression& expression, std::span<const double> features) const;

  const model::Network& network_;
  const Problem& problem_;
  const Sites& sites_;
  Chain& chain_;
  Random& random_;
  Listener listener_;
  std::vector<std::uint32_t> visits_;
  std::uint32_t period_ = 0;
};

// The rows of those units.
model::Range rows_of(const model::Network& network, model::Range units);

}  // namespace nnp::optimise
