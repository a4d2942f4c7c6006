#pragma once

#include "runtime/base/ratings.h"
#include "runtime/io/tables/csv.h"
#include "runtime/io/tables/rating_rows.h"

namespace nnp::io {

// A rating on each row. Users and items are sorted by label, so the order of the rows does not matter.
Ratings read_ratings(const File& file, const CsvOptions& options = {}, const RatingColumns& names = {});

}  // namespace nnp::io
