#include "runtime/io/tables/ratings.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/suggest.h"
#include "runtime/base/array.h"
#include "runtime/io/tables/cells.h"
#include "runtime/io/tables/identifiers.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

// A number, or 1 for a like and 0 for a dislike.
std::optional<double> parse_rating(std::string_view cell) {
  if (const std::optional<double> number = parse_number(cell)) return number;
  const std::string word = lower_case(cell);
  if (word == "like" || word == "yes" || word == "y") return 1;
  if (word == "dislike" || word == "no" || word == "n") return 0;
  return parse_boolean(cell);
}

bool is_header(const std::vector<std::string_view>& cells) {
  const auto names_part = [](std::string_view cell) { return part_named(cell).has_value(); };
  const auto is_rating = [](std::string_view cell) { return parse_rating(cell).has_value(); };
  if (std::ranges::count_if(cells, names_part) >= 2) return true;
  return cells.size() >= 3 && !is_missing(cells[2]) && std::ranges::none_of(cells, is_rating);
}

RatingPositions named_positions(const Csv& csv, const CsvRows& top, const RatingColumns& asked) {
  std::vector<std::string> names;
  names.reserve(csv.width());
  for (std::size_t column = 0; column < csv.width(); ++column) names.emplace_back(trimmed(csv.text_at(top, column)));
  try {
    return rating_positions(names, asked);
  } catch (Error& error) {
    error.message = csv.file().error_at(top.line(), error.message).message;
    throw;
  }
}

// As pandas writes its index, before the user.
bool starts_with_row_numbers(const Csv& csv) {
  std::size_t count = 0;
  for (CsvRows row = csv.rows(); row.next(); ++count) {
    if (row.cells()[0] != std::to_string(count)) return false;
  }
  return true;
}

class RatingsReader {
 public:
  RatingsReader(const Csv& csv, const RatingPositions& positions) : csv_(csv), positions_(positions) {}

  void read(const CsvRows& row) {
    Rating rating{users_.number_of(identifier(row, 0)), items_.number_of(identifier(row, 1))};
    const std::string_view cell = trimmed(row.cells()[positions_.parts[2]]);
    if (is_missing(cell)) return;
    rating.value = parse_rating(cell).value_or(unknown);
    if (!std::isfinite(rating.value)) {
      csv_.file().fail_at(row.line(), "{} is no rating: expected a number, `like` or `dislike`", excerpt(cell));
    }
    marks_.see(cell, row.line(), csv_.between_semicolons());
    const std::string_view time = positions_.time ? without_apostrophe(trimmed(row.cells()[*positions_.time])) : "";
    rows_.push_back({rating, row.line(), parse_time(time)});
  }

  Ratings finish() && {
    marks_.check(csv_.file());
    if (rows_.empty()) csv_.file().fail("it holds no ratings");
    std::vector<std::uint32_t> user_ranks, item_ranks;
    Ratings ratings{std::make_shared<const Ratings::Labels>(users_.finish(user_ranks)),
                    std::make_shared<const Ratings::Labels>(items_.finish(item_ranks))};
    for (RatingRow& row : rows_)
      row.rating = {user_ranks[row.rating.user], item_ranks[row.rating.item], row.rating.value};
    ratings.entries = latest_ratings(std::move(rows_), [&](const RatingRow& first, const RatingRow& second) {
      throw csv_.file()
          .error_at(second.place, text("this user gave this item another rating on line {}", first.place))
          .with_note(std::string(timestamp_advice));
    });
    return ratings;
  }

 private:
  std::string identifier(const CsvRows& row, std::size_t part) const {
    const std::size_t column = positions_.parts[part];
    if (is_missing(row.cells()[column])) csv_.file().fail_at(row.line(), "the {} is missing", rating_parts[part]);
    return csv_.text_at(row, column);
  }

  const Csv& csv_;
  RatingPositions positions_;
  Identifiers users_;
  Identifiers items_;
  std::vector<RatingRow> rows_;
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
  RatingPositions in_order;
  if (csv.width() == 4) in_order.time = 3;
  RatingsReader reader(csv, header ? named_positions(csv, top, names) : in_order);
  for (CsvRows row = header ? top : csv.rows(); row.next();) reader.read(row);
  return std::move(reader).finish();
}

}  // namespace nnp::io
