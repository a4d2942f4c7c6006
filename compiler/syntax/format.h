#pragma once

#include <string>

#include "compiler/syntax/parse.h"

namespace nnp::syntax {

// The script with its spaces, indentation and blank lines in the standard style. Its tokens, comments and line breaks
// stay as they are, and so do its byte-order mark and its kind of line end. Throws the script's syntax errors.
std::string format_script(const std::string& name, const std::string& script, Poll poll = nullptr);

}  // namespace nnp::syntax
