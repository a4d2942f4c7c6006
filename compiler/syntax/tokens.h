#pragma once

#include <cstdint>
#include <deque>

#include "compiler/syntax/parse.h"

namespace antlr4 {
class Token;
}

namespace nnp::syntax {

// A token, in a tenth of the memory that ANTLR's takes.
struct Lexeme {
  std::int32_t kind = 0;    // ANTLR's type
  std::uint32_t begin = 0;  // offsets into the source
  std::uint32_t end = 0;
  std::uint32_t closer = 0;  // of an opening bracket, the index of its partner

  std::size_t type() const { return kind; }
};

// The tokens of a span as the grammar wants them: only the line ends that end statements are left, and
// words without a special meaning where they stand are names. The end of the text is not among them.
struct Tokens {
  Span whole;
  std::deque<Lexeme> list;
  Poll poll = nullptr;

  std::string_view spelling(const Lexeme& lexeme) const;
};

// Throws an Error for a stray character, a bracket that matches no other, and brackets nested too deep.
Tokens read_tokens(const Span& span, Poll poll = nullptr);

// Whether a value may end in a token of this type.
bool ends_value(std::size_t type);

Span span_of(const antlr4::Token& token, const Span& within);

}  // namespace nnp::syntax
