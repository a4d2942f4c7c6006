#pragma once

namespace nnp {

// Thrown out of long work after Ctrl-C.
struct Interrupted {};

// Safe in a signal handler. The request stands until it is cleared.
void request_interrupt();
void clear_interrupt();
bool interrupt_requested();

// Every loop that can run for long calls this several times a second.
inline void check_interrupt() {
  if (interrupt_requested()) throw Interrupted{};
}

}  // namespace nnp
