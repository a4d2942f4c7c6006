#include "runtime/methods/recommendation/training.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/methods/learning/fingerprint.h"
#include "runtime/methods/recommendation/catalogue.h"
#include "runtime/methods/recommendation/gradient.h"
#include "runtime/methods/recommendation/level_rows.h"

namespace nnp::recommendation {
namespace {

using learning::Method;
using Votes = std::vector<std::vector<Vote>>;

// The precisions of normal priors. That of a weight grows with the root of a user's number of ratings, which a hidden
// unit's field sums over.
constexpr double bias_prior = 1.5;
constexpr double weight_prior = 0.8;
// About what one rating adds to the curvature of the likelihood along a parameter.
constexpr double bias_curvature = 0.5;
constexpr double weight_curvature = 0.25;
constexpr double first_weight_size = 0.03;

bool all_zero(const std::vector<float>& values) {
  return std::ranges::all_of(values, [](float value) { return value == 0; });
}

// Items range from one rating to thousands, so each steps by its own curvature: at a rate of 1, an epoch moves it
// about as far as a Newton step would. A batch touches only the items that its users rated.
class RatingsLearner : public learning::Learner {
 public:
  RatingsLearner(const model::Network& start, RatingsRbm machine, Votes votes, const learning::Settings& settings,
                 const Context& context)
      : start_(start),
        settings_(settings),
        context_(context),
        machine_(std::move(machine)),
        votes_(std::move(votes)),
        chains_(settings.rule.method == Method::pcd ? votes_ : Votes()),
        width_(gradient_width(machine_)),
        counts_(machine_.items),
        hits_(machine_.items),
        sums_(machine_.items * width_),
        velocities_(sums_.size() + machine_.hidden) {
    start_from_data();
  }

  void learn(const learning::Batch& batch) override {
    std::vector<UserWork> work(batch.cases.size());
    parallel_for(context_, work.size(), [&](std::size_t at, std::size_t /*worker*/) {
      work[at] = work_for(batch.cases[at], derive_seed(batch.seed, at));
    });
    std::vector<std::uint32_t> touched;
    std::vector<float> hidden_sums(machine_.hidden);
    for (std::size_t at = 0; at < work.size(); ++at) {
      gather(votes_[batch.cases[at]], work[at].votes, touched);
      for (std::size_t j = 0; j < machine_.hidden; ++j) hidden_sums[j] += work[at].hidden_biases[j];
      if (!chains_.empty()) chains_[batch.cases[at]] = std::move(work[at].chain);
    }
    for (const std::uint32_t item : touched) move_item(item, batch.rate);
    for (std::size_t j = 0; j < machine_.hidden; ++j) {
      const double step = hidden_sums[j] / (bias_prior + bias_curvature * votes_.size());
      float& velocity = velocities_[sums_.size() + j];
      velocity = settings_.momentum * velocity + step;
      machine_.hidden_biases[j] += batch.rate * velocity;
    }
  }

  model::Network network() const override { return machine_.network(start_); }

  double largest_magnitude() const override {
    return std::max({learning::largest_magnitude_of(machine_.biases), learning::largest_magnitude_of(machine_.weights),
                     learning::largest_magnitude_of(machine_.hidden_biases)});
  }

  learning::Memory memory() const override {
    std::vector<std::uint32_t> levels;
    for (const std::vector<Vote>& chain : chains_) {
      for (const Vote vote : chain) levels.push_back(vote.level);
    }
    return {{"biases", learning::remembered(machine_.biases)},
            {"weights", learning::remembered(machine_.weights)},
            {"hidden_biases", learning::remembered(machine_.hidden_biases)},
            {"velocities", learning::remembered(velocities_)},
            {"chains", learning::remembered(levels)}};
  }

  void restore(const learning::Memory& memory) override {
    learning::recall(memory, "biases", machine_.biases);
    learning::recall(memory, "weights", machine_.weights);
    learning::recall(memory, "hidden_biases", machine_.hidden_biases);
    learning::recall(memory, "velocities", velocities_);
    std::vector<std::uint32_t> levels(chains_.empty() ? 0 : rating_count());
    learning::recall(memory, "chains", levels);
    auto level = levels.begin();
    for (std::vector<Vote>& chain : chains_) {
      for (Vote& vote : chain) vote.level = *level++;
    }
  }

 private:
  struct UserWork {
    std::vector<float> votes;
    std::vector<float> hidden_biases;
    std::vector<Vote> chain;
  };

  std::size_t rating_count() const { return std::accumulate(counts_.begin(), counts_.end(), std::size_t{0}); }

  void start_from_data() {
    const std::size_t levels = machine_.levels.size();
    std::vector<float> popularity(levels, 1);
    for (const std::vector<Vote>& votes : votes_) {
      for (const Vote vote : votes) {
        ++counts_[vote.item];
        ++popularity[vote.level];
      }
    }
    for (float& count : popularity) count = std::log(count / rating_count());
    usual_slope_ = std::inner_product(popularity.begin(), popularity.end(), machine_.scores.begin(), 0.0) / levels;
    weight_prior_ =
        weight_prior * std::sqrt(1.0 * rating_count() / votes_.size()) + settings_.weight_decay * votes_.size();

    if (all_zero(machine_.biases)) {
      for (std::size_t row = 0; row < machine_.biases.size(); ++row) machine_.biases[row] = popularity[row % levels];
    }
    if (!all_zero(machine_.weights)) return;
    Random random(settings_.seed);
    for (std::size_t item = 0; item < machine_.items; ++item) {
      for (std::size_t j = 0; j < machine_.hidden && counts_[item] > 0; ++j) {
        const double slope = first_weight_size * random.normal();
        for (std::size_t level = 0; level < levels; ++level)
          first_weight(item, j)[level * machine_.hidden] = slope * machine_.scores[level];
      }
    }
  }

  UserWork work_for(std::uint32_t user, std::uint64_t seed) const {
    const std::vector<Vote>& votes = votes_[user];
    UserWork work{std::vector<float>(votes.size() * width_), std::vector<float>(machine_.hidden)};
    const Gradient gradient{work.votes, work.hidden_biases};
    if (settings_.rule.method == Method::pseudolikelihood) {
      pseudolikelihood_gradient(machine_, votes, gradient);
    } else {
      work.chain = chains_.empty() ? votes : chains_[user];
      Random random(seed);
      contrastive_gradient(machine_, votes, work.chain, settings_.rule.sweeps, random, gradient);
    }
    return work;
  }

  void gather(const std::vector<Vote>& votes, const std::vector<float>& gradient, std::vector<std::uint32_t>& touched) {
    for (std::size_t at = 0; at < votes.size(); ++at) {
      const std::uint32_t item = votes[at].item;
      if (hits_[item]++ == 0) touched.push_back(item);
      for (std::size_t part = 0; part < width_; ++part) sums_[item * width_ + part] += gradient[at * width_ + part];
    }
  }

  float* first_weight(std::size_t item, std::size_t j) {
    return &machine_.weights[machine_.row(item, 0) * machine_.hidden + j];
  }

  void move_item(std::uint32_t item, double rate) {
    // An item meets its whole prior once in an epoch, in step with its ratings.
    const double share = 1.0 * std::exchange(hits_[item], 0) / counts_[item];
    // Of `count` parameters from `part` on, which have a row of `values` for each level.
    const auto move = [&](std::size_t part, std::size_t count, float* values, float centre, double prior,
                          double curvature) {
      const std::vector<double>& scores = machine_.scores;
      float* const slopes = &sums_[item * width_ + part];
      float* const velocities = &velocities_[item * width_ + part];
      sum_levels(scores, -share * prior / scores.size(), values, {slopes, count});
      const float pull = share * prior * centre;
      const float momentum = settings_.momentum;
      // With the rate in the divisor, the prior can never push a parameter past its centre.
      const float pace = 1 / (curvature * counts_[item] + prior * (0.5 + rate * share));
      for (std::size_t j = 0; j < count; ++j)
        velocities[j] = momentum * velocities[j] + (std::exchange(slopes[j], 0.0F) + pull) * pace;
      spread_over_levels(scores, rate, {velocities, count}, values);
    };
    move(0, 1, &machine_.biases[machine_.row(item, 0)], usual_slope_, bias_prior, bias_curvature);
    move(1, machine_.hidden, first_weight(item, 0), 0, weight_prior_, weight_curvature);
  }

  const model::Network& start_;
  const learning::Settings& settings_;
  const Context& context_;
  RatingsRbm machine_;
  Votes votes_;
  Votes chains_;  // of pcd, one for each user
  std::size_t width_;
  std::vector<std::uint32_t> counts_;  // of each item's ratings
  std::vector<std::uint32_t> hits_;    // the same within a batch
  std::vector<float> sums_;            // of a batch's gradients; zero between batches
  std::vector<float> velocities_;      // for each of sums_, then each hidden bias
  double usual_slope_ = 0;             // of the biases of an item that nobody rated
  double weight_prior_ = 0;
};

void fill_defaults(learning::Settings& settings, std::size_t users, std::size_t ratings) {
  if (!settings.batch) settings.batch = std::clamp<std::size_t>(users / 40, 1, 256);
  if (!settings.epochs) settings.epochs = std::clamp<std::size_t>(100'000 / ratings, 12, 200);
  if (!settings.rate) settings.rate = 1 - settings.momentum;
}

}  // namespace

learning::Trained train(const model::Network& network, const Ratings& ratings, learning::Settings settings,
                        const Context& context) {
  const Method method = settings.rule.method;
  if (method == Method::two_phase || method == Method::exact_gradient) {
    fail("ratings are learned by `pseudolikelihood()`, `cd(k)` or `pcd(k)`");
  }
  if (settings.rule.chains) fail("on ratings `pcd` keeps one chain for each user, so it takes no `chains`");
  if (settings.restarts) fail("training on ratings makes one run, so it takes no `restarts`");
  if (!settings.centre) fail("training on ratings is always centred");
  if (ratings.entries.empty()) fail("there are no ratings to learn from");
  if (const std::vector<double> levels = levels_of(ratings); levels.size() == 1) {
    throw Error(text("every rating is {}, and an item that is unrated is not disliked, so there is nothing to learn",
                     levels[0]))
        .with_note("add a lower rating for items that each user passed over, or for a random few of the unrated ones");
  }

  RatingsRbm machine(network);
  Votes votes = votes_of(ratings, item_labels(network), machine);
  std::erase_if(votes, [](const std::vector<Vote>& of_user) { return of_user.empty(); });
  const std::size_t users = votes.size();
  fill_defaults(settings, users, ratings.entries.size());
  const learning::Traits traits =
      settings.checkpoint ? traits_of(network, learning::fingerprint_of(ratings), settings) : learning::Traits();
  RatingsLearner learner(network, std::move(machine), std::move(votes), settings, context);
  return learning::run_epochs(learner, users, settings, traits, context);
}

}  // namespace nnp::recommendation
