#include "runtime/io/lines.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "runtime/base/interrupt.h"

namespace nnp::io {
namespace {

std::string_view unpadded(std::string_view word, std::string_view padding) {
  const auto is_padding = [&](char letter) { return std::ranges::find(padding, letter) != padding.end(); };
  while (!word.empty() && is_padding(word.front())) word.remove_prefix(1);
  while (!word.empty() && is_padding(word.back())) word.remove_suffix(1);
  return word;
}

template <typename IsSeparator>
void split(std::string_view line, const IsSeparator& is_separator, std::string_view padding,
           std::vector<std::string_view>& words) {
  words.clear();
  for (std::size_t begin = 0, end = 0; begin < line.size(); begin = ++end) {
    while (end < line.size() && !is_separator(line[end])) ++end;
    const std::string_view word = unpadded(line.substr(begin, end - begin), padding);
    if (!word.empty()) words.push_back(word);
  }
}

}  // namespace

Lines::Lines(const File& file, std::string_view comment_marks, bool (*is_content)(const Lines&))
    : file_(file), comment_marks_(comment_marks), is_content_(is_content), rest_(text_of(file)) {}

void Lines::split_line() {
  has_semicolons_ = whole_.find(';') != std::string_view::npos;
  // Without semicolons, a comma at a word's end is a separator, as in `1, 2, 3`.
  const std::string_view padding = has_semicolons_ ? "\"" : "\",";
  split(whole_, [](char letter) { return letter == ' ' || letter == '\t' || letter == ';'; }, padding, words_);
  if (words_.size() == 1 && !has_semicolons_)
    split(words_[0], [](char letter) { return letter == ','; }, padding, words_);
}

bool Lines::next() {
  while (!rest_.empty()) {
    if (++line_ % 4096 == 0) check_interrupt();
    whole_ = trimmed(take_line(rest_));
    if (whole_.empty()) continue;
    if (comment_marks_.find(whole_.front()) != std::string_view::npos) {
      comments_.push_back({unpadded(whole_.substr(1), " \t,;"), line_});
      continue;
    }
    if (comment_marks_.find('#') != std::string_view::npos) whole_ = trimmed(whole_.substr(0, whole_.find('#')));
    split_line();
    if (!words_.empty()) return true;
  }
  words_.clear();
  marks_.check(file_);
  if (is_peeking_) return false;
  for (const Comment& line : std::exchange(title_, {})) file_.leave_out_title(line.line, line.text);
  return false;
}

// It starts with neither a number nor a keyword such as `p`.
bool Lines::at_title() const {
  if (is_content_ && is_content_(*this)) return false;
  const bool keyword = words_[0].size() == 1 && std::string_view("pPen").find(words_[0][0]) != std::string_view::npos;
  return !keyword && !parse_number(words_[0]);
}

bool Lines::start() {
  constexpr std::size_t longest_title = 5;
  bool found = next();
  for (; found && at_title() && title_.size() < longest_title && !trimmed(rest_).empty(); found = next()) {
    title_.push_back({whole_, line_});
  }
  return found;
}

bool Lines::peek() {
  is_peeking_ = true;
  return start();
}

void Lines::need(std::string_view form) {
  if (start()) return;
  if (line_ == 0) file_.fail("the file is empty");
  fail("the file ends where `{}` should follow", form);
}

void Lines::need_one_of(std::size_t promised, std::size_t done, std::string_view things) {
  if (!next()) fail("the file ends after {} of the {} {} that its header promises", done, promised, things);
}

void Lines::finish(std::size_t promised, std::string_view things) {
  if (next()) fail("the header promises {} {}, but the file goes on with {}", promised, things, excerpt(whole_));
}

void Lines::expect(std::string_view form) const {
  if (std::ssize(words_) != std::ranges::count(form, ' ') + 1) fail_expected(form);
}

void Lines::fail_expected(std::string_view form) const { fail("expected `{}`, found {}", form, excerpt(whole_)); }

double Lines::number(std::size_t word) {
  const std::optional<double> value = parse_number(words_[word]);
  if (!value || !std::isfinite(*value)) fail("expected a finite number, found {}", excerpt(words_[word]));
  marks_.see(words_[word], line_, has_semicolons_);
  return *value;
}

double Lines::whole_number(std::size_t word, std::string_view meaning) const {
  const std::string_view digits = words_[word];
  const std::optional<double> value = parse_number(digits);
  // NumPy writes 1.0 for 1, but 1,000 and 1.000 may be a thousand.
  const bool ambiguous = digits.ends_with(",000") || digits.ends_with(".000");
  if (!value || !(*value >= 0) || *value != std::floor(*value) || ambiguous) {
    fail("expected {}, found {}", meaning, excerpt(digits));
  }
  return *value;
}

std::size_t Lines::count(std::size_t word, std::string_view things, std::size_t limit) const {
  const double value = whole_number(word, text("the number of {}", things));
  if (value > limit) fail("the header claims {} {}, and the limit is {}", words_[word], things, limit);
  return static_cast<std::size_t>(value);
}

std::size_t Lines::node_count(std::size_t word, std::string_view things) const {
  constexpr std::size_t max_nodes = 100'000'000;  // as many as a network may have units
  constexpr std::size_t free_nodes = 10'000'000;
  const std::size_t nodes = count(word, things, max_nodes);
  if (nodes <= free_nodes + file_.bytes.size()) return nodes;
  fail("the header claims {} {}, and the limit is {} plus one for each byte of the file", nodes, things, free_nodes);
}

std::uint32_t Lines::index(std::size_t word, Numbering numbering) const {
  const double value = whole_number(word, "an index");
  if (value < numbering.first) fail("found the index 0, but this format counts from 1");
  if (value >= numbering.first + numbering.count) {
    fail("the index {} is out of range, as there may be {}, counted from {}", words_[word], numbering.count,
         numbering.first);
  }
  return static_cast<std::uint32_t>(value - numbering.first);
}

Entry Lines::entry(Numbering numbering) {
  expect("i j weight");
  return {index(0, numbering), index(1, numbering), number(2), line_};
}

std::vector<Entry> Lines::entries(std::size_t promised, std::string_view things, Numbering numbering) {
  std::vector<Entry> found;
  while (found.size() < promised) {
    need_one_of(promised, found.size(), things);
    found.push_back(entry(numbering));
  }
  return found;
}

void sort_as_pairs(std::vector<Entry>& entries) {
  for (Entry& entry : entries) {
    if (entry.i > entry.j) std::swap(entry.i, entry.j);
  }
  sort_entries(entries);
}

void sort_entries(std::vector<Entry>& entries) {
  std::size_t comparisons = 0;
  std::ranges::sort(entries, [&](const Entry& a, const Entry& b) {
    if (++comparisons % (1 << 20) == 0) check_interrupt();
    return std::tie(a.i, a.j, a.line) < std::tie(b.i, b.j, b.line);
  });
}

}  // namespace nnp::io
