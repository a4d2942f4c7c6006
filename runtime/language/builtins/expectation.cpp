#include "runtime/methods/inference/expectation.h"

#include "runtime/language/builtins/inference_arguments.h"
#include "runtime/language/builtins/recommendation.h"

namespace nnp::language {
namespace {

constexpr double rough_error = 0.05;

using Expect = inference::Expected (*)(const model::Analysis&, const Array&, const inference::Estimation&,
                                       const Context&);

struct Expectations {
  States data;
  Array values;  // [rows, columns]
};

Expectations expectations_of(const Call& call, Expect expect, StateForm form) {
  const NetworkPointer network = call.symmetric_network_as_pairs("net");
  // Neither a constraint nor a function of a sum can be told from probabilities.
  form.probabilities = form.probabilities && network->constraints.empty() && network->higher_terms.functions.empty();
  States data = read_states(call, "data", *network, form);
  const inference::Estimation estimation{optional_count(call, "sweeps", 1), call.fresh_seed(),
                                         optional_boolean(call, "mean_field")};
  if (estimation.sweeps && estimation.mean_field == true)
    call.fail_at("sweeps", "`sweeps` is the length of chains, and mean field runs none");
  auto [values, largest_error] = expect(analysed(network), data.rows, estimation, call.context());
  if (largest_error > rough_error) {
    call.warn(
        text("the chains behind some of these means disagree, by a standard error of up to {:.2f} of a unit's "
             "range; without `sweeps`, they jump between modes and run until they agree",
             largest_error));
  }
  return {std::move(data), std::move(values)};
}

// The answer covers those units, unless some have several columns.
Value expected_values(const Call& call, Expect expect, StateForm form, Cover cover) {
  const NetworkPointer network = call.network("net");
  const auto [data, values] = expectations_of(call, expect, form);
  const std::size_t columns = values.shape().back();
  if (columns == covered_unit_count(*network, cover)) return state_value(values, data.batch, network, cover);
  Shape shape = data.batch;
  shape.push_back(columns);
  return values.reshaped(std::move(shape));
}

Value features(Call& call) {
  if (has_ratings(call)) return features_from_ratings(call);
  return expected_values(call, inference::features, training_data, Cover::hidden);
}

Value predict(Call& call) {
  if (has_ratings(call)) return predict_from_ratings(call);
  return expected_values(call, inference::predict, partial_data, Cover::visible);
}

Value reconstruct(Call& call) { return expected_values(call, inference::reconstruct, training_data, Cover::visible); }

Value reconstruction_error(Call& call) {
  const auto [data, values] = expectations_of(call, inference::reconstruct, training_data);
  return Array(data.batch, inference::reconstruction_errors(data.rows, values));
}

Value generate(Call& call) {
  const NetworkPointer network = call.symmetric_network("net");
  const auto [states, are_checked] = inference::generate(analysed(network), call.count("rows", 1),
                                                         {optional_count(call, "sweeps", 1), call.fresh_seed()},
                                                         call.boolean("means"), call.context());
  if (!are_checked && !call.has("sweeps")) {
    call.warn(
        text("`{}` mixes too slowly to weigh its modes, so these rows come from chains that only cooled, and may not "
             "show each mode in its true share; set `sweeps` to ask for such chains",
             network->name));
  }
  return state_value(states, network, Cover::visible);
}

}  // namespace

extern const Topic expectation_topic{
    "Features and predictions",
    {{"features(net, data, sweeps = ..., mean_field = ...)",
      "The mean of each hidden unit, given each row of data. A categorical unit has a column for the probability of "
      "each of its values. A binary unit may be given a probability. `sweeps` and `mean_field` are as for `predict`, "
      "but a large deep machine uses mean field unless told not to. Ratings give a row "
      "for each user.",
      features, /*is_work=*/true},
     {"predict(net, data, sweeps = ..., mean_field = false)",
      "The data, with each `?` replaced by its expected value given the rest of its row. The answer is exact where "
      "the sum is quick, and else the mean of draws from `sample`, with an error if those cannot be trusted. Setting "
      "`sweeps` runs 32 chains for that long wherever the unknown units are connected, with a warning if they "
      "disagree. With `mean_field`, the unknown units of a network of layers are taken as independent, which is quick "
      "and approximate. Ratings give a matrix [users, items].",
      predict, /*is_work=*/true},
     {"reconstruct(net, data, sweeps = ..., mean_field = ...)",
      "The expected value of each visible unit when the other units are at their means given the data. In an RBM that "
      "is one pass up to the features and down again. `sweeps` and `mean_field` are as for `features`.",
      reconstruct, /*is_work=*/true},
     {"reconstruction_error(net, data, sweeps = ..., mean_field = ...)",
      "For each row, the mean squared difference between its known values and their reconstruction. It is cheap to "
      "follow during training, but a lower error need not mean a higher likelihood.",
      reconstruction_error, /*is_work=*/true},
     {"generate(net, rows = 16, sweeps = ..., means = false)",
      "New data from the network: the visible units of `rows` draws from `sample`. With `means`, each unit has its "
      "expected value given the rest of its draw, which makes smoother pictures. With `sweeps`, the draws come from "
      "chains that cool from random states for that long, and nothing is checked. Such chains also stand in, with a "
      "warning, "
      "for a network with hidden units whose modes are too many to weigh, such as a large trained RBM.",
      generate, /*is_work=*/true}}};

}  // namespace nnp::language
