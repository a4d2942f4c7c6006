#include <stdio.h>

#include "check.h"

void write_text(const char* text, size_t size) { fwrite(text, 1, size, stdout); }

int main(void) {
  check();
  return 0;
}
