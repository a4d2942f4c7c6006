#include "runtime/language/evaluate/stack_guard.h"

#include <pthread.h>

#include <algorithm>
#include <cstdint>

#include "compiler/diagnostics/error.h"

namespace nnp::language {
namespace {

// For a builtin, or the compiler, that is called from the deepest place.
constexpr std::size_t reserve = 1 << 20;

std::uintptr_t lowest_safe_address() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<std::uintptr_t>(lowest) + std::min(reserve, size / 2);
}

}  // namespace

std::uintptr_t stack_floor() {
  thread_local const std::uintptr_t lowest = lowest_safe_address();
  return lowest;
}

void refuse_depth() { fail("calls are nested too deep here; a recursion may lack its end"); }

}  // namespace nnp::language
