#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/model/builder.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/elaborate/twins.h"
#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/values/result.h"
#include "runtime/language/values/states.h"
#include "runtime/language/values/trained.h"
#include "runtime/methods/optimise/run_batch.h"

namespace nnp::language {
namespace {

bool have_one_shape(const model::Network& a, const model::Network& b) {
  const auto same_dimension = [](const model::Dimension& x, const model::Dimension& y) {
    return x.size == y.size && x.labels == y.labels;
  };
  return a.is_directed() == b.is_directed() &&
         std::ranges::equal(a.groups, b.groups, [&](const model::Group& x, const model::Group& y) {
           return x.name == y.name && x.role == y.role && x.domain == y.domain && x.values == y.values &&
                  x.digits == y.digits && std::ranges::equal(x.dimensions, y.dimensions, same_dimension);
         });
}

std::vector<NetworkPointer> networks_to_run(const Value& given) {
  std::vector<NetworkPointer> networks;
  if (!given.is(Value::Kind::list)) networks.push_back(given.network());
  if (given.is(Value::Kind::list) && shape_of(given).size() != 1) given.refuse("a network, or a row of them");
  if (given.is(Value::Kind::list))
    std::ranges::transform(given.list().items, std::back_inserter(networks), &Value::network);
  if (networks.empty()) given.refuse("a network, or a row of them");
  for (std::size_t index = 0; index < networks.size(); ++index) {
    const model::Network& network = *networks[index];
    check_not_ratings_model(network);
    if (!network.inhibitions.empty()) {
      throw Error(text("`{}` has inhibitory inputs, which no schedule's rule knows", network.name))
          .with_note("a circuit is run by `evaluate` or `simulate`; for noise, use a large negative weight with `->`");
    }
    if (!have_one_shape(network, *networks.front())) {
      throw Error(text("the networks of a batch must have the same units, but number {} differs from the first", index))
          .with_note("run each shape by itself, as in `[run(net, schedule) for net in networks]`");
    }
  }
  return networks;
}

// A batch with the result's own axes gives each network and rung its own starts.
engine::Starts starts_along(const Call& call, const model::Network& network, const Shape& axes, std::size_t& chains) {
  for (const std::string_view argument : {"clamp", "start"}) {
    if (axes.empty() || !call.has(argument)) continue;
    const States states = read_states(call, argument, network, partial_states);
    if (states.batch.size() <= 1) continue;
    if (argument == "clamp")
      call.fail_at(argument, "the networks and rungs share a `clamp`, so it is one state, or one for each chain");
    if (!std::ranges::equal(axes, std::span(states.batch).first(states.batch.size() - 1))) {
      call.fail_at(argument, "`start` is one state, one for each chain, or [{}, chains] states, but these are {}",
                   fmt::join(axes, ", "), shape_text(states.batch));
    }
    const Starts others = read_starts(call, network, 1, states.batch.back());
    chains = others.chains;
    return {states.rows, others.clamp};
  }
  Starts starts = read_starts(call, network);
  chains = starts.chains;
  return {std::move(starts.start), std::move(starts.clamp)};
}

void add_exchange_fields(Record& fields, const engine::Draws& draws, Shape axes, std::size_t chains) {
  const std::size_t rungs = axes.back();
  std::vector<double> rates;
  std::vector<double> trips;
  for (std::size_t rung = 0; rung < element_count(axes); ++rung) {
    double offers = 0;
    double chances = 0;
    for (std::size_t row = rung * chains; row < (rung + 1) * chains; ++row) {
      offers += draws.tally(row, lower::ExchangeTally::offers);
      chances += draws.tally(row, lower::ExchangeTally::chances);
      if (rung % rungs == 0) trips.push_back(draws.tally(row, lower::ExchangeTally::arrivals));
    }
    if (rung % rungs + 1 < rungs) rates.push_back(chances / offers);
  }
  axes.back() = rungs - 1;
  fields.set(Result::fields_of_exchange[0], Array(axes, std::move(rates)));
  axes.back() = chains;
  fields.set(Result::fields_of_exchange[1], Array(axes, std::move(trips)));
}

// With `hurries`, Ctrl-C sends the chains to the descent at the end.
Value run_schedule(Call& call, bool hurries) {
  // The script went on after Ctrl-C so that it could report an answer, and not to search again.
  if (hurries && interrupt_is_postponed()) throw Interrupted{};
  std::vector<NetworkPointer> networks = call.about("net", networks_to_run);
  const bool is_batch = call.value("net").is(Value::Kind::list);
  const model::Schedule schedule = call.schedule("schedule", networks.front());
  const lower::ScheduleSummary summary = lower::summary_of(schedule);
  Shape axes;
  if (is_batch) axes.push_back(networks.size());
  if (summary.rungs > 0) axes.push_back(summary.rungs);
  const std::optional<std::size_t> keep = call.has("keep") ? std::optional(call.count("keep", 1)) : std::nullopt;
  if (keep && !axes.empty()) call.fail_at("keep", "`keep` is for one network, and a schedule without a ladder");
  if (keep && networks.front()->is_directed())
    call.fail_at("keep", "`{}` has directed connections, so it has no energy to judge chains by",
                 networks.front()->name);
  std::size_t chains = 0;
  engine::Starts starts = starts_along(call, *networks.front(), axes, chains);
  call.evaluator().begin_work();

  std::vector<NetworkPointer> as_run = networks;
  std::vector<const model::Analysis*> analyses;
  for (NetworkPointer& network : as_run) {
    // Clusters grow along weights, so a square that was kept as written is multiplied out.
    if (summary.has_clusters) network = model::as_pairs_if_possible(network, check_interrupt);
    analyses.push_back(&analysed(network));
  }
  const std::uint64_t seed = call.fresh_seed();
  const Context& context = call.context();
  engine::Draws draws =
      keep      ? optimise::run_keeping(*analyses[0], schedule, chains, *keep, seed, starts, context, hurries)
      : hurries ? optimise::run_chains(*analyses[0], schedule, chains, seed, std::move(starts), context, true)
                : optimise::run_batch(analyses, schedule, chains, seed, std::move(starts), context);
  if (hurries && interrupt_is_postponed())
    call.warn("`anneal` was interrupted, and its chains went straight downhill from where they were");

  Record extra;
  if (!draws.periods.empty())
    extra.set("periods", along_axes(axes, Array({draws.periods.size()}, {draws.periods.begin(), draws.periods.end()})));
  if (summary.has_exchanges) add_exchange_fields(extra, draws, axes, chains);
  for (const auto& [name, numbers] : draws.numbers) extra.set(name, along_axes(axes, numbers));
  const auto result = std::make_shared<Result>(std::move(networks), is_batch, axes, std::move(draws.states),
                                               call.context(), std::move(extra));
  if (draws.unmixed) result->withhold(*std::move(draws.unmixed));
  return result;
}

}  // namespace

extern const Topic schedules_topic{
    "Schedules",
    {{"run(net, schedule, chains = ..., start = ..., clamp = ..., keep = ...)",
      "Runs the schedule on independent chains, and gives a result. The chains start from random states unless "
      "`start` is given. `clamp` holds units fixed, and leaves free those given as `?` or not given. There is one "
      "chain unless `chains` says otherwise, or one for each row of a batch given as `start` or `clamp`. `net` may be "
      "a row of networks with the same units. What is recorded then has a first axis for the networks, and with a "
      "ladder one for the rungs. With `keep`, the result has only that many chains: those that reached the lowest "
      "energy in a "
      "feasible state, with the best first. Memory then does not grow with `chains`.",
      [](Call& call) { return run_schedule(call, false); }},
     {"_cool(net, schedule, chains = ..., start = ..., clamp = ..., keep = ...)",
      "`run`, for one network and a schedule of `Anneal`.",
      [](Call& call) { return run_schedule(call, !call.value("net").is(Value::Kind::list)); }},
     {"twin(x)",
      "In a `record`: the same units, or the same expression in them, in an independent copy of the chain at the same "
      "temperature. `mean(s * twin(s))` is the overlap.",
      [](Call& call) { return call.about("x", twin_of); }}}};

}  // namespace nnp::language
