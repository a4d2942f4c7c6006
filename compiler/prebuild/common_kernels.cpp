#include "compiler/prebuild/common_kernels.h"

#include <cmath>
#include <numbers>

#include "compiler/lower/sampling/sampling_kernel.h"
#include "compiler/lower/sampling/search_plans.h"

namespace nnp::prebuild {
namespace {

using lower::sweep_of;
using model::Domain;
using model::Row;
using model::UpdateRule;

// Of the edge with that number.
using Weights = double (*)(std::size_t edge);
constexpr Weights ones = [](std::size_t) { return 1.0; };
constexpr Weights signs = [](std::size_t edge) { return edge == 0 ? -1.0 : 1.0; };
constexpr Weights large = [](std::size_t edge) { return edge == 0 ? 1e3 : 1.0; };
constexpr Weights huge = [](std::size_t edge) { return edge == 0 ? 1e6 * std::numbers::pi : 1.0; };
constexpr Weights real = [](std::size_t edge) { return std::sqrt(static_cast<double>(edge + 1)); };

model::Network graph(Domain domain, Weights weights, std::uint32_t units,
                     const std::function<bool(Row from, Row to)>& are_joined) {
  model::Network network;
  network.add_group({.domain = domain, .dimensions = {{units}}});
  for (Row from = 0; from < units; ++from) {
    for (Row to = from + 1; to < units; ++to) {
      if (are_joined(from, to)) network.edges.push_back({from, to, weights(network.edges.size())});
    }
  }
  return network;
}

model::Network star(Domain domain, Weights weights, std::uint32_t units = 8) {
  return graph(domain, weights, units, [](Row from, Row) { return from == 0; });
}

// Each unit is joined to the `reach` on either side of it, and the first to `hub` in all.
model::Network ring(Weights weights, std::uint32_t reach, std::uint32_t hub = 0) {
  constexpr std::uint32_t units = 600;
  return graph(Domain::spin, weights, units, [&](Row from, Row to) {
    return std::min(to - from, units + from - to) <= reach || (from == 0 && to + reach <= hub);
  });
}

// Each unit is joined to one far from it.
model::Network scattered(Domain domain, Weights weights) {
  constexpr std::uint32_t half = 1024;
  return graph(domain, weights, 2 * half, [](Row from, Row to) { return to == from + 1 || to == from + half; });
}

}  // namespace

std::vector<kernel::Program> common_kernels() {
  std::vector<kernel::Program> programs;
  const auto add = [&](const model::Network& network, const model::Schedule& schedule, const lower::ChainPlan& plan) {
    programs.push_back(lower::lower_sampling(model::Analysis(network), lower::summary_of(schedule), plan).program);
  };

  for (const model::Network& network : {star(Domain::spin, ones), scattered(Domain::spin, ones)}) {
    add(network, lower::tracked_search_repertoire(network), lower::tracked_search_plan());
  }
  // Gains of 8, 16 and 32 bits.
  for (const Weights weights : {ones, large, huge}) {
    const model::Network network = star(Domain::spin, weights);
    add(network, sweep_of(network, UpdateRule::metropolis), lower::lane_search_plan(10));
  }

  // These are the kernels that the layouts call common.
  const auto anneal = [&](const model::Network& network, const char* layout, std::size_t chains = 1,
                          model::UpdateOrder order = {}) {
    model::Update sweep = sweep_of(network, UpdateRule::metropolis);
    sweep.order = order;
    const model::Analysis analysis(network);
    const lower::ScheduleSummary usual = lower::usual_repertoire_around(lower::summary_of(sweep)).value();
    programs.push_back(lower::lower_sampling(analysis, usual, {.chains = chains, .layout = layout}).program);
  };
  for (const std::size_t chains : {64, 128}) anneal(star(Domain::spin, ones), "bytes", chains);
  for (const Weights weights : {large, real}) {
    for (const std::size_t chains : {32, 64, 128}) anneal(star(Domain::spin, weights), "bytes", chains);
  }
  for (const Weights weights : {ones, signs}) {
    for (const std::uint32_t reach : {2, 3}) anneal(ring(weights, reach), "bits");
    // One unit with many neighbours sets the number of digits.
    for (const auto [reach, hub] : {std::pair{1, 14}, {1, 26}, {4, 26}, {4, 50}, {4, 100}})
      anneal(ring(weights, reach, hub), "bits");
  }
  for (const std::uint32_t reach : {100, 200, 290}) anneal(ring(signs, reach), "bits");
  for (const Domain domain : {Domain::spin, Domain::binary}) {
    for (const Weights weights : {ones, real}) {
      anneal(star(domain, weights), "levels");
      for (const model::Network& network :
           {star(domain, weights), star(domain, weights, 100), scattered(domain, weights)}) {
        anneal(network, "cached");
        if (weights == real) anneal(network, "cached", 1, model::UpdateOrder::with_replacement);
      }
    }
  }
  return programs;
}

}  // namespace nnp::prebuild
