#include "runtime/methods/optimise/solve.h"

#include <fmt/ranges.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "compiler/diagnostics/render.h"
#include "compiler/diagnostics/suggest.h"
#include "runtime/base/interrupt.h"
#include "runtime/device/device.h"
#include "runtime/engine/assessment.h"
#include "runtime/io/networks/loaded_problem.h"
#include "tools/nnp/command.h"

namespace nnp::tool {
namespace {

using Json = nlohmann::ordered_json;
using optimise::Solution;

struct SolveArguments {
  std::string file;
  io::ProblemOptions problem;
  std::optional<std::uint64_t> instance;
  optimise::SolveOptions search;
  bool maximize = false;
  bool minimize = false;
  bool json = false;
  SessionFlags flags;
};

struct Report {
  const io::LoadedProblem& problem;
  const Solution& solution;
  double seconds = 0;

  double objective() const { return engine::objective_of(problem.network, solution.energy); }
  double bound() const { return engine::objective_of(problem.network, solution.bound); }
  std::vector<std::string> broken() const { return engine::violations(problem.network, solution.state); }

  std::vector<std::string> names() const {
    std::vector<std::string> found(solution.state.size());
    for (model::Unit unit = 0; unit < found.size(); ++unit) found[unit] = problem.network.unit_name(unit);
    return found;
  }
};

// Whole numbers are written without a point.
Json number_of(double value) {
  return value == std::rint(value) && std::abs(value) <= 0x1p53 ? Json(static_cast<std::int64_t>(value)) : Json(value);
}

// An infeasible state is no answer, so its objective and state are null. So is an infinite bound.
std::string as_json(const Report& report) {
  const Solution& solution = report.solution;
  Json state = Json::array();
  for (const double value : solution.state) state.push_back(number_of(value));
  Json object{{"objective", solution.feasible ? number_of(report.objective()) : Json()},
              {"bound", number_of(report.bound())},
              {"sense", report.problem.network.maximizes ? "maximize" : "minimize"},
              {"status", solution.status()},
              {"proved", solution.is_proved()},
              {"hits", solution.hits},
              {"tries", solution.tries},
              {"feasible", solution.feasible},
              {"violations", report.broken()},
              {"conflict", solution.conflict},
              {"seconds", report.seconds},
              {"format", report.problem.format},
              {"convention", report.problem.convention},
              {"state", solution.feasible ? state : Json()}};
  if (report.problem.has_names) object["names"] = report.names();
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string as_text(const Report& report) {
  const Solution& solution = report.solution;
  std::string head = text("format: {}\nconvention: {}\nstatus: {}\n", report.problem.format, report.problem.convention,
                          solution.status());
  if (!solution.feasible) return head;
  const std::string names = report.problem.has_names ? text("names: {}\n", fmt::join(report.names(), " ")) : "";
  const std::string bound = solution.is_proved() ? "" : text("bound: {}\n", language::number_text(report.bound()));
  return text("{}objective: {}\n{}{}state: {}\n", head, language::number_text(report.objective()), bound, names,
              fmt::join(solution.state, " "));
}

void check_usage(const SolveArguments& arguments) {
  if (arguments.maximize && arguments.minimize) throw language::UsageError("give --maximize or --minimize, not both");
  if (!(arguments.search.seconds.value_or(1) > 0)) throw language::UsageError("--seconds must be above zero");
  if (std::isnan(arguments.search.target.value_or(0))) throw language::UsageError("--target needs a number");
  if (arguments.instance == 0) throw language::UsageError("--instance counts from 1");
}

// The readers name their options as `load_network` does.
std::string in_command_terms(std::string message) {
  for (const char* option : {"`format`", "`vartype`", "`instance`"}) {
    if (const std::size_t place = message.find(option); place != std::string::npos) message.insert(place + 1, "--");
  }
  if (message.ends_with("`maximize`")) message.insert(message.rfind("`maximize`") + 1, "--minimize` or `--");
  return message;
}

io::LoadedProblem load(const SolveArguments& arguments) {
  const auto warn = [](const std::string& message) {
    std::fputs(text("warning: {}\n", in_command_terms(message)).c_str(), stderr);
  };
  try {
    return io::load_problem(arguments.file, arguments.problem, warn);
  } catch (Error& error) {
    error.message = in_command_terms(std::move(error.message));
    throw;
  }
}

int solve_file(SolveArguments& arguments) {
  check_usage(arguments);
  language::SessionOptions session = arguments.flags.session_options();
  Notices left_on_cpu;
  session.context.left_on_cpu = &left_on_cpu;
  arguments.search.seed = session.seed.value_or(0);
  arguments.problem.instance = arguments.instance;
  if (arguments.maximize || arguments.minimize) arguments.problem.maximize = arguments.maximize;
  const io::LoadedProblem problem = load(arguments);

  const auto start = std::chrono::steady_clock::now();
  const Solution solution =
      optimise::solve(model::Analysis(problem.network, check_interrupt), arguments.search, session.context);
  const Report report{problem, solution,
                      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
  for (const std::string& work : left_on_cpu.take_news())
    std::fputs(render(Error(device::left_on_cpu_text(work)), "warning").c_str(), stderr);
  const bool interrupted = interrupt_requested();
  postpone_interrupt();
  const std::string output = arguments.json ? as_json(report) : as_text(report);
  std::fputs(output.c_str(), stdout);
  flush_output();
  if (interrupted) throw Interrupted{};
  if (solution.conflict.size() > 1) fail("no state is feasible: {} cannot all hold", quoted_list(solution.conflict));
  if (!solution.feasible) fail("no feasible state was found; the nearest breaks {}", quoted_list(report.broken()));
  return 0;
}

}  // namespace

Command solve_command() {
  const auto arguments = std::make_shared<SolveArguments>();
  Command command{
      "solve",
      "Find the best state of an LP, MPS, SAT, QUBO, Ising or MaxCut file",
      {{"FILE", "The problem", &arguments->file, {}, true},
       {"--format",
        "Needed where the file does not declare it",
        &arguments->problem.format,
        {"lp", "mps", "cnf", "wcnf", "opb", "matrix", "gset", "qbsolv", "coo", "biqmac", "orlib", "mtx", "npz"}},
       {"--seconds S", "Search for this long; by default the work is fixed and repeatable", &arguments->search.seconds},
       {"--target OBJECTIVE", "Stop at an objective as good as this", &arguments->search.target},
       {"--maximize", "Maximise, whatever the format's convention", &arguments->maximize},
       {"--minimize", "Minimise, whatever the format's convention", &arguments->minimize},
       {"--vartype", "The units of a COO file that does not say", &arguments->problem.vartype, {"binary", "spin"}},
       {"--instance N", "Which of an OR-Library file's problems, from 1", &arguments->instance},
       {"--json", "Print one JSON object", &arguments->json}}};
  arguments->flags.add_to(command.options, false);
  command.run = [arguments] { return solve_file(*arguments); };
  return command;
}

}  // namespace nnp::tool
