#pragma once

#include <string>

#include "compiler/syntax/parse.h"
#include "runtime/language/evaluate/evaluator.h"

namespace nnp::language {

std::string read_script(const std::string& path);

// The path as seen from the folder of the file that the span is in.
std::string beside(const Span& span, const std::string& path);

// Parses a text and the files that it uses, checks their names, and runs it in the evaluator's globals.
// At a prompt, gives the value of the last statement.
Value run_program(Evaluator& evaluator, const Span& source, syntax::Mode mode);

}  // namespace nnp::language
