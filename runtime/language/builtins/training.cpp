#include "runtime/language/builtins/training.h"

#include <cmath>

#include "compiler/lower/sampling/schedule_summary.h"
#include "runtime/language/builtins/inference_arguments.h"
#include "runtime/language/builtins/recommendation.h"
#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/values/states.h"
#include "runtime/methods/learning/series.h"

namespace nnp::language {
namespace {

double amount(const Call& call, std::string_view name) {
  const double number = call.number(name);
  if (number < 0 || std::isinf(number)) {
    call.fail_at(name, "`{}` must be finite and not negative, but it is {}", name, number_text(number));
  }
  return number;
}

learning::LearningRule read_rule(const Call& call, const NetworkPointer& network) {
  if (!call.has("rule") && network->is_directed()) return {learning::Method::exact_gradient};
  if (!call.has("rule")) return {has_ratings(call) ? learning::Method::pseudolikelihood : learning::Method::pcd};
  // A rule that needs no arguments may be named without its brackets.
  const Value& given = call.value("rule");
  const Value made = given.is(Value::Kind::function) ? call.invoke(given, {}) : given;
  const Span* place = &call.span("rule");
  Argument argument{made, "rule", place};
  const auto& value = Call(call.evaluator(), call.span(), {&argument, 1}, 1)
                          .object<RuleValue>("rule", "a learning rule, such as `pcd(1)`");
  learning::LearningRule rule = value.rule;
  if (network->is_directed() && !is_deterministic(rule.method)) {
    call.fail_at("rule",
                 "`{}` has directed connections, so its likelihood is exact and nothing is sampled; give no rule",
                 network->name);
  }
  if (rule.method == learning::Method::two_phase) {
    Argument schedule{value.schedule, "schedule", place};
    rule.schedule = Call(call.evaluator(), call.span(), {&schedule, 1}, 1).schedule("schedule", network);
    const lower::ScheduleSummary summary = lower::summary_of(rule.schedule);
    if (summary.rungs > 0 || summary.has_clusters)
      call.fail_at("rule", "the schedule of `two_phase` cannot have {}",
                   summary.rungs > 0 ? "a row of temperatures" : "the rule `cluster`");
  }
  return rule;
}

void check_deterministic(const Call& call, const learning::Settings& settings) {
  if (settings.checkpoint) call.fail_at("checkpoint", "only `cd`, `pcd` and `two_phase` keep checkpoints");
  if (settings.batch || settings.rate || settings.final_rate > 0 || settings.momentum > 0) {
    call.warn("this rule runs L-BFGS on all the rows, so it uses no batch, rate or momentum");
  }
}

}  // namespace

learning::Settings read_settings(const Call& call, const NetworkPointer& network) {
  learning::Settings settings;
  settings.rule = read_rule(call, network);
  settings.epochs = optional_count(call, "epochs", 1);
  settings.batch = optional_count(call, "batch", 1);
  if (call.has("rate")) settings.rate = amount(call, "rate");
  settings.final_rate = amount(call, "final_rate");
  settings.momentum = amount(call, "momentum");
  if (settings.momentum >= 1) call.fail_at("momentum", "`momentum` must be below 1, or the steps would grow for ever");
  settings.weight_decay = amount(call, "weight_decay");
  settings.centre = call.boolean("centre");
  settings.restarts = optional_count(call, "restarts", 1);
  settings.measure_every = optional_count(call, "measure_every", 1);
  if (settings.measure_every && !call.has("measures") && !call.has("validation")) {
    call.fail_at("measure_every", "there is nothing to measure without `measures` or `validation`");
  }
  if (call.has("checkpoint")) {
    settings.checkpoint = call.string("checkpoint");
    call.evaluator().note_action();
  }
  if (settings.checkpoint && settings.restarts > 1) {
    call.fail_at("restarts", "a checkpoint keeps one run, so train once for each seed, with a file for each");
  }
  settings.checkpoint_seconds = amount(call, "checkpoint_seconds");
  settings.script_seed = call.script_seed();
  settings.seed = call.fresh_seed();
  if (learning::is_deterministic(settings.rule.method) && !has_ratings(call)) check_deterministic(call, settings);
  return settings;
}

Array series_log_likelihoods(const Call& call) {
  const NetworkPointer network = call.network("net");
  if (call.positive("temperature") != 1) call.fail_at("temperature", "a series is judged at a temperature of 1");
  if (call.has("log_partition")) call.fail_at("log_partition", "a directed network has no partition function");
  const States data = read_states(call, "data", *network, partial_data);
  if (data.batch.empty())
    call.fail_at("data",
                 "`{}` has directed connections, so it has no energy, and only a series of states has a probability",
                 network->name);
  return {data.batch, learning::series_log_likelihoods(*network, data.rows, data.batch.back(), call.context())};
}

Value trained_value(learning::Trained trained) {
  Record history;
  for (const auto& [name, column] : trained.history) history.set(name, learning::remembered(column));
  Record fields;
  fields.set("history", std::move(history));
  return {std::make_shared<const model::Network>(std::move(trained.network)), std::move(fields)};
}

}  // namespace nnp::language
