#pragma once

#include <atomic>

namespace nnp {

// While it lasts, setting the flag is a Ctrl-C for this thread and the tasks of its parallel_for alone. So a
// program that embeds nnp can stop one session and leave the others.
class InterruptScope {
 public:
  explicit InterruptScope(const std::atomic<bool>* flag);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  // Null outside any scope.
  static const std::atomic<bool>* current_flag();

 private:
  const std::atomic<bool>* outer_;
};

}  // namespace nnp
