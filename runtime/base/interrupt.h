#pragma once

namespace nnp {

// Thrown out of long work after Ctrl-C.
struct Interrupted {};

// Safe in a signal handler. The request stands until it is cleared.
void request_interrupt();
void clear_interrupt();
bool interrupt_requested();

// Lifts the request, so that an answer found before it can be reported, but remembers it until it is cleared.
void postpone_interrupt();
bool interrupt_is_postponed();

// Every loop that can run for long calls this several times a second.
inline void check_interrupt() {
  if (interrupt_requested()) throw Interrupted{};
}

}  // namespace nnp
