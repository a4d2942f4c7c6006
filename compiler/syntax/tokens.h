#pragma once

#include <cstdint>
#include <vector>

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

// A list whose parts can be freed once they are parsed, so that the AST takes their place in memory.
class Lexemes {
 public:
  std::size_t size() const { return size_; }
  Lexeme& operator[](std::size_t index) { return blocks_[index / block_size][index % block_size]; }
  const Lexeme& operator[](std::size_t index) const { return blocks_[index / block_size][index % block_size]; }
  void push_back(const Lexeme& lexeme);
  // Those between the first and the last of [begin, end) may not be read again.
  void release(std::size_t begin, std::size_t end);

 private:
  static constexpr std::size_t block_size = 512;

  std::vector<std::vector<Lexeme>> blocks_;
  std::size_t size_ = 0;
};

// The tokens of a span as the grammar wants them: only the line ends that end statements are left, and
// words without a special meaning where they stand are names. The end of the text is not among them.
struct Tokens {
  Span whole;
  Lexemes list;
  Poll poll = nullptr;

  std::string_view spelling(const Lexeme& lexeme) const;
};

// Throws an Error for a stray character, a bracket that matches no other, and brackets nested too deep.
Tokens read_tokens(const Span& span, Poll poll = nullptr);

// Whether a value may end in a token of this type.
bool ends_value(std::size_t type);

Span span_of(const antlr4::Token& token, const Span& within);

}  // namespace nnp::syntax
