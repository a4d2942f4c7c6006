#include "runtime/language/session.h"

#include <cstdio>

#include "compiler/diagnostics/render.h"
#include "compiler/syntax/parse.h"
#include "runtime/language/elaborate/schedule_statements.h"
#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/evaluate/program.h"
#include "runtime/language/values/function.h"

namespace nnp::language {
namespace {

// Flushed at once, so that results keep their order with diagnostics and a killed run loses none.
void write_to_standard_output(std::string_view output) {
  if (std::fwrite(output.data(), 1, output.size(), stdout) != output.size() || std::fflush(stdout) != 0) {
    fail("cannot write to standard output: {}", std::generic_category().message(errno));
  }
}

void warn_on_standard_error(const Error& warning) { std::fputs(render(warning, "warning").c_str(), stderr); }

}  // namespace

Session::Session(SessionOptions options) {
  if (!options.write) options.write = write_to_standard_output;
  if (!options.warn) options.warn = warn_on_standard_error;
  evaluator_ = std::make_unique<Evaluator>(std::move(options));
}

Session::~Session() = default;

void Session::run_file(const std::string& path) { run(read_script(path), path); }

void Session::run(std::string script, std::string name) {
  run_program(*evaluator_, syntax::make_source(std::move(name), std::move(script)), syntax::Mode::script);
}

std::optional<Value> Session::evaluate(std::string input, std::string name, std::size_t first_line) {
  const Span source = syntax::make_source(std::move(name), std::move(input), first_line);
  Value last = run_program(*evaluator_, source, syntax::Mode::prompt);
  return last.is(Value::Kind::nothing) ? std::nullopt : std::optional(std::move(last));
}

std::optional<Value> Session::find(std::string_view name) {
  const Value* found = evaluator_->find(Symbol(name), *evaluator_->globals());
  return found ? std::optional(*found) : std::nullopt;
}

void Session::bind(std::string_view name, Value value) { evaluator_->globals()->bind(Symbol(name), std::move(value)); }

Value Session::call(const Value& function, std::vector<Argument> arguments) {
  return evaluator_->call(function, std::move(arguments), {});
}

model::Schedule Session::schedule(const Value& schedule, const NetworkPointer& network) {
  return evaluate_schedule(*evaluator_, schedule.schedule(), network);
}

std::vector<std::string> Session::names() const { return evaluator_->names_in(*evaluator_->globals()); }

std::optional<Documentation> Session::documentation(std::string_view name) {
  if (const Value* own = evaluator_->globals()->find_here(Symbol(name))) {
    const Value& value = own->is(Value::Kind::schedule) ? own->schedule().function : *own;
    if (!value.is(Value::Kind::function) || !value.function().definition) {
      return Documentation{std::string(name), std::string(name), own->description()};
    }
    Documentation page = document(value.function());
    page.name = name;
    return page;
  }
  for (Documentation& page : library_documentation()) {
    if (page.name == name) return std::move(page);
  }
  return std::nullopt;
}

std::vector<Documentation> Session::library_documentation() const { return evaluator_->library().documentation(); }

const Context& Session::context() const { return evaluator_->options().context; }

}  // namespace nnp::language
