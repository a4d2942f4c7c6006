#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace nnp {

struct Rating {
  std::uint32_t user = 0;
  std::uint32_t item = 0;
  double value = 0;
};

// What some users think of some items. A pair without an entry is unrated, which says nothing of liking.
struct Ratings {
  using Labels = std::vector<std::variant<double, std::string>>;

  // The parts of a split share these.
  std::shared_ptr<const Labels> users;
  std::shared_ptr<const Labels> items;
  std::vector<Rating> entries;  // sorted by user, then item; at most one for a pair

  std::span<const Rating> of_user(std::uint32_t user) const;
};

// The values that occur, in rising order.
std::vector<double> levels_of(const Ratings& ratings);

}  // namespace nnp
