#pragma once

#include <cstdint>
#include <vector>

#include "compiler/syntax/parse.h"

namespace antlr4 {
class Token;
}

namespace nnp::syntax {

// What a `{` opens: the fields of a record, one value of a choice, or statements.
enum class Brace : std::uint32_t { record, branch, block };

// A token, in a tenth of the memory that ANTLR's takes.
struct Lexeme {
  std::int32_t kind = 0;    // ANTLR's type
  std::uint32_t begin = 0;  // offsets into the source
  std::uint32_t end = 0;
  std::uint32_t closer : 30 = 0;  // of an opening bracket, the index of its partner
  Brace brace : 2 = Brace::record;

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
  bool is_mended = false;

  Span place(const Lexeme& lexeme) const { return {whole.source, lexeme.begin, lexeme.end}; }
  std::string_view spelling(const Lexeme& lexeme) const;
};

// Throws an Error for a stray character, a bracket that matches no other, and brackets nested too deep.
Tokens read_tokens(const Span& span, Poll poll = nullptr);

// The same for a text with faults. What has no place is a STRAY token, and a bracket that is never closed gets a
// partner without a spelling. Gives nothing if brackets are nested too deep.
std::optional<Tokens> read_mended_tokens(const Span& span, Poll poll = nullptr);

// The faults that mending leaves: a STRAY token, and the opening bracket of a partner that was made up.
Error stray_fault(const Span& stray);
Error unclosed_fault(const Span& bracket, std::uint32_t given_up_at);

// Every token as the lexer gives it, with all the line ends.
std::vector<Lexeme> lex(const Span& span, Poll poll = nullptr);

// Kinds of token, by ANTLR's types.
bool is_word(std::size_t type);  // one of the language's own
bool opens(std::size_t type);
bool closes(std::size_t type);
bool ends_value(std::size_t type);
bool wants_more(std::size_t type);  // a line that ends in it goes on
// Whether the two can only be the start of a statement.
bool only_start_statement(std::size_t first, std::size_t second);

// The size of the run of characters, at the start of the text, that a name may hold.
std::size_t name_size(std::string_view text);
// How many blanks start the line that the offset is on.
std::size_t indent_at(const Source& source, std::size_t offset);

Span span_of(const antlr4::Token& token, const Span& within);

}  // namespace nnp::syntax
