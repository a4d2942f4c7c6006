#pragma once

#include <map>
#include <string>

#include "compiler/kernel/builder.h"

namespace nnp::kernel {

// Appends one call of a finished program, on fresh scratch memory. `arguments` has a buffer for each of the
// program's own, and may have more. `tables` take the place of those with their numbers.
void splice(Builder& builder, const Program& program, const std::map<std::string, Buffer>& arguments,
            const std::map<std::size_t, Buffer>& tables = {});

}  // namespace nnp::kernel
