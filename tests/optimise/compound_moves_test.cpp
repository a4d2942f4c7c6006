#include <gtest/gtest.h>

#include <cmath>

#include "runtime/methods/optimise/blocks/diagram.h"
#include "runtime/methods/optimise/spins/crossing.h"
#include "tests/support/problems.h"

namespace nnp::optimise {
namespace {

using namespace nnp::testing;

constexpr std::uint32_t diagram_levels = 12;
constexpr float no_path = std::numeric_limits<float>::infinity();

std::vector<LimitedSum> random_sums(std::mt19937& random) {
  std::vector<LimitedSum> sums(1 + random() % 7);
  for (LimitedSum& sum : sums) {
    const std::uint32_t length = random() % 3 == 0 ? diagram_levels : 1 + random() % 4;
    const std::uint32_t first = random() % (diagram_levels - length + 1);
    for (std::uint32_t level = first; level < first + length; ++level)
      sum.terms.emplace_back(level, random() % 4 == 0 ? -1.0 : static_cast<double>(1 + random() % 3));
    sum.limits.high = static_cast<double>(random() % (length + 1));
    sum.limits.low = random() % 2 == 0 ? -no_path : sum.limits.high - static_cast<double>(random() % 4);
  }
  return sums;
}

// Infinite if it breaks a limit.
float cost_of_choices(unsigned choices, const std::vector<LimitedSum>& sums, const std::vector<float>& prices) {
  for (const LimitedSum& sum : sums) {
    double value = 0;
    for (const auto& [level, coefficient] : sum.terms) value += (choices >> level & 1) * coefficient;
    if (value < sum.limits.low || value > sum.limits.high) return no_path;
  }
  float cost = 0;
  for (std::uint32_t level = 0; level < diagram_levels; ++level)
    cost += (choices >> level & 1) != 0 ? prices[level] : 0;
  return cost;
}

TEST(Diagram, GivesTheCheapestChoicesWithinTheLimits) {
  std::mt19937 random(31);
  int with_sums_outside = 0;
  int best_despite_them = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const std::vector<LimitedSum> sums = random_sums(random);
    std::vector<float> prices(diagram_levels);
    for (float& price : prices) price = static_cast<float>(random() % 19) - 9;
    float least = no_path;
    for (unsigned choices = 0; choices < 1U << diagram_levels; ++choices)
      least = std::min(least, cost_of_choices(choices, sums, prices));

    const bool is_cramped = trial % 2 == 0;
    const std::optional<Diagram> diagram = Diagram::of(diagram_levels, sums, is_cramped ? 30 : 10'000);
    if (!is_cramped) ASSERT_EQ(diagram.has_value(), least < no_path) << trial;
    if (!diagram) continue;
    std::vector<float> multipliers(diagram->outside_count());
    std::vector<float> distances;
    float found = no_path;
    for (int call = 0; call < 20; ++call) {
      const std::optional<Diagram::Path> path = diagram->cheapest(prices, found, multipliers, distances);
      if (!path) continue;
      unsigned choices = 0;
      for (const std::uint32_t level : *path) choices |= 1U << level;
      ASSERT_LT(cost_of_choices(choices, sums, prices), found) << trial;
      found = cost_of_choices(choices, sums, prices);
    }
    if (multipliers.empty()) ASSERT_EQ(found, least) << trial;
    with_sums_outside += multipliers.empty() ? 0 : 1;
    best_despite_them += !multipliers.empty() && found == least ? 1 : 0;
  }
  EXPECT_GT(with_sums_outside, 50);
  EXPECT_GT(best_despite_them, 0.9 * with_sums_outside);
}

TEST(Crossing, IsNoWorseThanAnyMixtureOfItsParents) {
  std::mt19937 random(32);
  for (int trial = 0; trial < 30; ++trial) {
    const model::Network network =
        random_network({std::vector(40, model::Domain::spin), 0.15, trial % 2 == 0 ? 0.0 : 1.0}, random);
    const model::Analysis analysis(network);
    const Landscape landscape(analysis, {});
    // Each parent turns a part of its own, so all eight mixtures are states of the smaller problem.
    const auto mixture = [&](unsigned parts) {
      State state(40, 1);
      for (std::size_t spin = 0; spin < 12; ++spin) state[spin] = (parts >> spin % 3 & 1) != 0 ? -1 : 1;
      return state;
    };
    std::vector<Finding> parents;
    for (const unsigned parts : {0, 1, 2, 4})
      parents.push_back(landscape.finding_at(features_from(network, mixture(parts))));
    const std::array<const Finding*, 4> chosen{&parents[trial % 4], &parents[(trial + 1) % 4],
                                               &parents[(trial + 2) % 4], &parents[(trial + 3) % 4]};
    const Offspring child = cross(landscape, chosen, 200, 1, {});
    EXPECT_LE(child.spins, 16);
    for (unsigned parts = 0; parts < 8; ++parts) {
      ASSERT_LE(naive_energy(network, state_from(network, child.finding.features)),
                naive_energy(network, mixture(parts)) + 1e-9)
          << trial;
    }
  }
}

}  // namespace
}  // namespace nnp::optimise
