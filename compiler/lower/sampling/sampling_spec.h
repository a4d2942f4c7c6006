#pragma once

#include <optional>
#include <span>
#include <string>

#include "compiler/kernel/builder.h"
#include "compiler/lower/sampling/chain_plan.h"
#include "compiler/lower/sampling/schedule_summary.h"
#include "compiler/model/analysis/adjacency.h"
#include "compiler/model/analysis/weight_step.h"

namespace nnp::lower {

// Of the states that go in and come out: i8 where every value fits, and else f64.
kernel::Element state_element(const model::Network& network);

// What a sampling kernel is to be made for, with the analyses that its layouts share.
class SamplingSpec {
 public:
  SamplingSpec(const model::Network& network, const ScheduleSummary& summary, const ChainPlan& plan, model::Poll poll);

  const model::Network& network;
  const ScheduleSummary& summary;
  const ChainPlan& plan;
  model::Poll poll;

  // With a step, weights and fields count steps in the narrowest integers that cannot overflow.
  std::optional<model::WeightStep> step;
  kernel::Element field = kernel::Element::f64;
  kernel::Element weight = kernel::Element::f64;
  kernel::Element value = state_element(network);
  double mean_degree = 0;

  // A weight or bias as the kernel holds it.
  double held(double number) const { return step ? step->in_steps(number) : number; }
  // Made on first use, as a dense network is better off without it.
  const model::Adjacency& adjacency() const;
  // Of the weights and biases that are not zero.
  struct Magnitudes {
    double least;
    double most;
  };
  Magnitudes magnitudes() const;
  // How many blocks of that many chains the plan needs.
  double blocks_of(int chains) const;
  // "16-bit integer", for describing a kernel.
  std::string arithmetic_name() const;

 private:
  mutable std::optional<model::Adjacency> adjacency_;
};

// A table of that element, whatever the numbers are now.
kernel::Buffer table_as(kernel::Builder& builder, const std::string& name, kernel::Element element,
                        std::span<const double> numbers);

}  // namespace nnp::lower
