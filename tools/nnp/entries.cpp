#include "tools/nnp/entries.h"

#include <algorithm>
#include <sstream>
#include <utility>

#include "compiler/syntax/parse.h"

namespace nnp::tool {
namespace {

constexpr const char* blanks = " \t\r\n";

bool starts_with_else(const std::string& bare) {
  return bare.starts_with("else") && bare.find_first_of(" \t{#") == (bare.size() == 4 ? std::string::npos : 4);
}

}  // namespace

std::string trimmed(const std::string& input) {
  const std::size_t first = input.find_first_not_of(blanks);
  return first == std::string::npos ? "" : input.substr(first, input.find_last_not_of(blanks) + 1 - first);
}

std::string Entry::command() const {
  const std::size_t first = text.find_first_not_of(blanks);
  return text[first] == ':' ? text.substr(first, text.find_first_of(blanks, first) - first) : "";
}

std::string Entry::argument() const { return trimmed(trimmed(text).substr(command().size())); }

void EntryGatherer::add_line(const std::string& line) {
  ++line_count_;
  const std::string bare = trimmed(line);
  if ((awaits_else_ || !is_in_entry()) && (bare.empty() || bare.starts_with('#'))) {
    gap_ += line + '\n';
    if (bare.empty() && !is_in_entry()) gap_.clear();
    return;
  }
  if (!starts_with_else(bare)) expect_no_else();
  if (!is_in_entry()) entry_.first_line = line_count_ - std::ranges::count(gap_, '\n');
  (is_in_entry() ? entry_.text : entry_.comment) += std::exchange(gap_, "");
  entry_.text += line + '\n';

  const std::string command = entry_.command();
  awaits_else_ = false;
  if (!command.empty() && command != ":time") return finish();
  const syntax::LineEnd end = syntax::line_end(line);
  open_brackets_ += end.opened;
  if (open_brackets_ > 0 || end.wants_more.value_or(true)) return;
  awaits_else_ = line.find('}') != std::string::npos && entry_.text.find("if") != std::string::npos;
  if (!awaits_else_) finish();
}

void EntryGatherer::expect_no_else() {
  if (awaits_else_) finish();
}

void EntryGatherer::finish() {
  if (!is_in_entry()) return;
  const Entry entry = std::move(entry_);
  drop();
  take_(entry);
}

void EntryGatherer::drop() {
  entry_ = {};
  open_brackets_ = 0;
  awaits_else_ = false;
}

Entries entries_of(const std::string& lines) {
  Entries found;
  EntryGatherer gatherer([&](const Entry& entry) { found.entries.push_back(entry); });
  std::istringstream stream(lines);
  for (std::string line; std::getline(stream, line);) gatherer.add_line(line);
  gatherer.expect_no_else();
  found.is_whole = !gatherer.is_in_entry();
  gatherer.finish();
  return found;
}

}  // namespace nnp::tool
