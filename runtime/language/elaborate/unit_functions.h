#pragma once

#include <string_view>

#include "runtime/language/values/function.h"

namespace nnp::language {

// What a builtin such as `sum` does when an argument holds units. Null if it has no other meaning then.
const Function* overload_for_units(std::string_view name);

}  // namespace nnp::language
