#include "runtime/base/interrupt.h"

#include <utility>

#include "runtime/base/interrupt_scope.h"

namespace nnp {
namespace {

std::atomic<bool> requested = false;
std::atomic<bool> postponed = false;
thread_local const std::atomic<bool>* scoped_flag = nullptr;

}  // namespace

void request_interrupt() { requested = true; }
void clear_interrupt() { requested = postponed = false; }

bool interrupt_requested() {
  return requested.load(std::memory_order_relaxed) || (scoped_flag && scoped_flag->load(std::memory_order_relaxed));
}

InterruptScope::InterruptScope(const std::atomic<bool>* flag) : outer_(std::exchange(scoped_flag, flag)) {}
InterruptScope::~InterruptScope() { scoped_flag = outer_; }
const std::atomic<bool>* InterruptScope::current_flag() { return scoped_flag; }

void postpone_interrupt() { postponed = requested.exchange(false) || postponed; }
bool interrupt_is_postponed() { return postponed; }

}  // namespace nnp
