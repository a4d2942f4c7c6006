#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <random>

#include "compiler/codegen/target.h"
#include "compiler/kernel/builder.h"
#include "compiler/kernel/math.h"
#include "compiler/kernel/printer.h"
#include "compiler/kernel/random.h"
#include "runtime/execute/executable.h"

namespace nnp::kernel {
namespace {

using Function = std::function<Value(Value)>;

// Applies a function to vectors of the inputs, and insists that the back ends agree on every bit.
template <typename Out, typename In>
std::vector<Out> run_on(const std::vector<In>& inputs, int lanes, const Function& function) {
  Builder builder("apply");
  const Buffer in = builder.table("in", inputs);
  const Buffer out = builder.argument("out", element_of<Out>());
  builder.loop(0, inputs.size(), lanes, [&](Value index) { out.store(index, function(in.load(index, lanes))); });
  const Program program = builder.finish();

  std::array<std::vector<Out>, 2> outputs;
  for (const Backend backend : {Backend::interpreter, Backend::jit}) {
    std::vector<Out>& output = outputs[backend == Backend::jit];
    output.resize(inputs.size());
    Instance instance(Executable(program, {.backend = backend}));
    instance.bind("out", std::span(output));
    instance.call();
  }
  EXPECT_EQ(std::memcmp(outputs[0].data(), outputs[1].data(), inputs.size() * sizeof(Out)), 0);
  return outputs[0];
}

template <typename T>
void expect_accurate(double low, double high, const Function& function, double (*exact)(double), double tolerance) {
  std::vector<T> inputs(4096);
  for (std::size_t index = 0; index < inputs.size(); ++index) inputs[index] = low + (high - low) * index / 4095.0;
  const std::vector<T> outputs = run_on<T>(inputs, 8, function);
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const double expected = exact(inputs[index]);
    ASSERT_NEAR(outputs[index], expected, tolerance * std::abs(expected)) << inputs[index];
  }
}

TEST(Kernel, ExpAndLogAreAccurate) {
  const Function exp_of = [](Value x) { return exp(x); };
  const Function log_of = [](Value x) { return log(x); };
  expect_accurate<float>(-87, 88, exp_of, std::exp, 3e-7);
  expect_accurate<double>(-708, 709, exp_of, std::exp, 1e-15);
  for (const double high : {1e-9, 3.0, 1e30}) {
    expect_accurate<float>(high / 1000, high, log_of, std::log, 4e-7);
    expect_accurate<double>(high / 1000, high, log_of, std::log, 1e-15);
  }
}

TEST(Kernel, IntegersWrapAndKeepTheirSign) {
  const std::vector<std::int8_t> inputs{-128, -7, 0, 127};
  using Bytes = std::vector<std::int8_t>;
  EXPECT_EQ(run_on<std::int8_t>(inputs, 4, [](Value x) { return abs(x + 1); }), (Bytes{127, 6, 1, -128}));
  EXPECT_EQ(run_on<std::int8_t>(inputs, 1, [](Value x) { return (x >> 1) + x % 4; }), (Bytes{-64, -7, 0, 66}));
  EXPECT_EQ(run_on<std::int8_t>(inputs, 2, [](Value x) { return trailing_zeros(x); }), (Bytes{7, 0, 8, 0}));
  EXPECT_EQ(run_on<float>(inputs, 4, [](Value x) { return convert(min(bitcast(x, Element::u8), 200), Element::f32); }),
            (std::vector<float>{128, 200, 0, 127}));
}

TEST(Kernel, HighProductsWorkAtEveryWidth) {
  std::vector<std::uint16_t> inputs(64);
  std::vector<std::uint16_t> expected(64);
  for (std::uint64_t index = 0; index < 64; ++index) {
    inputs[index] = 65535 - 1031 * index;
    expected[index] = (65535 - 1031 * index) * 40000 / 65536;
  }
  for (const int lanes : {1, 4, 8, 16, 32, 64})
    EXPECT_EQ(run_on<std::uint16_t>(inputs, lanes, [](Value x) { return multiply_high(x, 40000); }), expected);
}

TEST(Kernel, LookupWorksAtEveryWidth) {
  std::vector<std::uint8_t> indices(64);
  std::vector<std::uint8_t> squares(64);
  for (int index = 0; index < 64; ++index) {
    indices[index] = index * 7 % 16;
    squares[index] = indices[index] * indices[index];
  }
  for (const int lanes : {1, 8, 16, 32, 64}) {
    EXPECT_EQ(run_on<std::uint8_t>(indices, lanes,
                                   [](Value x) {
                                     const Value counting = x.builder->iota(Element::u8, 16);
                                     return lookup(counting * counting, x);
                                   }),
              squares);
  }
}

TEST(Kernel, ControlFlowCountsCollatzSteps) {
  const auto steps = run_on<int>(std::vector{1, 6, 27}, 1, [](Value start) {
    Builder& builder = *start.builder;
    const Variable number = builder.variable(start);
    const Variable count = builder.variable(start * 0);
    builder.loop_while([&] { return number.get() > 1; },
                       [&] {
                         builder.when(
                             equal(number.get() % 2, 0), [&] { number.set(number.get() / 2); },
                             [&] { number.set(number.get() * 3 + 1); });
                         count.set(count.get() + 1);
                       });
    return count.get();
  });
  EXPECT_EQ(steps, (std::vector{0, 8, 111}));
}

// Kolmogorov and Smirnov's test, at a level of about 1e-4.
void expect_distribution(Value (Generator::*draw)(int) const, double (*cumulative)(double)) {
  std::vector<std::uint64_t> streams(1 << 16);
  std::iota(streams.begin(), streams.end(), 0);
  std::vector<float> draws = run_on<float>(streams, 16, [&](Value stream) {
    const Generator generator = Generator::seeded(stream.builder->constant(Element::u64, 7), slice(stream, 0, 1));
    return (generator.*draw)(16);
  });
  std::ranges::sort(draws);
  const auto count = static_cast<double>(draws.size());
  for (std::size_t rank = 0; rank < draws.size(); ++rank) {
    ASSERT_NEAR(cumulative(draws[rank]), rank / count, 2.2 / std::sqrt(count));
  }
}

TEST(Kernel, RandomDrawsFollowTheirDistributions) {
  expect_distribution(&Generator::uniform, [](double x) { return x; });
  expect_distribution(&Generator::exponential, [](double x) { return 1 - std::exp(-x); });
  expect_distribution(&Generator::logistic, [](double x) { return 1 / (1 + std::exp(-x)); });
  expect_distribution(&Generator::gumbel, [](double x) { return std::exp(-std::exp(-x)); });
  expect_distribution(&Generator::normal, [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; });
}

// The known answer that Salmon and others publish for the digits of pi.
TEST(Kernel, TheGeneratorOfAGpuIsPhilox) {
  Builder builder("draw", 1);
  std::vector<std::uint64_t> state(Generator::state_size);
  state[0] = 0x0370734413198a2e;
  state[4] = 0x85a308d3243f6a88;
  builder.argument("out", Element::u32)
      .store(0, Generator::loaded(builder.table("state", state)).bits(Element::u32, 4));
  std::vector<std::uint32_t> drawn(4);
  Instance instance(Executable(builder.finish(), {}));
  instance.bind("out", std::span(drawn));
  instance.call();
  EXPECT_EQ(drawn, (std::vector<std::uint32_t>{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(Kernel, TheVerifierRejectsMixedTypesAndEscapedValues) {
  Builder mixed("mixed");
  (void)(mixed.constant(Element::i32, 1) + mixed.constant(Element::f32, 1));
  EXPECT_THROW(mixed.finish(), std::logic_error);

  Builder escaping("escaping");
  Value inner;
  escaping.loop(0, 2, [&](Value index) { inner = index; });
  (void)(inner + 1);
  EXPECT_THROW(escaping.finish(), std::logic_error);
}

TEST(Kernel, TheInterpreterCatchesAnOverrun) {
  Builder builder("overrun");
  builder.scratch("memory", Element::i32, 7).load(4, 4);
  Instance instance(Executable(builder.finish(), {.backend = Backend::interpreter}));
  EXPECT_THROW(instance.call(), std::logic_error);
}

TEST(Kernel, LookupUsesEachMachinesShuffle) {
  Builder builder("shuffle");
  const Buffer memory = builder.argument("memory", Element::u8);
  const Value table = memory.load(0, 16);
  memory.store(0, lookup(table, memory.load(16, 32)));
  const Program program = builder.finish();
  const auto has = [&](const char* triple, const char* cpu, const char* mnemonic) {
    return codegen::Target(triple, cpu).compile(program, "f", codegen::Output::assembly).find(mnemonic) !=
           std::string::npos;
  };
  EXPECT_NE(print(program).find("%4: u8x32 = lookup %1, %3"), std::string::npos);
  EXPECT_TRUE(has("x86_64-linux-gnu", "haswell", "vpshufb"));
  EXPECT_TRUE(has("aarch64-linux-gnu", "generic", "tbl"));
  EXPECT_FALSE(has("x86_64-linux-gnu", "x86-64", "pshufb"));
}

}  // namespace
}  // namespace nnp::kernel
