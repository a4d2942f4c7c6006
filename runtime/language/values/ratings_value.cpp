#include "runtime/language/values/ratings_value.h"

#include <algorithm>

#include "compiler/diagnostics/error.h"
#include "compiler/diagnostics/suggest.h"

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

}  // namespace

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
