#pragma once

#include "runtime/script/session.h"

namespace nnp::command {

// Runs the statements on standard input and shows their values, and gives the exit status. At a terminal it prompts
// for them, and Ctrl-C stops only the statement at hand.
int run_repl(script::Session& session);

}  // namespace nnp::command
