#include "runtime/engine/sampler.h"

#include <algorithm>
#include <cassert>

#include "compiler/diagnostics/error.h"
#include "compiler/lower/sampling/layout.h"
#include "compiler/lower/sampling/sampling_kernel.h"
#include "compiler/lower/sampling/tape.h"
#include "compiler/model/printer.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/progress.h"
#include "runtime/base/ranks.h"
#include "runtime/execute/executable.h"

namespace nnp::engine {
namespace {

using kernel::Element;
using lower::as_count;
using lower::Control;

// A kernel returns after about this much work, so that progress, Ctrl-C and `auto` get their turn.
constexpr double cycles_per_call = 1e6;
constexpr double instructions_per_cycle = 2;

// States in the element that the kernel reads and writes.
class StateBuffer {
 public:
  StateBuffer(Element element, Shape shape) : element_(element), shape_(std::move(shape)) {
    const std::size_t count = element_count(shape_);
    if (element == Element::i8) {
      bytes_.resize(count);
    } else {
      doubles_.resize(count);
    }
  }

  // A row of `?` where nothing is given.
  StateBuffer(Element element, const std::optional<Array>& given, std::size_t units) : element_(element) {
    const Array states = given ? *given : Array::from_int8({units}, std::vector<std::uint8_t>(units, unknown_int8));
    stride_ = states.size() > units ? units : 0;
    if (element == Element::i8) {
      const std::vector<std::int8_t> values = states.to_int8();
      bytes_.assign(values.begin(), values.end());
    } else {
      doubles_ = states.to_vector();
    }
  }

  std::size_t stride() const { return stride_; }

  void bind(Instance& instance, std::string_view name) const {
    if (element_ == Element::i8) return instance.bind_bytes(name, element_, bytes_.data(), bytes_.size());
    instance.bind(name, std::span(doubles_));
  }

  void exchange(const WorkSplit& share, std::size_t chains_per_task) {
    const std::size_t per_task = chains_per_task * element_count(std::span(shape_).subspan(1));
    share.exchange(bytes_, per_task);
    share.exchange(doubles_, per_task);
  }

  Array release() {
    return element_ == Element::i8 ? Array::from_int8(shape_, std::move(bytes_)) : Array(shape_, std::move(doubles_));
  }

 private:
  Element element_;
  Shape shape_;
  std::size_t stride_ = 0;
  std::vector<std::uint8_t> bytes_;
  std::vector<double> doubles_;
};

// The numbers that a tape records, each chain's in one row, name after name.
struct Numbers {
  Numbers(const lower::Tape& tape, std::size_t chains) {
    double total = 0;
    for (const lower::Tape::Series& series : tape.series) {
      starts.push_back(static_cast<std::int64_t>(as_count(total)));
      total += series.records;
    }
    per_chain = as_count(total);
    values.resize(element_count(Shape{chains, per_chain}));
  }

  std::map<std::string, Array> by_name(const lower::Tape& tape, std::size_t chains) {
    const Array all({chains, per_chain}, std::move(values));
    std::map<std::string, Array> named;
    for (std::size_t name = 0; name < starts.size(); ++name) {
      const std::size_t records = as_count(tape.series[name].records);
      std::vector<std::size_t> rows(chains);
      for (std::size_t chain = 0; chain < chains; ++chain) rows[chain] = chain * per_chain + starts[name];
      named.emplace(tape.series[name].name, starts.size() == 1 ? all : all.take({chains, records}, rows, records));
    }
    return named;
  }

  std::vector<std::int64_t> starts;
  std::size_t per_chain = 0;
  std::vector<double> values;
};

}  // namespace

struct Sampler::Parts {
  Context context;
  ChainPlan plan;
  std::size_t units = 0;
  lower::ScheduleSummary summary;
  lower::SamplingKernel kernel;
  std::optional<Executable> executable;
  std::vector<std::optional<Instance>> instances;  // for each worker

  std::size_t blocks() const { return (plan.chains + kernel.chains_per_block - 1) / kernel.chains_per_block; }
};

Sampler::Sampler(const model::Network& network, const model::Schedule& schedule, const ChainPlan& plan,
                 const Context& context)
    : parts_(std::make_unique<Parts>(context, plan, network.unit_count(), lower::summary_of(schedule))) {
  if (context.dumps.model) std::fputs((model::print(network) + model::print(schedule)).c_str(), stderr);
  element_count(Shape{plan.chains, parts_->units});
  parts_->kernel = lower::lower_sampling(network, parts_->summary, plan, check_interrupt);
  parts_->instances.resize(worker_count(context));
}

Sampler::~Sampler() = default;
Sampler::Sampler(Sampler&&) noexcept = default;
Sampler& Sampler::operator=(Sampler&&) noexcept = default;

Draws Sampler::run(const model::Schedule& schedule, const RunInputs& inputs) {
  Parts& parts = *parts_;
  const std::size_t chains = parts.plan.chains;
  const std::size_t units = parts.units;
  assert(parts.plan.clamps || !inputs.clamp);
  const lower::Tape tape = lower::write_tape(schedule, parts.summary, units);
  const WorkSplit share(parts.blocks());
  const double work = tape.work * static_cast<double>(share.own_count());
  const double cycles_per_visit = std::max(parts.kernel.cycles_per_visit, 1.0);
  if (!parts.executable) {
    parts.executable.emplace(std::move(parts.kernel.program), parts.context,
                             work * cycles_per_visit * instructions_per_cycle);
  }

  const Element element = parts.kernel.value;
  const StateBuffer start(element, inputs.start, units);
  const StateBuffer clamp(element, inputs.clamp, units);
  StateBuffer records(element, {chains, as_count(tape.state_records), units});
  StateBuffer final_states(element, {chains, units});
  Numbers numbers(tape, chains);
  std::vector<std::uint32_t> periods(tape.finds_periods ? chains : 0);

  Progress progress(parts.context, "sampling", work);
  share.run(parts.context, [&](std::size_t block, std::size_t worker) {
    if (!parts.instances[worker]) parts.instances[worker].emplace(*parts.executable);
    Instance& instance = *parts.instances[worker];
    std::array<std::int64_t, static_cast<std::size_t>(Control::size)> control{};
    const auto field = [&](Control name) -> std::int64_t& { return control[static_cast<std::size_t>(name)]; };
    field(Control::seed) = static_cast<std::int64_t>(inputs.seed);
    field(Control::block) = static_cast<std::int64_t>(block);
    field(Control::chains) = static_cast<std::int64_t>(chains);
    field(Control::start_stride) = static_cast<std::int64_t>(start.stride());
    field(Control::clamp_stride) = static_cast<std::int64_t>(clamp.stride());
    field(Control::state_records) = static_cast<std::int64_t>(tape.state_records);
    field(Control::numbers) = static_cast<std::int64_t>(numbers.per_chain);
    field(Control::position) = -1;
    std::vector<std::int64_t> cursors = numbers.starts;

    instance.bind<std::int64_t>("control", control);
    instance.bind("tape", std::span(tape.words));
    start.bind(instance, "start");
    records.bind(instance, "records");
    final_states.bind(instance, "final");
    if (parts.plan.clamps) clamp.bind(instance, "clamp");
    if (parts.plan.chain_temperatures) instance.bind("temperature_factors", std::span(inputs.temperature_factors));
    if (tape.finds_periods) instance.bind("periods", std::span(periods));
    if (!cursors.empty()) {
      instance.bind("numbers", std::span(numbers.values));
      instance.bind("cursors", std::span(cursors));
    }

    const auto budget = static_cast<std::int64_t>(cycles_per_call / cycles_per_visit) + 1;
    double unreported = tape.work;
    do {
      check_interrupt();
      field(Control::budget) = budget;
      instance.call();
      const double done = std::min(unreported, static_cast<double>(budget - field(Control::budget)));
      unreported -= done;
      progress.advance(done);
    } while (field(Control::position) >= 0);
  });

  const std::size_t block_chains = parts.kernel.chains_per_block;
  records.exchange(share, block_chains);
  final_states.exchange(share, block_chains);
  share.exchange(numbers.values, block_chains * numbers.per_chain);
  share.exchange(periods, block_chains);

  Draws draws{
      .final_states = final_states.release(), .numbers = numbers.by_name(tape, chains), .periods = std::move(periods)};
  draws.states = tape.state_records > 0 ? records.release() : draws.final_states.reshaped({chains, 1, units});
  return draws;
}

std::string describe_kernel(const model::Network& network, const model::Schedule& schedule, const ChainPlan& plan) {
  const lower::ScheduleSummary summary = lower::summary_of(schedule);
  return lower::choose_layout(lower::SamplingSpec(network, summary, plan, check_interrupt)).description;
}

}  // namespace nnp::engine
