#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace nnp::model {

// Many short lists in one block of memory.
template <typename T>
class Lists {
 public:
  // Calls `produce(add)` twice, and it must make the same calls add(list, item) both times.
  template <typename Produce>
  static Lists gathered(std::size_t count, const Produce& produce) {
    Lists lists;
    lists.starts_.assign(count + 1, 0);
    produce([&](std::size_t list, const T&) { ++lists.starts_[list + 1]; });
    std::partial_sum(lists.starts_.begin(), lists.starts_.end(), lists.starts_.begin());
    lists.items_.resize(lists.starts_.back());
    std::vector<std::size_t> next = lists.starts_;
    produce([&](std::size_t list, const T& item) { lists.items_[next[list]++] = item; });
    return lists;
  }

  void push_back(std::span<const T> list) {
    items_.insert(items_.end(), list.begin(), list.end());
    starts_.push_back(items_.size());
  }

  std::size_t size() const { return starts_.size() - 1; }
  std::span<const T> operator[](std::size_t list) const {
    return {items_.data() + starts_[list], starts_[list + 1] - starts_[list]};
  }
  std::span<const T> items() const { return items_; }

 private:
  std::vector<std::size_t> starts_{0};
  std::vector<T> items_;
};

}  // namespace nnp::model
