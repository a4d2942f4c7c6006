#include "runtime/methods/learning/loop.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numbers>
#include <vector>

#include "runtime/base/interrupt.h"
#include "runtime/base/interrupt_scope.h"
#include "runtime/base/progress.h"
#include "runtime/base/random.h"
#include "runtime/methods/learning/checkpoint.h"

namespace nnp::learning {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t default_history_rows = 20;
constexpr std::size_t steps_between_checks = 128;
constexpr double most_steps = 1e15;

class Loop {
 public:
  Loop(Learner& learner, std::size_t case_count, const Settings& settings, const Traits& traits)
      : learner_(learner),
        settings_(settings),
        traits_(traits),
        order_(case_count),
        epoch_steps_((case_count + *settings.batch - 1) / *settings.batch),
        steps_(epoch_steps_ * *settings.epochs),
        // No data call for a field of a thousand, whose odds are past any number.
        largest_sound_(1000 + 10 * learner.largest_magnitude()),
        position_{settings.seed, 0, empty_history(settings.measures)} {
    if (std::isinf(largest_sound_)) fail("a bias or weight is too large to train from");
    if (static_cast<double>(epoch_steps_) * static_cast<double>(*settings.epochs) > most_steps) {
      fail("{} epochs would never end", *settings.epochs);
    }
  }

  Trained run(const Context& context) && {
    if (settings_.checkpoint) read_checkpoint(*settings_.checkpoint, traits_, learner_, position_);
    // A path that cannot be written is found out before any work can be lost.
    if (position_.step == 0) save();
    Progress progress(context, "training", static_cast<double>(steps_ - position_.step));
    try {
      shuffle();
      measure();
      while (position_.step < steps_) {
        check_interrupt();
        step();
        progress.advance(1);
      }
      check_divergence();
      save();
    } catch (const Interrupted&) {
      // Neither the process's interrupt nor a session's may stop the save too.
      postpone_interrupt();
      {
        const InterruptScope unheard(nullptr);
        save();
      }
      request_interrupt();
      throw;
    }
    return {learner_.network(), std::move(position_.history)};
  }

 private:
  std::size_t epoch() const { return position_.step / epoch_steps_; }

  // Rows are drawn by their weights, so no learner knows of those, and a heavy row makes no step unstable. Steps of the
  // golden ratio spread the offsets evenly, so that a few epochs make up for the rounding in each.
  void shuffle() {
    const double offset = Random(derive_seed(position_.seed, 4)).uniform() + std::numbers::phi * epoch();
    settings_.weights.draw(order_.size(), offset - std::floor(offset), order_);
    Random(derive_seed(derive_seed(position_.seed, 0), epoch())).shuffle(std::span(order_));
  }

  void step() {
    const std::size_t first = position_.step % epoch_steps_ * *settings_.batch;
    const double done = static_cast<double>(position_.step) / static_cast<double>(steps_);
    learner_.learn({.cases = std::span(order_).subspan(first, std::min(*settings_.batch, order_.size() - first)),
                    .rate = *settings_.rate + done * (settings_.final_rate - *settings_.rate),
                    .seed = derive_seed(derive_seed(position_.seed, 1), position_.step),
                    .step = position_.step,
                    .steps = steps_});
    ++position_.step;
    if (position_.step % steps_between_checks == 0) check_divergence();
    if (position_.step % epoch_steps_ == 0) shuffle();
    measure();
    if (settings_.checkpoint &&
        std::chrono::duration<double>(Clock::now() - last_save_).count() >= settings_.checkpoint_seconds) {
      save();
    }
  }

  void measure() {
    if (settings_.measures.empty() || position_.step % epoch_steps_ != 0) return;
    const std::size_t every = settings_.measure_every.value_or((*settings_.epochs - 1) / default_history_rows + 1);
    if (has_epoch(position_.history, epoch()) || (epoch() % every != 0 && position_.step < steps_)) return;
    check_divergence();
    add_row(position_.history, epoch(), settings_.measures, learner_.network());
  }

  void check_divergence() const {
    if (learner_.largest_magnitude() <= largest_sound_) return;
    const char* name = settings_.final_rate > *settings_.rate ? "final_rate" : "rate";
    const double rate = std::max(settings_.final_rate, *settings_.rate);
    Error error(
        text("training diverged by epoch {} at {} = {:g}", (position_.step - 1) / epoch_steps_ + 1, name, rate));
    error.notes.push_back(text("try {} = {:.3g}", name, rate / 10));
    if (learner_.network().has_domain(model::Domain::gaussian)) {
      error.notes.emplace_back("data for gaussian units need a standard deviation near 1");
    }
    throw std::move(error);
  }

  void save() {
    if (!settings_.checkpoint) return;
    check_divergence();
    write_checkpoint(*settings_.checkpoint, traits_, learner_, position_);
    last_save_ = Clock::now();
  }

  Learner& learner_;
  const Settings& settings_;
  const Traits& traits_;
  std::vector<std::uint32_t> order_;  // of the cases in this epoch
  std::size_t epoch_steps_;
  std::size_t steps_;
  double largest_sound_;
  Position position_;
  Clock::time_point last_save_ = Clock::now();
};

}  // namespace

Trained run_epochs(Learner& learner, std::size_t case_count, const Settings& settings, const Traits& traits,
                   const Context& context) {
  return Loop(learner, case_count, settings, traits).run(context);
}

}  // namespace nnp::learning
