#include <algorithm>
#include <cmath>
#include <memory>
#include <set>
#include <utility>

#include "runtime/language/builtins/builtin.h"
#include "runtime/language/builtins/inference_arguments.h"
#include "runtime/language/builtins/recommendation.h"
#include "runtime/language/builtins/training.h"
#include "runtime/language/values/function.h"
#include "runtime/language/values/states.h"
#include "runtime/methods/inference/likelihood.h"
#include "runtime/methods/learning/cases.h"
#include "runtime/methods/learning/defaults.h"
#include "runtime/methods/learning/fingerprint.h"
#include "runtime/methods/learning/redundancy.h"
#include "runtime/methods/learning/train.h"

namespace nnp::language {
namespace {

using learning::Method;

// The most work in a log partition that the history takes on unasked.
constexpr double cheap_log_partition = 1e8;

Value rule_value(std::string spelling, learning::LearningRule rule, Value schedule = {}) {
  return std::make_shared<RuleValue>(std::move(spelling), std::move(rule), std::move(schedule));
}

std::uint32_t sweeps_of(const Call& call) {
  const std::size_t sweeps = call.count("k", 1);
  if (constexpr std::size_t limit = 1e9; sweeps > limit) call.fail_at("k", "`k` is at most {}", limit);
  return sweeps;
}

Value cd(Call& call) {
  return rule_value(text("cd({})", sweeps_of(call)),
                    {Method::cd, sweeps_of(call), {}, {}, optional_boolean(call, "mean_field")});
}

Value pcd(Call& call) {
  return rule_value(
      text("pcd({})", sweeps_of(call)),
      {Method::pcd, sweeps_of(call), optional_count(call, "chains", 1), {}, optional_boolean(call, "mean_field")});
}

Value two_phase(Call& call) {
  const Value& schedule = call.value("schedule");
  if (!schedule.is(Value::Kind::function)) call.about("schedule", [](const Value& given) { given.schedule(); });
  return rule_value("two_phase(...)", {.method = Method::two_phase, .chains = optional_count(call, "chains", 1)},
                    schedule);
}

Value exact_gradient(Call& /*call*/) { return rule_value("exact_gradient()", {Method::exact_gradient}); }
Value pseudolikelihood(Call& /*call*/) { return rule_value("pseudolikelihood()", {Method::pseudolikelihood}); }

// The functions to follow, by name.
Record measured_functions(const Call& call, const model::Network& network) {
  Record functions;
  if (!call.has("measures")) {
    if (!call.has("validation")) return functions;
    const auto has_probabilities = [&](std::string_view name) {
      return learning::Cases(network, read_states(call, name, network, training_data).rows).has_probabilities();
    };
    const bool exact =
        network.is_directed() || (inference::trained_log_partition_work(network) <= cheap_log_partition &&
                                  !has_probabilities("data") && !has_probabilities("validation"));
    const char* name = exact ? "log_likelihood" : "reconstruction_error";
    functions.set(name, call.library(name));
    return functions;
  }
  return call.about("measures", [&](const Value& given) {
    if (given.is(Value::Kind::record)) functions = given.record();
    for (const auto& field : functions.fields) field.second.function();
    if (given.is(Value::Kind::record)) return functions;
    for (const Value& function : to_list(given).items) {
      const std::string& name = function.function().name;
      if (name.empty() || functions.find(name))
        fail("give the measures names of their own, as in {{fit: f, error: g}}");
      functions.set(name, function);
    }
    return functions;
  });
}

learning::RowWeights read_weights(const Call& call, std::string_view name, std::size_t rows) {
  if (!call.has(name) || rows == 0) return {};
  const Array given = call.array(name);
  if (given.shape() != Shape{rows}) {
    call.fail_at(name, "`{}` must have one number for each of the {} rows, but it is {}", name, rows,
                 call.value(name).description());
  }
  std::vector<double> weights = given.to_vector();
  for (std::size_t row = 0; row < rows; ++row) {
    if (weights[row] >= 0 && std::isfinite(weights[row])) continue;
    call.fail_at(name, "a weight must be finite and not negative, but that of row {} is {}", row,
                 number_text(weights[row]));
  }
  if (std::ranges::max(weights) == 0) call.fail_at(name, "every weight is zero, so no row counts");
  return learning::RowWeights(std::move(weights));
}

std::vector<learning::Measure> measures_of(const Call& call, const model::Network& network,
                                           const learning::RowWeights& of_data,
                                           const learning::RowWeights& of_validation) {
  std::set<std::string> columns{"epoch"};
  std::vector<learning::Measure> measures;
  for (const auto& [name, function] : measured_functions(call, network).fields) {
    for (const std::string_view rows : {"data", "validation"}) {
      if (!call.has(rows)) continue;
      const auto measure = [&call, function, rows,
                            weights = rows == "data" ? of_data : of_validation](const model::Network& now) {
        const Value result = call.invoke(function, {{Value(now)}, {call.value(rows), {}, &call.span(rows)}});
        if (!result.is_numeric()) call.fail_at("measures", "a measure gives numbers, not {}", result.description());
        return weights.mean(result.array().to_vector());
      };
      const std::string column = rows == "data" ? name : "validation_" + name;
      if (!columns.insert(column).second) call.fail_at("measures", "the history has a column `{}` already", column);
      measures.push_back({column, measure});
    }
  }
  return measures;
}

// As a series its rows would teach each output the inputs of the row before, which nobody means.
void refuse_truth_table(const Call& call, const model::Network& network, const States& data) {
  std::vector<model::Unit> inputs;
  for (model::Unit unit = 0; unit < network.unit_count(); ++unit) {
    if (network.group_of_unit(unit).role == model::Role::input) inputs.push_back(unit);
  }
  const std::size_t units = data.rows.shape()[1];
  if (inputs.empty() || data.batch.size() != 1 || units != network.unit_count() ||
      static_cast<double>(data.count()) != std::exp2(inputs.size()))
    return;
  std::set<std::size_t> cases;
  for (std::size_t row = 0; row < data.count(); ++row) {
    std::size_t bits = 0;
    for (const model::Unit input : inputs) bits = 2 * bits + (data.rows[row * units + input] > 0 ? 1 : 0);
    cases.insert(bits);
  }
  if (cases.size() < data.count()) return;
  throw Error(
      "these rows have each case of the inputs once, like a truth table, but `train` takes a directed network's "
      "rows as a series in time",
      call.span("data"))
      .with_note("to learn a table, make each case a series of two like rows: `stack([table, table], axis = 1)`")
      .with_note("if the rows are a series, pass `[rows]`");
}

Value train(Call& call) {
  if (call.has("validation_weights") && !call.has("validation"))
    call.fail_at("validation_weights", "there is no `validation` to weigh");
  if (has_ratings(call)) {
    for (const std::string_view name : {"weights", "validation_weights"}) {
      if (call.has(name)) call.fail_at(name, "`{}` are for rows of data, and not for ratings", name);
    }
    return train_on_ratings(call);
  }
  const NetworkPointer network = call.network_as_pairs("net");
  learning::Settings settings = read_settings(call, network);
  const States data = read_states(call, "data", *network, training_data);
  settings.weights = read_weights(call, "weights", data.count());
  learning::RowWeights validation_weights;
  if (call.has("validation")) {
    const States validation = read_states(call, "validation", *network, training_data);
    if (validation.count() == 0) call.fail_at("validation", "`validation` has no rows");
    validation_weights = read_weights(call, "validation_weights", validation.count());
    if (settings.checkpoint) {
      settings.validation_fingerprint = learning::fingerprint_of(validation.rows) -
                                        learning::fingerprint_of(learning::remembered(validation_weights.values()));
    }
  }
  settings.measures = measures_of(call, *network, settings.weights, validation_weights);
  if (!network->is_directed()) return trained_value(learning::train(*network, data.rows, settings, call.context()));
  refuse_truth_table(call, *network, data);
  const std::size_t length = data.batch.empty() ? 1 : data.batch.back();
  return trained_value(learning::train_on_series(*network, data.rows, length, settings, call.context()));
}

Value higher_terms(Call& call) {
  const NetworkPointer network = call.network("net");
  const model::Polynomial& terms = network->higher_terms.polynomial;
  List products{{terms.term_count()}};
  std::vector<double> weights;
  for (std::size_t term = 0; term < terms.term_count(); ++term) {
    std::string product;
    for (const model::Row row : terms.factors(term)) product += (product.empty() ? "" : " * ") + network->row_name(row);
    products.items.emplace_back(std::move(product));
    weights.push_back(-terms.coefficient(term));
  }
  Record table;
  table.set("term", std::move(products));
  table.set("weight", learning::remembered(weights));
  return table;
}

Value neighbour_counts(Call& call) {
  const Array rows = call.array("rows");
  if (rows.rank() != 2) call.fail_at("rows", "`rows` must be a matrix, but it is {}", call.value("rows").description());
  return learning::remembered(learning::neighbour_counts(rows, call.count("distance"), call.context()));
}

}  // namespace

extern const Topic learning_topic{
    "Learning",
    {{"train(net, data, rule = ..., epochs = ..., batch = ..., rate = ..., final_rate = 0, momentum = 0, "
      "weight_decay = 0, centre = true, restarts = ..., measures = ..., validation = ..., measure_every = ..., "
      "checkpoint = ..., checkpoint_seconds = 30, weights = ..., validation_weights = ...)",
      "A new network whose biases, connections and higher terms are fitted to the data. The data cover the visible "
      "units; a `?` is "
      "summed out, and a binary unit may be given a probability. The data may also be ratings, and for a directed "
      "network they are a time series. `weights` say how much "
      "each row counts. The rule is `pcd(1)` "
      "unless given, or `pseudolikelihood()` on ratings. The rate goes in a straight line from `rate` to "
      "`final_rate`. Of `restarts` runs the most likely is kept; small problems get several by default. "
      "`measures` are functions of a network and data, such as `log_likelihood`, whose means on `data` "
      "and on `validation` become the table `history` of the result. A run that is stopped goes on from its "
      "`checkpoint` file to the same network.",
      train, true},
     {"higher_terms(net)",
      "A table of the products of three or more units in the energy, with the columns `term` and `weight`. Like that "
      "of a connection, a positive weight favours a large product.",
      higher_terms},
     {"neighbour_counts(rows, distance)",
      "For each row, how many rows differ from it in at most `distance` columns, counting itself. The rows may have up "
      "to 256 different values.",
      neighbour_counts},
     {"cd(k = 1, mean_field = ...)",
      "Contrastive divergence, a rule for `train`: the free phase is `k` Gibbs sweeps from each row of data. It learns "
      "good features quickly, but does not maximise the likelihood. `mean_field` is as for `pcd`.",
      cd},
     {"pcd(k = 1, chains = ..., mean_field = ...)",
      "Persistent contrastive divergence, a rule for `train`: the free phase is a set of chains that go on for `k` "
      "Gibbs sweeps at each batch. There are as many chains as rows in a batch, and at least 64, unless `chains` is "
      "given. `mean_field` says whether the clamped phase takes the hidden units' means in place of samples; by "
      "default it does in a large deep machine.",
      pcd},
     {"two_phase(schedule, chains = ...)",
      "The rule of Ackley, Hinton and Sejnowski, for `train`: the schedule runs from random states, once clamped to "
      "the data and once free. The states that it records, or else its last, give the statistics. Its temperatures "
      "count as multiples of the one that it ends at, so the weights are for a temperature of 1.",
      two_phase},
     {"exact_gradient()",
      "A rule for `train` that maximises the exact likelihood by L-BFGS. It suits networks that `log_partition` can "
      "sum over.",
      exact_gradient},
     {"pseudolikelihood()",
      "A rule for `train` that maximises the probability of each unit given the others, by L-BFGS. It needs no "
      "sampling and no partition function, so it suits large networks.",
      pseudolikelihood}}};

}  // namespace nnp::language
