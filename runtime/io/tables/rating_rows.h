#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/ratings.h"

// What rows of ratings mean, in a file or in a table.
namespace nnp::io {

// The names of the columns of the user, the item and the rating. An empty one is worked out.
using RatingColumns = std::array<std::string, 3>;
inline constexpr std::array<std::string_view, 3> rating_parts = {"user", "item", "rating"};

// Which of those parts a column's name stands for, as with userId, Movie ID or ratings.
std::optional<std::size_t> part_named(std::string_view name);

struct RatingPositions {
  std::array<std::size_t, 3> parts = {0, 1, 2};
  std::optional<std::size_t> time;
};

// Names match in any case. Refuses those that leave doubt.
RatingPositions rating_positions(const std::vector<std::string>& names, const RatingColumns& asked = {});

// Wide enough for a count of nanoseconds.
using Time = long double;
// A number, or a date such as 2024-05-01 or 2024-05-01T08:30:00+02:00. NaN for anything else.
Time parse_time(std::string_view cell);

inline constexpr std::string_view timestamp_advice =
    "the later one counts where a column `timestamp` tells them apart, with numbers or dates such as 2024-05-01 08:30";

struct RatingRow {
  Rating rating;
  std::size_t place = 0;  // its line or row
  Time time = 0;          // NaN if it is unknown
};

// One rating for each pair, in order: a repeat counts once, and the latest wins. `refuse` must throw, and is given two
// that differ where neither is known to be later.
std::vector<Rating> latest_ratings(std::vector<RatingRow> rows,
                                   const std::function<void(const RatingRow&, const RatingRow&)>& refuse);

}  // namespace nnp::io
