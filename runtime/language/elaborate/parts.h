#pragma once

#include "runtime/language/elaborate/network_statements.h"

namespace nnp::language {

// Copies a circuit into the network that is being built, as `Xor(a, b)` does there. The arguments are the
// units that stand for its inputs and then, if given, for its outputs; its other units become hidden ones.
// Gives the units of its output, or a record of them if it has several groups of outputs. Where that
// `is_dropped`, an argument must take an output.
Value add_part(NetworkDraft& draft, const model::Network& part, const std::vector<Argument>& arguments,
               bool is_dropped);

}  // namespace nnp::language
