#include "runtime/methods/learning/redundancy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <unordered_map>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/progress.h"
#include "runtime/base/wide.h"

namespace nnp::learning {
namespace {

// A row meets this many others at once, with a byte for each.
constexpr std::size_t group_rows = 128;
using GroupColumn = std::array<std::uint8_t, group_rows>;
using GroupCounts = std::array<std::uint32_t, group_rows>;

// [groups, columns]
std::vector<GroupColumn> grouped_codes(const Array& rows) {
  const std::size_t width = rows.shape()[1];
  std::vector<GroupColumn> codes((rows.shape()[0] + group_rows - 1) / group_rows * width);
  std::unordered_map<std::uint64_t, std::uint8_t> known;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const double value = std::isnan(rows[index]) ? unknown : rows[index] + 0.0;
    const std::uint8_t code = known.try_emplace(std::bit_cast<std::uint64_t>(value), known.size()).first->second;
    if (known.size() > 256) fail("the rows may have at most 256 different values");
    codes[index / width / group_rows * width + index % width][index / width % group_rows] = code;
  }
  return codes;
}

// Adds 1 for each of the first `count` others that agrees with the lane of `own` often enough, and gives how many do.
NNP_WIDE std::uint32_t count_near(const GroupColumn* own, std::size_t lane, const GroupColumn* others,
                                  std::size_t width, std::uint32_t least_agreements, std::uint32_t count,
                                  GroupCounts& counts) {
  using Bytes [[gnu::aligned(1), gnu::may_alias]] = std::uint8_t __attribute__((vector_size(group_rows)));
  GroupCounts agreements{};
  for (std::size_t first = 0; first < width; first += UINT8_MAX) {
    Bytes part{};
    for (std::size_t column = first; column < std::min<std::size_t>(first + UINT8_MAX, width); ++column)
      part -= reinterpret_cast<Bytes>(reinterpret_cast<const Bytes&>(others[column]) == own[column][lane]);
    const auto parts = __builtin_bit_cast(GroupColumn, part);
    for (std::size_t other = 0; other < group_rows; ++other) agreements[other] += parts[other];
  }
  std::uint32_t total = 0;
  for (std::uint32_t other = 0; other < count; ++other) {
    const std::uint32_t is_near = agreements[other] >= least_agreements ? 1 : 0;
    counts[other] += is_near;
    total += is_near;
  }
  return total;
}

}  // namespace

std::vector<double> neighbour_counts(const Array& rows, std::size_t most_differences, const Context& context) {
  const std::size_t count = rows.shape()[0];
  const std::size_t width = rows.shape()[1];
  const std::size_t groups = (count + group_rows - 1) / group_rows;
  const std::vector<GroupColumn> codes = grouped_codes(rows);
  std::vector<std::vector<GroupCounts>> counts(worker_count(context), std::vector<GroupCounts>(groups));
  Progress progress(context, "comparing", static_cast<double>(groups * (groups + 1)) / 2);
  // Each row meets those before it.
  parallel_for(context, groups, [&](std::size_t group, std::size_t worker) {
    for (std::size_t other = 0; other <= group; ++other) {
      check_interrupt();
      for (std::size_t lane = 0; lane < std::min(group_rows, count - group * group_rows); ++lane) {
        const std::uint32_t near = count_near(codes.data() + group * width, lane, codes.data() + other * width, width,
                                              width - std::min(width, most_differences),
                                              other < group ? group_rows : lane, counts[worker][other]);
        counts[worker][group][lane] += near;
      }
    }
    progress.advance(static_cast<double>(group + 1));
  });
  std::vector<double> totals(count, 1);
  for (const std::vector<GroupCounts>& part : counts) {
    for (std::size_t row = 0; row < count; ++row) totals[row] += part[row / group_rows][row % group_rows];
  }
  return totals;
}

}  // namespace nnp::learning
