#include "runtime/engine/chain_program.h"

#include <cstdio>
#include <utility>

#include "compiler/kernel/printer.h"
#include "compiler/model/printer.h"

namespace nnp::engine {
namespace {

constexpr double instructions_per_cycle = 2;

ChainPlan placed(const model::Analysis& analysis, const lower::ScheduleSummary& summary, ChainPlan plan,
                 const Context& context) {
  plan.for_gpu = context.wants_gpu();
  if (plan.for_gpu) plan.for_gpu = lower::find_layout(lower::SamplingSpec(analysis, summary, plan)).has_value();
  return plan;
}

}  // namespace

ChainPlan plan_for(const model::Network& network, std::size_t chains, const std::optional<Array>& clamp) {
  ChainPlan plan{.chains = chains, .clamps = clamp.has_value()};
  if (!clamp || network.constraints.empty()) return plan;
  const std::vector<double> values = clamp->to_vector();
  const std::size_t units = network.unit_count();
  for (std::size_t place = units; place < values.size(); ++place) {
    const double first = values[place % units];
    if (values[place] != first && !(std::isnan(values[place]) && std::isnan(first))) return plan;
  }
  plan.shared_clamp = model::features_from(network, std::span(values).first(units));
  return plan;
}

ChainProgram::ChainProgram(const model::Analysis& analysis, const model::Schedule& repertoire, ChainPlan given_plan,
                           const Context& given_context)
    : summary(lower::summary_of(repertoire)),
      plan(placed(analysis, summary, std::move(given_plan), given_context)),
      context(plan.for_gpu
                  ? given_context
                  : given_context.on_cpu(summary.has_clusters ? "the rule `cluster`" : "this kind of sampling")),
      units(analysis.network.unit_count()) {
  if (context.dumps.model) std::fputs((model::print(analysis.network) + model::print(repertoire)).c_str(), stderr);
  element_count(Shape{plan.chains, summary.replicas_per_chain(), units});
  kernel_ = lower::lower_sampling(analysis, summary, plan);
  if (!plan.for_gpu) return;
  if (context.dumps.kernel) std::fputs(print(kernel_.program).c_str(), stderr);
  gpu_program_ = std::make_shared<const kernel::Program>(std::move(kernel_.program));
}

Instance ChainProgram::make_block(double visits) const {
  const std::scoped_lock lock(mutex_);
  if (!executable_) {
    executable_.emplace(std::move(kernel_.program), context, visits * cycles_per_visit() * instructions_per_cycle);
  }
  return Instance(*executable_);
}

bool runs_best_as_batch(const model::Schedule& schedule, ChainPlan plan, const Context& context) {
  const lower::ScheduleSummary summary = lower::summary_of(schedule);
  const model::Analysis& first = *plan.batch.front();
  plan = placed(first, summary, std::move(plan), context);
  const auto together = lower::find_layout(lower::SamplingSpec(first, summary, plan));
  if (!together) return false;
  const std::size_t networks = std::exchange(plan.batch, {}).size();
  plan.chains /= networks;
  return together->cycles < static_cast<double>(networks) *
                                choose_layout(first, schedule, plan, plan.for_gpu ? context : Context{}).cycles;
}

lower::LayoutCandidate choose_layout(const model::Analysis& analysis, const model::Schedule& schedule, ChainPlan plan,
                                     const Context& context) {
  const lower::ScheduleSummary summary = lower::summary_of(schedule);
  plan = placed(analysis, summary, std::move(plan), context);
  return lower::choose_layout(lower::SamplingSpec(analysis, summary, plan));
}

}  // namespace nnp::engine
