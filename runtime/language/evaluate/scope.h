#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "compiler/syntax/symbol.h"
#include "runtime/language/values/value.h"

namespace nnp::language {

using syntax::Symbol;

// The names that one file, call or block binds. The library lies beyond the outermost scope.
struct Scope {
  explicit Scope(std::shared_ptr<Scope> outer = nullptr);
  ~Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  Value* find_here(Symbol name);
  // Replaces a binding of the same name.
  void bind(Symbol name, Value value);
  void clear();

  std::shared_ptr<Scope> parent;
  std::vector<std::pair<Symbol, Value>> bindings;
  std::uint64_t birth;  // rises with each scope made
  bool is_library = false;
  bool is_captured = false;  // it or an inner scope, by a function

 private:
  std::unordered_map<Symbol, std::size_t> positions_;  // only once there are many bindings
};

using ScopePointer = std::shared_ptr<Scope>;

// A function or a schedule that is bound in the scope that it captures, alone or in a record or a list, keeps both
// alive. This frees them, if nothing but the given pointer can reach them.
void release(const ScopePointer& scope);

}  // namespace nnp::language
