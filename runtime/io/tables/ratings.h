#pragma once

#include <array>
#include <string>

#include "runtime/base/ratings.h"
#include "runtime/io/tables/csv.h"

namespace nnp::io {

// The names of the columns of the user, the item and the rating. An empty one is worked out from the file.
using RatingColumns = std::array<std::string, 3>;

// A rating on each row. Users and items are sorted by label, so the order of the rows does not matter.
Ratings read_ratings(const File& file, const CsvOptions& options = {}, const RatingColumns& names = {});

}  // namespace nnp::io
