#include "runtime/engine/chain_program.h"

#include <cstdio>
#include <utility>

#include "compiler/kernel/printer.h"
#include "compiler/model/printer.h"

namespace nnp::engine {
namespace {

constexpr double instructions_per_cycle = 2;

// Code for steps that never come still has scratch memory, and past this many units compiling hardly counts.
constexpr std::size_t most_units_for_usual_code = 20'000;

bool is_plain(const lower::SamplingSpec& spec) {
  const ChainPlan& plan = spec.plan;
  const model::Network& network = spec.network;
  return !plan.for_gpu && !plan.clamps && !plan.search && !plan.changing_weights && plan.batch.empty() &&
         lower::has_plain_chances(spec) && !spec.has_higher_terms() &&
         network.has_domain(model::Domain::spin) != network.has_domain(model::Domain::binary) &&
         network.unit_count() <= most_units_for_usual_code;
}

// Leaves the spec's plan for a GPU if the context wants one and a layout suits.
std::optional<lower::LayoutCandidate> place(const lower::SamplingSpec& spec, ChainPlan& plan, const Context& context) {
  plan.for_gpu = context.wants_gpu();
  std::optional<lower::LayoutCandidate> candidate = lower::find_layout(spec);
  if (candidate || !std::exchange(plan.for_gpu, false)) return candidate;
  return lower::find_layout(spec);
}

lower::LayoutCandidate required(std::optional<lower::LayoutCandidate> candidate, const ChainPlan& plan) {
  if (!candidate) throw std::logic_error("the layout " + plan.layout + " cannot run this");
  return *std::move(candidate);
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
      plan(std::move(given_plan)),
      context(given_context),
      units(analysis.network.unit_count()) {
  if (context.dumps.model) std::fputs((model::print(analysis.network) + model::print(repertoire)).c_str(), stderr);
  element_count(Shape{plan.chains, summary.replicas_per_chain(), units});
  const lower::SamplingSpec spec(analysis, summary, plan);
  const lower::LayoutCandidate candidate = required(place(spec, plan, context), plan);
  if (!plan.for_gpu) context = context.on_cpu(summary.has_clusters ? "the rule `cluster`" : "this kind of sampling");
  if (candidate.is_common && is_plain(spec)) summary = lower::usual_repertoire_around(summary).value_or(summary);
  kernel_ = lower::lower_sampling(spec, candidate);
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
  const auto together = place(lower::SamplingSpec(first, summary, plan), plan, context);
  if (!together) return false;
  const std::size_t networks = std::exchange(plan.batch, {}).size();
  plan.chains /= networks;
  return together->cycles < static_cast<double>(networks) *
                                choose_layout(first, schedule, plan, plan.for_gpu ? context : Context{}).cycles;
}

lower::LayoutCandidate choose_layout(const model::Analysis& analysis, const model::Schedule& schedule, ChainPlan plan,
                                     const Context& context) {
  const lower::ScheduleSummary summary = lower::summary_of(schedule);
  return required(place(lower::SamplingSpec(analysis, summary, plan), plan, context), plan);
}

}  // namespace nnp::engine
