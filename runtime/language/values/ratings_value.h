#pragma once

#include <utility>

#include "runtime/base/ratings.h"
#include "runtime/language/values/value.h"

namespace nnp::language {

class RatingsValue : public Object {
 public:
  explicit RatingsValue(Ratings ratings) : ratings_(std::move(ratings)) {}

  const Ratings& ratings() const { return ratings_; }
  // The columns user, item and rating. A user or an item without ratings gets a row with `?`, so that it is kept.
  Record table() const;

  std::string description() const override { return "a set of ratings"; }
  std::vector<std::string> field_names() const override;
  std::optional<Value> field(std::string_view name) const override;
  std::string to_text() const override;

 private:
  Ratings ratings_;
};

// From the columns of a user, an item, a rating and perhaps a time, which go by the names that they may have in a file.
Ratings ratings_of_table(const Record& table);

// The labels at these positions.
Value labels_at(const Ratings::Labels& labels, std::span<const std::uint32_t> positions);

}  // namespace nnp::language
