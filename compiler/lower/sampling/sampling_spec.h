#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "compiler/kernel/builder.h"
#include "compiler/lower/sampling/chain_plan.h"
#include "compiler/lower/sampling/schedule_summary.h"
#include "compiler/model/analysis/analysis.h"

namespace nnp::lower {

// Of the states that go in and come out: i8 where every value fits, and else f64.
kernel::Element state_element(const model::Network& network);

// What a sampling kernel is to be made for, and what follows from that for all its layouts.
class SamplingSpec {
 public:
  SamplingSpec(const model::Analysis& analysis, const ScheduleSummary& summary, const ChainPlan& plan);

  const model::Analysis& analysis;
  const model::Network& network;
  const ScheduleSummary& summary;
  const ChainPlan& plan;
  model::Poll poll;

  // The kernel has code for everything that a network may have, and so is the same for all of them.
  bool is_general;
  // With a step, weights and fields count steps in the narrowest integers that cannot overflow.
  std::optional<model::WeightStep> step;
  kernel::Element field = kernel::Element::f64;
  kernel::Element weight = kernel::Element::f64;
  kernel::Element value;
  double mean_degree = 0;

  bool provides_for(model::Domain domain) const { return is_general || network.has_domain(domain); }
  bool has_higher_terms() const { return network.higher_terms.polynomial.term_count() > 0; }
  double rows_per_unit() const { return 1.0 * network.row_count() / std::max(network.unit_count(), 1U); }
  // Any constraint always holds, and there is nothing else but biases and weights.
  bool acts_pairwise() const { return !analysis.needs_forms() && !has_higher_terms(); }

  // A weight or bias as the kernel holds it.
  double held(double number) const { return step ? step->in_steps(number) : number; }

  // Made on first use, as a dense network is better off without it.
  const model::Adjacency& adjacency() const;

  // Of the weights, biases and higher terms that are not zero. Weights that will change are taken to be moderate.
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
  mutable std::optional<model::Adjacency> adjacency_with_zeros_;
};

// A table of that element, whatever the numbers are now.
kernel::BufferInfo table_as(const std::string& name, kernel::Element element, std::span<const double> numbers);
kernel::Buffer table_as(kernel::Builder& builder, const std::string& name, kernel::Element element,
                        std::span<const double> numbers);

}  // namespace nnp::lower
