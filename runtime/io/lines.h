#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/interrupt.h"
#include "runtime/io/file.h"
#include "runtime/io/text.h"

namespace nnp::io {

// The indices that a format allows: `count` of them, from `first`.
struct Numbering {
  std::size_t first = 0;
  std::size_t count = 0;
};

// A line `i j value`, with the indices counted from 0.
struct Entry {
  std::uint32_t i = 0;
  std::uint32_t j = 0;
  double value = 0;
  std::size_t line = 0;
};

// Walks the lines of a file of numbers. Blanks, semicolons or commas part a line's words, which may be in quotes.
class Lines {
 public:
  struct Comment {
    std::string_view text;  // after its mark
    std::size_t line = 0;
  };

  // A line that starts with one of `comment_marks` is a comment, as is the rest of a line from a `#` among them.
  // One that `is_content` is never a title.
  Lines(const File& file, std::string_view comment_marks, bool (*is_content)(const Lines&) = nullptr);

  // Moves to the next line that is neither blank nor a comment, and says whether there was one.
  bool next();
  // The same for the first such line, passing over a title.
  bool start();
  // The same with no word of a title, for telling the file's format.
  bool peek();
  // The same, where the file must start with a line such as `form`.
  void need(std::string_view form);
  // Moves to the one that follows `done` of the `promised` things.
  void need_one_of(std::size_t promised, std::size_t done, std::string_view things);
  // Refuses any further line.
  void finish(std::size_t promised, std::string_view things);

  const File& file() const { return file_; }
  std::size_t line() const { return line_; }
  std::string_view whole() const { return whole_; }
  const std::vector<std::string_view>& words() const { return words_; }
  // Those passed so far.
  const std::vector<Comment>& comments() const { return comments_; }

  // Refuses the line unless it has as many words as `form`.
  void expect(std::string_view form) const;
  [[noreturn]] void fail_expected(std::string_view form) const;

  // Each reads the word at this position.
  double number(std::size_t word);  // finite
  std::size_t count(std::size_t word, std::string_view things, std::size_t limit = max_count) const;
  // A count of things that take memory even if no line names them.
  std::size_t node_count(std::size_t word, std::string_view things) const;
  std::uint32_t index(std::size_t word, Numbering numbering) const;

  // The line as `i j value`.
  Entry entry(Numbering numbering);
  // The next `promised` lines, each as `i j value`.
  std::vector<Entry> entries(std::size_t promised, std::string_view things, Numbering numbering);

  template <typename... Arguments>
  [[noreturn]] void fail(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) const {
    file_.fail_at<Arguments...>(line_, pattern, std::forward<Arguments>(arguments)...);
  }

 private:
  static constexpr std::size_t max_count = 2'000'000'000;

  void split_line();
  bool at_title() const;
  double whole_number(std::size_t word, std::string_view meaning) const;

  const File& file_;
  std::string_view comment_marks_;
  bool (*is_content_)(const Lines&);
  std::string_view rest_;
  std::size_t line_ = 0;
  std::string_view whole_;
  std::vector<std::string_view> words_;
  bool has_semicolons_ = false;
  std::vector<Comment> comments_;
  std::vector<Comment> title_;
  bool is_peeking_ = false;
  DecimalMarks marks_;
};

// For a sort that Ctrl-C can stop.
struct InterruptibleLess {
  bool operator()(const auto& a, const auto& b) const {
    check_interrupt();
    return a < b;
  }
};

// By i, then j, then line.
void sort_entries(std::vector<Entry>& entries);
// The same, once each entry has i <= j.
void sort_as_pairs(std::vector<Entry>& entries);

inline bool same_pair(const Entry& a, const Entry& b) { return a.i == b.i && a.j == b.j; }

}  // namespace nnp::io
