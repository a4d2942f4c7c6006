#include "runtime/methods/recommendation/split.h"

#include <cmath>

#include "runtime/base/random.h"

namespace nnp::recommendation {

Split hold_out(const Ratings& ratings, double fraction, std::uint64_t seed) {
  Split split{{ratings.users, ratings.items}, {ratings.users, ratings.items}};
  Random random(seed);
  std::size_t left = ratings.entries.size();
  std::size_t wanted = std::llround(fraction * left);
  for (const Rating& rating : ratings.entries) {
    const bool held = random.below(left--) < wanted;
    wanted -= held;
    (held ? split.test : split.train).entries.push_back(rating);
  }
  return split;
}

}  // namespace nnp::recommendation
