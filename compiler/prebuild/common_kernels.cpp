#include "compiler/prebuild/common_kernels.h"

#include <numbers>

#include "compiler/lower/sampling/sampling_kernel.h"
#include "compiler/lower/sampling/search_plans.h"

namespace nnp::prebuild {
namespace {

using lower::sweep_of;
using model::Domain;
using model::UpdateRule;

// A star with the weights 1 and `weight`.
model::Network example(Domain domain, double weight, std::uint32_t units = 3) {
  model::Network network;
  network.add_group({.domain = domain, .dimensions = {{units}}});
  for (model::Row row = 1; row < units; ++row) network.edges.push_back({0, row, row == 1 ? 1 : weight});
  return network;
}

// Each unit is joined to one far from it.
model::Network sparse_example() {
  constexpr std::uint32_t half = 256;
  model::Network network;
  network.add_group({.dimensions = {{2 * half}}});
  for (model::Row row = 0; row + 1 < half; ++row) {
    network.edges.insert(network.edges.end(), {{row, row + 1, 1}, {row, row + half, 1}});
  }
  for (model::Row row = half; row + 1 < 2 * half; ++row) network.edges.push_back({row, row + 1, 1});
  return network;
}

}  // namespace

std::vector<kernel::Program> common_kernels() {
  std::vector<kernel::Program> programs;
  const auto add = [&](const model::Network& network, const model::Schedule& schedule, const lower::ChainPlan& plan) {
    programs.push_back(lower::lower_sampling(model::Analysis(network), lower::summary_of(schedule), plan).program);
  };

  for (const model::Network& network : {example(Domain::spin, 1), sparse_example()}) {
    add(network, lower::tracked_search_repertoire(network), lower::tracked_search_plan());
  }
  // Gains of 8, 16 and 32 bits.
  for (const double weight : {1.0, 1e3, 1e6 * std::numbers::pi}) {
    const model::Network network = example(Domain::spin, weight);
    add(network, sweep_of(network, UpdateRule::metropolis), lower::lane_search_plan(10));
  }
  for (const Domain domain : {Domain::spin, Domain::binary}) {
    const model::Network network = example(domain, 1);
    const model::Schedule gibbs = sweep_of(network, UpdateRule::gibbs);
    const model::Schedule metropolis = sweep_of(network, UpdateRule::metropolis);
    const model::Schedule anneal{metropolis, gibbs, until_stable(sweep_of(network, UpdateRule::descent))};
    for (const model::Schedule& schedule : {gibbs, metropolis, anneal}) {
      for (const std::size_t chains : {32, 64}) add(network, schedule, {.chains = chains, .layout = "bytes"});
    }
  }
  return programs;
}

}  // namespace nnp::prebuild
