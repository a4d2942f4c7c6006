#pragma once

#include <functional>
#include <vector>

#include "compiler/lower/sampling/kernel_context.h"

namespace nnp::lower {

// A list of entries for each row, padded so that the kernel walks them a group at a time. Where the lists
// are of much the same length they are all one group, which spares a loop whose end a CPU cannot predict.
class PaddedLists {
 public:
  // How many entries ahead a walk may look, to fetch what they point to.
  static constexpr int lookahead = 32;

  PaddedLists(const std::vector<std::uint32_t>& lengths, int group);

  std::size_t start(model::Row row) const { return starts_[row]; }
  std::size_t entry_count() const { return starts_.back() + lookahead; }
  double mean_length() const {
    return static_cast<double>(starts_.back()) / std::max<std::size_t>(starts_.size() - 1, 1);
  }

  void declare(kernel::Builder& builder);
  void for_each_group(Value row, const std::function<void(Value first_entry, int count)>& body) const;

 private:
  std::vector<std::int64_t> starts_;
  int group_;
  bool uniform_ = false;
  Buffer starts_table_;
};

// Whether a state of that size is worth fetching ahead: it has outgrown the second-level cache.
inline bool wants_prefetch(double bytes) { return bytes > 400e3; }

}  // namespace nnp::lower
