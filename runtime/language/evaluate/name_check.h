#pragma once

#include <span>
#include <vector>

#include "compiler/syntax/parse.h"
#include "runtime/language/evaluate/evaluator.h"

namespace nnp::language {

// A place that binds a name.
struct Declaration {
  enum class Kind { let, param, definition, parameter, loop_variable, group };
  Kind kind = Kind::let;
  syntax::Word word;
  Span statement;  // for a parameter, all of its function
  Span scope;      // without a source at the top level of a file
  std::shared_ptr<const syntax::Definition> definition;
};

struct NameFaults {
  std::vector<Error> errors;         // an unknown name has one, at its first use
  std::vector<Error> dropped_calls;  // looked for only under `nnp check`
};

// Finds unknown names and arguments that do not fit before anything runs, so that a slip on a script's last
// line does not wait for an hour's training. `known` are the names bound before the statements.
NameFaults check_names(Evaluator& evaluator, const syntax::Parsed& parsed, std::span<const Symbol> known,
                       std::vector<Declaration>* declarations = nullptr);

// The message for an unknown name, with what may have been meant.
std::string undefined_text(Symbol name, std::span<const std::string> known);

// Appends those that the pattern binds.
void add_names(const syntax::Pattern& pattern, std::vector<Symbol>& names);
// What the statement binds in the scope that it stands in.
std::vector<Symbol> declared_names(const syntax::Statement& statement);
// What it gives new values to, in its blocks too.
std::vector<Symbol> assigned_names(const syntax::Statement& statement);

}  // namespace nnp::language
