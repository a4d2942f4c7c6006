#include "runtime/language/evaluate/scope.h"

#include <algorithm>
#include <atomic>

#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/values/function.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;

constexpr std::size_t most_searched_in_turn = 12;

std::atomic<std::uint64_t> era = 0;
// Inner scopes that have ended, to serve again. Sessions on several threads may share the scope around a function.
thread_local std::vector<ScopePointer> idle;

bool is_closure(const Value& value) { return value.is(Kind::function) || value.is(Kind::schedule); }

// Whether `start` is the scope, or leads to it through inner scopes that nothing else holds.
bool leads_to(const ScopePointer& start, const Scope& scope) {
  return start.get() == &scope || (start.use_count() == 1 && leads_to(start->parent, scope));
}

// How many of the pointers to the scope can be reached through this function or schedule alone.
int holds_within(const Value& value, const Scope& scope) {
  if (!is_closure(value) || !value.is_unshared()) return 0;
  if (value.is(Kind::function)) return leads_to(value.function().scope, scope) ? 1 : 0;
  return holds_within(value.schedule().function, scope) + (leads_to(value.schedule().arguments, scope) ? 1 : 0);
}

}  // namespace

Scope::Scope(std::shared_ptr<Scope> outer)
    : parent(std::move(outer)), birth(era), is_library(parent && parent->is_library) {}

// A function holds a scope that holds another function, and so on without limit. So only the outermost of
// the scopes that end together frees their bindings, one after another, and the stack stays shallow.
Scope::~Scope() {
  using Bindings = std::vector<std::pair<Symbol, Value>>;
  thread_local std::vector<Bindings>* waiting = nullptr;
  if (waiting) {
    waiting->push_back(std::move(bindings));
    return;
  }
  std::vector<Bindings> others;
  waiting = &others;
  bindings.clear();
  while (!others.empty()) {
    const Bindings freed = std::move(others.back());
    others.pop_back();
  }
  waiting = nullptr;
}

Value* Scope::search(Symbol name) {
  if (!positions_.empty()) {
    const auto found = positions_.find(name);
    return found == positions_.end() ? nullptr : &bindings[found->second].second;
  }
  for (auto& [bound, value] : bindings) {
    if (bound == name) return &value;
  }
  return nullptr;
}

void Scope::add(Symbol name, Value&& value) {
  bindings.emplace_back(name, std::move(value));
  hints_[bucket_of(name)] = std::min<std::size_t>(bindings.size(), UINT8_MAX);
  if (bindings.size() <= most_searched_in_turn) return;
  for (std::size_t next = positions_.size(); next < bindings.size(); ++next) positions_[bindings[next].first] = next;
}

void Scope::clear() {
  for (const auto& binding : bindings) hints_[bucket_of(binding.first)] = 0;
  bindings.clear();
  if (!positions_.empty()) positions_.clear();
}

void Scope::start_era() { birth = ++era; }

InnerScope::InnerScope(Frame& frame) : current_(frame.scope) {
  if (idle.empty()) {
    current_ = std::make_shared<Scope>(current_);
    return;
  }
  Scope& inner = *idle.back();
  inner.birth = era.load(std::memory_order_relaxed);
  inner.is_library = current_->is_library;
  inner.parent.swap(current_);
  current_.swap(idle.back());
  idle.pop_back();
}

InnerScope::~InnerScope() {
  if (current_->is_captured || current_.use_count() > 1) {
    release(current_);
    current_ = current_->parent;
    return;
  }
  current_->clear();
  idle.push_back(std::move(current_));
  current_.swap(idle.back()->parent);
}

void release(const ScopePointer& scope) {
  if (!scope->is_captured) return;
  std::ptrdiff_t own = 0;
  const auto count = [&](const Value& value) { own += holds_within(value, *scope); };
  for (const auto& [name, value] : scope->bindings) {
    count(value);
    if (!value.is_unshared()) continue;
    if (value.is(Kind::record)) {
      for (const auto& field : value.record().fields) count(field.second);
    } else if (value.is(Kind::list) && is_closure(value.list().items.front())) {
      std::ranges::for_each(value.list().items, count);
    }
  }
  if (scope.use_count() == own + 1) scope->clear();
}

}  // namespace nnp::language
