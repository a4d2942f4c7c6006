#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <span>
#include <thread>
#include <vector>

#include "runtime/base/context.h"

// Several processes, the ranks, may run one script together. Each runs all of it, but does only its share of
// the heavy work and is sent the rest. So all ranks must make the calls here in the same order. With a single
// process, and inside a task of parallel_for or WorkSplit::run, each call is local.
namespace nnp {

class Ranks {
 public:
  virtual ~Ranks() = default;
  virtual std::size_t rank() const = 0;
  virtual std::size_t count() const = 0;
  // Among the ranks on this machine.
  virtual std::size_t local_rank() const = 0;
  virtual void broadcast(std::span<std::byte> bytes, std::size_t from) const = 0;
};

// For the rest of the process.
void join_ranks(const Ranks& ranks);
std::size_t local_rank();

// Tasks dealt out to the ranks in runs.
class WorkSplit {
 public:
  explicit WorkSplit(std::size_t tasks);
  // One task for each rank.
  static WorkSplit one_each();

  std::size_t task_count() const { return tasks_; }
  std::size_t first_own() const { return first_of(rank_); }
  std::size_t own_count() const { return first_of(rank_ + 1) - first_of(rank_); }

  // parallel_for over this rank's tasks.
  void run(const Context& context, const std::function<void(std::size_t task, std::size_t worker)>& task) const;

  // Completes an array in which each task has filled `per_task` elements; the last may have fewer.
  template <typename T>
  void exchange(std::vector<T>& results, std::size_t per_task) const {
    exchange_bytes(std::as_writable_bytes(std::span(results)), per_task * sizeof(T));
  }
  // Sends every rank what the task made: something trivially copyable, or a vector of such.
  template <typename T>
  void spread(std::size_t task, T& result) const {
    spread_bytes(task, std::as_writable_bytes(std::span(&result, 1)));
  }
  template <typename T>
  void spread(std::size_t task, std::vector<T>& result) const {
    std::size_t size = result.size();
    spread(task, size);
    result.resize(size);
    spread_bytes(task, std::as_writable_bytes(std::span(result)));
  }

 private:
  std::size_t first_of(std::size_t rank) const { return (tasks_ * rank + ranks_ - 1) / ranks_; }
  void exchange_bytes(std::span<std::byte> results, std::size_t per_task) const;
  void spread_bytes(std::size_t task, std::span<std::byte> result) const;

  std::size_t tasks_;
  std::size_t rank_ = 0;
  std::size_t ranks_ = 1;
};

// The first rank does it, after every rank has come this far and before any goes on.
void do_once(const std::function<void()>& action);

// For ranks that search apart: when one of them drops its link, `stop` is soon set on all. While a link
// exists, its rank may make no other call here but local ones.
class StopLink {
 public:
  explicit StopLink(std::atomic<bool>& stop);

 private:
  std::jthread watcher_;
};

}  // namespace nnp
