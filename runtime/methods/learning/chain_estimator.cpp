#include "runtime/methods/learning/chain_estimator.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "compiler/lower/restricted/layers.h"
#include "compiler/model/rows.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/random.h"
#include "runtime/engine/assessment.h"
#include "runtime/engine/chain_batch.h"
#include "runtime/methods/learning/jumps.h"

namespace nnp::learning {
namespace {

using model::Domain;
using model::Group;
using model::Network;
using model::Row;

// At each visit to a row of data, going on from the last.
constexpr std::uint64_t clamped_sweeps = 5;

bool is_hidden(const Group& group) { return group.role == model::Role::hidden; }

// In a restricted network, such a sweep from the data is a reconstruction.
model::Schedule visible_first_sweeps(const Network& network, std::uint64_t count) {
  model::Schedule sweep;
  for (const bool hidden : {false, true}) {
    std::vector<model::Range> who;
    for (const Group& group : network.groups) {
      if (is_hidden(group) == hidden) who.push_back(group.units);
    }
    if (!who.empty()) sweep.add(model::Update{who});
  }
  return repeated(count, sweep);
}

const model::Update* stochastic_update(const model::Step& step) {
  const auto* update = std::get_if<model::Update>(&step);
  return update != nullptr && is_stochastic(update->rule) ? update : nullptr;
}

// Without what comes after the last step or loop that draws or records a state.
void drop_idle_end(model::Schedule& schedule) {
  std::size_t end = 0;
  for (std::size_t first = 0, next = 0; first < schedule.size(); first = next) {
    next = schedule.after(first);
    for (std::size_t index = first; index < next; ++index) {
      const model::Step step = schedule[index];
      if (stochastic_update(step) != nullptr || std::holds_alternative<model::RecordState>(step)) end = next;
    }
  }
  schedule.truncate(end);
}

// That of the update before the last state that is taken.
double last_temperature(const model::Schedule& schedule) {
  std::optional<double> drawn_at;
  std::optional<double> taken_at;
  const auto take = [&] {
    if (!drawn_at) {
      fail(
          "the schedule of `two_phase` must update by `gibbs` or `metropolis` just before its states are taken, as a "
          "descent, like the one that ends `Anneal`, gives no statistics");
    }
    taken_at = drawn_at;
  };
  for (std::size_t index = 0; index < schedule.size(); ++index) {
    match(
        schedule[index],
        [&](const model::Update& update) {
          drawn_at = is_stochastic(update.rule) ? std::optional(update.temperature) : std::nullopt;
        },
        [](model::BeginRepeat) {}, [](model::EndRepeat) {}, [](model::BeginStable) {},
        [&](model::EndStable) { drawn_at.reset(); }, [&](model::RecordState) { take(); },
        [](const model::RecordNumber&) {}, [](model::Exchange) {});
  }
  if (!taken_at) take();
  return *taken_at;
}

// Weights are for a temperature of 1, so that is where the schedule must be when its states are taken.
model::Schedule ending_at_one(model::Schedule schedule) {
  drop_idle_end(schedule);
  const double last = last_temperature(schedule);
  if (std::isinf(last)) fail("the schedule of `two_phase` must end at a finite temperature");
  for (std::size_t index = 0; index < schedule.size(); ++index) {
    if (stochastic_update(schedule[index]) != nullptr) schedule.set_temperature(index, schedule.values()[index] / last);
  }
  return schedule;
}

// Each row's feature in each state of a phase.
class Features {
 public:
  Features(const Network& network, const Array& states)
      : count_(states.size() / network.unit_count()),
        stride_((count_ + lanes - 1) / lanes * lanes),
        features_(stride_ * network.row_count()) {
    std::vector<double> state(network.unit_count());
    for (std::size_t item = 0; item < count_; ++item) {
      states.copy_to(item * state.size(), state);
      std::size_t place = item;
      for_each_feature(network, state,
                       [&](double feature) { features_[std::exchange(place, place + stride_)] = feature; });
    }
  }

  double mean(Row row) const {
    return average([&](std::size_t item) { return features_[row * stride_ + item]; });
  }
  double mean_product(Row from, Row to) const {
    return average([&](std::size_t item) { return features_[from * stride_ + item] * features_[to * stride_ + item]; });
  }

 private:
  static constexpr std::size_t lanes = 8;

  double average(const auto& term) const {
    std::array<float, lanes> sums{};
    for (std::size_t first = 0; first < stride_; first += lanes) {
      for (std::size_t lane = 0; lane < lanes; ++lane) sums[lane] += term(first + lane);
    }
    double total = 0;
    for (const float sum : sums) total += sum;
    return total / static_cast<double>(count_);
  }

  std::size_t count_;
  std::size_t stride_;
  std::vector<float> features_;
};

// From states to their features, with spins as bits.
std::vector<float> slots_of(const Network& network, const Array& states) {
  std::vector<float> slots(states.size() / network.unit_count() * network.row_count());
  std::vector<double> state(network.unit_count());
  for (std::size_t item = 0; item * state.size() < states.size(); ++item) {
    states.copy_to(item * state.size(), state);
    for (const Group& group : network.groups) {
      lower::encode_units(group, std::span(state).subspan(group.units.begin, group.units.size()),
                          std::span(slots).subspan(item * network.row_count() + group.rows.begin));
    }
  }
  return slots;
}

Array states_of(const Network& network, std::span<const float> slots) {
  std::vector<double> states;
  states.reserve(slots.size());
  for (std::size_t first = 0; first < slots.size(); first += network.row_count()) {
    for (const Group& group : network.groups) {
      for (std::size_t unit = 0; unit < group.units.size(); ++unit)
        states.push_back(lower::decode_unit(group, unit, slots.subspan(first + group.rows.begin)));
    }
  }
  return {{slots.size() / network.row_count(), network.unit_count()}, std::move(states)};
}

class ChainEstimator : public Estimator {
 public:
  ChainEstimator(const Network& network, Cases cases, const LearningRule& rule, const Context& context)
      : cases_(std::move(cases)),
        method_(rule.method),
        chains_(*rule.chains),
        units_(network.unit_count()),
        context_(context) {
    const bool fresh = method_ == Method::two_phase;
    free_schedule_ = fresh ? ending_at_one(rule.schedule) : visible_first_sweeps(network, rule.sweeps);
    clamped_schedule_ = fresh ? free_schedule_ : visible_first_sweeps(network, clamped_sweeps);
    for (const Group& group : network.groups) {
      for (model::Unit unit = group.units.begin; is_hidden(group) && unit < group.units.end; ++unit) {
        hidden_units_.push_back(unit);
      }
    }
    if (!fresh) hidden_.resize(element_count(Shape{cases_.count(), hidden_units_.size()}), unknown);
    free_.resize(element_count(Shape{chains_, units_}) * (method_ == Method::pcd ? 1 : 0));
    if (method_ != Method::pcd) return;
    std::vector<GroupSlots> groups;
    groups.reserve(network.groups.size());
    for (const Group& group : network.groups) groups.push_back({&group, group.rows.begin});
    jumps_.emplace(Mixture(groups, network.row_count(), network.row_count(), Mixture::Follows::states),
                   needs_jumps_at_every_batch(network));
  }

  void estimate(const Network& network, const Batch& batch, std::span<double> gradient,
                std::span<double> means) override {
    const Array clamped = clamped_phase(network, batch);
    const Array free = free_phase(network, batch, clamped);
    if (jumps_) (jumps_->are_due(batch) ? jump(network, batch, clamped, free) : free).copy_to(0, free_);
    if (method_ != Method::two_phase) keep(batch, clamped);

    const Features wanted(network, clamped);
    const Features made(network, free);
    std::size_t index = 0;
    for (; index < means.size(); ++index) {
      means[index] = wanted.mean(index);
      gradient[index] = means[index] - made.mean(index);
    }
    model::for_each_connection(network, [&](Row from, Row to, double) {
      gradient[index++] = wanted.mean_product(from, to) - made.mean_product(from, to);
    });
  }

  Memory memory() const override {
    Memory memory{{"hidden", remembered(hidden_)}, {"chains", remembered(free_)}};
    cases_.remember(memory);
    if (jumps_) jumps_->remember(memory);
    return memory;
  }

  void restore(const Memory& memory) override {
    cases_.restore(memory);
    if (jumps_) jumps_->restore(memory);
    recall(memory, "hidden", hidden_);
    recall(memory, "chains", free_);
  }

 private:
  // The clamped phase is the one with a clamp. Only a short last batch has another number of chains.
  Array sample(const Network& network, const model::Schedule& schedule, std::size_t chains, engine::RunInputs inputs) {
    const model::Analysis analysis(network, check_interrupt);
    const engine::ChainPlan plan{.chains = chains, .clamps = inputs.starts.clamp.has_value(), .changing_weights = true};
    const auto [found, is_new] = batches_.try_emplace({plan.clamps, chains}, analysis, schedule, plan, context_);
    engine::ChainBatch& batch = found->second;
    if (!is_new) batch.set_weights(analysis);
    batch.load(std::move(inputs.starts));
    return batch.run(schedule, inputs.seed, engine::ChainBatch::Gives::final_states_too).states;
  }

  Array clamped_phase(const Network& network, const Batch& batch) {
    const std::size_t rows = batch.cases.size();
    const bool sampled = !hidden_units_.empty() || cases_.has_unknowns();
    // A few rows are each run several times, so that this phase is no noisier than the other.
    const std::size_t chains = method_ == Method::two_phase ? rows * std::max<std::size_t>(1, chains_ / rows) : rows;
    std::vector<double> start(chains * units_, unknown);
    Random coins(derive_seed(batch.seed, 0));
    for (std::size_t chain = 0; chain < chains; ++chain) {
      read_case(batch.cases[chain % rows], std::span(start).subspan(chain * units_, units_), coins);
    }
    if (!sampled) return {{chains, units_}, std::move(start)};

    std::vector<double> clamp = start;
    for (std::size_t chain = 0; chain < chains; ++chain) {
      const std::size_t row = batch.cases[chain % rows];
      cases_.for_each_unknown(row, [&](const Group& group, std::size_t unit, double) {
        clamp[chain * units_ + group.units.begin + unit] = unknown;
      });
      for (std::size_t index = 0; index < hidden_units_.size() && !hidden_.empty(); ++index) {
        start[chain * units_ + hidden_units_[index]] = hidden_[row * hidden_units_.size() + index];
      }
    }
    engine::RunInputs inputs{.seed = derive_seed(batch.seed, 1),
                             .starts = {.clamp = Array({chains, units_}, std::move(clamp))}};
    if (method_ != Method::two_phase) inputs.starts.start = Array({chains, units_}, std::move(start));
    return sample(network, clamped_schedule_, chains, std::move(inputs));
  }

  // A probability becomes a toss of its coin.
  void read_case(std::size_t row, std::span<double> state, Random& coins) {
    values_.resize(cases_.width());
    cases_.read(row, values_);
    for (const auto& [group, column] : cases_.groups()) {
      const bool tossed = cases_.has_probabilities() && group.domain == Domain::binary;
      for (std::size_t unit = 0; unit < group.units.size(); ++unit) {
        const double value = values_[column + unit];
        state[group.units.begin + unit] = tossed ? static_cast<double>(coins.uniform() < value) : value;
      }
    }
  }

  Array free_phase(const Network& network, const Batch& batch, const Array& clamped) {
    engine::RunInputs inputs{.seed = derive_seed(batch.seed, 2)};
    const std::size_t chains = method_ == Method::cd ? batch.cases.size() : chains_;
    if (method_ == Method::pcd && batch.step > 0) {
      inputs.starts.start = Array({chains, units_}, free_);
    } else if (method_ != Method::two_phase) {
      std::vector<std::size_t> starts(chains);
      for (std::size_t chain = 0; chain < chains; ++chain) starts[chain] = chain % batch.cases.size() * units_;
      inputs.starts.start = clamped.take({chains, units_}, starts, units_);
    }
    return sample(network, free_schedule_, chains, std::move(inputs));
  }

  Array jump(const Network& network, const Batch& batch, const Array& clamped, const Array& free) {
    std::vector<float> chains = slots_of(network, free);
    // A free sweep takes away the noise of each row, which the mixture would learn by heart though the model has not.
    const Array near_data =
        sample(network, free_schedule_, batch.cases.size(), {derive_seed(batch.seed, 4), {.start = clamped}});
    jumps_->run(batch, slots_of(network, near_data), chains, [&](std::span<float> slots) {
      std::vector<double> energies =
          engine::assess(network, states_of(network, slots), context_, engine::Offset::left_out).energies;
      std::ranges::transform(energies, energies.begin(), std::negate{});
      return energies;
    });
    return states_of(network, chains);
  }

  void keep(const Batch& batch, const Array& clamped) {
    for (std::size_t item = 0; item < batch.cases.size(); ++item) {
      const std::size_t row = batch.cases[item];
      cases_.for_each_unknown(row, [&](const Group& group, std::size_t unit, double& guess) {
        guess = clamped[item * units_ + group.units.begin + unit];
      });
      for (std::size_t index = 0; index < hidden_units_.size(); ++index) {
        hidden_[row * hidden_units_.size() + index] = clamped[item * units_ + hidden_units_[index]];
      }
    }
  }

  Cases cases_;
  Method method_;
  std::size_t chains_;
  std::size_t units_;
  Context context_;
  model::Schedule clamped_schedule_;
  model::Schedule free_schedule_;
  std::map<std::pair<bool, std::size_t>, engine::ChainBatch> batches_;
  std::vector<model::Unit> hidden_units_;
  std::vector<double> hidden_;  // where each row's clamped chain stopped
  std::vector<double> free_;    // the chains of pcd
  std::optional<Jumps> jumps_;
  std::vector<double> values_;
};

}  // namespace

std::unique_ptr<Estimator> make_chain_estimator(const Network& network, Cases cases, const LearningRule& rule,
                                                const Context& context) {
  return std::make_unique<ChainEstimator>(network, std::move(cases), rule, context);
}

}  // namespace nnp::learning
