#include "runtime/language/evaluate/evaluator.h"

#include <algorithm>
#include <atomic>

#include "compiler/syntax/parse.h"
#include "runtime/base/random.h"
#include "runtime/language/elaborate/network_statements.h"
#include "runtime/language/elaborate/schedule_statements.h"
#include "runtime/language/evaluate/name_check.h"
#include "runtime/language/values/function.h"

namespace nnp::language {
namespace {

// A function that is returned outlives its call, and the cycle with its scope is found only here, once it is dropped.
void free_unreachable(std::vector<std::weak_ptr<Scope>>& captured) {
  for (const std::weak_ptr<Scope>& each : captured) {
    if (const ScopePointer scope = each.lock(); scope && scope->parent) release(scope);
  }
  std::erase_if(captured, std::mem_fn(&std::weak_ptr<Scope>::expired));
  captured.reserve(2 * captured.size());
}

}  // namespace

Evaluator::Evaluator(SessionOptions options)
    : options_(std::move(options)), globals_(std::make_shared<Scope>()), library_scope_(std::make_shared<Scope>()) {
  static std::atomic<std::uint32_t> evaluators_made = 0;
  serial_ = ++evaluators_made;
  library_scope_->is_library = true;
  options_.context.left_on_cpu = &left_on_cpu_;
}

Evaluator::~Evaluator() {
  for (const std::weak_ptr<Scope>& captured : captured_) {
    if (const ScopePointer scope = captured.lock()) scope->clear();
  }
}

const Value* Evaluator::find(Symbol name, Scope& scope) {
  if (const Value* found = scope.find(name)) return found;
  return name.is_private() && !scope.is_library ? nullptr : library_.find(name, *this);
}

Value Evaluator::look_up(Symbol name, Frame& frame) {
  const Value* found = find(name, *frame.scope);
  if (!found && frame.network) {
    if (auto layer = units_called(name.text(), frame.network->space())) return *layer;
  }
  if (!found) refuse_name(name, frame);
  if (skipped_work_ && found->as<SkippedValue>()) throw Skipped{};
  return *found;
}

void Evaluator::refuse_name(Symbol name, const Frame& frame) const {
  Error error(undefined_text(name, names_in(*frame.scope)));
  if (frame.schedule) error.notes.push_back(frame.schedule->groups_text());
  throw std::move(error);
}

std::vector<std::string> Evaluator::names_in(const Scope& scope) const {
  std::vector<std::string> names;
  for (const Scope* each = &scope; each; each = each->parent.get()) {
    for (const auto& binding : each->bindings) names.push_back(binding.first.text());
  }
  std::ranges::move(library_.names(), std::back_inserter(names));
  return names;
}

Value Evaluator::load_library_declaration(Symbol name, const Span& declaration) {
  Frame frame{library_scope_};
  execute_in_place(syntax::parse_statements(declaration, syntax::Mode::script), frame);
  return *library_scope_->find_here(name);
}

Value Evaluator::make_function(const std::shared_ptr<const syntax::Definition>& definition, const ScopePointer& scope) {
  for (ScopePointer each = scope; each && !std::exchange(each->is_captured, true); each = each->parent) {
    if (captured_.size() == captured_.capacity()) free_unreachable(captured_);
    captured_.push_back(each);
  }
  Function function(definition, scope);
  function.maker = serial_;
  return std::make_shared<const Function>(std::move(function));
}

void Evaluator::write(std::string_view output) {
  effects_.drew_or_wrote = true;
  note_action();
  if (!options_.only_checks) options_.write(output);
}

void Evaluator::show(const Record& view) {
  effects_.drew_or_wrote = true;
  note_action();
  options_.show(view);
}

void Evaluator::warn(std::string_view message, const Span& span) {
  options_.warn(Error(std::string(message), users_call_ && library_.holds(span) ? *users_call_ : span));
}

void Evaluator::set_seed(std::uint64_t seed) {
  seed_ = seed;
  // Under --seed, starting the streams again would give seed(1) and seed(2) the same numbers.
  if (!options_.seed) streams_taken_ = 0;
}

std::uint64_t Evaluator::fresh_seed() {
  effects_.drew_or_wrote = true;
  return derive_seed(seed(), streams_taken_++);
}

void Evaluator::begin_work() {
  if (!options_.only_checks) return;
  skipped_work_ = true;
  throw Skipped{};
}

const Context& Call::context() const { return evaluator_.options().context; }
std::uint64_t Call::fresh_seed() const { return evaluator_.fresh_seed(); }
std::uint64_t Call::script_seed() const { return evaluator_.seed(); }
void Call::write(std::string_view output) const { evaluator_.write(output); }
bool Call::writes_to_terminal() const { return evaluator_.options().writes_to_terminal; }
void Call::warn(std::string_view message) const { evaluator_.warn(message, span_); }

Value Call::invoke(const Value& function, std::vector<Argument> arguments) const {
  return evaluator_.call(function, std::move(arguments), span_);
}

Value Call::library(std::string_view name) const {
  const Value* found = evaluator_.library().find(Symbol(name), evaluator_);
  if (!found) throw std::logic_error(text("the library lacks `{}`", name));
  return *found;
}

model::Schedule Call::schedule(std::string_view name, const NetworkPointer& network) const {
  return about(name, [&](const Value& given) { return evaluate_schedule(evaluator_, given.schedule(), network); });
}

}  // namespace nnp::language
