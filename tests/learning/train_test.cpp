#include "runtime/methods/learning/train.h"

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <functional>
#include <random>
#include <vector>

#include "compiler/lower/restricted/gpu_contrast.h"
#include "runtime/base/interrupt.h"
#include "runtime/device/driver.h"
#include "runtime/execute/executable.h"
#include "runtime/methods/learning/jumps.h"
#include "runtime/methods/learning/parameters.h"
#include "tests/support/contexts.h"
#include "tests/support/networks.h"

namespace nnp::learning {
namespace {

using model::Domain;
using model::Network;
using testing::State;
using enum model::Domain;

const Context compiled{.backend = Backend::jit, .threads = 1};

struct Problem {
  Network network;
  std::vector<State> rows;  // of the visible units, which come first
};

// The last `hidden` units are hidden.
Network small_network(const std::vector<Domain>& domains, std::size_t hidden, bool restricted) {
  std::mt19937 random(domains.size());
  Network network = testing::random_network({domains, 0.85}, random);
  for (std::size_t unit = domains.size() - hidden; unit < domains.size(); ++unit) {
    network.groups[unit].role = model::Role::hidden;
  }
  std::erase_if(network.edges, [&](const model::Edge& edge) {
    return restricted && network.group_of_row(edge.from).role == network.group_of_row(edge.to).role;
  });
  for (model::Edge& edge : network.edges) edge.weight *= 0.6;
  return network;
}

Problem mixed_problem(bool restricted) {
  return {small_network({categorical, spin, gaussian, binary, spin, categorical, binary}, 3, restricted),
          {{1, 1, 0.5, 0}, {4, unknown, -1, 1}, {unknown, -1, 2, 1}, {2, 1, unknown, 0.25}, {4, 1, 0, unknown}}};
}

Problem real_hidden_problem() {
  return {small_network({binary, spin, binary, gaussian, binary}, 2, true), {{1, 1, 0}, {0, -1, 0}, {1, unknown, 1}}};
}

Array repeated(const std::vector<State>& rows, std::size_t times) {
  std::vector<double> values;
  for (std::size_t time = 0; time < times; ++time) {
    for (const State& row : rows) values.insert(values.end(), row.begin(), row.end());
  }
  return {{rows.size() * times, rows[0].size()}, values};
}

// The sum of exp(-E) over each `?`. For a gaussian unit it is a sum over a grid, whose step cancels in a gradient.
double total_weight(const Network& network, State state) {
  const auto open = std::ranges::find_if(state, [](double value) { return std::isnan(value); });
  if (open == state.end()) return std::exp(-testing::naive_energy(network, state));
  const model::Group& group = network.groups[open - state.begin()];
  std::vector<double> values = group.values;
  if (group.domain == binary || group.domain == spin) values = {group.domain == spin ? -1.0 : 0.0, 1};
  for (int point = -9; group.domain == gaussian && point <= 9; ++point) values.push_back(point);
  double total = 0;
  for (const double value : values) {
    *open = value;
    total += total_weight(network, state);
  }
  return total;
}

double expected_log_weight(const Network& network, State state) {
  state.resize(network.unit_count(), unknown);
  for (std::size_t unit = 0; unit < state.size(); ++unit) {
    const double chance = state[unit];
    if (network.groups[unit].domain != binary || std::isnan(chance) || chance == 0 || chance == 1) continue;
    state[unit] = 1;
    const double on = expected_log_weight(network, state);
    state[unit] = 0;
    return chance * on + (1 - chance) * expected_log_weight(network, state);
  }
  return std::log(total_weight(network, state));
}

// Of the mean log-likelihood less the decay, by central differences.
std::vector<double> numeric_gradient(Network network, const std::vector<State>& rows, double decay = 0) {
  const auto aim = [&] {
    double total = -expected_log_weight(network, {});
    for (const State& row : rows) total += expected_log_weight(network, row) / static_cast<double>(rows.size());
    for (const model::Edge& edge : network.edges) total -= decay / 2 * edge.weight * edge.weight;
    return total;
  };
  std::vector<double> gradient;
  const auto differentiate = [&](double& parameter) {
    parameter += 1e-4;
    const double above = aim();
    parameter -= 2e-4;
    gradient.push_back((above - aim()) / 2e-4);
    parameter += 1e-4;
  };
  for (double& bias : network.biases) differentiate(bias);
  for (model::Edge& edge : network.edges) differentiate(edge.weight);
  return gradient;
}

void expect_near(const std::vector<double>& found, const std::vector<double>& wanted, double tolerance) {
  ASSERT_EQ(found.size(), wanted.size());
  for (std::size_t index = 0; index < found.size(); ++index) {
    EXPECT_NEAR(found[index], wanted[index], tolerance) << "at " << index;
  }
}

LearningRule two_phase_rule(const Network& network, double temperature) {
  const model::Update sweep{.who = {{0, network.unit_count()}}, .temperature = temperature};
  return {.method = Method::two_phase, .schedule = model::repeated(20, sweep)};
}

// At a tiny and steady rate, the way that the parameters move is the rule's mean estimate.
void expect_follows_gradient(const Problem& problem, const LearningRule& rule) {
  const Settings settings{.rule = rule, .epochs = 25, .batch = 4000, .rate = 1e-4, .final_rate = 1e-4, .centre = false};
  const Array data = repeated(problem.rows, 4000 / problem.rows.size());
  std::vector<double> moved = parameters_of(train(problem.network, data, settings, compiled).network);
  const std::vector<double> before = parameters_of(problem.network);
  for (std::size_t index = 0; index < moved.size(); ++index) moved[index] = (moved[index] - before[index]) / 25e-4;
  expect_near(moved, numeric_gradient(problem.network, problem.rows), 0.025);
}

TEST(Rules, FollowTheGradientOfARestrictedNetwork) {
  for (const Problem& problem : {mixed_problem(true), real_hidden_problem()}) {
    expect_follows_gradient(problem, {Method::cd, 20});
    expect_follows_gradient(problem, {Method::pcd, 5, 3000});
  }
}

TEST(Rules, FollowTheGradientOnAnyConnectivity) {
  const Problem problem = mixed_problem(false);
  expect_follows_gradient(problem, {Method::cd, 20});
  expect_follows_gradient(problem, {Method::pcd, 5, 3000});
  expect_follows_gradient(problem, two_phase_rule(problem.network, 7));
}

TEST(Rules, CentringAndMomentumKeepTheOptimumWithDecay) {
  for (const bool restricted : {true, false}) {
    const Problem problem = mixed_problem(restricted);
    const Settings settings{
        .rule = {Method::pcd, 2}, .epochs = 600, .batch = 500, .rate = 0.05, .momentum = 0.6, .weight_decay = 0.2};
    const Network trained = train(problem.network, repeated(problem.rows, 100), settings, compiled).network;
    const std::vector<double> gradient = numeric_gradient(trained, problem.rows, 0.2);
    expect_near(gradient, std::vector<double>(gradient.size()), 0.025);
  }
}

// The kernels work on bits in f32, and the plain learner on features in f64.
TEST(Rules, BothLearnersTakeTheSamePath) {
  Problem problem = mixed_problem(true);
  problem.rows[3][3] = 1;
  Settings settings{
      .rule = {Method::cd, 20}, .epochs = 6, .batch = 20000, .rate = 0.2, .momentum = 0.5, .weight_decay = 0.1};
  const Array data = repeated(problem.rows, 4000);
  const Network fused = train(problem.network, data, settings, compiled).network;
  settings.rule = two_phase_rule(problem.network, 1);
  expect_near(parameters_of(fused), parameters_of(train(problem.network, data, settings, compiled).network), 0.02);
}

Problem whole_rows_problem() {
  return {small_network({binary, spin, gaussian, spin, binary}, 2, true),
          {{1, 1, 0.5}, {0.25, -1, 0}, {1, -1, -1}, {0, 1, 2}}};
}

TEST(OnDriver, TrainingTakesThePathThatItDoesOnTheCpu) {
  const Problem problem = whole_rows_problem();
  const Array data = repeated(problem.rows, 2500);
  for (const LearningRule& rule : {LearningRule{Method::cd, 2}, LearningRule{Method::pcd, 1, 7001}}) {
    const Settings settings{
        .rule = rule, .epochs = 8, .batch = 6001, .rate = 0.1, .momentum = 0.5, .weight_decay = 0.1};
    expect_near(parameters_of(train(problem.network, data, settings, testing::opencl).network),
                parameters_of(train(problem.network, data, settings, compiled).network), 0.03);
  }
}

// Wider than one team's share of the slots, with a short last batch.
void expect_training_as_interpreted() {
  std::vector domains(75, binary);
  domains[1] = spin;
  domains[74] = gaussian;
  const Network network = small_network(domains, 5, true);
  const Array data = repeated({State(70, 1), State(70, 1), State(70, 1)}, 3);
  const Settings settings{.rule = {Method::pcd, 1, 6}, .epochs = 1, .batch = 5, .rate = 0.01, .momentum = 0.5};
  const std::vector<double> interpreted = parameters_of(train(network, data, settings, testing::as_gpu).network);
  EXPECT_EQ(parameters_of(train(network, data, settings, testing::opencl).network), interpreted);
  EXPECT_NE(parameters_of(train(network, data, settings, compiled).network), interpreted);
}

TEST(OnDriver, TrainingHasTheBitsOfTheInterpreter) { expect_training_as_interpreted(); }
TEST(OnOclgrind, TrainingHasNoRaces) { expect_training_as_interpreted(); }

TEST(OnNvrtc, TheKernelsOfTrainingCompile) {
  const lower::Layers layers = lower::layers_of(whole_rows_problem().network).value();
  const lower::GpuContrast all =
      lower::lower_gpu_contrast(layers, {.cases = 8, .probabilities = true, .gains = true, .momentum = true}, 4);
  std::string text = prelude(source::Dialect::cuda);
  for (const auto* each :
       {&all.take_rows, &all.draw_odd, &all.draw_even, &all.find_changes, &all.move_weights, &all.move_biases})
    text += source::print_gpu_kernel(each->program, each->program.name).text;
  EXPECT_TRUE(device::compile_for_cuda(text, 90).starts_with("\177ELF"));
}

// The slots of a state of mixed_problem's hidden units, or of all its units.
std::vector<float> slots_of(const Network& network, const State& state, const lower::Layers* layers = nullptr) {
  std::vector<float> slots(layers ? layers->odd.width() : network.row_count());
  for (const model::Group& group : network.groups) {
    if (layers && group.role != model::Role::hidden) continue;
    const std::size_t first = layers ? layers->slot_of_row[group.rows.begin] : group.rows.begin;
    lower::encode_units(group, {&state[group.units.begin], 1}, std::span(slots).subspan(first));
  }
  return slots;
}

TEST(Jumps, WeighHiddenStatesWithTheVisibleUnitsSummedOut) {
  std::mt19937 random(3);
  for (const Problem& problem : {mixed_problem(true), real_hidden_problem()}) {
    const Network& network = problem.network;
    const lower::Layers layers = lower::layers_of(network).value();
    lower::LayerWeights weights = lower::layer_weights(network, layers);
    Instance kernel(Executable(lower::lower_marginal(layers, {.call_chains = 1}), compiled));
    kernel.bind<float>("down", weights.down);
    kernel.bind<float>("even_biases", weights.even_biases);
    kernel.bind<float>("odd_biases", weights.odd_biases);
    std::array<std::int64_t, 1> chains{1};
    std::array<float, 1> found{};
    kernel.bind<std::int64_t>("chains", chains);
    kernel.bind<float>("log_weights", found);

    std::vector<double> gaps;
    for (int trial = 0; trial < 20; ++trial) {
      State state(problem.rows[0].size(), unknown);
      for (const model::Group& group : std::span(network.groups).subspan(state.size())) {
        const double bit = random() % 2;
        state.push_back(group.domain == categorical ? group.values[random() % group.values.size()]
                        : group.domain == gaussian  ? std::normal_distribution()(random)
                                                    : (group.domain == spin ? 2 * bit - 1 : bit));
      }
      std::vector<float> slots = slots_of(network, state, &layers);
      kernel.bind<float>("odd", slots);
      kernel.call();
      gaps.push_back(found[0] - std::log(total_weight(network, state)));
    }
    expect_near(gaps, std::vector(gaps.size(), gaps[0]), 1e-4);
  }
}

// The cases are nothing like the target, in which the units are independent.
TEST(Jumps, AloneBringChainsToTheDistribution) {
  const Network network = small_network({spin, gaussian, categorical}, 0, false);
  const std::vector<double>& values = network.groups[2].values;
  std::vector<GroupSlots> groups;
  groups.reserve(network.groups.size());
  for (const model::Group& group : network.groups) groups.push_back({&group, group.rows.begin});
  const std::size_t width = network.row_count();
  std::vector<float> cases;
  for (std::size_t item = 0; item < 64; ++item) {
    const State state{item % 4 == 0 ? 1.0 : -1, item % 7 - 3.0, values[item % 5 % values.size()]};
    std::ranges::copy(slots_of(network, state), std::back_inserter(cases));
  }
  constexpr std::size_t count = 5000;
  std::vector<float> chains(count * width);
  for (std::size_t slot = 0; slot < chains.size(); ++slot) chains[slot] = cases[slot % width];

  Jumps jumps(Mixture(groups, width, width, Mixture::Follows::states));
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    jumps.run({.seed = seed, .step = 9999, .steps = 10000}, cases, chains, [&](std::span<float> states) {
      std::vector<double> logs;
      for (const float* state = states.data(); logs.size() < count; state += width)
        logs.push_back(std::log(1 + 2 * state[0]) - std::pow(state[1] - 1, 2) / 2 + std::log(1 + 3 * state[2]));
      return logs;
    });
  }
  std::vector<double> means(3);
  for (std::size_t chain = 0; chain < count; ++chain) {
    for (std::size_t slot = 0; slot < means.size(); ++slot) means[slot] += chains[chain * width + slot] / count;
  }
  expect_near(means, {0.75, 1, 4.0 / (3 + values.size())}, 0.035);
}

// Wide enough for several tiles, blocks and threads, with sizes that fill none of them.
struct Wide {
  explicit Wide(std::uint32_t hidden) {
    network.add_group({.name = "v", .dimensions = {{150}}});
    network.add_group({.name = "h", .role = model::Role::hidden, .dimensions = {{hidden}}});
    network.blocks.push_back({{0, 150}, {150, 150 + hidden}, std::vector<double>(150 * hidden)});
    std::mt19937 random(1);
    std::vector<double> values(70 * 150);
    for (double& value : values) value = std::array{0.0, 0.0, 1.0, 0.5, unknown}[random() % 5];
    data = Array({70, 150}, values);
  }

  Network network;
  Array data;
};

TEST(Training, IsTheSameOnAnyThreadsAndBackEnd) {
  const Wide wide(125);
  const Problem general = mixed_problem(false);
  for (const auto& [network, data] :
       {std::pair{wide.network, wide.data}, {general.network, repeated(general.rows, 14)}}) {
    const Settings settings{.epochs = 6, .batch = 60, .momentum = 0.5};
    const auto trained = [&](const Context& context) {
      return parameters_of(train(network, data, settings, context).network);
    };
    EXPECT_EQ(trained(compiled), trained({.backend = Backend::jit, .threads = 2}));
    EXPECT_EQ(trained(compiled), trained({.backend = Backend::interpreter, .threads = 2}));
  }
}

// With hidden biases of +-50 and visible ones of -50, nothing is random, and one step is known exactly.
TEST(Training, UpdatesEveryCellOfAWideNetwork) {
  for (const std::uint32_t hidden : {13, 90, 125}) {
    Wide wide(hidden);
    wide.data = wide.data.map([](double value) { return value == 1 ? 1 : 0; });
    std::vector<double>& biases = wide.network.biases;
    for (std::size_t row = 0; row < biases.size(); ++row) biases[row] = row >= 150 && row % 3 != 0 ? 50 : -50;
    std::vector<double> wanted = wide.network.blocks[0].weights;
    for (std::size_t cell = 0; cell < wanted.size(); ++cell) {
      wanted[cell] = wide.network.blocks[0].weights[cell] = 1e-6 * static_cast<double>(cell);
      for (std::size_t row = 0; row < 70 && biases[150 + cell % hidden] > 0; ++row) {
        wanted[cell] += 0.5 * wide.data[row * 150 + cell / hidden] / 70;
      }
    }
    const Settings settings{.rule = {Method::cd}, .epochs = 1, .batch = 70, .rate = 0.5, .centre = false};
    expect_near(train(wide.network, wide.data, settings, compiled).network.blocks[0].weights, wanted, 1e-5);
  }
}

TEST(Checkpoints, AStoppedRunGoesOnToTheSameModel) {
  const std::filesystem::path path = ::testing::TempDir() + "nnp_checkpoint_" + std::to_string(std::random_device()());
  for (const bool restricted : {true, false}) {
    const Problem problem = mixed_problem(restricted);
    const Array data = repeated(problem.rows, 5);
    int calls_before_stop = -1;
    const auto first_bias = [&](const Network& network) {
      if (calls_before_stop-- == 0) request_interrupt();
      return network.biases[0];
    };
    // By the stop the chains have been offered jumps, whose mixture must be kept too.
    Settings settings{
        .epochs = 90, .batch = 8, .momentum = 0.5, .measures = {{"bias", first_bias}}, .measure_every = 10};
    const Trained unbroken = train(problem.network, data, settings, compiled);

    settings.checkpoint = path;
    calls_before_stop = 4;
    EXPECT_THROW(train(problem.network, data, settings, compiled), Interrupted);
    clear_interrupt();
    settings.seed = 99;  // as for a second call in the REPL
    const Trained resumed = train(problem.network, data, settings, compiled);
    EXPECT_EQ(calls_before_stop, -6);
    EXPECT_EQ(parameters_of(resumed.network), parameters_of(unbroken.network));
    EXPECT_EQ(resumed.history, unbroken.history);
    std::filesystem::remove(path);
  }
}

TEST(Parameters, CoverOnlyTheConnectionsThatExist) {
  Network network;
  network.add_group({.name = "s", .dimensions = {{3}}});
  network.blocks.push_back(
      {{0, 3}, {0, 3}, std::vector<double>(9), {false, true, false, true, false, true, false, true, false}});
  const std::vector<double> parameters{1, 2, 3, 4, 5};
  set_parameters(network, parameters);
  EXPECT_EQ(network.biases, (std::vector<double>{1, 2, 3}));
  EXPECT_EQ(network.blocks[0].weights, (std::vector<double>{0, 4, 0, 4, 0, 5, 0, 5, 0}));
  EXPECT_EQ(parameters_of(network), parameters);
}

}  // namespace
}  // namespace nnp::learning
