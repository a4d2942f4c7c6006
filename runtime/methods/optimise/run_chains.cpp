#include "runtime/methods/optimise/run_chains.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "compiler/lower/sampling/tape.h"
#include "runtime/base/progress.h"
#include "runtime/base/ranks.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/optimise/scheduled_chain.h"
#include "runtime/methods/optimise/temperatures.h"

namespace nnp::optimise {
namespace {

using lower::as_count;

constexpr std::size_t pilot_chains = 8;
constexpr int most_raises = 5;
constexpr double raise_factor = 3;

void for_each_update(const model::Steps& steps, const std::function<void(const model::Update&)>& visit) {
  for (const model::Step& step : steps) {
    if (const auto* update = std::get_if<model::Update>(&step.action)) visit(*update);
    if (const auto* repeat = std::get_if<model::Repeat>(&step.action)) for_each_update(repeat->body, visit);
    if (const auto* loop = std::get_if<model::UntilStable>(&step.action)) for_each_update(loop->body, visit);
  }
}

// A move may change only rows that every update takes or leaves together.
Freedom freedom_under(const model::Network& network, const model::Schedule& schedule) {
  Freedom freedom{.zones = std::vector<std::uint32_t>(network.row_count() + 1)};
  for_each_update(schedule.steps, [&](const model::Update& update) {
    if (update.order == model::UpdateOrder::synchronously) freedom.permutations = false;
    for (const model::Range units : update.who) {
      const model::Range rows = rows_of(network, units);
      freedom.zones[rows.begin] = freedom.zones[rows.end] = 1;
    }
  });
  std::partial_sum(freedom.zones.begin(), freedom.zones.end(), freedom.zones.begin());
  return freedom;
}

// In quanta. It is enough to hold against both the objective and the schedule's lowest temperature.
double starting_weight(const Problem& problem, const model::Schedule& schedule) {
  if (std::ranges::none_of(problem.forms, &Form::is_hard)) return 0;
  double coldest = std::numeric_limits<double>::infinity();
  for_each_update(schedule.steps, [&](const model::Update& update) {
    if (model::is_stochastic(update.rule)) coldest = std::min(coldest, update.temperature);
  });
  const double penalty = first_penalty(problem, measure_scales(problem, Sites(problem)));
  return std::max(penalty, std::isinf(coldest) ? 0 : frozen_cost * coldest) / problem.quantum;
}

// States that several threads fill in, as bytes where the units' values allow.
class StateTable {
 public:
  StateTable(const model::Network& network, Shape shape) : network_(network), shape_(std::move(shape)) {
    const auto fits_bytes = [](const model::Group& group) {
      return std::ranges::all_of(group.values,
                                 [](double value) { return std::abs(value) <= 127 && value == std::rint(value); });
    };
    if (std::ranges::all_of(network.groups, fits_bytes)) {
      bytes_.resize(element_count(shape_));
    } else {
      doubles_.resize(element_count(shape_));
    }
  }

  void set(std::size_t row, const Features& features) {
    std::size_t cell = row * network_.unit_count();
    for (const double value : state_from(network_, features)) {
      if (doubles_.empty()) {
        bytes_[cell++] = static_cast<std::uint8_t>(static_cast<int>(value));
      } else {
        doubles_[cell++] = value;
      }
    }
  }

  void exchange(const WorkSplit& chains) {
    const std::size_t per_chain = element_count(std::span(shape_).subspan(1));
    chains.exchange(bytes_, per_chain);
    chains.exchange(doubles_, per_chain);
  }

  Array release() {
    return doubles_.empty() ? Array::from_int8(shape_, std::move(bytes_)) : Array(shape_, std::move(doubles_));
  }

 private:
  const model::Network& network_;
  Shape shape_;
  std::vector<std::uint8_t> bytes_;
  std::vector<double> doubles_;
};

class GeneralRun {
 public:
  GeneralRun(const model::Network& network, const model::Schedule& schedule, std::size_t chains,
             const engine::RunInputs& inputs, const Context& context)
      : network_(network),
        schedule_(schedule),
        chains_(chains),
        inputs_(inputs),
        context_(context),
        problem_(network),
        freedom_(freedom_under(network, schedule)),
        tape_(lower::write_tape(schedule, lower::summary_of(schedule), network.unit_count())),
        records_(network, {chains, as_count(tape_.state_records), network.unit_count()}),
        final_states_(network, {chains, network.unit_count()}),
        periods_(tape_.finds_periods ? chains : 0),
        weights_(problem_.forms.size(), starting_weight(problem_, schedule)),
        progress_(context, "sampling", tape_.work * static_cast<double>(chains)) {
    for (const lower::Tape::Series& series : tape_.series) {
      numbers_[series.name].resize(element_count(Shape{chains, as_count(series.records)}));
    }
    if (!inputs.start && (!inputs.clamp || inputs.clamp->size() == network.unit_count())) {
      shared_sites_.emplace(problem_, freedom_holding(given_row(inputs.clamp, 0)));
    }
  }

  engine::Draws run() {
    const std::size_t pilots = std::min(chains_, pilot_chains);
    std::vector<std::vector<std::uint32_t>> broken(pilots);
    for (int raises = 0;; ++raises) {
      parallel_for(context_, pilots, [&](std::size_t chain, std::size_t) { broken[chain] = run_chain(chain); });
      const auto feasible = std::ranges::count_if(broken, [](const auto& forms) { return forms.empty(); });
      if (2 * static_cast<std::size_t>(feasible) >= pilots || raises == most_raises) break;
      const std::vector<double> before = weights_;
      for (const std::vector<std::uint32_t>& forms : broken) {
        for (const std::uint32_t form : forms) weights_[form] = raise_factor * before[form];
      }
    }
    // Every rank has run the pilots, so as to reach the same penalties.
    const WorkSplit share(chains_);
    share.run(context_, [&](std::size_t chain, std::size_t) {
      if (chain >= pilots) run_chain(chain);
    });
    records_.exchange(share);
    final_states_.exchange(share);
    share.exchange(periods_, 1);
    for (auto& [name, numbers] : numbers_) share.exchange(numbers, numbers.size() / chains_);

    engine::Draws draws{.final_states = final_states_.release(), .periods = std::move(periods_)};
    draws.states =
        tape_.state_records > 0 ? records_.release() : draws.final_states.reshaped({chains_, 1, network_.unit_count()});
    for (const lower::Tape::Series& series : tape_.series) {
      draws.numbers.emplace(series.name, Array({chains_, as_count(series.records)}, std::move(numbers_[series.name])));
    }
    return draws;
  }

 private:
  Features given_row(const std::optional<Array>& given, std::size_t chain) const {
    std::vector<double> state(network_.unit_count(), unknown);
    if (given) given->copy_to(given->size() > state.size() ? chain * state.size() : 0, state);
    return features_from(network_, state);
  }

  Freedom freedom_holding(Features held) const {
    Freedom freedom = freedom_;
    freedom.held = std::move(held);
    return freedom;
  }

  // Gives the requirements that the chain breaks at its end.
  std::vector<std::uint32_t> run_chain(std::size_t index) {
    Random random(derive_seed(inputs_.seed, index));
    if (shared_sites_) return run_from(index, *shared_sites_, shared_sites_->random_state(random), random);

    Freedom freedom = freedom_holding(given_row(inputs_.clamp, index));
    Features known = given_row(inputs_.start, index);
    for (Row row = 0; row < known.size(); ++row) {
      if (freedom.held[row] != undecided) known[row] = freedom.held[row];
    }
    freedom.start = Sites(problem_, freedom_holding(std::move(known))).random_state(random);
    return run_from(index, Sites(problem_, freedom), freedom.start, random);
  }

  std::vector<std::uint32_t> run_from(std::size_t index, const Sites& sites, const Features& start, Random& random) {
    Chain chain(problem_, sites, start, random);
    for (std::size_t form = 0; form < weights_.size(); ++form) chain.walker.weight(form) *= weights_[form];
    std::size_t states_written = 0;
    std::map<std::string, std::size_t> numbers_written;
    const auto write_state = [&](const Features& features) {
      records_.set(index * as_count(tape_.state_records) + states_written++, features);
    };
    const auto write_number = [&](const std::string& name, double value) {
      std::vector<double>& numbers = numbers_.at(name);
      numbers[index * (numbers.size() / chains_) + numbers_written[name]++] = value;
    };
    ScheduledChain scheduled(network_, problem_, sites, chain, random,
                             {write_state, write_number, [&](double units) { progress_.advance(units); }});
    scheduled.run(schedule_.steps);
    final_states_.set(index, chain.walker.features());
    if (!periods_.empty()) periods_[index] = scheduled.period();

    std::vector<std::uint32_t> broken;
    for (std::uint32_t form = 0; form < weights_.size(); ++form) {
      if (problem_.forms[form].is_hard() && chain.walker.is_broken(form)) broken.push_back(form);
    }
    return broken;
  }

  const model::Network& network_;
  const model::Schedule& schedule_;
  std::size_t chains_;
  const engine::RunInputs& inputs_;
  const Context& context_;
  Problem problem_;
  Freedom freedom_;
  std::optional<Sites> shared_sites_;  // when all chains may move alike
  lower::Tape tape_;

  StateTable records_;
  StateTable final_states_;
  std::map<std::string, std::vector<double>> numbers_;
  std::vector<std::uint32_t> periods_;
  std::vector<double> weights_;  // of each requirement
  Progress progress_;
};

}  // namespace

engine::Draws run_chains(const model::Network& network, const model::Schedule& schedule, std::size_t chains,
                         const engine::RunInputs& inputs, const Context& context) {
  if (engine::is_pairwise(network)) {
    const engine::ChainPlan plan{.chains = chains, .clamps = inputs.clamp.has_value()};
    return engine::Sampler(network, schedule, plan, context).run(schedule, inputs);
  }
  if (network.has_domain(model::Domain::gaussian)) {
    fail("`{}` has gaussian units, so it cannot be run with constraints or terms above the second degree",
         network.name);
  }
  return GeneralRun(network, schedule, chains, inputs, context).run();
}

}  // namespace nnp::optimise
