#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/base/ratings.h"
#include "runtime/methods/recommendation/taste.h"

// Matches ratings to a network by their labels, so that the two need not come from one file.
namespace nnp::recommendation {

// As a script writes it.
std::string label_text(const model::Label& label);

// One odd name makes all of a file's labels strings, so 7 in one file also matches "7" in another.
class LabelIndex {
 public:
  explicit LabelIndex(const Ratings::Labels& labels);
  std::optional<std::uint32_t> find(const model::Label& label) const;

 private:
  std::map<model::Label, std::uint32_t> positions_;
};

// The label of each visible unit, which is its position if it has no other.
Ratings::Labels item_labels(const model::Network& network);

// The place among `items` of each of the ratings' items. Refuses one that has a rating and is not there.
std::vector<std::uint32_t> units_of(const Ratings& ratings, const Ratings::Labels& items);

// For each user. Refuses an item or a level that the machine lacks.
std::vector<std::vector<Vote>> votes_of(const Ratings& ratings, const Ratings::Labels& items,
                                        const RatingsRbm& machine);

}  // namespace nnp::recommendation
