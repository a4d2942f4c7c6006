#pragma once

#include <map>
#include <optional>
#include <vector>

#include "compiler/syntax/ast.h"
#include "runtime/language/values/function.h"

namespace nnp::language {

// Finds from the text alone the calls that stand as statements and only give a value. A run refuses each such call
// after making it, but `nnp check` leaves work out and an editor runs nothing. Where the text leaves a doubt, a call
// passes.
class DroppedCalls {
 public:
  // The user's definitions that a call may run, or nothing if it may act in some other way.
  using Reach = std::optional<std::vector<const syntax::Definition*>>;

  void add_call(const syntax::Definition& caller, const Reach& reach);
  void add_statement(syntax::Symbol callee, const Span& span, const Reach& reach);
  void add_definition(const syntax::Definition& definition);

  std::vector<Error> errors() &&;

 private:
  struct Statement {
    syntax::Symbol callee;
    Span span;
    std::vector<const syntax::Definition*> reach;
  };

  std::vector<Statement> statements_;
  std::vector<const syntax::Definition*> acting_;
  std::map<const syntax::Definition*, std::vector<const syntax::Definition*>> callers_;
};

// Whether this call of a function of the library may print, save, fail on purpose or set the seed.
bool library_call_acts(const Function& function, const syntax::Call& call);

}  // namespace nnp::language
