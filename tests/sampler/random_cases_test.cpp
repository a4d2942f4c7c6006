// Random networks and schedules, in every layout that can run them. `--gtest_random_seed=N` gives other cases.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>
#include <set>

#include "compiler/model/builder.h"
#include "runtime/device/driver.h"
#include "runtime/engine/assessment.h"
#include "runtime/engine/chain_batch.h"
#include "tests/support/contexts.h"
#include "tests/support/problems.h"

namespace nnp::engine {
namespace {

using model::Domain;
using model::Row;
using model::UpdateOrder;
using model::UpdateRule;

constexpr int cases_per_test = 30;
constexpr Context one_interpreter{.backend = Backend::interpreter, .threads = 1};

// The standard distributions differ from one library to the next.
class Dice {
 public:
  explicit Dice(int seed) : engine_(seed) {}

  std::uint32_t below(std::size_t count) { return engine_() % count; }
  double uniform() { return static_cast<double>(engine_()) / 0x1p32; }
  bool chance(double probability) { return uniform() < probability; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937 engine_;
};

class RandomCase {
 public:
  // An exact case has only one right answer: whole weights, a full start, and rules that draw nothing.
  RandomCase(int seed, bool is_exact) : dice_(seed), extras_(seed + 1'000), is_exact_(is_exact) {
    is_restricted_ = !is_exact && dice_.chance(0.25);
    is_plain_ = !is_restricted_ && dice_.chance(0.15);
    is_potts_ = !is_restricted_ && !is_plain_ && extras_.chance(0.25);
    rungs_ = extras_.pick({0, 0, 1, 3});
    has_twins_ = extras_.chance(0.25);
    choose_groups();
    choose_weights();
    choose_updates();
    schedule = steps(0, false);
    schedule.add(update(false));
    add_record(schedule);
    choose_inputs();
  }

  std::vector<std::string> layouts() const {
    std::vector<std::string> able;
    for (const char* layout :
         {"lanes", "bits", "bytes", "cached", "levels", "layers", "potts", "potts_levels", "tiles", "tracked"}) {
      try {
        choose_layout(model::Analysis(*network), schedule, plan_for(layout));
        able.emplace_back(layout);
      } catch (const std::logic_error&) {
        continue;
      }
    }
    return able;
  }

  std::vector<std::string> gpu_layouts() const {
    std::vector<std::string> able = layouts();
    std::erase_if(able, [&](const std::string& layout) {
      return choose_layout(model::Analysis(*network), schedule, plan_for(layout), testing::as_gpu).threads == 0;
    });
    return able;
  }

  // Roughly the work of a sweep.
  std::size_t size() const { return plan_.chains * (rungs_ + 1) * (plain.edges.size() + 10 * plain.row_count()); }

  ChainProgram gpu_program(const std::string& layout) const {
    return {model::Analysis(*network), schedule, plan_for(layout), testing::as_gpu};
  }

  Draws run(const std::string& layout, const Context& context) const {
    ChainBatch batch(model::Analysis(*network), schedule, plan_for(layout), context);
    batch.load(starts);

    batch.set_penalties(std::vector(plain.constraints.size(), 2 * typical_weight_));
    return batch.run(schedule, seed_, ChainBatch::Gives::final_states_too);
  }

  std::shared_ptr<const model::Network> network;
  model::Network plain;  // the same with every connection in `edges`, for the oracle
  model::Schedule schedule;
  Starts starts;

 private:
  ChainPlan plan_for(const std::string& layout) const {
    ChainPlan plan = plan_;
    plan.layout = layout;
    plan.team = seed_ % 4 == 0 ? 1 : 8;
    return plan;
  }

  void choose_groups() {
    const Domain usual = dice_.pick({Domain::binary, Domain::spin});
    const bool is_mixed = !is_plain_ && dice_.chance(0.5);
    const std::uint32_t count = is_restricted_ ? 2 + dice_.below(2) : 1 + dice_.below(3);
    for (std::uint32_t index = 0; index < count; ++index) {
      model::Group group{.name = "g" + std::to_string(index), .domain = usual};
      if (is_mixed) group.domain = static_cast<Domain>(dice_.below(is_exact_ ? 3 : 4));
      if (is_restricted_ && index == 0) group.role = model::Role::hidden;
      group.dimensions = {{dice_.pick({1U, 2U, 3U, 7U, 15U, 16U, 17U, 31U, 32U, 33U, 63U, 64U, 65U})}};
      if (is_potts_) group.domain = Domain::categorical;
      if (group.domain == Domain::categorical) {
        group.values = dice_.pick<std::vector<double>>({{5}, {0, 1}, {-127, 0, 127}, {-128, 0.5, 3, 1e9}});
        if (is_potts_ && index > 0) group.values = plain.groups[0].values;
        group.dimensions[0].size = group.dimensions[0].size / 4 + 1;
      }
      plain.add_group(group);
    }
  }

  void choose_weights() {
    const Row rows = plain.row_count();
    const bool is_ring = dice_.chance(0.25);
    const double density = dice_.pick({0.0, 2.0 / rows, 6.0 / rows, 0.5, 1.0});
    const auto is_joined = [&](Row from, Row to) {
      const model::Group& first = plain.group_of_row(from);
      const model::Group& second = plain.group_of_row(to);
      if (first.unit_of(from) == second.unit_of(to) || (is_restricted_ && first.role == second.role)) return false;
      if (first.domain == Domain::gaussian && second.domain == Domain::gaussian) return false;
      return is_ring ? to - from == 1 || to - from == 8 || to - from == rows - 1 : dice_.chance(density);
    };

    const double largest =
        is_plain_ ? dice_.pick({1.0, 3.0}) : dice_.pick({1.0, 1.0, 3.0, 20.0, 127.0, 128.0, 32767.0, 32768.0});
    const bool is_real = !is_exact_ && !is_plain_ && dice_.chance(is_restricted_ ? 0.9 : 0.4);
    const bool is_spread = is_real && dice_.chance(0.2);
    const double sign = dice_.pick({-1.0, 1.0});
    const double same_sign = dice_.pick({0.5, 0.5, 1.0});
    const auto draw = [&] {
      const double size = is_real ? dice_.uniform() : largest - dice_.below(std::min(largest, 20.0));
      const double spread = is_spread ? std::pow(1e-20, dice_.uniform()) : 1;
      return (dice_.chance(same_sign) ? sign : -sign) * size * spread;
    };
    const double biased = dice_.pick({0.0, 0.5, 1.0});
    for (double& bias : plain.biases) bias = dice_.chance(biased) ? draw() : 0;
    for (Row from = 0; from < rows; ++from) {
      for (Row to = from + 1; to < rows; ++to) {
        if (is_joined(from, to)) plain.edges.push_back({from, to, draw()});
      }
    }
    if (is_potts_) keep_potts_couplings();
    if (!is_real && dice_.chance(0.3)) fill_a_field(sign, dice_.pick({0x1p15 - 1, 0x1p15, 0x1p31 - 1}));

    const double scale = dice_.pick({1.0, 1.0, 1.0, 1.0, 0.1, 1.0 / 3, 1e-14, 1e14, 1e-100, 1e100});
    for (double& bias : plain.biases) bias *= is_exact_ ? 1 : scale;
    for (model::Edge& edge : plain.edges) edge.weight *= is_exact_ ? 1 : scale;
    typical_weight_ = (is_real ? 1 : largest) * scale;
    if (!is_restricted_ && !is_plain_ && !is_potts_ && dice_.chance(0.5)) go_beyond_pairs(is_exact_ ? 1 : scale);
    build(dice_.chance(0.5));
  }

  // One weight between two units stands for all their equal places.
  void keep_potts_couplings() {
    const Row size = plain.groups[0].rows_per_unit();
    std::map<std::pair<Row, Row>, double> kept;
    for (const auto& [from, to, weight] : std::exchange(plain.edges, {})) {
      for (Row place = 0; place < size; ++place) kept[{from / size * size + place, to / size * size + place}] = weight;
    }
    for (const auto& [ends, weight] : kept) plain.edges.push_back({ends.first, ends.second, weight});
  }

  void go_beyond_pairs(double step) {
    std::mt19937 random(dice_.below(1000));
    if (dice_.chance(0.7)) testing::add_higher_terms(plain, 1 + dice_.below(plain.row_count()), step, random);
    if (dice_.chance(0.3)) plain.higher_terms.functions = testing::random_functions(plain, step, 3, random).functions;
    for (std::uint32_t left = dice_.pick({0, 0, 1, 6}); left > 0; --left) {
      model::Constraint& constraint = plain.constraints.emplace_back(testing::random_constraint(plain, 1, random));
      if (constraint.penalty) *constraint.penalty *= step;
    }
  }

  // Lets the first row's field reach the very end of an integer's range.
  void fill_a_field(double sign, double reach) {
    for (const model::Edge& edge : plain.edges) reach -= edge.from == 0 ? std::abs(edge.weight) : 0;
    if (reach > 0) plain.biases[0] = sign * reach;
  }

  // A matrix gives dense blocks, where they are worth it.
  void build(bool as_matrix) {
    if (!as_matrix) {
      network = std::make_shared<model::Network>(plain);
      return;
    }
    model::NetworkBuilder builder("Random", [] {});
    for (const model::Group& group : plain.groups) builder.add_group(group);
    std::vector<Row> rows(plain.row_count());
    std::iota(rows.begin(), rows.end(), 0);
    for (const Row row : rows) builder.add_bias(row, plain.biases[row]);
    std::vector<std::vector<double>> matrix(rows.size(), std::vector<double>(rows.size()));
    for (const auto& [from, to, weight] : plain.edges) matrix[from][to] = matrix[to][from] = weight;
    builder.connect(rows, rows, {model::Weights::Form::matrix, 0, [&](std::size_t from, std::size_t to) {
                                   return matrix[from][to];
                                 }});
    auto built = std::make_shared<model::Network>(*builder.finish());
    built->higher_terms = plain.higher_terms;
    built->constraints = plain.constraints;
    network = built;
  }

  // A few kinds and targets for the steps to share, as some layouts take only a few.
  void choose_updates() {
    const std::uint32_t units = plain.unit_count();
    targets_ = {{{0, units}}};
    if (is_restricted_) {
      const std::uint32_t hidden = plain.groups[0].units.end;
      targets_.insert(targets_.end(), {{{0, hidden}}, {{hidden, units}}});
      kinds_ = {{.rule = UpdateRule::gibbs}};
      return;
    }
    for (std::uint32_t left = is_plain_ ? 0 : dice_.below(3); left > 0; --left) {
      std::vector<model::Range>& who = targets_.emplace_back();
      const std::uint32_t longest = dice_.pick({1U, 5U, 40U});
      for (std::uint32_t begin = dice_.below(units); begin < units; begin = who.back().end + 1 + dice_.below(longest)) {
        who.push_back({begin, std::min(units, begin + 1 + dice_.below(longest))});
      }
    }
    const UpdateOrder unusual = dice_.pick({UpdateOrder::by_index, UpdateOrder::synchronously, UpdateOrder::randomly});
    for (const std::uint32_t rules : {2, 4, 4}) {
      const bool is_usual = is_plain_ || dice_.chance(0.5) || (is_exact_ && unusual == UpdateOrder::randomly);
      kinds_.push_back({.rule = static_cast<UpdateRule>(dice_.below(is_exact_ ? 2 : rules)),
                        .order = is_usual ? UpdateOrder::by_index : unusual});
    }
    const bool takes_clusters = !is_exact_ && plain.is_pairwise() && (is_potts_ || plain.is_two_valued());
    if (takes_clusters && extras_.chance(0.4)) kinds_.back() = {.rule = UpdateRule::cluster};
  }

  model::Update update(bool settles) {
    model::Update made = kinds_[settles ? 0 : dice_.below(kinds_.size())];
    made.who = targets_[dice_.below(targets_.size())];
    made.temperature = typical_weight_ * dice_.pick({0.05, 0.7, 3.0, 40.0});
    if (!plain.has_domain(Domain::gaussian) && !dice_.chance(0.8))
      made.temperature = dice_.pick({5e-324, 1e-300, 1e-30, 1e30, 1e300, std::numeric_limits<double>::infinity()});
    for (int rung = 1; rung <= rungs_; ++rung) made.ladder.push_back(made.temperature * rung);
    return made;
  }

  model::Schedule steps(int depth, bool settles) {
    model::Schedule made;
    for (std::uint32_t left = 1 + dice_.below(2); left > 0; --left) {
      const std::uint32_t choice = dice_.below(depth < 2 ? 5 : 2);
      if (choice == 1 && !settles) add_record(made);
      if (choice == 2) {
        const std::uint32_t count = dice_.below(4);
        made.append(repeated(count, steps(depth + 1, settles)));
      }
      if (choice > 2 && !is_restricted_) made.append(until_stable(steps(depth + 1, true)));
      made.add(update(settles));
      if (rungs_ > 0 && !settles && !is_exact_ && extras_.chance(0.5)) made.add(model::Exchange{});
    }
    return made;
  }

  void add_record(model::Schedule& body) {
    using Op = std::variant<model::Operator, model::RecordOperator>;
    model::Expression first;
    first.polynomial.add_term(0.25, std::array{Row{0}});
    first.polynomial.add_term(-3, std::array{Row{0}, (has_twins_ ? 2 : 1) * plain.row_count() - 1});
    const auto [op, takes_two] = dice_.pick<std::pair<Op, bool>>({{model::Operator::abs, false},
                                                                  {model::RecordOperator::exp, false},
                                                                  {model::Operator::min, true},
                                                                  {model::RecordOperator::less, true},
                                                                  {model::Operator::product, true}});
    const model::Expression other =
        model::expression_of({op, takes_two ? std::vector{first, *energy_} : std::vector{first}});
    body.append({model::RecordState{}, model::RecordNumber{"energy", energy_},
                 model::RecordNumber{"other", std::make_shared<model::Expression>(other), {}, has_twins_}});
  }

  Array states(std::size_t rows, double known) {
    std::vector<double> values;
    for (std::size_t cell = 0; cell < rows * plain.unit_count(); ++cell) {
      const model::Group& group = plain.group_of_unit(cell % plain.unit_count());
      double value = dice_.chance(0.5) ? 1 : group.domain == Domain::spin ? -1 : 0;
      if (group.domain == Domain::categorical) value = group.values[dice_.below(group.values.size())];
      if (group.domain == Domain::gaussian) value = 4 * dice_.uniform() - 2;
      values.push_back(dice_.chance(known) ? value : unknown);
    }
    return {{rows, plain.unit_count()}, std::move(values)};
  }

  void choose_inputs() {
    // Many chains on many connections would keep the interpreter long.
    do {
      plan_.chains = dice_.pick({1, 2, 3, 5, 8, 9, 16, 17, 31, 33, 64, 65, 255, 256, 257, 290});
    } while (plan_.chains > 1 && size() > 60'000);
    seed_ = dice_.below(1000);
    const auto rows = [&] { return dice_.chance(0.3) ? 1 : plan_.chains; };
    if (is_exact_ || dice_.chance(0.5)) starts.start = states(rows(), is_exact_ ? 1 : 0.7);
    plan_.clamps = dice_.chance(0.4);
    if (plan_.clamps) starts.clamp = states(rows(), 0.3);
    if (is_exact_ || plain.has_domain(Domain::gaussian) || !plain.constraints.empty() || dice_.chance(0.85)) return;
    for (Row row = 0; row < plain.row_count(); ++row) plan_.reference_biases.push_back(dice_.uniform() - 0.5);
  }

  Dice dice_;
  Dice extras_;
  bool is_exact_;
  bool is_potts_ = false;
  int rungs_ = 0;
  bool has_twins_ = false;
  bool is_restricted_ = false;
  bool is_plain_ = false;  // small whole weights, and whole sweeps by index
  double typical_weight_ = 1;
  ChainPlan plan_;
  std::uint64_t seed_ = 0;

  std::vector<std::vector<model::Range>> targets_;
  std::vector<model::Update> kinds_;  // the first is deterministic, unless the network is restricted
  std::shared_ptr<const model::Expression> energy_ =
      std::make_shared<model::Expression>(model::expression_of({model::RecordOperator::energy}));
};

bool have_same_bits(const Array& a, const Array& b) {
  return a.shape() == b.shape() && std::memcmp(a.to_vector().data(), b.to_vector().data(), a.size() * 8) == 0;
}

void expect_same(const Draws& a, const Draws& b) {
  EXPECT_TRUE(have_same_bits(a.states, b.states));
  EXPECT_TRUE(have_same_bits(a.final_states, b.final_states));
  EXPECT_EQ(a.periods, b.periods);
  for (const auto& [name, numbers] : a.numbers) EXPECT_EQ(numbers.to_vector(), b.numbers.at(name).to_vector()) << name;
}

// Agreement cannot catch a mistake that the back ends share.
void expect_sound(const RandomCase& trial, const Draws& draws, double precision) {
  model::Network sizes = trial.plain;
  for (double& bias : sizes.biases) bias = -std::abs(bias);
  for (model::Edge& edge : sizes.edges) edge.weight = -std::abs(edge.weight);

  double beyond_pairs = magnitude_of(trial.plain.higher_terms).largest;
  for (const model::Constraint& constraint : trial.plain.constraints) beyond_pairs += constraint.penalty.value_or(0);
  const std::size_t units = trial.plain.unit_count();
  const std::vector<double> energies = assess(*trial.network, draws.states, {}).energies;
  testing::State state(units);
  for (std::size_t row = 0; row < draws.states.size() / units; ++row) {
    draws.states.copy_to(row * units, state);
    testing::State reach(units, 1);
    for (model::Unit unit = 0; unit < units; ++unit) {
      const model::Group& group = trial.plain.group_of_unit(unit);
      const double value = state[unit];
      if (group.domain == Domain::gaussian) reach[unit] = std::abs(value) + 1;
      if (group.domain == Domain::categorical) reach[unit] = value;
      const bool is_two_valued = value == 1 || value == (group.domain == Domain::spin ? -1 : 0);
      ASSERT_TRUE(group.domain == Domain::gaussian      ? std::isfinite(value)
                  : group.domain == Domain::categorical ? std::ranges::count(group.values, value) == 1
                                                        : is_two_valued);
      if (!trial.starts.clamp) continue;
      const Array& clamp = *trial.starts.clamp;
      const double held = clamp[(row / draws.states.shape()[1] * units + unit) % clamp.size()];
      ASSERT_TRUE(std::isnan(held) || held == value) << "unit " << unit << " is " << value << ", not " << held;
    }
    const double energy = testing::naive_whole_energy(trial.plain, state);
    const double tolerance = precision * (testing::naive_energy(sizes, reach) + beyond_pairs);
    ASSERT_NEAR(draws.numbers.at("energy")[row], energy, tolerance);
    ASSERT_NEAR(energies[row], energy, tolerance);
  }
}

int first_seed() { return GTEST_FLAG_GET(random_seed) * cases_per_test; }

TEST(RandomCases, BackEndsAndThreadsGiveTheSameBits) {
  std::set<std::string> reached;
  for (int seed = first_seed(); seed < first_seed() + cases_per_test; ++seed) {
    const RandomCase trial(seed, false);
    for (const std::string& layout : trial.layouts()) {
      SCOPED_TRACE("case " + std::to_string(seed) + " in " + layout);
      const Draws compiled = trial.run(layout, testing::jit);
      expect_same(compiled, trial.run(layout, one_interpreter));
      expect_sound(trial, compiled, layout == "layers" || layout == "tiles" ? 1e-5 : 1e-12);
      reached.insert(layout);
    }
  }
  if (first_seed() == 0) EXPECT_EQ(reached.size(), 10U) << ::testing::PrintToString(reached);
}

// Calls check(trial, layout) for the first few cases that each of a GPU's layouts can run.
void for_gpu_cases(int each, const std::function<void(const RandomCase&, const std::string&)>& check,
                   std::size_t largest = SIZE_MAX) {
  std::map<std::string, int> left{{"lanes", each}, {"bits", each}, {"cached", each}, {"tracked", each}};
  for (int seed = first_seed(); std::ranges::any_of(left, [](const auto& kind) { return kind.second > 0; }); ++seed) {
    const RandomCase trial(seed, false);
    if (trial.size() > largest) continue;
    for (const std::string& layout : trial.gpu_layouts()) {
      SCOPED_TRACE("case " + std::to_string(seed) + " in " + layout);
      if (left.at(layout)-- > 0) check(trial, layout);
    }
  }
}

void expect_bits_of_the_interpreter(const RandomCase& trial, const std::string& layout) {
  expect_same(trial.run(layout, testing::opencl), trial.run(layout, testing::as_gpu));
}

TEST(RandomCases, GpuLayoutsAreSound) {
  for_gpu_cases(8, [](const RandomCase& trial, const std::string& layout) {
    expect_sound(trial, trial.run(layout, testing::as_gpu), 1e-12);
  });
}

TEST(OnDriver, RandomCasesHaveTheBitsOfTheInterpreter) { for_gpu_cases(2, expect_bits_of_the_interpreter); }

// Oclgrind reports what it finds on standard error, where ctest looks for it.
TEST(OnOclgrind, RandomCasesHaveNoRaces) { for_gpu_cases(3, expect_bits_of_the_interpreter, 1000); }

TEST(OnNvrtc, EachLayoutCompiles) {
  for_gpu_cases(1, [](const RandomCase& trial, const std::string& layout) {
    const source::GpuKernel kernel = source::print_gpu_kernel(*trial.gpu_program(layout).gpu_program(), "sample");
    EXPECT_TRUE(device::compile_for_cuda(prelude(source::Dialect::cuda) + kernel.text, 90).starts_with("\177ELF"));
  });
}

TEST(RandomCases, LayoutsAgreeWhereNothingIsLeftToChance) {
  for (int seed = first_seed(); seed < first_seed() + cases_per_test; ++seed) {
    const RandomCase trial(seed, true);
    const Draws tracked = trial.run("tracked", one_interpreter);
    SCOPED_TRACE("case " + std::to_string(seed));
    expect_sound(trial, tracked, 0);
    for (const std::string& layout : trial.layouts()) {
      SCOPED_TRACE(layout);
      if (layout != "tracked") expect_same(tracked, trial.run(layout, one_interpreter));
    }
    for (const std::string& layout : trial.gpu_layouts()) {
      SCOPED_TRACE(layout + " for a GPU");
      if (layout != "tracked") expect_same(tracked, trial.run(layout, testing::as_gpu));
    }
  }
}

}  // namespace
}  // namespace nnp::engine
