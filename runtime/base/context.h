#pragma once

#include <cstddef>
#include <functional>

namespace nnp {

enum class Backend { automatic, interpreter, jit };

// The stages of compilation to print on standard error.
struct Dumps {
  bool model = false;
  bool kernel = false;
  bool llvm = false;
  bool assembly = false;
};

// How work is carried out. Nothing here changes a result.
struct Context {
  Backend backend = Backend::automatic;
  int threads = 0;  // 0 for one on each core
  bool show_progress = false;
  Dumps dumps;
};

// How many workers parallel_for uses.
std::size_t worker_count(const Context& context);

// Calls task(index, worker) for each index below `count`, in any order, and passes on what a task throws.
// No two tasks have the same worker at once, so it can pick scratch memory.
void parallel_for(const Context& context, std::size_t count,
                  const std::function<void(std::size_t index, std::size_t worker)>& task);

// Whether the caller is one of several tasks of a parallel_for.
bool inside_parallel_task();

}  // namespace nnp
