#include "compiler/prebuild/layer_kernels.h"

#include <numbers>
#include <set>

#include "compiler/codegen/target.h"
#include "compiler/lower/restricted/contrast.h"
#include "compiler/lower/sampling/sampling_kernel.h"
#include "compiler/lower/sampling/search_plans.h"

namespace nnp::prebuild {
namespace {

model::Network machine(std::uint32_t visible, std::uint32_t hidden) {
  model::Network network;
  network.add_group({.dimensions = {{visible}}});
  network.add_group({.role = model::Role::hidden, .dimensions = {{hidden}}});
  network.blocks.push_back({{0, visible}, {visible, visible + hidden}, std::vector<double>(visible * hidden, 1)});
  network.blocks[0].weights[0] = std::numbers::pi;
  network.blocks[0].weights[1] = std::numbers::e;
  return network;
}

}  // namespace

std::vector<kernel::Program> layer_kernels() {
  std::vector<kernel::Program> programs;
  std::set<std::string> digests;
  const auto add = [&](kernel::Program program) {
    if (digests.insert(codegen::structure_digest(program)).second) programs.push_back(std::move(program));
  };
  const auto energy =
      std::make_shared<model::Expression>(model::expression_of({model::RecordOperator::sampled_energy}));
  // The code depends on which layers are wide, and on the width of the hidden layer's strips.
  for (const auto& [visible, hidden] : {std::pair{64, 32}, {64, 64}, {64, 256}, {256, 64}, {256, 256}}) {
    const model::Network network = machine(visible, hidden);
    const lower::Layers layers = lower::layers_of(network).value();
    for (const bool probabilities : {false, true}) {
      const lower::ContrastPlan plan{.cases = 128, .call_chains = 64, .probabilities = probabilities};
      for (const auto lower : {lower::lower_phase, lower::lower_update, lower::lower_marginal})
        add(lower(layers, plan));
    }
    const model::Schedule sweeps = model::repeated(2, lower::sweep_of(network, model::UpdateRule::gibbs));
    const model::Schedule recording =
        model::repeated(2, {sweeps, model::RecordState{}, model::RecordNumber{"sampled_energy", energy}});
    add(lower::lower_sampling(model::Analysis(network), lower::summary_of(recording),
                              {.chains = 64, .layout = "layers"})
            .program);
  }
  return programs;
}

}  // namespace nnp::prebuild
