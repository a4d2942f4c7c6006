#include "runtime/base/interrupt.h"

#include <gtest/gtest.h>

#include "runtime/base/interrupt_scope.h"

namespace nnp {
namespace {

// These are the steps by which `solve` reports its best state after Ctrl-C.
TEST(Interrupt, OfOneSessionEndsWithItsCall) {
  {
    const std::atomic<bool> stop = true;
    const InterruptScope scope(&stop);
    request_interrupt();
    postpone_interrupt();
    request_interrupt();
    EXPECT_TRUE(interrupt_requested());
  }
  EXPECT_FALSE(interrupt_requested());
  EXPECT_FALSE(interrupt_is_postponed());
  clear_interrupt();
}

}  // namespace
}  // namespace nnp
