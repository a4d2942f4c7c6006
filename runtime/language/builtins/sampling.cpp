#include <algorithm>
#include <cmath>

#include "runtime/language/builtins/inference_arguments.h"
#include "runtime/language/values/result.h"
#include "runtime/methods/inference/sample.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::language {
namespace {

// In place of a number of chains, where the arguments leave it to the sampler.
constexpr std::size_t any_chains = 0;

inference::Request read_request(const Call& call, const Starts& starts) {
  element_count(Shape{starts.chains, call.symmetric_network("net")->unit_count()});
  return {.rows = call.count("rows", 1),
          .start = starts.start,
          .chains = starts.chains == any_chains ? std::nullopt : std::optional(starts.chains),
          .burn = optional_count(call, "burn", 0),
          .every = optional_count(call, "every", 1),
          .seed = call.fresh_seed()};
}

// R-hat is itself noisy on short chains, so the bar is higher for them.
void warn_if_unmixed(const Call& call, const inference::Drawn& drawn) {
  const auto records = static_cast<double>(drawn.states.shape()[1]);
  if (!call.has("burn") || records < 12 || !(drawn.convergence.rhat > 1.2 + 12 / records)) return;
  call.warn(
      text("the chains disagree (R-hat is {:.3g}), so these states may not follow the network's distribution; "
           "a larger `burn` and `every` help, and without `burn` tempering is tried too",
           drawn.convergence.rhat));
}

// Each of the `rungs` runs of chains gives `rows` rows. Where its chains do not divide them, the last few give one
// record fewer, and `chains` holds the records that all have.
Value result_of(const Call& call, const NetworkPointer& network, const inference::Drawn& drawn, std::size_t rungs,
                Record fields) {
  warn_if_unmixed(call, drawn);
  const std::size_t rows = call.count("rows");
  const auto [rhat, effective_size, worst_unit] = drawn.convergence;
  fields.set("rhat", rhat);
  fields.set("effective_size", std::round(std::min<double>(effective_size, rows)));
  fields.set("burn", drawn.burn);
  fields.set("every", drawn.every);

  const Shape& shape = drawn.states.shape();
  const std::size_t chains = shape[0] / rungs;
  if (rows % chains == 0) return std::make_shared<Result>(network, drawn.states, call.context(), std::move(fields));
  std::vector<std::size_t> kept;
  std::vector<std::size_t> common;
  for (std::size_t row = 0; row < shape[0] * shape[1]; ++row) {
    const bool is_common = (row + 1) % shape[1] != 0;
    if (is_common) common.push_back(row);
    if (is_common || row / shape[1] % chains < rows % chains) kept.push_back(row);
  }
  const Array all = drawn.states.reshaped({shape[0] * shape[1], shape[2]});
  fields.set("chains", state_value(inference::take_rows(all, common), {shape[0], shape[1] - 1}, network));
  return std::make_shared<Result>(network, inference::take_rows(all, kept).reshaped({1, kept.size(), shape[2]}),
                                  call.context(), std::move(fields));
}

Value sample(Call& call) {
  const NetworkPointer network = call.symmetric_network("net");
  const Starts starts = read_starts(call, *network, any_chains);
  const inference::TargetDistribution target{analysed(network), call.positive("temperature"), starts.clamp,
                                             call.context()};
  const inference::Samples samples = inference::sample(target, read_request(call, starts));
  return result_of(call, network, samples, 1, {{{"method", samples.method}}});
}

std::vector<double> read_temperatures(const Call& call) {
  for (const std::string_view other : {"temperature", "hottest"}) {
    if (call.has(other)) call.fail_at(other, "`temperatures` is the whole ladder, so `{}` has no use beside it", other);
  }
  const Array given = call.array("temperatures");
  std::vector<double> temperatures = given.to_vector();
  if (given.rank() != 1 || given.size() < 2)
    call.fail_at("temperatures", "a ladder is a vector of at least two temperatures");
  if (!std::ranges::all_of(temperatures, [](double value) { return value > 0 && std::isfinite(value); })) {
    call.fail_at("temperatures", "each temperature must be finite and above zero");
  }
  std::ranges::sort(temperatures);
  return temperatures;
}

Value temper(Call& call) {
  const NetworkPointer network = call.symmetric_network("net");
  double coldest = call.has("temperature") ? call.positive("temperature") : 1;
  if (std::isinf(coldest)) call.fail_at("temperature", "the coldest temperature must be finite");
  inference::LadderRequest ladder;
  if (call.has("temperatures")) {
    ladder.temperatures = read_temperatures(call);
    coldest = ladder.temperatures->front();
  } else if (call.has("hottest")) {
    ladder.hottest = call.number("hottest");
    if (*ladder.hottest <= coldest || std::isinf(*ladder.hottest)) {
      call.fail_at("hottest", "the hottest temperature must be finite and above the coldest, which is {}", coldest);
    }
  }
  const inference::TargetDistribution target{analysed(network), coldest, single_clamp(call, *network), call.context()};
  const inference::Request request = read_request(call, read_starts(call, *network, any_chains));
  const inference::Tempered tempered = inference::temper(target, request, ladder);

  const std::size_t rungs = tempered.temperatures.size();
  std::vector<double> of_rows;
  for (const double temperature : tempered.temperatures) of_rows.insert(of_rows.end(), request.rows, temperature);
  return result_of(call, network, tempered, rungs,
                   {{{"temperatures", Array({rungs * request.rows}, std::move(of_rows))},
                     {"ladder", Array({rungs}, tempered.temperatures)},
                     {"swap_rates", Array({rungs - 1}, tempered.swap_rates)}}});
}

}  // namespace

extern const Topic sampling_topic{
    "Sampling",
    {{"sample(net, rows = 1000, temperature = 1, clamp = ..., start = ..., chains = ..., burn = ..., every = ...)",
      "A result with `rows` states drawn from the network's distribution. The draws are exact where the sum over the "
      "states is quick. Elsewhere a search finds the modes, and many chains start in them, jump between them and burn "
      "in until they agree; "
      "where they do not, parallel tempering takes over, and failing that there is an error. The result also has "
      "`rhat`, `effective_size`, `method`, `burn` and `every`. With `burn`, the chains run that many sweeps and are "
      "taken as they are. `every` is the number of sweeps between a chain's records.",
      sample, /*is_work=*/true},
     {"temper(net, rows = 1000, temperature = ..., clamp = ..., start = ..., chains = ..., burn = ..., every = ..., "
      "hottest = ..., temperatures = ...)",
      "Parallel tempering: a result with `rows` states at each temperature of a ladder, coldest first. The ladder "
      "runs from `temperature`, which is 1 unless given, to `hottest`, and is tuned so that all neighbours swap about "
      "as often; `temperatures` gives it whole. The result also has `temperatures` for each row, `ladder` and "
      "`swap_rates`. The other arguments and fields are those of `sample`, for the coldest rung.",
      temper, /*is_work=*/true}}};

}  // namespace nnp::language
