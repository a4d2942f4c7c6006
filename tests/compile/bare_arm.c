/* Linux on ARM, of 64 or 32 bits, with no C library, which shows that the kernels need none. */
#include "check.h"

#ifdef __aarch64__
enum { write_call = 64, exit_call = 93 };
#define CALL_REGISTER "x8"
#define REGISTER(number) "x" #number
#else
enum { write_call = 4, exit_call = 1 };
#define CALL_REGISTER "r7"
#define REGISTER(number) "r" #number

/* The compiler's own division calls this for a divisor of zero. */
int raise(int signal) { __builtin_trap(); }
#endif

static void system_call(long number, long first, long second, long third) {
  register long call __asm__(CALL_REGISTER) = number;
  register long a __asm__(REGISTER(0)) = first;
  register long b __asm__(REGISTER(1)) = second;
  register long c __asm__(REGISTER(2)) = third;
  __asm__ volatile("svc 0" : "+r"(a) : "r"(call), "r"(b), "r"(c) : "memory");
}

void write_text(const char* text, size_t size) { system_call(write_call, 1, (long)text, (long)size); }

void _start(void) {
  check();
  system_call(exit_call, 0, 0, 0);
}
