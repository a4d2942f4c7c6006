#include "runtime/methods/optimise/search_chain.h"

#include "compiler/lower/sampling/search_plans.h"
#include "runtime/base/random.h"

namespace nnp::optimise {
namespace {

using lower::Tally;

constexpr int sweeps_despite_stops = 4;
// Rounding could keep a descent going round.
constexpr int most_descent_sweeps = 1000;
// Penalties this many times the energy come first, and still leave it enough digits.
constexpr double overwhelming = 0x1p10;
// A search is long enough to compile for, on a machine that lacks its kernel.
constexpr double endless_visits = 1e12;

std::optional<Array> start_from(const model::Network& network, const Features* features) {
  if (features == nullptr) return std::nullopt;
  return Array({1, network.unit_count()}, model::state_from(network, *features));
}

}  // namespace

Context search_context(Context context) {
  context.backend = Backend::automatic;
  context.dumps = {};
  return context.on_cpu();
}

SearchBlock::SearchBlock(const engine::ChainProgram& program, std::uint64_t seed, std::optional<Array> start)
    : program_(program),
      memory_(program.make_block(endless_visits)),
      penalties_(program.kernel().penalties_by_form({})),
      seed_(seed) {
  const model::Schedule nothing;
  engine::Trip loading(program, nothing, {std::move(start)}, true, false);
  loading.prepare(memory_, penalties_);
  take(loading);
}

void SearchBlock::take(const engine::Trip& trip) {
  trip.take(memory_, {.seed = derive_seed(seed_, trips_++), .heeds_interrupt = false});
}

void SearchBlock::sweep(model::UpdateRule rule, double temperature) {
  if (!sweep_trip_ || rule != rule_) {
    rule_ = rule;
    sweep_ = model::Update{{{0, static_cast<model::Unit>(program_.units)}}, rule};
    sweep_trip_.emplace(program_, sweep_, engine::Starts{}, false, false);
    sweep_trip_->prepare(memory_, penalties_);
  }
  sweep_.set_temperature(0, temperature);
  take(*sweep_trip_);
}

Array SearchBlock::read() {
  sweep_trip_.reset();
  const model::Schedule nothing;
  engine::Trip reading(program_, nothing, {}, false, true);
  reading.prepare(memory_, penalties_);
  take(reading);
  return reading.final_states(std::min(program_.plan.chains, program_.kernel().chains_per_block));
}

SearchChain::Program::Program(const model::Analysis& given, const Context& given_context)
    : ChainProgram(given, lower::tracked_search_repertoire(given.network), lower::tracked_search_plan(),
                   search_context(given_context)),
      analysis(given) {}

SearchChain::SearchChain(const Program& program, std::uint64_t seed, const Features* start)
    : forms_(program.analysis.forms()),
      block_(program, seed, start_from(program.analysis.network, start)),
      tally_(block_.memory<double>("tally")),
      form_values_(block_.memory<double>("form_values")) {}

Features SearchChain::best_features() const {
  const std::span features = block_.memory<std::int8_t>("best_features");
  return {features.begin(), features.end()};
}

void SearchChain::weigh_requirements(double weight) {
  for (std::size_t form = 0; form < forms_.size(); ++form) penalties()[form] = forms_[form].is_hard() ? weight : 0;
}

void SearchChain::descend(const Stops& stops, double magnitude) {
  weigh_requirements(magnitude > 0 ? overwhelming * magnitude : 1);
  for (int sweeps = 0; sweeps < (stops.are_due() ? sweeps_despite_stops : most_descent_sweeps); ++sweeps) {
    const double before = tally(Tally::moves);
    block_.sweep(model::UpdateRule::descent, 1);
    if (tally(Tally::moves) == before) return;
  }
}

std::span<const double> SearchChain::survey() {
  weigh_requirements(1);
  double& surveys = tally_[static_cast<std::size_t>(Tally::surveys)];
  surveys = 1;
  block_.sweep(model::UpdateRule::descent, 1);
  surveys = 0;
  return block_.memory<double>("survey");
}

}  // namespace nnp::optimise
