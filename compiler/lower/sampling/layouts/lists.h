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
  bool is_uniform() const { return uniform_; }
  int group() const { return group_; }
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

// For each row, the other factors of each higher term that it is in. Every entry has as many as the longest.
class ProductLists {
 public:
  // Past this, padding costs more than keeping the terms' sum up to date.
  static constexpr std::size_t most_factors = 8;
  static bool suit(const model::Network& network);

  // A factor is held as its row times `stride`, and padding as the row past the last. With `pads_with_copies` it is
  // the first factor again, unless the entry is itself padding. A term has `copies(row, term)` entries.
  ProductLists(const KernelContext& context, int stride,
               const std::function<std::uint32_t(model::Row row, std::uint32_t term)>& copies,
               bool pads_with_copies = false);

  const PaddedLists& lists() const { return lists_; }
  Value fold(Value entry, const std::function<Value(Value place)>& load,
             const std::function<Value(Value, Value)>& combine) const;

 private:
  PaddedLists lists_;
  int width_ = 1;
  Buffer factors_;
};

// How many factors the higher terms of an average row have, besides that row.
double mean_other_factors(const model::Network& network);

// Whether a state of that size is worth fetching ahead: it has outgrown the second-level cache.
inline bool wants_prefetch(double bytes) { return bytes > 400e3; }

}  // namespace nnp::lower
