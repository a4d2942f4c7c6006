#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "compiler/syntax/parse.h"

namespace antlr4 {
class Token;
}

namespace nnp::syntax {

// The tokens of a span as the grammar wants them: only the line ends that end statements are left, and
// words without a special meaning where they stand are names. Their indices are offsets into the source.
struct Tokens {
  std::shared_ptr<void> lexer;  // the tokens refer to it
  std::vector<std::unique_ptr<antlr4::Token>> list;
  std::optional<Span> unclosed_bracket;
};

// Throws an Error for a stray character, a bracket that matches no other, and brackets nested too deep.
Tokens read_tokens(const Span& span, Poll poll = nullptr);

Span span_of(const antlr4::Token& token, const Span& within);

}  // namespace nnp::syntax
