#include "runtime/base/interrupt.h"

#include <atomic>

namespace nnp {
namespace {

std::atomic<bool> requested = false;

}  // namespace

void request_interrupt() { requested = true; }
void clear_interrupt() { requested = false; }
bool interrupt_requested() { return requested.load(std::memory_order_relaxed); }

}  // namespace nnp
