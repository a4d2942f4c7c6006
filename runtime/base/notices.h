#pragma once

#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace nnp {

// What is to be said just once. Any thread may add to it.
class Notices {
 public:
  void add(const std::string& words) {
    const std::scoped_lock lock(mutex_);
    if (known_.insert(words).second) news_.push_back(words);
  }
  std::vector<std::string> take_news() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(news_, {});
  }

 private:
  std::mutex mutex_;
  std::set<std::string> known_;
  std::vector<std::string> news_;
};

}  // namespace nnp
