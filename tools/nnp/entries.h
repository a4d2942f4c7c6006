#pragma once

#include <functional>
#include <string>
#include <vector>

namespace nnp::tool {

// A statement, or a command such as `:load FILE`.
struct Entry {
  std::string comment;  // the `#` lines right above it
  std::string text;
  std::size_t first_line = 1;  // of the comment

  // ":load", or empty for a statement.
  std::string command() const;
  // What follows the command.
  std::string argument() const;
};

// Gathers lines into entries, and hands each over once it is whole.
class EntryGatherer {
 public:
  explicit EntryGatherer(std::function<void(const Entry&)> take) : take_(std::move(take)) {}

  void add_line(const std::string& line);
  // A statement with an `if` is whole only if the next line does not start with `else`. This stops waiting for that.
  void expect_no_else();
  // Hands over what there is, whole or not.
  void finish();
  void drop();

  bool is_in_entry() const { return !entry_.text.empty(); }

 private:
  std::function<void(const Entry&)> take_;
  Entry entry_;
  std::ptrdiff_t open_brackets_ = 0;
  bool awaits_else_ = false;
  std::string gap_;  // the `#` lines, and blank ones before an `else`, that no entry has yet
  std::size_t line_count_ = 0;
};

struct Entries {
  std::vector<Entry> entries;
  bool is_whole = true;  // or else the last one wants more lines
};
Entries entries_of(const std::string& lines);

std::string trimmed(const std::string& input);

}  // namespace nnp::tool
