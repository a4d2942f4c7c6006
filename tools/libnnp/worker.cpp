#include "tools/libnnp/worker.h"

#include <pthread.h>

#include <chrono>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/interrupt_scope.h"
#include "runtime/language/evaluate/stack_guard.h"

namespace nnp::libnnp {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds poll_interval(50);

// std::thread cannot be given the size of its stack.
int start_thread(pthread_t& thread, std::function<void()>& body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, language::full_stack_bytes);
  const auto call = [](void* given) -> void* { return (*static_cast<std::function<void()>*>(given))(), nullptr; };
  const int error = pthread_create(&thread, &attributes, call, &body);
  pthread_attr_destroy(&attributes);
  return error;
}

}  // namespace

void Worker::run(const std::function<void()>& work) {
  if (is_busy_.exchange(true)) fail("this session is already at work; use it from one thread, and not from its hooks");
  stop_ = false;
  is_done_ = false;
  std::exception_ptr thrown;
  std::function<void()> body = [&] {
    try {
      const InterruptScope scope(&stop_);
      work();
    } catch (...) {
      thrown = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    is_done_ = true;
    changed_.notify_all();
  };
  pthread_t thread{};
  const int error = start_thread(thread, body);
  if (error == 0) {
    serve();
    pthread_join(thread, nullptr);
  }
  const bool was_stopped = stop_;
  is_busy_ = false;
  if (error != 0) fail("cannot start a thread: {}", std::generic_category().message(error));
  if (was_stopped) throw Interrupted{};
  if (thrown) std::rethrow_exception(thrown);
}

void Worker::hand_over(const Hook& hook) {
  std::unique_lock lock(mutex_);
  waiting_ = &hook;
  changed_.notify_all();
  changed_.wait(lock, [&] { return waiting_ == nullptr; });
  check_interrupt();
}

void Worker::serve() {
  Clock::time_point next_poll = Clock::now() + poll_interval;
  std::unique_lock lock(mutex_);
  while (!is_done_) {
    if (waiting_ != nullptr) {
      stop_ = stop_ || (*waiting_)();
      waiting_ = nullptr;
      changed_.notify_all();
    }
    if (Clock::now() >= next_poll) {
      stop_ = stop_ || poll_();
      next_poll = Clock::now() + poll_interval;
    }
    changed_.wait_until(lock, next_poll, [&] { return is_done_ || waiting_ != nullptr; });
  }
}

}  // namespace nnp::libnnp
