#include "runtime/base/context.h"

#include <tbb/info.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <utility>
#include <vector>

#include "runtime/base/interrupt_scope.h"

namespace nnp {
namespace {

thread_local bool inside_task = false;

void run_workers(std::size_t workers, const std::function<void(std::size_t)>& work) {
#ifdef NNP_PLAIN_THREADS
  // ThreadSanitizer cannot see how a ready-made TBB hands work over, and would call that a race.
  std::vector<std::future<void>> running(workers);
  for (std::size_t worker = 0; worker < workers; ++worker)
    running[worker] = std::async(std::launch::async, work, worker);
  for (std::future<void>& worker : running) worker.get();
#else
  tbb::parallel_for(std::size_t{0}, workers, work, tbb::static_partitioner{});
#endif
}

}  // namespace

std::size_t worker_count(const Context& context) {
  static const int cores = tbb::info::default_concurrency();
  return context.threads > 0 ? std::min(context.threads, cores) : cores;
}

void parallel_for(const Context& context, std::size_t count,
                  const std::function<void(std::size_t, std::size_t)>& task) {
  if (count == 1) return task(0, 0);
  const std::size_t workers = inside_task ? 1 : std::min(count, worker_count(context));
  std::atomic<std::size_t> next = 0;
  const auto work = [&, flag = InterruptScope::current_flag()](std::size_t worker) {
    const InterruptScope scope(flag);
    const bool was_inside = std::exchange(inside_task, true);
    try {
      for (std::size_t index = next++; index < count; index = next++) task(index, worker);
    } catch (...) {
      inside_task = was_inside;
      next = count;
      throw;
    }
    inside_task = was_inside;
  };
  if (workers <= 1) return work(0);
  run_workers(workers, work);
}

bool inside_parallel_task() { return inside_task; }

}  // namespace nnp
