#pragma once

#include <span>
#include <vector>

#include "runtime/language/evaluate/evaluator.h"

namespace nnp::language {

// Finds unknown names and arguments that do not fit before anything runs, so that a slip on a script's last
// line does not wait for an hour's training. `known` are the names bound before the statements.
void check_names(Evaluator& evaluator, const syntax::Block& statements, std::span<const Symbol> known);

// The message for an unknown name, with what may have been meant.
std::string undefined_text(Symbol name, std::span<const std::string> known);

// Appends those that the pattern binds.
void add_names(const syntax::Pattern& pattern, std::vector<Symbol>& names);
// What the statement binds in the scope that it stands in.
std::vector<Symbol> declared_names(const syntax::Statement& statement);
// What it gives new values to, in its blocks too.
std::vector<Symbol> assigned_names(const syntax::Statement& statement);

}  // namespace nnp::language
