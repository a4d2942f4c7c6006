#include "runtime/language/values/ratings_value.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "compiler/diagnostics/suggest.h"
#include "runtime/io/tables/rating_rows.h"
#include "runtime/methods/recommendation/catalogue.h"

namespace nnp::language {
namespace {

Value label_value(const model::Label& label) {
  return std::visit([](const auto& held) { return Value(held); }, label);
}

Value all_labels(const Ratings::Labels& labels) {
  List list{{labels.size()}};
  for (const model::Label& label : labels) list.items.push_back(label_value(label));
  return list;
}

template <typename T>
std::vector<T> column_of(const Ratings& ratings, T Rating::* part) {
  std::vector<T> column;
  column.reserve(ratings.entries.size());
  for (const Rating& rating : ratings.entries) column.push_back(rating.*part);
  return column;
}

Value vector_value(std::vector<double> values) {
  const std::size_t size = values.size();
  return Array({size}, std::move(values));
}

// The sorted labels of a column, and in `positions` where each row's is.
std::shared_ptr<const Ratings::Labels> column_labels(const Value& column, std::vector<std::uint32_t>& positions) {
  Ratings::Labels rows;
  for (const Value& item : to_list(column).items) {
    const bool is_text = item.is(Value::Kind::string);
    if (!is_text && !item.is_scalar()) item.refuse("a label, which is a number or a string");
    if (!is_text && std::isnan(item.number())) fail("a label cannot be `?`");
    rows.push_back(is_text ? model::Label(item.string()) : item.number());
  }
  Ratings::Labels labels = rows;
  std::ranges::sort(labels);
  labels.erase(std::ranges::unique(labels).begin(), labels.end());
  for (const model::Label& label : rows) positions.push_back(std::ranges::lower_bound(labels, label) - labels.begin());
  return std::make_shared<const Ratings::Labels>(std::move(labels));
}

io::Time time_of(const Value& cell) {
  if (cell.is(Value::Kind::string)) return io::parse_time(cell.string());
  return cell.is_scalar() ? cell.number() : unknown;
}

}  // namespace

Ratings ratings_of_table(const Record& table) {
  const io::RatingPositions positions = io::rating_positions(table.names());
  const auto column = [&](std::size_t position) -> const Value& {
    const auto& [name, found] = table.fields[position];
    if (shape_of(found).size() != 1 || shape_of(found) != shape_of(table.fields[positions.parts[0]].second)) {
      fail("the columns must be vectors of one length, but `{}` is {}", name, found.description());
    }
    return found;
  };
  std::vector<std::uint32_t> users, items;
  Ratings ratings{column_labels(column(positions.parts[0]), users), column_labels(column(positions.parts[1]), items)};
  const Array values = column(positions.parts[2]).array();
  // A field of another shape is not a column.
  const Value times = positions.time ? table.fields[*positions.time].second : Value();
  const bool has_times = shape_of(times) == values.shape();
  std::vector<io::RatingRow> rows;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (std::isinf(values[row])) fail("a rating must be finite");
    if (std::isnan(values[row])) continue;
    rows.push_back({{users[row], items[row], values[row]}, row, has_times ? time_of(element_of(times, row)) : unknown});
  }
  ratings.entries = io::latest_ratings(std::move(rows), [&](const io::RatingRow& first, const io::RatingRow& second) {
    throw Error(text("user {} has two ratings of item {}, in rows {} and {}",
                     recommendation::label_text((*ratings.users)[first.rating.user]),
                     recommendation::label_text((*ratings.items)[first.rating.item]), first.place, second.place))
        .with_note(std::string(io::timestamp_advice));
  });
  return ratings;
}

Value labels_at(const Ratings::Labels& labels, std::span<const std::uint32_t> positions) {
  const std::vector<std::size_t> starts(positions.begin(), positions.end());
  return rearrange(all_labels(labels), [&](const Array& all) { return all.take({starts.size()}, starts); });
}

Record RatingsValue::table() const {
  Ratings all = ratings_;
  std::vector<bool> users(all.users->size()), items(all.items->size());
  for (const Rating& rating : all.entries) users[rating.user] = items[rating.item] = true;
  for (std::uint32_t user = 0; user < users.size() && !items.empty(); ++user) {
    if (!users[user]) all.entries.push_back({user, 0, unknown});
  }
  for (std::uint32_t item = 0; item < items.size() && !users.empty(); ++item) {
    if (!items[item]) all.entries.push_back({0, item, unknown});
  }
  const RatingsValue rows(std::move(all));
  Record table;
  for (const char* name : {"user", "item", "rating"}) table.set(name, *rows.field(name));
  return table;
}

std::vector<std::string> RatingsValue::field_names() const {
  return {"users", "items", "levels", "count", "user", "item", "rating"};
}

std::optional<Value> RatingsValue::field(std::string_view name) const {
  if (name == "users") return all_labels(*ratings_.users);
  if (name == "items") return all_labels(*ratings_.items);
  if (name == "levels") return vector_value(levels_of(ratings_));
  if (name == "count") return ratings_.entries.size();
  if (name == "user") return labels_at(*ratings_.users, column_of(ratings_, &Rating::user));
  if (name == "item") return labels_at(*ratings_.items, column_of(ratings_, &Rating::item));
  if (name == "rating") return vector_value(column_of(ratings_, &Rating::value));
  return std::nullopt;
}

std::string RatingsValue::to_text() const {
  const std::vector<double> levels = levels_of(ratings_);
  const std::string range = levels.empty() ? "" : text(", from {} to {}", levels.front(), levels.back());
  return text("{} of {} by {}{}", counted(ratings_.entries.size(), "rating"), counted(ratings_.items->size(), "item"),
              counted(ratings_.users->size(), "user"), range);
}

}  // namespace nnp::language
