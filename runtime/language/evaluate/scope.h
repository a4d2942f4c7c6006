#pragma once

#include <array>
#include <memory>
#include <unordered_map>
#include <vector>

#include "compiler/syntax/symbol.h"
#include "runtime/language/values/value.h"

namespace nnp::language {

using syntax::Symbol;

struct Frame;

// The names that one file, call or block binds. The library lies beyond the outermost scope.
struct Scope {
  explicit Scope(std::shared_ptr<Scope> outer = nullptr);
  ~Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  Value* find_here(Symbol name) {
    const std::size_t hint = hints_[bucket_of(name)];
    if (hint == 0) return nullptr;
    auto& [bound, value] = bindings[hint - 1];
    return bound == name ? &value : search(name);
  }

  // Here or in a scope around this.
  Value* find(Symbol name) {
    for (Scope* each = this; each; each = each->parent.get()) {
      if (Value* found = each->find_here(name)) return found;
    }
    return nullptr;
  }

  // Replaces a binding of the same name.
  void bind(Symbol name, Value value) {
    Value* bound = find_here(name);
    bound ? void(*bound = std::move(value)) : add(name, std::move(value));
  }

  void clear();
  // Makes this scope's `birth` later than that of all scopes so far.
  void start_era();

  std::shared_ptr<Scope> parent;
  std::vector<std::pair<Symbol, Value>> bindings;
  std::uint64_t birth;  // the era that it was entered in
  bool is_library = false;
  bool is_captured = false;  // it or an inner scope, by a function

 private:
  static std::size_t bucket_of(Symbol name) { return std::hash<Symbol>{}(name) * 0x9e3779b97f4a7c15 >> 57; }
  Value* search(Symbol name);
  void add(Symbol name, Value&& value);

  // For each bucket of names, 0 if none is bound here, and otherwise a binding to try first, counted from 1.
  std::array<std::uint8_t, 128> hints_{};
  std::unordered_map<Symbol, std::size_t> positions_;  // only once there are many bindings
};

using ScopePointer = std::shared_ptr<Scope>;

// Puts a frame in a new scope until the end of the block.
class InnerScope {
 public:
  explicit InnerScope(Frame& frame);
  ~InnerScope();
  InnerScope(const InnerScope&) = delete;
  InnerScope& operator=(const InnerScope&) = delete;

 private:
  ScopePointer& current_;
};

// A function or a schedule that is bound in the scope that it captures, alone or in a record or a list, keeps both
// alive. This frees them, if nothing but the given pointer can reach them.
void release(const ScopePointer& scope);

}  // namespace nnp::language
