#include "compiler/lower/sampling/layouts/lists.h"

#include <algorithm>

namespace nnp::lower {
namespace {

constexpr std::uint32_t longest_unrolled = 32;
// The entries that can be walked in the time of one mispredicted branch.
constexpr std::size_t entries_per_misprediction = 3;

}  // namespace

PaddedLists::PaddedLists(const std::vector<std::uint32_t>& lengths, int group) : starts_{0}, group_(group) {
  std::uint32_t longest = 1;
  for (const std::uint32_t length : lengths) {
    longest = std::max(longest, length);
    starts_.push_back(starts_.back() + (length + group - 1) / group * group);
  }
  uniform_ = longest <= longest_unrolled &&
             longest * lengths.size() <= starts_.back() + entries_per_misprediction * lengths.size();
  if (!uniform_) return;
  group_ = static_cast<int>(longest);
  for (std::size_t row = 0; row < starts_.size(); ++row) starts_[row] = static_cast<std::int64_t>(row * longest);
}

void PaddedLists::declare(kernel::Builder& builder) {
  if (!uniform_) starts_table_ = builder.table("list_starts", starts_);
}

void PaddedLists::for_each_group(Value row, const std::function<void(Value, int)>& body) const {
  if (uniform_) return body(row * group_, group_);
  row.builder->loop(starts_table_.load(row), starts_table_.load(row + 1), group_,
                    [&](Value entry) { body(entry, group_); });
}

}  // namespace nnp::lower
