/* Linux on AArch64 with no C library, which shows that the kernels need none. */
#include "check.h"

enum { write_call = 64, exit_call = 93 };

static void system_call(long number, long first, long second, long third) {
  register long x8 __asm__("x8") = number;
  register long x0 __asm__("x0") = first;
  register long x1 __asm__("x1") = second;
  register long x2 __asm__("x2") = third;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
}

void write_text(const char* text, size_t size) { system_call(write_call, 1, (long)text, (long)size); }

void _start(void) {
  check();
  system_call(exit_call, 0, 0, 0);
}
