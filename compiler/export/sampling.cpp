#include "compiler/diagnostics/error.h"
#include "compiler/export/checks.h"
#include "compiler/export/interface.h"
#include "compiler/kernel/seed.h"
#include "compiler/kernel/splice.h"
#include "compiler/lower/sampling/exchanges.h"
#include "compiler/lower/sampling/sampling_kernel.h"
#include "compiler/lower/sampling/tape.h"

namespace nnp::exporter {
namespace {

using kernel::Buffer;
using kernel::Element;
using kernel::Value;
using lower::Control;

// The kernel that the engine would run, and the calls that it would make.
class Driver {
 public:
  Driver(const model::Analysis& analysis, const Sampling& sampling, bool plain_weights, bool blank_spins = false)
      : chains(sampling.chains), units(analysis.network.unit_count()) {
    const lower::ScheduleSummary summary = lower::summary_of(sampling.schedule);
    rungs = summary.rungs;
    const auto per_chain = [&](double records, std::size_t width) {
      sampling.check_size({chains, summary.replicas_per_chain(), lower::as_count(records), width});
      return lower::as_count(records);
    };
    per_chain(1, units);
    const lower::ChainPlan plan{.chains = chains,
                                .clamps = sampling.clamps,
                                .blank_spins = blank_spins,
                                .changing_weights = plain_weights,
                                .plain_weights = plain_weights,
                                .for_gpu = sampling.for_gpu};
    if (!lower::find_layout(lower::SamplingSpec(analysis, summary, plan))) {
      if (!plain_weights) fail("`cluster` has no GPU layout");
      fail("weights cannot be set at run time with constraints, functions of sums, or records beside higher terms");
    }
    kernel_ = lower::lower_sampling(analysis, summary, plan);
    penalties_ = kernel_.penalties_by_form(sampling.penalties);
    tape = lower::write_tape(sampling.schedule, summary, units);
    state_records = per_chain(tape.state_records, units);
    for (const lower::Tape::Series& series : tape.series) {
      first_numbers.push_back(static_cast<std::int64_t>(numbers));
      numbers = per_chain(static_cast<double>(numbers) + series.records, 1);
    }
  }

  Element value() const { return kernel_.value; }
  std::size_t rows() const { return chains * std::max<std::size_t>(rungs, 1); }

  std::size_t blocks() const { return (chains + kernel_.chains_per_block - 1) / kernel_.chains_per_block; }
  int threads() const { return kernel_.program.threads; }
  std::size_t tallies() const { return chains * rungs * static_cast<std::size_t>(lower::ExchangeTally::size); }

  // `buffers` holds the kernel's arguments for states, periods and numbers. On a GPU it runs the instance's own block.
  void run(Value seed, Value start_stride, std::map<std::string, Buffer> buffers) const {
    kernel::Builder& builder = *seed.builder;
    const Buffer control = builder.scratch("control", Element::i64, static_cast<std::size_t>(Control::size));
    const Buffer cursors = builder.scratch("cursors", Element::i64, first_numbers.size());
    buffers.insert({{"control", control},
                    {"cursors", cursors},
                    {"shapes", builder.table("shapes", tape.shapes)},
                    {"steps", builder.table("steps", std::vector(tape.steps.begin(), tape.steps.end()))},
                    {"values", builder.table("values", std::vector(tape.values.begin(), tape.values.end()))},
                    {"ladders", builder.table("ladders", tape.ladders)},
                    {"exchanges", builder.scratch("exchanges", Element::f64, tallies())},
                    {"penalties", builder.table("penalties", penalties_)}});
    const auto set = [&](Control field, kernel::Operand to) { control.store(static_cast<int>(field), to); };
    set(Control::seed, convert(seed, Element::i64));
    set(Control::chains, chains);
    set(Control::steps, tape.steps.size());
    set(Control::loads, 1);
    set(Control::refreshes, 0);
    set(Control::stores, 1);
    set(Control::start_stride, start_stride);
    set(Control::clamp_stride, units);
    set(Control::rung_stride, 0);
    set(Control::state_records, state_records);
    set(Control::numbers, numbers);
    set(Control::first_cursor, 0);

    const auto run_block = [&](Value block) {
      set(Control::block, block);
      set(Control::budget, INT64_MAX);
      set(Control::position, -1);
      for (std::size_t name = 0; name < first_numbers.size(); ++name) cursors.store(name, first_numbers[name]);
      splice(builder, kernel_.program, buffers);
    };
    if (builder.is_for_gpu()) return run_block(builder.argument("block", Element::i64, 1).load(0));
    builder.loop(0, builder.constant(Element::i64, blocks()), run_block);
  }

  std::size_t chains;
  std::size_t units;
  std::size_t rungs = 0;
  lower::Tape tape;
  std::size_t state_records = 0;
  std::size_t numbers = 0;
  std::vector<std::int64_t> first_numbers;

 private:
  lower::SamplingKernel kernel_;
  std::vector<double> penalties_;
};

void copy(const Buffer& source, const Buffer& target, std::size_t count) {
  kernel::Builder& builder = *source.builder;
  builder.loop(0, builder.constant(Element::i64, count), [&](Value index) { target.store(index, source.load(index)); });
}

Value is_given(kernel::Builder& builder, const std::string& parameter) {
  return builder.argument(parameter + "_given", Element::u8).load(0) > 0;
}

// One row of `?` for all chains, unless the caller gave a row for each.
Buffer start_or_unknown(const Driver& driver, const Buffer& given, Value has_start) {
  kernel::Builder& builder = *given.builder;
  const Buffer start = builder.scratch("first_states", given.element, driver.chains * driver.units);
  builder.when(
      has_start, [&] { copy(given, start, driver.chains * driver.units); },
      [&] {
        builder.loop(0, driver.units, [&](Value unit) { start.store(unit, unknown_value(builder, given.element)); });
      });
  return start;
}

// The stream that a script's first random call takes.
Value first_stream(kernel::Builder& builder) {
  return derive_seed(builder.argument("seed", Element::u64).load(0), builder.constant(Element::u64, 0));
}

Value are_valid(const Driver& driver, const model::Network& network, const Buffer& start, Value has_start,
                const std::optional<Buffer>& clamp) {
  const Value chains = start.builder->constant(Element::i64, driver.chains);
  const Value is_valid = are_in_domains(start, select(has_start, chains, 0), all_groups(network), {.unknowns = true});
  return clamp ? is_valid & are_in_domains(*clamp, chains, all_groups(network), {.unknowns = true}) : is_valid;
}

kernel::Program check_program(const Driver& driver, const model::Network& network, bool clamps) {
  kernel::Builder builder("run");
  const std::optional clamp = clamps ? std::optional(builder.argument("clamp", driver.value())) : std::nullopt;
  const Buffer start = builder.argument("start", driver.value());
  work_if(are_valid(driver, network, start, is_given(builder, "start"), clamp), [] {});
  return builder.finish();
}

Launch launch_of(const Driver& driver) {
  kernel::Builder builder("run", driver.threads());
  const bool records = driver.state_records > 0;
  const std::size_t cells = driver.chains * driver.units;
  Launch launch{.instances = driver.blocks(),
                .arrays = {{"seed", {1, "&seed"}}, {"block", {driver.blocks(), "blocks.data()"}}}};
  std::map<std::string, Buffer> buffers;
  const auto add = [&](const char* name, Element element, Launch::Array array) {
    buffers[name] = builder.argument(name, element);
    launch.arrays[name] = std::move(array);
  };
  add("start", driver.value(), {cells, "start != nullptr ? start : unknown.data()"});
  add("clamp", driver.value(), {cells, "clamp"});
  add("records", driver.value(), {driver.rows() * driver.state_records * driver.units, "", records ? "states" : ""});
  add("final", driver.value(), {driver.rows() * driver.units, "", records ? "" : "states"});
  add("periods", Element::u32, {driver.rows(), "", "periods"});
  add("numbers", Element::f64, {driver.rows() * driver.numbers, "", driver.numbers > 0 ? "numbers" : ""});
  add("exchanges", Element::f64, {driver.tallies()});
  driver.run(first_stream(builder), builder.constant(Element::i64, driver.units), buffers);
  launch.program = builder.finish();
  launch.preparation = text(
      "  const std::vector<{}> unknown(start != nullptr ? 0 : {}, {});\n  std::vector<i64> blocks({});\n"
      "  std::iota(blocks.begin(), blocks.end(), 0);\n",
      is_float(driver.value()) ? "double" : "int8_t", cells,
      is_float(driver.value()) ? "double_from(0x7ff8000000000000)" : "INT8_MIN", driver.blocks());
  return launch;
}

kernel::Program run_program(const Driver& driver, const model::Network& network, bool clamps) {
  kernel::Builder builder("run");
  const Value has_start = is_given(builder, "start");
  const Buffer start = builder.argument("start", driver.value());
  const Buffer states = builder.argument("states", driver.value());
  const Buffer spare =
      builder.scratch("spare", driver.value(), driver.state_records > 0 ? driver.rows() * driver.units : 0);
  std::map<std::string, Buffer> buffers{{"records", driver.state_records > 0 ? states : spare},
                                        {"final", driver.state_records > 0 ? spare : states}};
  buffers["periods"] = builder.scratch("found_periods", Element::u32, driver.tape.finds_periods ? driver.rows() : 0);
  buffers["numbers"] =
      driver.numbers > 0 ? builder.argument("numbers", Element::f64) : builder.scratch("no_numbers", Element::f64, 0);

  std::optional<Buffer> clamp;
  if (clamps) clamp = buffers["clamp"] = builder.argument("clamp", driver.value());
  work_if(are_valid(driver, network, start, has_start, clamp), [&] {
    buffers["start"] = start_or_unknown(driver, start, has_start);
    const Value seed = first_stream(builder);
    driver.run(seed, convert(has_start, Element::i64) * driver.units, buffers);
    if (!driver.tape.finds_periods) return;
    builder.when(is_given(builder, "periods"),
                 [&] { copy(buffers["periods"], builder.argument("periods", Element::u32), driver.rows()); });
  });
  return builder.finish();
}

std::vector<Parameter> run_parameters(const Driver& driver, bool clamps) {
  const std::string input = input_type(driver.value());
  const std::string rows = driver.rungs > 0 ? "[$CHAINS][$RUNGS]" : "[$CHAINS]";
  std::vector<Parameter> parameters{
      {"uint64_t ", "seed", "any number"},
      {input, "start", "[$CHAINS][$UNITS]; a unit that is $UNKNOWN starts at random, and with NULL all do", true}};
  if (clamps) parameters.push_back({input, "clamp", "[$CHAINS][$UNITS]; a unit is held fixed unless it is $UNKNOWN"});
  parameters.push_back({output_type(driver.value()), "states",
                        driver.state_records > 0 ? text("written: {}[$RECORDS][$UNITS], the recorded states", rows)
                                                 : text("written: {}[$UNITS], the final states", rows)});
  if (driver.tape.finds_periods) {
    parameters.push_back({"uint32_t *", "periods",
                          text("written unless NULL: {}, from the last `until stable`; 1 at a fixed point", rows),
                          true});
  }
  if (driver.numbers > 0) parameters.push_back({"double *", "numbers", text("written: {}[$NUMBERS]", rows)});
  return parameters;
}

}  // namespace

void add_run(Interface& interface, const model::Analysis& analysis, const Sampling& sampling, bool plain_weights) {
  const model::Network& network = analysis.network;
  const Driver driver(analysis, sampling, plain_weights);
  interface.define("CHAINS", driver.chains, "in one run");
  if (driver.rungs > 0) interface.define("RUNGS", driver.rungs, "of each chain's ladder");
  interface.define("RECORDS", std::max<std::size_t>(driver.state_records, 1), "states kept of each chain");
  if (driver.numbers > 0) interface.define("NUMBERS", driver.numbers, "recorded for each chain, name after name");
  for (std::size_t index = 0; index < driver.first_numbers.size(); ++index) {
    const auto& [name, records, shape] = driver.tape.series[index];
    interface.define("NUMBERS_FIRST_" + name, driver.first_numbers[index], text("record {}", name));
    interface.define("NUMBERS_COUNT_" + name, static_cast<std::size_t>(records),
                     shape.empty() ? "" : "over all the elements of its records");
  }
  std::string doc = "Runs the schedule on independent chains.";
  if (!plain_weights) {
    doc += text(
        " The states are those that a script gets{} from `seed(seed)` and then `run(network, schedule, chains = "
        "$CHAINS)`{}.",
        sampling.for_gpu ? " on a GPU" : "",
        sampling.penalties.empty()
            ? ""
            : ", where that settles on the penalties that seed 0 does. A state may break a `require`");
  }
  doc += text(" {}{}", status_doc,
              sampling.for_gpu ? " It runs on CUDA's current device, and returns -2 if that fails." : "");
  interface.routines.push_back(
      {.name = "run",
       .doc = doc,
       .result_type = "int",
       .parameters = run_parameters(driver, sampling.clamps),
       .program = (sampling.for_gpu ? check_program : run_program)(driver, network, sampling.clamps),
       .launch = sampling.for_gpu ? std::optional(launch_of(driver)) : std::nullopt});
}

void add_recall(Interface& interface, const model::Analysis& analysis, bool plain_weights) {
  const model::Network& network = analysis.network;
  const Sampling sampling{
      model::until_stable(model::Update{{{0, network.unit_count()}}, model::UpdateRule::threshold})};
  const Driver driver(analysis, sampling, plain_weights, network.has_domain(model::Domain::spin));
  kernel::Builder builder("recall");
  const Buffer probe = builder.argument("probe", driver.value());
  const Value one = builder.constant(Element::i64, 1);
  work_if(are_in_domains(probe, one, all_groups(network), {.unknowns = true}), [&] {
    const Buffer start = builder.scratch("first_state", driver.value(), driver.units);
    builder.loop(0, driver.units, [&](Value unit) {
      const Value given = probe.load(unit);
      start.store(unit, select(is_unknown(given), 0, given));
    });
    driver.run(one, one * driver.units,
               {{"start", start},
                {"final", builder.argument("state", driver.value())},
                {"records", builder.scratch("spare", driver.value(), 0)},
                {"periods", builder.scratch("period", Element::u32, 1)}});
  });
  interface.routines.push_back(
      {"recall",
       text("Updates the units by `threshold`, in index order, until they are stable. {}", status_doc),
       "int",
       {{input_type(driver.value()), "probe", "[$UNITS]; $UNKNOWN adds nothing to a field until its first update"},
        {output_type(driver.value()), "state", "written: [$UNITS]"}},
       builder.finish()});
}

}  // namespace nnp::exporter
