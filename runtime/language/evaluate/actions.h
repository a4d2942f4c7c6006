#pragma once

#include "compiler/syntax/ast.h"

namespace nnp::language {

// Whether a function is written to do more than give a value: it assigns to a name outside it, or has a call as a
// statement. That call does something in its turn, or it would be refused. This goes by the text and not by one run,
// so that a function which prints or fails only now and then may always be called as a statement.
bool may_act(const syntax::Definition& function);

}  // namespace nnp::language
