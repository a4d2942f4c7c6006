#include "runtime/base/ratings.h"

#include <algorithm>
#include <set>

namespace nnp {

std::span<const Rating> Ratings::of_user(std::uint32_t user) const {
  return std::ranges::equal_range(entries, user, {}, &Rating::user);
}

std::vector<double> levels_of(const Ratings& ratings) {
  std::set<double> levels;
  for (const Rating& rating : ratings.entries) levels.insert(rating.value);
  return {levels.begin(), levels.end()};
}

}  // namespace nnp
