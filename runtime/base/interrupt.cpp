#include "runtime/base/interrupt.h"

#include <utility>

#include "runtime/base/interrupt_scope.h"

namespace nnp {
namespace {

std::atomic<bool> requested = false;
std::atomic<bool> postponed = false;
thread_local const std::atomic<bool>* scoped_flag = nullptr;
// The command has none, so its signal handler never touches a thread's own memory, which may not be there yet.
std::atomic<bool> has_scopes = false;

}  // namespace

// Work that catches an interrupt asks for it again. One that was a single session's still stands, and must not become
// that of the whole process, which nothing would clear.
void request_interrupt() {
  if (!has_scopes || !scoped_flag || !*scoped_flag) requested = true;
}

void clear_interrupt() { requested = postponed = false; }

bool interrupt_requested() {
  return requested.load(std::memory_order_relaxed) || (scoped_flag && scoped_flag->load(std::memory_order_relaxed));
}

InterruptScope::InterruptScope(const std::atomic<bool>* flag) : outer_(std::exchange(scoped_flag, flag)) {
  if (flag && !has_scopes) has_scopes = true;
}
InterruptScope::~InterruptScope() { scoped_flag = outer_; }
const std::atomic<bool>* InterruptScope::current_flag() { return scoped_flag; }

void postpone_interrupt() { postponed = requested.exchange(false) || postponed; }
bool interrupt_is_postponed() { return postponed; }

}  // namespace nnp
