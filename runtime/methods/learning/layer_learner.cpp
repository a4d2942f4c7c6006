#include "runtime/methods/learning/layer_learner.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "compiler/lower/restricted/contrast.h"
#include "compiler/lower/restricted/layers.h"
#include "compiler/lower/restricted/mean_field.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/random.h"
#include "runtime/base/wide.h"
#include "runtime/execute/executable.h"
#include "runtime/methods/learning/centring.h"
#include "runtime/methods/learning/gpu_steps.h"
#include "runtime/methods/learning/jumps.h"
#include "runtime/methods/learning/parameters.h"

namespace nnp::learning {
namespace {

using lower::Floats;
using lower::Layer;
using lower::tile_lanes;

constexpr std::size_t most_call_chains = 128;
// In weights times chains: below the first, threads cost more than they save; the second takes a moment.
constexpr double least_shared_work = 1e6;
constexpr double most_call_work = 2e9;
// At each visit to a row with a `?`.
constexpr std::int64_t guessing_sweeps = 2;

std::size_t parts(std::size_t count, std::size_t size) { return (count + size - 1) / size; }

std::size_t whole_streams(std::size_t chains) { return parts(chains, lower::stream_chains) * lower::stream_chains; }

// Adds up `count` rows that begin `stride` apart.
NNP_WIDE void sum_rows(const float* rows, std::size_t count, std::size_t stride, std::span<float> sums) {
  for (std::size_t column = 0; column < sums.size(); column += tile_lanes) {
    std::array<float, tile_lanes> tile{};
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t lane = 0; lane < tile_lanes; ++lane) tile[lane] += rows[row * stride + column + lane];
    }
    std::ranges::copy(tile, &sums[column]);
  }
}

// What is kept for each slot of a layer.
struct Slots {
  Slots(const Layer& layer, std::size_t shift_rows)
      : velocity(layer.width()),
        offsets(layer.width()),
        means(layer.width()),
        changes(layer.width()),
        shifts(shift_rows * layer.width()) {
    // Without centring, this is where a spin is 0.
    for (std::size_t slot = 0; slot < offsets.size(); ++slot) offsets[slot] = layer.is_spin(slot) ? 0.5 : 0;
  }

  void move_biases(const Layer& layer, std::span<float> biases, float rate, float momentum) {
    Floats shift(biases.size());
    sum_rows(shifts.data(), shifts.size() / shift.size(), shift.size(), shift);
    for (std::size_t slot = 0; slot < biases.size(); ++slot) {
      const float gradient = layer.scales[slot] * layer.scales[slot] * changes[slot] - shift[slot];
      velocity[slot] = momentum * velocity[slot] + gradient;
      biases[slot] += rate * velocity[slot];
    }
  }

  Floats velocity;
  Floats offsets;
  Floats means;    // in the clamped phase
  Floats changes;  // those means less the free phase's
  Floats shifts;
};

// A bit's step is that of its spin times the square of its scale.
Floats weight_gains(const model::Network& network, const lower::Layers& layers, std::size_t cells) {
  Floats gains(cells);
  layers.for_each_connection(network, [&](std::size_t e, std::size_t o, double) {
    const float scale = layers.even.scales[e] * layers.odd.scales[o];
    gains[layers.even.cell(e, o)] = scale * scale;
  });
  const auto odd = static_cast<std::size_t>(std::count(layers.is_odd.begin(), layers.is_odd.end(), true));
  const bool all_one = std::cmp_equal(std::ranges::count(gains, 1), odd * (network.row_count() - odd));
  return all_one ? Floats{} : gains;
}

std::vector<GroupSlots> odd_groups(const lower::Layers& layers) {
  std::vector<GroupSlots> groups;
  for (const lower::Part& part : layers.parts) {
    if (part.is_odd) groups.push_back({&part.group, layers.slot_of_row[part.group.rows.begin]});
  }
  return groups;
}

class LayerLearner : public Learner {
 public:
  LayerLearner(model::Network start, Cases cases, const Settings& settings, const Context& context)
      : start_(std::move(start)),
        cases_(std::move(cases)),
        settings_(settings),
        context_(context),
        layers_(lower::layers_of(start_).value()),
        weights_(lower::layer_weights(start_, layers_)),
        gains_(weight_gains(start_, layers_, weights_.up.size())),
        velocity_(settings.momentum > 0 ? weights_.up.size() : 0),
        even_slots_(layers_.even, 1),
        odd_slots_(layers_.odd, blocks()) {
    const std::size_t batch = *settings.batch;
    const std::size_t free_chains = persistent() ? *settings.rule.chains : batch;
    const std::size_t longest = std::max(batch, free_chains);
    plan_ = {.cases = batch + free_chains,
             .call_chains = std::min(longest, most_call_chains),
             .unknowns = cases_.has_unknowns(),
             .mean_field = settings.rule.mean_field == true,
             .probabilities = cases_.has_probabilities(),
             .gains = !gains_.empty(),
             .momentum = !velocity_.empty()};
    even_.resize(element_count(Shape{plan_.cases, even_width()}) + lower::update_slots);
    means_.resize(element_count(Shape{plan_.cases + 1, odd_width()}));
    odd_.resize(longest * odd_width());
    if (persistent()) {
      chains_.resize(free_chains * odd_width());
      jumps_.emplace(Mixture(odd_groups(layers_), odd_width(), even_width(), Mixture::Follows::means),
                     needs_jumps_at_every_batch(start_));
    }
    if (plan_.mean_field) {
      const std::vector<float> silent = lower::silent_values(layers_.even);
      starts_.assign(silent.begin(), silent.end());
    }
    if (has_held()) {
      even_held_.resize(longest * even_width());
      odd_held_.resize(longest * odd_width());
    }
    if (static_cast<double>(weights_.up.size() * longest) < least_shared_work) context_.threads = 1;

    const double rows = static_cast<double>(*settings.epochs) * static_cast<double>(cases_.count());
    const double instructions = rows * static_cast<double>(weights_.up.size()) * (settings.rule.sweeps + 1.0) / 8;
    const Executable phase(lower::lower_phase(layers_, plan_), context, instructions);
    const Executable update(lower::lower_update(layers_, plan_), context, instructions);
    for (std::size_t worker = 0; worker < worker_count(context_); ++worker) {
      bind_phase(phases_.emplace_back(phase));
      bind_update(updates_.emplace_back(update));
    }
    if (context.wants_gpu() && lower::suits_gpu(layers_, plan_)) {
      gpu_.emplace(layers_, plan_, longest, cases_, context);
      gpu_->put("gains", gains_);
      send_to_gpu();
    } else {
      context.on_cpu("training in layers with categorical units, mean field or `?`");
    }
    if (!jumps_) return;
    const Executable marginal(lower::lower_marginal(layers_, plan_), context, instructions / 16);
    for (std::size_t worker = 0; worker < worker_count(context_); ++worker) {
      Instance& kernel = marginals_.emplace_back(marginal);
      kernel.bind<float>("down", weights_.down);
      bind_biases(kernel);
    }
  }

  void learn(const Batch& batch) override {
    const std::size_t clamped = batch.cases.size();
    const std::size_t free = persistent() ? *settings_.rule.chains : clamped;
    const bool goes_on = persistent() && batch.step > 0;
    if (gpu_) return learn_on_gpu(batch, free, goes_on);
    run_phase({0, clamped, derive_seed(batch.seed, 0), 0, 1 + (guesses() ? guessing_sweeps : 0), !goes_on},
              batch.cases);
    if (goes_on) {
      std::ranges::copy(chains_, odd_.begin());
    } else {
      for (std::size_t index = clamped * odd_width(); index < free * odd_width(); ++index) {
        odd_[index] = odd_[index - clamped * odd_width()];
      }
    }
    run_phase({clamped, free, derive_seed(batch.seed, 1), 1, std::int64_t{1} + settings_.rule.sweeps, persistent()},
              {});
    if (jumps_ && jumps_->are_due(batch)) jump(batch);

    std::copy_n(odd_.begin(), chains_.size(), chains_.begin());
    if (guesses()) keep_guesses(batch.cases);
    find_changes(clamped, free);
    for (Slots* slots : {&even_slots_, &odd_slots_}) {
      if (settings_.centre) follow_means<float>(slots->offsets, slots->means, batch.step);
    }
    follow_means<float>(starts_, even_slots_.means, batch.step);
    update(clamped + free, static_cast<float>(batch.rate));
  }

  model::Network network() const override {
    fetch_from_gpu();
    model::Network network = start_;
    set_parameters(network, lower::layer_parameters(start_, layers_, weights_));
    return network;
  }

  double largest_magnitude() const override {
    fetch_from_gpu();
    return std::max({largest_magnitude_of(weights_.up), largest_magnitude_of(weights_.even_biases),
                     largest_magnitude_of(weights_.odd_biases)});
  }

  Memory memory() const override {
    fetch_from_gpu();
    Memory memory;
    cases_.remember(memory);
    if (plan_.mean_field) memory[mean_field_mark] = remembered(std::array{1});
    if (jumps_) jumps_->remember(memory);
    for_each_kept(*this, [&](const char* name, const Floats& numbers) { memory[name] = remembered(numbers); });
    return memory;
  }

  void restore(const Memory& memory) override {
    cases_.restore(memory);
    if (jumps_) jumps_->restore(memory);
    for_each_kept(*this, [&](const char* name, Floats& numbers) { recall(memory, name, numbers); });
    send_to_gpu();
  }

 private:
  struct Phase {
    std::size_t first_case = 0;
    std::size_t chains = 0;
    std::uint64_t seed = 0;
    std::int64_t begin_sweep = 0;
    std::int64_t end_sweep = 0;
    bool is_continued = false;  // from its last odd values
  };

  // Checkpoints name the sides as they are in a restricted network.
  static void for_each_kept(auto& self, const auto& visit) {
    visit("up", self.weights_.up);
    visit("down", self.weights_.down);
    visit("velocity", self.velocity_);
    visit("chains", self.chains_);
    visit("visible_biases", self.weights_.even_biases);
    visit("visible_velocity", self.even_slots_.velocity);
    visit("visible_offsets", self.even_slots_.offsets);
    visit("hidden_biases", self.weights_.odd_biases);
    visit("hidden_velocity", self.odd_slots_.velocity);
    visit("hidden_offsets", self.odd_slots_.offsets);
    if (self.plan_.mean_field) visit("starts", self.starts_);
  }

  void send_to_gpu() {
    if (gpu_) for_each_kept(*this, [&](const char* name, const Floats& numbers) { gpu_->put(name, numbers); });
  }
  // While a GPU learns, the arrays here are only copies.
  void fetch_from_gpu() const {
    if (gpu_)
      for_each_kept(const_cast<LayerLearner&>(*this),
                    [&](const char* name, Floats& numbers) { gpu_->get(name, numbers); });
  }

  void learn_on_gpu(const Batch& batch, std::size_t free, bool goes_on) {
    const bool jumps = jumps_ && jumps_->are_due(batch);
    if (jumps) fetch_from_gpu();
    gpu_->run_phases({.seed = static_cast<std::int64_t>(batch.seed),
                      .clamped = std::ssize(batch.cases),
                      .free = static_cast<std::int64_t>(free),
                      .rate = batch.rate,
                      .momentum = settings_.momentum,
                      .decay = settings_.weight_decay,
                      .pull = settings_.centre ? pull_of_means(batch.step) : 0},
                     batch.cases, settings_.rule.sweeps, goes_on);
    if (jumps) {
      const std::span moved = std::span(odd_).first(chains_.size());
      gpu_->get("means", means_);
      gpu_->get("chains", moved);
      // The old chains are back in place in case the jumps are interrupted.
      gpu_->put("chains", chains_);
      jump(batch);
      gpu_->put("chains", moved);
    }
    gpu_->update();
  }

  bool persistent() const { return settings_.rule.method == Method::pcd; }
  std::size_t even_width() const { return layers_.even.width(); }
  std::size_t odd_width() const { return layers_.odd.width(); }
  std::size_t blocks() const { return parts(even_width(), lower::update_slots); }
  bool has_held() const { return plan_.unknowns || plan_.mean_field; }
  // Mean field takes a `?` for one more hidden unit.
  bool guesses() const { return plan_.unknowns && !plan_.mean_field; }
  // Those of a clamped case.
  template <typename Numbers>
  lower::Sides<typename Numbers::value_type> sides_of(std::size_t item, Numbers& even, Numbers& odd) const {
    return {std::span(even).subspan(item * even_width()), std::span(odd).subspan(item * odd_width())};
  }

  void bind_weights(Instance& kernel) {
    kernel.bind<float>("up", weights_.up);
    kernel.bind<float>("down", weights_.down);
    kernel.bind<float>("means", means_);
  }

  void bind_phase(Instance& kernel) {
    bind_weights(kernel);
    bind_biases(kernel);
    if (plan_.mean_field) kernel.bind<float>("even_starts", starts_);
  }

  void bind_biases(Instance& kernel) {
    kernel.bind<float>("even_biases", weights_.even_biases);
    kernel.bind<float>("odd_biases", weights_.odd_biases);
  }

  void bind_update(Instance& kernel) {
    bind_weights(kernel);
    kernel.bind<float>("even", even_);
    if (!layers_.even.has_gaussian()) kernel.bind<float>("even_means", even_slots_.means);
    if (plan_.gains) kernel.bind<float>("gains", gains_);
    if (plan_.momentum) kernel.bind<float>("velocity", velocity_);
    for (const auto& [name, slots] : {std::pair{"even", &even_slots_}, {"odd", &odd_slots_}}) {
      kernel.bind<float>(text("{}_offsets", name), slots->offsets);
      kernel.bind<float>(text("{}_changes", name), slots->changes);
      kernel.bind<float>(text("{}_shifts", name), slots->shifts);
    }
  }

  // The phase is clamped to the rows of data, or free if there are none.
  void run_phase(const Phase& phase, std::span<const std::uint32_t> rows) {
    const std::size_t calls = parts(parts(phase.chains, most_call_chains), phases_.size()) * phases_.size();
    const std::size_t call_chains = whole_streams(parts(phase.chains, calls));
    const auto call_sweeps =
        static_cast<std::int64_t>(most_call_work / static_cast<double>(weights_.up.size() * call_chains)) + 1;
    const std::array share{(rows.empty() ? -1.0F : 1.0F) / static_cast<float>(phase.chains)};
    parallel_for(context_, parts(phase.chains, call_chains), [&](std::size_t call, std::size_t worker) {
      const std::size_t first = call * call_chains;
      const std::size_t chains = std::min(call_chains, phase.chains - first);
      const std::size_t first_case = phase.first_case + first;
      if (!rows.empty()) clamp(rows.subspan(first, chains), first_case);
      Instance& kernel = phases_[worker];
      kernel.bind("share", std::span<const float>(share));
      kernel.bind("even", std::span(even_).subspan(first_case * even_width()));
      kernel.bind("odd", std::span(odd_).subspan(first * odd_width()));
      const auto bind_held = [&](const char* name, std::span<std::uint8_t> all, std::size_t width) {
        const std::span<std::uint8_t> held = all.subspan(first * width, chains * width);
        if (rows.empty()) std::ranges::fill(held, 0);
        kernel.bind(name, held);
      };
      if (has_held()) bind_held("even_held", even_held_, even_width());
      if (plan_.mean_field) bind_held("odd_held", odd_held_, odd_width());
      for (std::int64_t sweep = phase.begin_sweep; sweep < phase.end_sweep; sweep += call_sweeps) {
        check_interrupt();
        const auto job = std::bit_cast<std::array<std::int64_t, 7>>(lower::PhaseJob{
            static_cast<std::int64_t>(chains), static_cast<std::int64_t>(first_case), static_cast<std::int64_t>(first),
            static_cast<std::int64_t>(phase.seed), sweep, std::min(sweep + call_sweeps, phase.end_sweep),
            phase.end_sweep - (phase.is_continued ? 0 : 1)});
        kernel.bind("job", std::span<const std::int64_t>(job));
        kernel.call();
      }
    });
  }

  void clamp(std::span<const std::uint32_t> rows, std::size_t item) {
    std::vector<double> values(cases_.width());
    for (const std::uint32_t row : rows) {
      cases_.read(row, values);
      layers_.encode_row(values, sides_of(item, even_, odd_));
      if (has_held()) layers_.hold_visible(sides_of(item, even_held_, odd_held_));
      cases_.for_each_unknown(row, [&](const model::Group& group, std::size_t unit, double) {
        const auto held =
            layers_.from(group.first_row(group.units.begin + unit), sides_of(item, even_held_, odd_held_));
        std::ranges::fill(held.first(group.rows_per_unit()), 0);
      });
      ++item;
    }
  }

  // The mixture follows the odd means of the clamped phase, which lie in strips and are divided by their count.
  void jump(const Batch& batch) {
    const std::size_t clamped = batch.cases.size();
    const std::size_t lanes = lower::strip_lanes(layers_);
    std::vector<float> means(clamped * odd_width());
    for (std::size_t item = 0; item < clamped; ++item) {
      for (std::size_t slot = 0; slot < odd_width(); slot += lanes) {
        const float* shares = &means_[slot * (plan_.cases + 1) + item * lanes];
        std::transform(shares, shares + lanes, &means[item * odd_width() + slot],
                       [&](float share) { return share * static_cast<float>(clamped); });
      }
    }
    jumps_->run(batch, means, std::span(odd_).first(chains_.size()),
                [&](std::span<float> states) { return log_weights(states); });
  }

  // Of odd states, with the even units summed out.
  std::vector<double> log_weights(std::span<float> states) {
    std::vector<float> found(states.size() / odd_width());
    const std::size_t call_chains = std::min(plan_.call_chains, whole_streams(parts(found.size(), marginals_.size())));
    parallel_for(context_, parts(found.size(), call_chains), [&](std::size_t call, std::size_t worker) {
      check_interrupt();
      const std::size_t first = call * call_chains;
      const std::array chains{static_cast<std::int64_t>(std::min(call_chains, found.size() - first))};
      Instance& kernel = marginals_[worker];
      kernel.bind("chains", std::span<const std::int64_t>(chains));
      kernel.bind("odd", states.subspan(first * odd_width()));
      kernel.bind("log_weights", std::span(found).subspan(first));
      kernel.call();
    });
    return {found.begin(), found.end()};
  }

  void keep_guesses(std::span<const std::uint32_t> rows) {
    for (std::size_t item = 0; item < rows.size(); ++item) {
      cases_.for_each_unknown(rows[item], [&](const model::Group& group, std::size_t unit, double& guess) {
        guess = lower::decode_unit(group, unit, layers_.from(group.rows.begin, sides_of(item, even_, odd_)));
      });
    }
  }

  void find_changes(std::size_t clamped, std::size_t free) {
    Slots& even = even_slots_;
    sum_rows(even_.data(), clamped, even_width(), even.means);
    sum_rows(&even_[clamped * even_width()], free, even_width(), even.changes);
    for (std::size_t slot = 0; slot < even_width(); ++slot) {
      even.means[slot] /= static_cast<float>(clamped);
      even.changes[slot] = even.means[slot] - even.changes[slot] / static_cast<float>(free);
    }
    // The kernel has already given each case's odd means their sign and share.
    Slots& odd = odd_slots_;
    const std::size_t lanes = lower::strip_lanes(layers_);
    for (std::size_t slot = 0; slot < odd_width(); slot += lanes) {
      const float* strip = &means_[slot * (plan_.cases + 1)];
      sum_rows(strip, clamped, lanes, std::span(odd.means).subspan(slot, lanes));
      sum_rows(strip + clamped * lanes, free, lanes, std::span(odd.changes).subspan(slot, lanes));
    }
    for (std::size_t slot = 0; slot < odd_width(); ++slot) odd.changes[slot] += odd.means[slot];
  }

  void update(std::size_t cases, float rate) {
    const auto momentum = static_cast<float>(settings_.momentum);
    const std::array rates{rate, momentum, static_cast<float>(settings_.weight_decay)};
    parallel_for(context_, blocks(), [&](std::size_t block, std::size_t worker) {
      const std::array job{static_cast<std::int64_t>(block), static_cast<std::int64_t>(cases)};
      updates_[worker].bind("job", std::span<const std::int64_t>(job));
      updates_[worker].bind("rates", std::span<const float>(rates));
      updates_[worker].call();
    });
    even_slots_.move_biases(layers_.even, weights_.even_biases, rate, momentum);
    odd_slots_.move_biases(layers_.odd, weights_.odd_biases, rate, momentum);
  }

  model::Network start_;
  Cases cases_;
  Settings settings_;
  Context context_;
  lower::Layers layers_;
  lower::LayerWeights weights_;
  Floats gains_;     // empty when all are 1
  Floats velocity_;  // empty without momentum
  Slots even_slots_;
  Slots odd_slots_;
  lower::ContrastPlan plan_;

  Floats even_;  // of the clamped cases, then the free ones
  Floats odd_;   // of the phase at work
  Floats means_;
  Floats starts_;  // of mean field: the even side's running means, which most of its units are near
  Floats chains_;  // the odd values that pcd goes on from
  std::optional<Jumps> jumps_;
  std::optional<GpuSteps> gpu_;
  std::vector<std::uint8_t> even_held_;  // of the phase at work
  std::vector<std::uint8_t> odd_held_;
  std::vector<Instance> phases_;  // for each worker
  std::vector<Instance> updates_;
  std::vector<Instance> marginals_;
};

}  // namespace

bool runs_in_layers(const LearningRule& rule, const model::Network& network) {
  if (rule.method != Method::cd && rule.method != Method::pcd) return false;
  const std::optional<lower::Layers> layers = lower::layers_of(network);
  return layers && (rule.mean_field == true || (layers->is_restricted() && layers->is_dense()));
}

std::unique_ptr<Learner> make_layer_learner(model::Network start, Cases cases, const Settings& settings,
                                            const Context& context) {
  return std::make_unique<LayerLearner>(std::move(start), std::move(cases), settings, context);
}

}  // namespace nnp::learning
