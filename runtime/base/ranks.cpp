#include "runtime/base/ranks.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace nnp {
namespace {

const Ranks* joined = nullptr;
thread_local bool inside_share = false;

const Ranks* ranks_to_share_with() { return inside_share || inside_parallel_task() ? nullptr : joined; }

bool on_any_rank(const WorkSplit& ranks, bool own) {
  std::vector<char> flags(ranks.task_count(), static_cast<char>(own));
  ranks.exchange(flags, 1);
  return std::ranges::count(flags, 1) > 0;
}

}  // namespace

void join_ranks(const Ranks& ranks) { joined = &ranks; }

std::size_t local_rank() { return joined != nullptr ? joined->local_rank() : 0; }

WorkSplit::WorkSplit(std::size_t tasks) : tasks_(tasks) {
  if (const Ranks* ranks = ranks_to_share_with()) {
    rank_ = ranks->rank();
    ranks_ = ranks->count();
  }
}

WorkSplit WorkSplit::one_each() {
  const Ranks* ranks = ranks_to_share_with();
  return WorkSplit(ranks != nullptr ? ranks->count() : 1);
}

void WorkSplit::run(const Context& context, const std::function<void(std::size_t, std::size_t)>& task) const {
  struct Inside {
    bool before = std::exchange(inside_share, true);
    ~Inside() { inside_share = before; }
  } const inside;
  parallel_for(context, own_count(),
               [&](std::size_t index, std::size_t worker) { task(first_of(rank_) + index, worker); });
}

void WorkSplit::exchange_bytes(std::span<std::byte> results, std::size_t per_task) const {
  if (ranks_ == 1) return;
  for (std::size_t rank = 0; rank < ranks_; ++rank) {
    const std::size_t begin = std::min(first_of(rank) * per_task, results.size());
    const std::size_t end = std::min(first_of(rank + 1) * per_task, results.size());
    joined->broadcast(results.subspan(begin, end - begin), rank);
  }
}

void WorkSplit::spread_bytes(std::size_t task, std::span<std::byte> result) const {
  if (ranks_ > 1) joined->broadcast(result, task * ranks_ / tasks_);
}

void do_once(const std::function<void()>& action) {
  const WorkSplit ranks = WorkSplit::one_each();
  on_any_rank(ranks, false);
  ranks.run({}, [&](std::size_t rank, std::size_t) {
    if (rank == 0) action();
  });
  on_any_rank(ranks, false);
}

StopLink::StopLink(std::atomic<bool>& stop) {
  if (joined == nullptr) return;
  watcher_ = std::jthread([&stop](const std::stop_token& dropped) {
    while (!on_any_rank(WorkSplit::one_each(), dropped.stop_requested())) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    stop = true;
  });
}

}  // namespace nnp
