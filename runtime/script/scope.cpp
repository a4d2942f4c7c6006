#include "runtime/script/scope.h"

#include <algorithm>
#include <atomic>

#include "runtime/script/function.h"

namespace nnp::script {
namespace {

constexpr std::size_t most_searched_in_turn = 12;

std::atomic<std::uint64_t> scopes_made = 0;

}  // namespace

Scope::Scope(std::shared_ptr<Scope> outer)
    : parent(std::move(outer)), birth(++scopes_made), is_library(parent && parent->is_library) {}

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

Value* Scope::find_here(Symbol name) {
  if (!positions_.empty()) {
    const auto found = positions_.find(name);
    return found == positions_.end() ? nullptr : &bindings[found->second].second;
  }
  for (auto& [bound, value] : bindings) {
    if (bound == name) return &value;
  }
  return nullptr;
}

void Scope::bind(Symbol name, Value value) {
  if (Value* bound = find_here(name)) {
    *bound = std::move(value);
    return;
  }
  bindings.emplace_back(name, std::move(value));
  if (bindings.size() <= most_searched_in_turn) return;
  for (std::size_t next = positions_.size(); next < bindings.size(); ++next) positions_[bindings[next].first] = next;
}

void Scope::clear() {
  bindings.clear();
  if (!positions_.empty()) positions_.clear();
}

void release(const ScopePointer& scope) {
  if (!scope->is_captured) return;
  const auto own_functions = std::ranges::count_if(scope->bindings, [&](const auto& binding) {
    const Value& value = binding.second;
    return value.is(Value::Kind::function) && value.is_unshared() && value.function().scope == scope;
  });
  if (scope.use_count() == own_functions + 1) scope->clear();
}

}  // namespace nnp::script
