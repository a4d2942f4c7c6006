#pragma once

#include "compiler/syntax/tokens.h"

namespace nnp::syntax {

// Makes the brackets of a text match. A closing one that has no partner becomes STRAY, and an opening one gets a
// partner without a spelling. Counting says whether a bracket is missing or spare, and the indentation says where, so a
// text without faults is left as it is, however it is laid out.
std::vector<Lexeme> mend_brackets(const std::vector<Lexeme>& lexemes, const Span& whole);

}  // namespace nnp::syntax
