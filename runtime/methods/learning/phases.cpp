#include "runtime/methods/learning/phases.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/lower/restricted/layers.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/random.h"

namespace nnp::learning {
namespace {

using model::Domain;
using model::Group;
using model::Network;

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

// The first `count` states, taken again and again if there are fewer.
Array first_states(const Array& states, std::size_t count) {
  const std::size_t units = states.shape().back();
  std::vector<std::size_t> starts(count);
  for (std::size_t item = 0; item < count; ++item) starts[item] = item * units % states.size();
  return states.take({count, units}, starts, units);
}

}  // namespace

Phases::Phases(const Network& network, Cases cases, const LearningRule& rule, std::string layout,
               const Context& context)
    : cases_(std::move(cases)),
      method_(rule.method),
      chains_(*rule.chains),
      units_(network.unit_count()),
      layout_(std::move(layout)),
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
  if (method_ != Method::pcd) return;
  free_ = Array({chains_, units_}, std::vector<double>(element_count(Shape{chains_, units_})));
  std::vector<GroupSlots> groups;
  groups.reserve(network.groups.size());
  for (const Group& group : network.groups) groups.push_back({&group, group.rows.begin});
  jumps_.emplace(Mixture(groups, network.row_count(), network.row_count(), Mixture::Follows::states),
                 needs_jumps_at_every_batch(network));
}

Phases::Drawn Phases::draw(const Model& model, const Batch& batch) {
  Drawn drawn{clamped_phase(model, batch)};
  drawn.free = free_phase(model, batch, drawn.clamped);
  if (jumps_) {
    const bool jumps = jumps_->are_due(batch);
    free_ = jumps ? jump(model, batch, drawn.clamped, drawn.free) : drawn.free.reshaped({chains_, units_});
    are_resident_ = !jumps;
  }
  if (method_ != Method::two_phase) keep(batch, drawn.clamped);
  return drawn;
}

Memory Phases::memory() const {
  Memory memory{{"hidden", remembered(hidden_)}, {"chains", remembered(free_.to_vector())}};
  cases_.remember(memory);
  if (jumps_) jumps_->remember(memory);
  return memory;
}

void Phases::restore(const Memory& memory) {
  cases_.restore(memory);
  if (jumps_) jumps_->restore(memory);
  recall(memory, "hidden", hidden_);
  std::vector<double> chains(free_.size());
  recall(memory, "chains", chains);
  free_ = Array(free_.shape(), std::move(chains));
  are_resident_ = false;
}

// Without starts, the chains go on from where they are.
Array Phases::sample(const Model& model, Purpose purpose, std::size_t chains, std::uint64_t seed,
                     std::optional<engine::Starts> starts) {
  const bool clamps = purpose == Purpose::clamped;
  const model::Schedule& schedule = clamps ? clamped_schedule_ : free_schedule_;
  auto found = samplers_.find({purpose, chains});
  if (found == samplers_.end()) {
    const engine::ChainPlan plan{.chains = chains, .clamps = clamps, .changing_weights = true, .layout = layout_};
    const model::Analysis analysis(model.structure, check_interrupt);
    found = samplers_.try_emplace({purpose, chains}, analysis, schedule, plan, context_).first;
  }
  engine::ChainBatch& sampler = found->second;
  model.give_weights(sampler);
  // Loading draws numbers, so it has a run to itself, or a resumed run would part from an unbroken one.
  if (starts) {
    sampler.load(*std::move(starts));
    if (purpose == Purpose::free && jumps_) sampler.run({}, seed);
  }
  return sampler.run(schedule, seed, engine::ChainBatch::Gives::final_states_too).states;
}

Array Phases::clamped_phase(const Model& model, const Batch& batch) {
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
  engine::Starts starts{.clamp = Array({chains, units_}, std::move(clamp))};
  if (method_ != Method::two_phase) starts.start = Array({chains, units_}, std::move(start));
  return sample(model, Purpose::clamped, chains, derive_seed(batch.seed, 1), std::move(starts));
}

// A probability becomes a toss of its coin.
void Phases::read_case(std::size_t row, std::span<double> state, Random& coins) {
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

Array Phases::free_phase(const Model& model, const Batch& batch, const Array& clamped) {
  const std::size_t chains = method_ == Method::cd ? batch.cases.size() : chains_;
  std::optional<engine::Starts> starts;
  if (method_ == Method::two_phase) {
    starts.emplace();
  } else if (method_ == Method::cd || batch.step == 0) {
    starts = {.start = first_states(clamped, chains)};
  } else if (!are_resident_) {
    starts = {.start = free_};
  }
  are_resident_ = false;
  return sample(model, Purpose::free, chains, derive_seed(batch.seed, 2), std::move(starts));
}

Array Phases::jump(const Model& model, const Batch& batch, const Array& clamped, const Array& free) {
  const Network& network = model.structure;
  std::vector<float> chains = slots_of(network, free);
  // A free sweep takes away the noise of each row, which the mixture would learn by heart though the model has not.
  const std::size_t count = std::min(batch.cases.size(), Mixture::most_cases_at_once);
  const Array near_data = sample(model, Purpose::near_data, count, derive_seed(batch.seed, 4),
                                 engine::Starts{.start = first_states(clamped, count)});
  jumps_->run(batch, slots_of(network, near_data), chains,
              [&](std::span<float> slots) { return model.log_weights(states_of(network, slots)); });
  return states_of(network, chains);
}

void Phases::keep(const Batch& batch, const Array& clamped) {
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

}  // namespace nnp::learning
