#include "runtime/io/tables/rating_rows.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ctime>
#include <unordered_map>

#include "compiler/diagnostics/suggest.h"
#include "runtime/base/array.h"
#include "runtime/io/lines.h"

namespace nnp::io {
namespace {

constexpr std::size_t time_part = 3;

std::optional<std::size_t> meaning_of_name(std::string_view name) {
  static const std::unordered_map<std::string_view, std::size_t> meanings = {{"user", 0},
                                                                             {"u", 0},
                                                                             {"i", 1},
                                                                             {"customer", 0},
                                                                             {"person", 0},
                                                                             {"item", 1},
                                                                             {"movie", 1},
                                                                             {"film", 1},
                                                                             {"product", 1},
                                                                             {"book", 1},
                                                                             {"song", 1},
                                                                             {"rating", 2},
                                                                             {"score", 2},
                                                                             {"star", 2},
                                                                             {"like", 2},
                                                                             {"liked", 2},
                                                                             {"timestamp", time_part},
                                                                             {"time", time_part},
                                                                             {"date", time_part},
                                                                             {"datetime", time_part},
                                                                             {"ratedat", time_part}};
  std::string word = lower_case(name);
  std::erase_if(word, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  if (word.ends_with('s')) word.pop_back();
  if (word.ends_with("id")) word.resize(word.size() - 2);
  const auto found = meanings.find(word);
  return found == meanings.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::size_t> only(const std::vector<std::string>& names, const auto& fits) {
  if (std::ranges::count_if(names, fits) != 1) return std::nullopt;
  return std::ranges::find_if(names, fits) - names.begin();
}

std::optional<std::size_t> column_called(const std::vector<std::string>& names, std::string_view wanted) {
  const auto exact = only(names, [&](const std::string& name) { return name == wanted; });
  return exact ? exact : only(names, [&](const std::string& name) { return lower_case(name) == lower_case(wanted); });
}

std::optional<std::size_t> column_for(const std::vector<std::string>& names, std::size_t part, std::string_view word) {
  const auto called = column_called(names, word);
  return called ? called : only(names, [&](const std::string& name) { return meaning_of_name(name) == part; });
}

// Seconds since 1970. The year comes first, as other orders have two readings.
Time parse_date(const std::string& cell) {
  if (cell.find_first_not_of("0123456789") != 4) return unknown;
  std::tm date{};
  const char* rest = cell.c_str();
  const auto take = [&](const char* form) {
    const char* after = strptime(rest, form, &date);
    if (after) rest = after;
    return after != nullptr;
  };
  if (!take("%Y-%m-%d") && !take("%Y/%m/%d")) return unknown;
  double seconds = 0;
  if ((take("T%H:%M") || take(" %H:%M")) && *rest == ':')
    rest = std::from_chars(rest + 1, std::to_address(cell.end()), seconds, std::chars_format::fixed).ptr;
  if (*rest != '\0' && ((!take(" UTC") && !take(" %z")) || *rest != '\0')) return unknown;
  const Time offset = date.tm_gmtoff;
  return timegm(&date) - offset + seconds;
}

}  // namespace

std::optional<std::size_t> part_named(std::string_view name) {
  const std::optional<std::size_t> part = meaning_of_name(name);
  return part == time_part ? std::nullopt : part;
}

RatingPositions rating_positions(const std::vector<std::string>& names, const RatingColumns& asked) {
  RatingPositions positions{.time = column_for(names, time_part, "timestamp")};
  auto& parts = positions.parts;
  std::vector<std::size_t> unnamed;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const bool is_asked = !asked[part].empty();
    const auto found = is_asked ? column_called(names, asked[part]) : column_for(names, part, rating_parts[part]);
    if (!found && is_asked) fail("there is no column `{}`{}", asked[part], suggest_choice(asked[part], names));
    parts[part] = found.value_or(part);
    if (!found) unnamed.push_back(part);
  }
  // The user or the item may be the one column that is left, unless that is a time. A rating never is, as it may be
  // one.
  if (names.size() == 3 && unnamed.size() == 1 && unnamed[0] != 2 && !positions.time) {
    parts[unnamed[0]] = (6 - parts[1 - unnamed[0]] - parts[2]) % 3;
    unnamed.clear();
  }
  if (std::ranges::count(parts, positions.time) > 0) positions.time.reset();
  if (unnamed.empty() && parts[0] != parts[1] && parts[0] != parts[2] && parts[1] != parts[2]) return positions;
  throw Error(text("which of {} holds the {}? Name the columns with `user`, `item` and `rating`", quoted_list(names),
                   unnamed.empty() ? "user, the item and the rating" : rating_parts[unnamed[0]]))
      .with_note("if each column is an item, use `as_ratings` on the matrix");
}

Time parse_time(std::string_view cell) {
  std::int64_t whole = 0;
  const char* end = std::to_address(cell.end());
  const auto [stop, fault] = std::from_chars(std::to_address(cell.begin()), end, whole);
  if (fault == std::errc() && stop == end) return whole;
  const std::optional<double> number = parse_number(cell);
  return number ? *number : parse_date(std::string(cell));
}

std::vector<Rating> latest_ratings(std::vector<RatingRow> rows,
                                   const std::function<void(const RatingRow&, const RatingRow&)>& refuse) {
  const auto pair_of = [](const RatingRow& row) { return std::pair(row.rating.user, row.rating.item); };
  std::ranges::stable_sort(rows, InterruptibleLess(), pair_of);
  std::vector<Rating> ratings;
  for (auto begin = rows.begin(), end = begin; begin != rows.end(); begin = end) {
    auto latest = begin;
    for (; end != rows.end() && pair_of(*end) == pair_of(*begin); ++end) {
      if (end->time > latest->time) latest = end;
    }
    for (auto row = begin; row != end; ++row) {
      if (row->rating.value != latest->rating.value && !(row->time < latest->time))
        refuse(*std::min(row, latest), *std::max(row, latest));
    }
    ratings.push_back(latest->rating);
  }
  return ratings;
}

}  // namespace nnp::io
