#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "runtime/base/notices.h"

namespace nnp {

enum class Backend { automatic, interpreter, jit };

// `gpu` is the best that there is, of either kind.
enum class DeviceKind { cpu, gpu, cuda, opencl };

// The stages of compilation to print on standard error.
struct Dumps {
  bool model = false;
  bool kernel = false;
  bool llvm = false;
  bool assembly = false;
};

// How work is carried out. Nothing here changes a result, but that a CPU and a GPU draw other random numbers.
struct Context {
  Backend backend = Backend::automatic;
  int threads = 0;  // 0 for one on each core
  bool show_progress = false;
  Dumps dumps;
  DeviceKind device = DeviceKind::cpu;
  // Hears of work that stays on the CPU though another device was asked for.
  Notices* left_on_cpu = nullptr;

  bool wants_gpu() const { return device != DeviceKind::cpu; }
  // The context for that work, as in "the rule `cluster`", or for a part of a job that is not worth a word.
  Context on_cpu(const std::string& work = "") const {
    if (wants_gpu() && left_on_cpu != nullptr && !work.empty()) left_on_cpu->add(work);
    Context same = *this;
    same.device = DeviceKind::cpu;
    return same;
  }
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
