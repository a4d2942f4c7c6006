#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "runtime/io/networks/network_archive.h"
#include "runtime/language/builtins/inference_arguments.h"
#include "runtime/language/builtins/training.h"
#include "runtime/language/values/result.h"
#include "runtime/methods/inference/ais.h"
#include "runtime/methods/inference/exact.h"
#include "runtime/methods/inference/likelihood.h"
#include "runtime/methods/inference/mean_field.h"
#include "runtime/methods/learning/fingerprint.h"

namespace nnp::language {
namespace {

// Past this the weights are too uneven for their spread to be known well.
constexpr double rough_log_error = 0.5;

Value exact(Call& call) {
  const NetworkPointer network = call.symmetric_network("net");
  auto [states, probabilities] =
      inference::exact(analysed(network), call.positive("temperature"), single_clamp(call, *network), call.context());
  const Shape rows{probabilities.size()};
  Record fields;
  fields.set("probabilities", Array(rows, std::move(probabilities)));
  return std::make_shared<Result>(network, states.reshaped({1, rows[0], network->unit_count()}), call.context(),
                                  std::move(fields));
}

Value log_partition(Call& call) {
  const NetworkPointer network = call.symmetric_network_as_pairs("net");
  return inference::log_partition(analysed(network), call.positive("temperature"), call.context(),
                                  single_clamp(call, *network));
}

// It goes by what a saved file holds, so that an estimate and its network may be saved and opened again.
double network_fingerprint(const model::Network& network) {
  learning::Memory parts;
  for (const auto& [name, data] : io::members_of(network)) {
    if (const auto* numbers = std::get_if<Array>(&data)) {
      parts[name] = *numbers;
    } else if (name != "name" && name != "training") {
      const std::string words = text("{}", fmt::join(std::get<io::Texts>(data).items, "\n"));
      parts[name] = Array::from_uint8({words.size()}, {words.begin(), words.end()});
    }
  }
  return learning::fingerprint_of(parts);
}

Value ais(Call& call) {
  const NetworkPointer network = call.symmetric_network("net");
  const std::optional<Array> clamp = single_clamp(call, *network);
  const std::vector<double> held = clamp ? clamp->to_vector() : std::vector<double>();
  const inference::AisEstimate estimate =
      inference::ais({analysed(network), call.positive("temperature"), clamp, call.context()},
                     {.chains = optional_count(call, "chains", inference::AisSettings::min_chains),
                      .steps = optional_count(call, "steps", 1),
                      .seed = call.fresh_seed()});
  if (estimate.error > rough_log_error) {
    if (!call.has("steps")) {
      throw Error(
          text(
              "the estimate for `{}` is too rough to trust: after {} steps its error is {:.2g}, and must be at most {}",
              network->name, estimate.steps, estimate.error, rough_log_error))
          .with_note("with `steps` set, the estimate is returned however rough it is, and more steps make it better");
    }
    call.warn(text("after {} steps the estimate is still rough, and more likely too low than too high; raise `steps`",
                   estimate.steps));
  }
  return Record{{{"log_partition", estimate.log_partition},
                 {"error", estimate.error},
                 {"chains", estimate.chains},
                 {"steps", estimate.steps},
                 {"temperature", call.positive("temperature")},
                 {"clamped", std::ranges::count_if(held, [](double value) { return !std::isnan(value); })},
                 {"fingerprint", network_fingerprint(*network)}}};
}

// A number, or the record from `ais`.
std::optional<double> given_log_partition(const Call& call, const model::Network& network, double temperature) {
  if (!call.has("log_partition")) return std::nullopt;
  return call.about("log_partition", [&](const Value& given) {
    const auto field = [&](std::string_view name) {
      return given.is(Value::Kind::record) ? given.record().find(name) : nullptr;
    };
    if (const Value* own = field("temperature"); own && own->number() != temperature) {
      fail("this estimate is for the temperature {}, not {}; give `ais` the same one", own->number(), temperature);
    }
    if (const Value* own = field("fingerprint"); own && own->number() != network_fingerprint(network)) {
      fail("this estimate is for another network, or for other weights than `{}` has; call `ais` on this one",
           network.name);
    }
    if (const Value* own = field("clamped"); own && own->number() != 0) {
      fail(
          "this estimate sums only the states that agree with its `clamp`, and a probability needs them all; call "
          "`ais` on the network without one");
    }
    const double number = (field("log_partition") ? *field("log_partition") : given).number();
    if (!std::isfinite(number)) fail("a log partition must be finite, but this is {}", number_text(number));
    return number;
  });
}

Array log_likelihoods(const Call& call) {
  if (call.network("net")->is_directed()) return series_log_likelihoods(call);
  const NetworkPointer network = call.symmetric_network_as_pairs("net");
  const States data = read_states(call, "data", *network, partial_data);
  const double temperature = call.positive("temperature");
  return {data.batch,
          inference::log_likelihoods(analysed(network), data.rows, temperature, call.context(),
                                     given_log_partition(call, *call.symmetric_network("net"), temperature))};
}

Value log_likelihood(Call& call) { return log_likelihoods(call); }

Value likelihood_bound(Call& call) {
  const NetworkPointer network = call.symmetric_network_as_pairs("net");
  const States data = read_states(call, "data", *network, partial_data);
  inference::check_layers(*network);
  const std::optional<double> given = given_log_partition(call, *call.network("net"), 1);
  const double whole = given ? *given : inference::log_partition(analysed(network), 1, call.context());
  std::vector<double> bounds = inference::log_sum_bounds(*network, data.rows, call.context());
  for (double& bound : bounds) bound -= whole;
  return Array(data.batch, std::move(bounds));
}

Value probability(Call& call) {
  return log_likelihoods(call).map([](double logarithm) { return std::exp(logarithm); });
}

Value free_energy(Call& call) {
  const NetworkPointer network = call.symmetric_network_as_pairs("net");
  const States data = read_states(call, "data", *network, partial_data);
  const double temperature = call.positive("temperature");
  if (std::isinf(temperature)) call.fail_at("temperature", "a free energy needs a finite temperature");
  return Array(data.batch, inference::free_energies(analysed(network), data.rows, temperature, call.context()));
}

}  // namespace

extern const Topic probability_topic{
    "Probabilities",
    {{"exact(net, temperature = 1, clamp = ...)",
      "A result with every state that agrees with `clamp`, and their `probabilities`. The states count up, with the "
      "last unit fastest; there may be 2^24. A state that breaks a `require` has the probability 0. A free gaussian "
      "unit is integrated out, and stands at its mean given the other units.",
      exact},
     {"log_partition(net, temperature = 1, clamp = ...)",
      "The exact log of Z, the sum of exp(-E / T) over the states that agree with `clamp`. It reaches 35 fully "
      "connected units, and any RBM with a layer of up to 25; `ais` goes further.",
      log_partition},
     {"ais(net, temperature = 1, clamp = ..., chains = ..., steps = ...)",
      "An estimate of the log partition by annealed importance sampling, as a record of `log_partition`, `error`, "
      "`chains`, `steps`, `temperature`, the number of units `clamped`, and a `fingerprint` of the network. The error "
      "is a standard error: the truth is within two of them 95 times "
      "in 100. By default the steps aim at an error of 0.02, within a fixed amount of work, and a quick sum is done "
      "exactly, with no steps. "
      "An estimate that has missed a known mode is an error. So is one whose error passes 0.5, or a warning if `steps` "
      "is set.",
      ais, /*is_work=*/true},
     {"probability(net, data, temperature = 1, log_partition = ...)",
      "The probability of each row of data, with the hidden units and each `?` summed out. For gaussian units it is a "
      "density. `log_partition` is as for `log_likelihood`.",
      probability},
     {"log_likelihood(net, data, temperature = 1, log_partition = ...)",
      "The log of the probability of each row of data, with the hidden units and each `?` summed out. For a network "
      "too large to sum, give `log_partition = ais(net)`, or a number.",
      log_likelihood},
     {"likelihood_bound(net, data, log_partition = ...)",
      "A lower bound on the log-likelihood of each row of data, by mean field. It serves a deep machine, whose hidden "
      "units are too many to sum out. `log_partition` is as for `log_likelihood`.",
      likelihood_bound},
     {"free_energy(net, data, temperature = 1)",
      "For each row of data, -T times the log of the sum of exp(-E / T) over the hidden units and each `?`. It ranks "
      "complete rows as their likelihood does, lowest first, and needs no log partition.",
      free_energy}}};

}  // namespace nnp::language
