#pragma once

#include "compiler/syntax/ast.h"

// The values of the tokens NUMBER, ROW and STRING.
namespace nnp::syntax {

Number read_number(const Span& span);
NumberRow read_row(const Span& span);
Text read_string(const Span& span);
// For a string that cannot have values put into it.
std::string read_plain_string(const Span& span);

}  // namespace nnp::syntax
