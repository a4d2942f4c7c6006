#pragma once

#include <span>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/base/array.h"

namespace nnp::learning {

// Coordinates in which a regression's loss is nearly round, so that L-BFGS needs far fewer steps to the same optimum.
// A weight multiplies its features less their means, and each parameter is measured by its rough curvature.
class Whitening {
 public:
  // The parameters themselves.
  Whitening() = default;
  Whitening(const model::Network& network, const Array& states, std::span<const double> shares, double weight_decay);

  std::vector<double> point_of(std::vector<double> parameters) const;
  void find_parameters(std::span<const double> point, std::span<double> parameters) const;
  // From a gradient by the parameters to that by the point.
  void pull_back(std::span<double> gradient) const;

 private:
  struct Pair {
    model::Row from = 0;
    model::Row to = 0;
    float scale = 1;
  };

  // Adds that multiple of what the weights add to the mean fields.
  void add_mean_fields(double multiple, std::span<double> parameters) const;

  std::vector<double> bias_scales_;
  std::vector<double> source_means_;
  std::vector<double> target_means_;  // zeros for arcs, whose targets add nothing to their sources
  std::vector<Pair> pairs_;           // higher terms come after these, and stay as they are
};

}  // namespace nnp::learning
