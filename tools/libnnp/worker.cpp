#include "tools/libnnp/worker.h"

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/interrupt_scope.h"
#include "runtime/language/evaluate/stack_guard.h"

namespace nnp::libnnp {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds poll_interval(50);

}  // namespace

// It sleeps between jobs, as starting a thread takes far longer than a small call does.
struct Worker::Thread {
  // std::thread cannot be given the size of its stack.
  Thread() {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, language::full_stack_bytes);
    const auto call = [](void* self) -> void* { return static_cast<Thread*>(self)->do_jobs(), nullptr; };
    const int error = pthread_create(&handle, &attributes, call, this);
    pthread_attr_destroy(&attributes);
    if (error != 0) fail("cannot start a thread: {}", std::generic_category().message(error));
  }

  // The child of a fork has only the memory of its parent's thread, which is best left alone.
  struct End {
    void operator()(Thread* thread) const {
      if (thread->process != getpid()) return;
      thread->set(thread->is_ending, true);
      pthread_join(thread->handle, nullptr);
      delete thread;
    }
  };

  template <typename T>
  void set(T& member, std::type_identity_t<T> value) {
    std::unique_lock lock(mutex);
    member = value;
    lock.unlock();
    changed.notify_all();
  }

  void wait(const std::function<bool()>& is_ready) {
    std::unique_lock lock(mutex);
    changed.wait(lock, is_ready);
  }

  void do_jobs() {
    while (true) {
      wait([&] { return job != nullptr || is_ending; });
      if (job == nullptr) return;
      (*job)();
      set(job, nullptr);
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  const std::function<void()>* job = nullptr;
  const Hook* hook = nullptr;  // that the job is waiting for
  bool is_ending = false;
  pid_t process = getpid();
  pthread_t handle{};
};

void Worker::run(const std::function<void()>& work) {
  // All the sessions of a caller share one thread, unless a hook calls another session while it is taken.
  thread_local std::unique_ptr<Thread, Thread::End> idle;
  std::unique_ptr<Thread, Thread::End> thread = std::move(idle);
  if (!thread || thread->process != getpid()) thread.reset(new Thread);
  if (is_busy_.exchange(true)) fail("this session is already at work; use it from one thread, and not from its hooks");
  thread_ = thread.get();
  stop_ = false;
  std::exception_ptr thrown;
  serve([&] {
    try {
      const InterruptScope scope(&stop_);
      work();
    } catch (...) {
      thrown = std::current_exception();
    }
  });
  idle = std::move(thread);
  const bool was_stopped = stop_;
  is_busy_ = false;
  if (was_stopped) throw Interrupted{};
  if (thrown) std::rethrow_exception(thrown);
}

void Worker::hand_over(const Hook& hook) {
  thread_->set(thread_->hook, &hook);
  thread_->wait([&] { return thread_->hook == nullptr; });
  check_interrupt();
}

void Worker::serve(const std::function<void()>& job) {
  Thread& thread = *thread_;
  thread.set(thread.job, &job);
  Clock::time_point next_poll = Clock::now() + poll_interval;
  std::unique_lock lock(thread.mutex);
  while (thread.job != nullptr) {
    if (thread.hook != nullptr) {
      stop_ = stop_ || (*thread.hook)();
      thread.hook = nullptr;
      thread.changed.notify_all();
    }
    if (Clock::now() >= next_poll) {
      stop_ = stop_ || poll_();
      next_poll = Clock::now() + poll_interval;
    }
    thread.changed.wait_until(lock, next_poll, [&] { return thread.job == nullptr || thread.hook != nullptr; });
  }
}

}  // namespace nnp::libnnp
