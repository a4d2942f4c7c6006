#pragma once

#include "runtime/language/values/units.h"

namespace nnp::language {

// `twin(x)`: the units, or the expression in units, in a chain's twin.
Value twin_of(const Value& value);

// Whether an expression in a schedule has any of the twin's rows.
bool mentions_twin(const model::Expression& expression, const Space& space);

}  // namespace nnp::language
