#include "runtime/methods/inference/ladders.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/array/selection.h"
#include "runtime/array/writer.h"
#include "runtime/base/progress.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::inference {
namespace {

// A round of swaps needs every replica's energy, which costs a sweep or two.
constexpr std::uint64_t sweeps_per_round = 4;
constexpr double round_cost_in_sweeps = 2;

constexpr double wanted_refusal_rate = 0.45;
constexpr double max_rungs = 128;
constexpr int tuning_passes = 5;
constexpr std::uint64_t tuning_rounds = 24;

std::vector<double> logs_of(std::vector<double> values) {
  for (double& value : values) value = std::log(value);
  return values;
}

// The same first and last temperatures, with `rungs` in all at equal distances; `lengths` are the present distances.
std::vector<double> respace(const std::vector<double>& temperatures, std::span<const double> lengths,
                            std::size_t rungs) {
  std::vector<double> spaced = spread_evenly(logs_of(temperatures), lengths, rungs);
  for (double& temperature : spaced) temperature = std::exp(temperature);
  spaced.front() = temperatures.front();
  spaced.back() = temperatures.back();
  return spaced;
}

}  // namespace

Ladders::Ladders(TargetDistribution target, Options options, const Array& start, std::uint64_t seed)
    : Chains(std::move(target)), options_(std::move(options)), ladders_(start.shape().front()), random_(seed) {
  rebuild(cycle_rows(start, rungs() * ladders_));
}

std::vector<double> Ladders::first_guess(const TargetDistribution& target, std::optional<double> hottest) {
  const double top =
      hottest ? *hottest : std::max(melting_temperature(target.analysis, target.penalties), 2 * target.temperature);
  const double rungs = std::clamp(std::sqrt(target.network.unit_count()), 4.0, max_rungs / 4);
  return respace({target.temperature, top}, std::vector{1.0}, static_cast<std::size_t>(rungs));
}

void Ladders::rebuild(Array states) {
  batch_.emplace(target_.analysis, model::Schedule{rounds(2 * sweeps_per_round), engine::record_sampled_energy()},
                 engine::plan_for(target_.network, ladders_, target_.clamp), target_.context);
  batch_->set_penalties(target_.penalties);
  batch_->load({std::move(states), target_.clamp});
  descents_ = 0;
  forget_swaps();
}

void Ladders::forget_swaps() {
  offers_.assign(rungs() - 1, 0);
  acceptances_.assign(rungs() - 1, 0);
}

double Ladders::cost() const {
  const double sweep = rungs() * ladders_ * sweep_cost(target_.network);
  return sweep * (1 + round_cost_in_sweeps / sweeps_per_round);
}

model::Schedule Ladders::rounds(std::uint64_t sweeps) const {
  const model::Update sweep{.who = {{0, target_.network.unit_count()}},
                            .temperature = options_.temperatures.front(),
                            .ladder = options_.temperatures};
  const auto round = [&](std::uint64_t length) { return model::Schedule{repeated(length, sweep), model::Exchange{}}; };
  model::Schedule all = repeated(sweeps / sweeps_per_round, round(sweeps_per_round));
  if (sweeps % sweeps_per_round != 0) all.append(round(sweeps % sweeps_per_round));
  return all;
}

engine::Draws Ladders::run(const model::Schedule& schedule, engine::ChainBatch::Gives gives) {
  using lower::ExchangeTally;
  engine::Draws draws = batch_->run(schedule, random_.bits(), gives);
  for (std::size_t row = 0; row < (rungs() - 1) * ladders_; ++row) {
    offers_[row / ladders_] += draws.tally(row, ExchangeTally::offers);
    acceptances_[row / ladders_] += draws.tally(row, ExchangeTally::chances);
    descents_ += draws.tally(row, ExchangeTally::arrivals);
  }
  return draws;
}

void Ladders::restart(Array given) {
  const Array old = states();
  ArrayWriter all(old.shape(), !target_.network.has_domain(model::Domain::gaussian));
  all.append(given, 0, given.size());
  all.append(old, given.size(), old.size() - given.size());
  rebuild(std::move(all).finish());
}

void Ladders::advance(std::uint64_t sweeps) { run(rounds(sweeps), engine::ChainBatch::Gives::records); }

Records Ladders::record(std::size_t records, std::uint64_t every) {
  const std::size_t kept = ladders_ * (options_.records_all_rungs ? rungs() : 1);
  const std::size_t units = target_.network.unit_count();
  const Shape by_record{records, kept, units};
  ArrayWriter records_made(by_record, !target_.network.has_domain(model::Domain::gaussian));
  std::vector<double> energies(records * kept);
  Progress progress(target_.context, "tempering", records);
  const model::Schedule schedule{rounds(every), engine::record_sampled_energy()};
  for (std::size_t record = 0; record < records; ++record) {
    const engine::Draws draws = run(schedule, engine::ChainBatch::Gives::final_states_too);
    progress.advance(1);
    records_made.append(draws.final_states, 0, kept * units);
    const Array& found = draws.numbers.begin()->second;
    for (std::size_t chain = 0; chain < kept; ++chain) energies[chain * records + record] = found[chain];
  }
  return {gather(std::move(records_made).finish(), transposing(by_record, std::array<std::size_t, 3>{1, 0, 2})),
          Array({kept, records}, std::move(energies))};
}

std::vector<double> Ladders::swap_rates() const {
  std::vector<double> rates(offers_.size());
  std::ranges::transform(acceptances_, offers_, rates.begin(), std::divides{});
  return rates;
}

// The rate of refusals between two rungs grows like a distance (Syed and others' communication barrier).
void Ladders::adapt() {
  if (!options_.adapts) return forget_swaps();
  std::vector<double> lengths = swap_rates();
  for (double& length : lengths) length = 1.001 - length;
  const double wanted = std::clamp(std::ceil(sum(lengths) / wanted_refusal_rate) + 1, 2.0, max_rungs);
  const bool near_enough = std::abs(wanted - rungs()) <= rungs() / 8.0;
  const std::vector<double> former = options_.temperatures;
  options_.temperatures = respace(former, lengths, near_enough ? rungs() : static_cast<std::size_t>(wanted));
  if (near_enough) return forget_swaps();

  std::vector<std::size_t> sources;
  for (const double temperature : options_.temperatures) {
    const std::size_t rung = std::lower_bound(former.begin(), former.end() - 1, temperature) - former.begin();
    for (std::size_t ladder = 0; ladder < ladders_; ++ladder) sources.push_back(rung * ladders_ + ladder);
  }
  rebuild(take_rows(states(), sources));
}

bool Ladders::tune(double budget) {
  for (int pass = 0; options_.adapts && pass < tuning_passes; ++pass) {
    advance(tuning_rounds * sweeps_per_round / 2);
    forget_swaps();
    advance(tuning_rounds * sweeps_per_round);
    adapt();
    // Refusals turn a replica back, so at best its round trip takes about twice the square of the rungs in rounds.
    const double least_rounds = 0.75 * rungs() * rungs();
    if (least_rounds * sweeps_per_round * cost() > budget) return false;
  }
  return true;
}

std::unique_ptr<Chains> Ladders::first(std::size_t few) {
  std::vector<std::size_t> sources;
  for (std::size_t place = 0; place < rungs() * ladders_; ++place) {
    if (place % ladders_ < few) sources.push_back(place);
  }
  const Array now = states();
  auto copy = std::make_unique<Ladders>(target_, options_, cycle_rows(now, few), random_.bits());
  copy->batch_->load({take_rows(now, sources), target_.clamp});
  return copy;
}

}  // namespace nnp::inference
