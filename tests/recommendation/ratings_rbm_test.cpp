#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "runtime/methods/learning/parameters.h"
#include "runtime/methods/recommendation/gradient.h"

namespace nnp::recommendation {
namespace {

using namespace model;

constexpr std::uint32_t items = 4;
constexpr std::uint32_t hidden = 3;

Network random_network(Domain domain) {
  Network network;
  const Range hidden_rows = network.add_group({"h", Role::hidden, Domain::binary, {{hidden}}}).rows;
  const Range item_rows = network.add_group({"v", Role::visible, domain, {{items}}, {1, 2.5, 3}}).rows;
  network.blocks.push_back({hidden_rows, item_rows, std::vector<double>(hidden * item_rows.size())});
  std::mt19937 random(1);
  for (double& bias : network.biases) bias = std::uniform_real_distribution(-1.0, 1.0)(random);
  for (double& weight : network.blocks[0].weights) weight = std::uniform_real_distribution(-1.0, 1.0)(random);
  return network;
}

// exp(-energy) of the votes, summed over every hidden state.
double weight_of(const RatingsRbm& machine, const Taste& taste, const std::vector<Vote>& votes) {
  double total = 0;
  for (unsigned state = 0; state < 1U << hidden; ++state) {
    double term = 1;
    for (unsigned j = 0; j < hidden; ++j) {
      const double on = (state >> j & 1) - 0.5;
      term *= std::exp(on * machine.hidden_biases[j]);
      for (const Vote vote : votes) {
        std::vector<double> usual(3);
        taste.usual_levels(vote.item, usual);
        for (unsigned level = 0; level < 3; ++level) {
          term *= std::exp(((level == vote.level) - usual[level]) * machine.weights_of(vote.item, level)[j] * on);
          if (j == 0 && level == vote.level) term *= usual[level];
        }
      }
    }
    total += term;
  }
  return total;
}

// Of the levels of the vote at that place, given the others.
std::vector<double> conditional(const RatingsRbm& machine, const Taste& taste, std::vector<Vote> votes,
                                std::size_t at) {
  std::vector<double> weights;
  for (votes[at].level = 0; votes[at].level < 3; ++votes[at].level) weights.push_back(weight_of(machine, taste, votes));
  const double total = weights[0] + weights[1] + weights[2];
  return {weights[0] / total, weights[1] / total, weights[2] / total};
}

TEST(RatingsRbm, GivesBackItsNetwork) {
  for (const Domain domain : {Domain::categorical, Domain::binary, Domain::spin}) {
    const Network network = random_network(domain);
    const std::vector<double> before = learning::parameters_of(network);
    const std::vector<double> after = learning::parameters_of(RatingsRbm(network).network(network));
    for (std::size_t at = 0; at < before.size(); ++at) EXPECT_NEAR(after[at], before[at], 1e-6);
  }
}

TEST(Taste, SumsTheHiddenUnitsOut) {
  const RatingsRbm machine(random_network(Domain::categorical));
  const Taste taste(machine, std::vector<Vote>{{0, 2}, {3, 0}});
  const std::vector<double> chances = conditional(machine, taste, {{0, 2}, {3, 0}, {1, 0}}, 2);
  EXPECT_NEAR(taste.expected_rating(1), chances[0] + 2.5 * chances[1] + 3 * chances[2], 1e-5);
}

TEST(Pseudolikelihood, GradientMatchesFiniteDifferences) {
  const RatingsRbm machine(random_network(Domain::categorical));
  const std::vector<Vote> votes = {{0, 2}, {1, 1}, {3, 0}};
  const auto slope = [&](const std::function<void(RatingsRbm&, float)>& move) {
    double difference = 0;
    for (const float step : {0.01F, -0.01F}) {
      RatingsRbm moved = machine;
      move(moved, step);
      for (std::size_t at = 0; at < votes.size(); ++at) {
        difference += std::log(conditional(moved, Taste(moved, votes), votes, at)[votes[at].level]) / (2 * step);
      }
    }
    return difference;
  };

  std::vector<float> by_vote(votes.size() * gradient_width(machine)), by_hidden(hidden);
  pseudolikelihood_gradient(machine, votes, {by_vote, by_hidden});
  for (std::size_t j = 0; j < hidden; ++j) {
    EXPECT_NEAR(by_hidden[j], slope([&](RatingsRbm& moved, float step) { moved.hidden_biases[j] += step; }), 1e-3);
    for (std::size_t at = 0; at < votes.size(); ++at) {
      const auto tilt = [&](RatingsRbm& moved, float step) {
        for (std::size_t level = 0; level < 3; ++level) {
          moved.weights[moved.row(votes[at].item, level) * hidden + j] += step * moved.scores[level];
        }
      };
      EXPECT_NEAR(by_vote[at * gradient_width(machine) + 1 + j], slope(tilt), 1e-3);
    }
  }
}

}  // namespace
}  // namespace nnp::recommendation
