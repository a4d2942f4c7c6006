#include "runtime/base/interrupt.h"

#include <atomic>

namespace nnp {
namespace {

std::atomic<bool> requested = false;
std::atomic<bool> postponed = false;

}  // namespace

void request_interrupt() { requested = true; }
void clear_interrupt() { requested = postponed = false; }
bool interrupt_requested() { return requested.load(std::memory_order_relaxed); }

void postpone_interrupt() { postponed = requested.exchange(false) || postponed; }
bool interrupt_is_postponed() { return postponed; }

}  // namespace nnp
