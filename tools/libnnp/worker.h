#pragma once

#include <atomic>
#include <functional>

namespace nnp::libnnp {

// Does a session's work on a thread whose stack is large enough for any script. Meanwhile the caller's thread
// runs the hooks, as Python sees signals on its main thread alone.
class Worker {
 public:
  // A hook gives true to stop the work.
  using Hook = std::function<bool()>;

  explicit Worker(Hook poll) : poll_(std::move(poll)) {}

  // Passes on what the work throws. After a hook has stopped it, throws Interrupted.
  void run(const std::function<void()>& work);
  // From inside the work: waits while the caller's thread runs the hook.
  void hand_over(const Hook& hook);

 private:
  struct Thread;

  void serve(const std::function<void()>& job);

  Hook poll_;
  std::atomic<bool> is_busy_ = false;
  std::atomic<bool> stop_ = false;
  Thread* thread_ = nullptr;  // while it works
};

}  // namespace nnp::libnnp
