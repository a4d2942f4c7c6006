#include "compiler/lower/sampling/layouts/rounded_rule.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "runtime/engine/chain_batch.h"
#include "tests/sampler/transitions.h"

namespace nnp::lower {
namespace {

using model::UpdateRule;

struct Tosses {
  std::vector<double> rises;  // of a quantum
  std::vector<std::uint16_t> errors;
  std::vector<std::int16_t> gains;
  std::vector<std::uint16_t> drawn;
};

// 1 for heads, and 2 more if unsure.
std::vector<std::uint8_t> verdicts_of(UpdateRule rule, const Tosses& tosses) {
  constexpr int lanes = 16;
  kernel::Builder builder("toss");
  const Buffer rises = builder.table("rises", tosses.rises);
  const Buffer errors = builder.table("errors", tosses.errors);
  const Buffer gains = builder.table("gains", tosses.gains);
  const Buffer drawn = builder.table("drawn", tosses.drawn);
  const Buffer out = builder.argument("out", Element::u8);
  builder.loop(0, tosses.gains.size(), lanes, [&](Value first) {
    const RoughCoin coin = toss_roughly(rule, gains.load(first, lanes), drawn.load(first, lanes),
                                        odds_scale(rises.load(first, lanes), errors.load(first, lanes)));
    out.store(first, convert(coin.is_heads, Element::u8) + convert(coin.is_unsure, Element::u8) * 2);
  });
  std::vector<std::uint8_t> verdicts(tosses.gains.size());
  Instance instance(Executable(builder.finish(), {.backend = Backend::jit}));
  instance.bind("out", std::span(verdicts));
  instance.call();
  return verdicts;
}

// Of going against the sign of the rounded gain, if the true one is so far beyond zero on that side.
double chance_against(UpdateRule rule, double rise) {
  return rule == UpdateRule::gibbs ? 1 / (1 + std::exp(rise)) : std::exp(-std::max(rise, 0.0));
}

// An error of a thousandth in a chance would slip past any test of the draws, so this holds each verdict to the bounds.
TEST(RoundedRule, IsSureOnlyWhereEveryGainAndNumberWithinTheRoundingAgree) {
  std::mt19937 random(1);
  const auto uniform = [&] { return static_cast<double>(random()) / 0x1p32; };
  for (const UpdateRule rule : {UpdateRule::gibbs, UpdateRule::metropolis}) {
    Tosses tosses;
    const auto mirrored = [&](int number, int gain) {
      return rule == UpdateRule::gibbs && gain >= 0 ? 65535 - number : number;
    };
    for (int toss = 0; toss < 1 << 20; ++toss) {
      const double rise = std::exp2(toss % 4 == 0 ? 8 * uniform() - 2 : 20 * uniform() - 20);
      const int error = static_cast<int>(random() % 3 * (random() % 8));
      const int size =
          static_cast<int>(std::min((toss % 3 == 0 ? error : 0) + 14 * uniform() * uniform() / rise, 32e3)) +
          static_cast<int>(random() % 3);
      const int gain = random() % 2 == 0 ? size : -size;
      const double near = 65536 * chance_against(rule, (size + error * (2 * uniform() - 1)) * rise);
      const int number =
          static_cast<int>(std::clamp(near * (0.997 + 0.006 * uniform()) + 8 * uniform() - 4, 0.0, 65535.0));
      tosses.rises.push_back(rise);
      tosses.errors.push_back(error);
      tosses.gains.push_back(static_cast<std::int16_t>(gain));
      tosses.drawn.push_back(mirrored(number, gain));
    }
    const std::vector<std::uint8_t> verdicts = verdicts_of(rule, tosses);
    std::array<int, 4> counts{};
    for (std::size_t toss = 0; toss < verdicts.size(); ++toss) {
      const int size = std::abs(tosses.gains[toss]);
      const int number = mirrored(tosses.drawn[toss], tosses.gains[toss]);
      const auto chance_at = [&](int true_size) {
        return 65536 * chance_against(rule, true_size * tosses.rises[toss]);
      };
      ++counts[verdicts[toss]];
      ASSERT_TRUE(verdicts[toss] != 0 || number >= chance_at(size - tosses.errors[toss])) << toss;
      ASSERT_TRUE(verdicts[toss] != 1 || number + 1 <= chance_at(size + tosses.errors[toss])) << toss;
    }
    EXPECT_GT(std::min(counts[0], counts[1]), 20'000);
  }
}

// Two strong weights cancel, and leave a bias that 16 bits cannot hold.
TEST(RoundedRule, SettlesWhatRoundingHides) {
  model::Network network;
  network.add_group({.domain = model::Domain::spin, .dimensions = {{3}}});
  network.biases = {0.1 * std::numbers::pi, std::numbers::e, 0};
  network.edges = {{0, 1, 1e5 * std::numbers::sqrt2}, {0, 2, -1e5 * std::numbers::sqrt2}};
  const double odds = std::exp(-0.2 * std::numbers::pi);
  for (const auto& [rule, chance] : {std::pair{UpdateRule::gibbs, odds / (1 + odds)}, {UpdateRule::metropolis, odds}}) {
    for (const std::size_t chains : {16, 64, 128}) {
      const model::Schedule schedule = testing::sweep(network, rule, 1);
      const engine::ChainProgram program(model::Analysis(network), schedule,
                                         {.chains = chains, .clamps = true, .layout = "bytes"}, {});
      const engine::Starts starts{Array({1, 3}, {1, 1, 1}), Array({1, 3}, {unknown, 1, 1})};
      double flips = 0;
      constexpr std::size_t draws = 1 << 14;
      for (std::uint64_t seed = 0; seed < draws / chains; ++seed)
        flips +=
            static_cast<double>(std::ranges::count(run_once(program, schedule, {seed, starts}).states.to_int8(), -1));
      EXPECT_NEAR(flips / draws, chance, 4.5 * std::sqrt(0.25 / draws)) << chains;
    }
  }
}

}  // namespace
}  // namespace nnp::lower
