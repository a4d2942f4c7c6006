#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/base/ratings.h"
#include "runtime/recommendation/taste.h"

// Matches ratings to a network by their labels, so that the two need not come from one file.
namespace nnp::recommendation {

// As a script writes it.
std::string label_text(const model::Label& label);

class LabelIndex {
 public:
  explicit LabelIndex(const Ratings::Labels& labels);
  std::optional<std::uint32_t> find(const model::Label& label) const;

 private:
  std::map<model::Label, std::uint32_t> positions_;
};

// The label of each visible unit. Units without labels go by their positions if the items do, and else stand for
// the items in order.
Ratings::Labels item_labels(const model::Network& network, const Ratings& ratings);

// For each user. Refuses an item or a level that the machine lacks.
std::vector<std::vector<Vote>> votes_of(const Ratings& ratings, const Ratings::Labels& items, const Machine& machine);

}  // namespace nnp::recommendation
