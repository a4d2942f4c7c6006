#include "runtime/io/tables/ratings.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "compiler/diagnostics/suggest.h"
#include "runtime/base/array.h"
#include "runtime/io/lines.h"
#include "runtime/io/tables/cells.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

constexpr std::array<std::string_view, 3> parts = {"user", "item", "rating"};
using Positions = std::array<std::size_t, 3>;

// A number, or 1 for a like and 0 for a dislike.
std::optional<double> parse_rating(std::string_view cell) {
  if (const std::optional<double> number = parse_number(cell)) return number;
  const std::string word = lower_case(cell);
  if (word == "like" || word == "yes" || word == "y") return 1;
  if (word == "dislike" || word == "no" || word == "n") return 0;
  return parse_boolean(cell);
}

// Which of the parts a column's name stands for, as with userId, Movie ID or ratings.
std::optional<std::size_t> part_named(std::string_view name) {
  static const std::unordered_map<std::string_view, std::size_t> meanings = {
      {"user", 0},  {"u", 0},    {"i", 1},       {"customer", 0}, {"person", 0}, {"item", 1},
      {"movie", 1}, {"film", 1}, {"product", 1}, {"book", 1},     {"song", 1},   {"rating", 2},
      {"score", 2}, {"star", 2}, {"like", 2},    {"liked", 2}};
  std::string word = lower_case(name);
  std::erase_if(word, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  if (word.ends_with('s')) word.pop_back();
  if (word.ends_with("id")) word.resize(word.size() - 2);
  const auto found = meanings.find(word);
  return found == meanings.end() ? std::nullopt : std::optional(found->second);
}

bool is_header(const std::vector<std::string_view>& cells) {
  const auto names_part = [](std::string_view cell) { return part_named(cell).has_value(); };
  const auto is_rating = [](std::string_view cell) { return parse_rating(cell).has_value(); };
  if (std::ranges::count_if(cells, names_part) >= 2) return true;
  return cells.size() >= 3 && !is_missing(cells[2]) && std::ranges::none_of(cells, is_rating);
}

Positions named_positions(const Csv& csv, const CsvRows& top, const RatingColumns& asked) {
  std::vector<std::string> names;
  names.reserve(csv.width());
  for (std::size_t column = 0; column < csv.width(); ++column) names.emplace_back(trimmed(csv.text_at(top, column)));
  Positions positions{};
  std::vector<std::size_t> unnamed;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const auto fits = [&](const std::string& name) {
      return asked[part].empty() ? part_named(name) == part : name == asked[part];
    };
    const std::size_t matches = std::ranges::count_if(names, fits);
    if (matches == 0 && !asked[part].empty()) {
      csv.file().fail_at(top.line(), "there is no column `{}`{}", asked[part], suggest_choice(asked[part], names));
    }
    positions[part] = matches == 1 ? std::ranges::find_if(names, fits) - names.begin() : part;
    if (matches != 1) unnamed.push_back(part);
  }
  // The user or the item may be the one column that is left. A rating never is, as that column may be a time.
  if (names.size() == 3 && unnamed.size() == 1 && unnamed[0] != 2) {
    positions[unnamed[0]] = (6 - positions[1 - unnamed[0]] - positions[2]) % 3;
    unnamed.clear();
  }
  const bool distinct = positions[0] != positions[1] && positions[0] != positions[2] && positions[1] != positions[2];
  if (distinct && unnamed.empty()) return positions;
  throw csv.file()
      .error_at(top.line(),
                text("which of {} holds the {}? Name the columns with `user`, `item` and `rating`", quoted_list(names),
                     unnamed.empty() ? "user, the item and the rating" : parts[unnamed[0]]))
      .with_note("if each column is an item, use `as_ratings` on the matrix");
}

// As pandas writes its index, before the user.
bool starts_with_row_numbers(const Csv& csv) {
  std::size_t count = 0;
  for (CsvRows row = csv.rows(); row.next(); ++count) {
    if (row.cells()[0] != std::to_string(count)) return false;
  }
  return true;
}

// Numbers identifiers as they come, and at the end in the order of their labels.
class Identifiers {
 public:
  std::uint32_t number_of(std::string name) {
    return numbers_.try_emplace(std::move(name), numbers_.size()).first->second;
  }

  // Gives the sorted labels, and in `ranks` where each number went.
  std::shared_ptr<const Ratings::Labels> finish(std::vector<std::uint32_t>& ranks) const {
    const bool numeric = std::ranges::all_of(numbers_, [](const auto& entry) { return is_plain_number(entry.first); });
    std::vector<std::pair<Ratings::Labels::value_type, std::uint32_t>> sorted;
    for (const auto& [name, number] : numbers_) {
      check_interrupt();
      sorted.emplace_back(name, number);
      if (numeric) sorted.back().first = *parse_number(name);
    }
    std::ranges::sort(sorted, InterruptibleLess());
    Ratings::Labels labels;
    ranks.resize(sorted.size());
    for (auto& [label, number] : sorted) {
      if (labels.empty() || labels.back() != label) labels.push_back(std::move(label));
      ranks[number] = labels.size() - 1;
    }
    return std::make_shared<const Ratings::Labels>(std::move(labels));
  }

 private:
  // 7, 7.0 and NumPy's 7.000e+00 are one number, but 007, 1e3 and twenty digits are names that a number would confuse
  // with others.
  static bool is_plain_number(std::string_view name) {
    const std::optional<double> number = parse_number(name);
    if (!number || !std::isfinite(*number)) return false;
    if (lower_case(name).find("e+") != std::string::npos)
      return *number == std::floor(*number) && std::abs(*number) < 1e15;
    if (name.ends_with(".0")) name.remove_suffix(2);
    return text("{:.0f}", *number) == name;
  }

  std::unordered_map<std::string, std::uint32_t> numbers_;
};

class RatingsReader {
 public:
  RatingsReader(const Csv& csv, const Positions& positions) : csv_(csv), positions_(positions) {}

  void read(const CsvRows& row) {
    Entry entry{users_.number_of(identifier(row, 0)), items_.number_of(identifier(row, 1)), 0, row.line()};
    const std::string_view cell = trimmed(row.cells()[positions_[2]]);
    if (is_missing(cell)) return;
    entry.value = parse_rating(cell).value_or(unknown);
    if (!std::isfinite(entry.value)) {
      csv_.file().fail_at(row.line(), "{} is no rating: expected a number, `like` or `dislike`", excerpt(cell));
    }
    marks_.see(cell, row.line(), csv_.between_semicolons());
    entries_.push_back(entry);
  }

  Ratings finish() && {
    marks_.check(csv_.file());
    if (entries_.empty()) csv_.file().fail("it holds no ratings");
    std::vector<std::uint32_t> user_ranks, item_ranks;
    Ratings ratings{users_.finish(user_ranks), items_.finish(item_ranks)};
    for (Entry& entry : entries_) entry = {user_ranks[entry.i], item_ranks[entry.j], entry.value, entry.line};
    sort_entries(entries_);
    if (const auto repeat = std::ranges::adjacent_find(entries_, same_pair); repeat != entries_.end()) {
      csv_.file().fail_at(repeat[1].line, "this user has already rated this item, on line {}", repeat->line);
    }
    ratings.entries.reserve(entries_.size());
    for (const Entry& entry : entries_) ratings.entries.push_back({entry.i, entry.j, entry.value});
    return ratings;
  }

 private:
  std::string identifier(const CsvRows& row, std::size_t part) const {
    if (is_missing(row.cells()[positions_[part]])) csv_.file().fail_at(row.line(), "the {} is missing", parts[part]);
    return csv_.text_at(row, positions_[part]);
  }

  const Csv& csv_;
  Positions positions_;
  Identifiers users_;
  Identifiers items_;
  std::vector<Entry> entries_;
  DecimalMarks marks_;
};

}  // namespace

Ratings read_ratings(const File& file, const CsvOptions& options, const RatingColumns& names) {
  const Csv csv(file, options);
  CsvRows top = csv.rows();
  top.next();
  const bool header = csv.header().value_or(names != RatingColumns() || is_header(top.cells()));
  if (csv.width() < 3 || (!header && csv.width() > 4)) {
    file.fail_at(top.line(), "expected a user, an item, a rating and perhaps a time, but rows have {}",
                 counted(csv.width(), "cell"));
  }
  if (!header && !options.header && csv.width() == 4 && starts_with_row_numbers(csv)) {
    file.fail_at(top.line(),
                 "the first column counts the rows; delete it, or pass `header = false` if it holds the users");
  }
  RatingsReader reader(csv, header ? named_positions(csv, top, names) : Positions{0, 1, 2});
  for (CsvRows row = header ? top : csv.rows(); row.next();) reader.read(row);
  return std::move(reader).finish();
}

}  // namespace nnp::io
