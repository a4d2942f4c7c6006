#pragma once

#include <cstdint>

#include "runtime/base/ratings.h"

namespace nnp::recommendation {

struct Split {
  Ratings train;
  Ratings test;
};

// Holds out a random share of the ratings. Which ones does not depend on their values.
Split hold_out(const Ratings& ratings, double fraction, std::uint64_t seed);

}  // namespace nnp::recommendation
