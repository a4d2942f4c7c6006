#include "compiler/export/settable.h"
#include "compiler/model/analysis/kind.h"
#include "compiler/model/builder.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/random.h"
#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/values/trained.h"
#include "runtime/methods/learning/parameters.h"
#include "runtime/methods/optimise/run_chains.h"
#include "tools/nnp/command.h"
#include "tools/nnp/destination.h"

namespace nnp::tool {
namespace {

struct CompileArguments {
  std::string file;
  std::string network;
  std::string schedule;
  std::optional<std::uint64_t> chains;
  bool clamp = false;
  bool weights = false;
  exporter::OutputOptions output;
  SessionFlags flags;
};

exporter::Destination checked_destination(const CompileArguments& arguments) {
  if (arguments.schedule.empty() && (arguments.chains || arguments.clamp)) {
    throw language::UsageError(text("{} needs --schedule", arguments.clamp ? "--clamp" : "--chains"));
  }
  if (arguments.network.empty()) throw language::UsageError("--network needs an expression");
  if (arguments.chains == 0) throw language::UsageError("--chains must be at least 1");
  try {
    const bool is_cuda = arguments.output.path.ends_with(".cu");
    if (is_cuda && arguments.schedule.empty()) fail("a .cu file needs --schedule");
    if (is_cuda && arguments.weights) fail("--weights is not for a .cu file");
    return exporter::Destination(arguments.output);
  } catch (const Error& error) {
    language::UsageError misuse(error.message);
    misuse.notes = error.notes;
    throw std::move(misuse);
  }
}

// Gives read(the expression's value), and points any error without a place at the expression.
template <typename Read>
auto read_option(language::Session& session, const char* option, const std::string& expression, const Read& read) {
  const auto source = std::make_shared<const Source>(option, expression);
  return language::located({source, 0, static_cast<std::uint32_t>(expression.size())},
                           [&] { return read(session.evaluate(expression, option).value_or(language::Value())); });
}

exporter::Interface settable_interface(const model::Network& network,
                                       const std::optional<exporter::Sampling>& sampling) {
  if (network.is_directed() || model::is_circuit(network))
    fail("--weights needs symmetric connections, and `{}` has directed ones", network.name);
  return exporter::with_settable_weights(network, [&](std::span<const double> weights) {
    model::Network changed = network;
    learning::set_parameters(changed, weights);
    return exporter::interface_of(model::Analysis(changed, check_interrupt), sampling, true);
  });
}

int compile(const CompileArguments& arguments) {
  const exporter::Destination destination = checked_destination(arguments);
  language::Session session(arguments.flags.session_options());
  session.run_file(arguments.file);
  auto network = read_option(session, "--network", arguments.network, [](const language::Value& given) {
    language::check_weights_learned(*given.network());
    language::check_not_ratings_model(*given.network());
    if (given.network()->has_domain(model::Domain::integer))
      fail("a network with integer units cannot be compiled; `categorical` units can");
    return given.network();
  });
  // `recall` and `features` need each weight by itself.
  if (arguments.schedule.empty()) network = model::as_pairs_if_possible(network, check_interrupt);
  const model::Analysis& analysis = model::analysis_of(network, check_interrupt);
  std::vector<std::string> origin{"Script: " + arguments.file, "Network: " + arguments.network};
  for (const std::string& setting : arguments.flags.settings) origin.push_back("Param: " + setting);

  std::optional<exporter::Sampling> sampling;
  if (!arguments.schedule.empty()) {
    if (model::is_circuit(*network)) fail("`{}` is a circuit, so it takes no --schedule", network->name);
    const auto evaluate = [&](const language::Value& schedule) { return session.schedule(schedule, network); };
    sampling = {read_option(session, "--schedule", arguments.schedule, evaluate), arguments.chains.value_or(1),
                arguments.clamp, destination.is_cuda()};
    sampling->check_size = [](const Shape& shape) { element_count(shape); };
    // With the stream that a script's first random call takes.
    const Context context =
        destination.is_cuda() ? Context{.backend = Backend::interpreter, .device = DeviceKind::cuda} : Context{};
    if (!arguments.weights)
      sampling->penalties =
          optimise::settled_penalties(analysis, sampling->schedule, sampling->chains, derive_seed(0, 0), context);
    origin.push_back("Schedule: " + arguments.schedule);
  }
  destination.write(
      arguments.weights ? settable_interface(*network, sampling) : exporter::interface_of(analysis, sampling),
      std::move(origin));
  return 0;
}

}  // namespace

Command compile_command() {
  const auto arguments = std::make_shared<CompileArguments>();
  Command command{
      "compile",
      "Run a script, then write one of its networks as native code or source, with a C header",
      {{"FILE", "The script", &arguments->file, {}, true},
       {"--network EXPR", "An expression in the script's names that gives the network", &arguments->network, {}, true},
       {"--schedule EXPR", "An expression that gives the schedule for NAME_run", &arguments->schedule},
       {"--chains N", "How many chains NAME_run runs; by default 1", &arguments->chains},
       {"--clamp", "Give NAME_run a parameter that holds units fixed", &arguments->clamp},
       {"--weights", "Give the functions a parameter with the biases and weights", &arguments->weights},
       {"-o,--output FILE",
        "NAME.o, .a, .so, .ll, .s, .c or .cu; NAME.h goes beside it",
        &arguments->output.path,
        {},
        true},
       {"--name NAME", "The prefix of the C names, if not NAME", &arguments->output.name},
       {"--cpu CPU", "`native`, or a name such as x86-64-v3; by default the code runs on any", &arguments->output.cpu},
       {"--target TRIPLE", "A triple such as aarch64-linux-gnu; by default this machine's", &arguments->output.target},
       {"--linker PROGRAM", "The linker for a .so; by default ld", &arguments->output.linker}},
      [arguments] { return compile(*arguments); }};
  arguments->flags.add_to(command.options);
  return command;
}

}  // namespace nnp::tool
