#include "runtime/methods/inference/ladders.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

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
constexpr double fixed_round_cost = 3e4;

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
  make_batch(true, std::move(states));
  replicas_.resize(rungs() * ladders_);
  std::iota(replicas_.begin(), replicas_.end(), 0);
  descending_.assign(replicas_.size(), false);
  descents_ = 0;
  forget_swaps();
}

void Ladders::forget_swaps() {
  offers_.assign(rungs() - 1, 0);
  acceptances_.assign(rungs() - 1, 0);
}

double Ladders::cost() const {
  const double sweep = replicas_.size() * sweep_cost(target_.network);
  return sweep + (sweep * round_cost_in_sweeps + fixed_round_cost) / sweeps_per_round;
}

Array Ladders::states() {
  return batch_->run({}, random_.bits(), engine::ChainBatch::Gives::final_states_too).final_states;
}

void Ladders::restart(Array given) {
  const std::size_t units = target_.network.unit_count();
  const Array old = states();
  ArrayWriter all({replicas_.size(), units}, !target_.network.has_domain(model::Domain::gaussian));
  all.append(given, 0, given.size());
  for (const std::size_t replica : std::span(replicas_).subspan(given.shape().front()))
    all.append(old, replica * units, units);
  rebuild(std::move(all).finish());
}

void Ladders::sweep(std::uint64_t sweeps) {
  std::vector<double> temperatures(replicas_.size());
  for (std::size_t place = 0; place < replicas_.size(); ++place) {
    temperatures[replicas_[place]] = options_.temperatures[place / ladders_];
  }
  batch_->set_temperatures(std::move(temperatures));
  const model::Schedule round{gibbs_sweeps(target_.network, 1, sweeps), engine::record_sampled_energy()};
  energies_ = batch_->run(round, random_.bits()).numbers.begin()->second;
}

void Ladders::offer_swaps() {
  for (std::size_t rung = rounds_++ % 2; rung + 1 < rungs(); rung += 2) {
    const double gap = 1 / options_.temperatures[rung] - 1 / options_.temperatures[rung + 1];
    for (std::size_t place = rung * ladders_; place < (rung + 1) * ladders_; ++place) {
      std::size_t& colder = replicas_[place];
      std::size_t& hotter = replicas_[place + ladders_];
      const double probability = std::exp(std::min(0.0, gap * (energies_[colder] - energies_[hotter])));
      acceptances_[rung] += probability;
      if (random_.uniform() < probability) std::swap(colder, hotter);
    }
    offers_[rung] += ladders_;
  }
}

void Ladders::note_descents() {
  for (std::size_t ladder = 0; ladder < ladders_; ++ladder) {
    descents_ += descending_[replicas_[ladder]] ? 1 : 0;
    descending_[replicas_[ladder]] = false;
    descending_[replicas_[(rungs() - 1) * ladders_ + ladder]] = true;
  }
}

void Ladders::advance(std::uint64_t sweeps) {
  for (std::uint64_t done = 0; done < sweeps; done += sweeps_per_round) {
    sweep(std::min(sweeps_per_round, sweeps - done));
    offer_swaps();
    note_descents();
  }
}

Records Ladders::record(std::size_t records, std::uint64_t every) {
  const auto kept = std::span(replicas_).first(options_.records_all_rungs ? replicas_.size() : ladders_);
  const std::size_t units = target_.network.unit_count();
  const Shape by_record{records, kept.size(), units};
  ArrayWriter records_made(by_record, !target_.network.has_domain(model::Domain::gaussian));
  std::vector<double> energies(records * kept.size());
  Progress progress(target_.context, "tempering", records);
  for (std::size_t record = 0; record < records; ++record) {
    advance(every);
    progress.advance(1);
    const Array now = states();
    for (std::size_t chain = 0; chain < kept.size(); ++chain) {
      records_made.append(now, kept[chain] * units, units);
      energies[chain * records + record] = energies_[kept[chain]];
    }
  }
  return {gather(std::move(records_made).finish(), transposing(by_record, std::array<std::size_t, 3>{1, 0, 2})),
          Array({kept.size(), records}, std::move(energies))};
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
    sources.insert(sources.end(), &replicas_[rung * ladders_], &replicas_[rung * ladders_] + ladders_);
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
  for (std::size_t place = 0; place < replicas_.size(); ++place) {
    if (place % ladders_ < few) sources.push_back(replicas_[place]);
  }
  const Array now = states();
  auto copy = std::make_unique<Ladders>(target_, options_, cycle_rows(now, few), random_.bits());
  copy->batch_->load({take_rows(now, sources), target_.clamp});
  return copy;
}

}  // namespace nnp::inference
