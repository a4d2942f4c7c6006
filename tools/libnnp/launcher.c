#include <libgen.h>
#include <limits.h>
#include <nnp/c_api.h>
#include <stdio.h>
#include <stdlib.h>

/* The bundled ncurses looks for terminals only where it was built, and cannot read the system's folders. */
static void use_bundled_terminals(void) {
  char program[PATH_MAX];
  char folder[PATH_MAX + 32];
  if (realpath("/proc/self/exe", program) == NULL) return;
  snprintf(folder, sizeof folder, "%s/../share/nnp/terminfo", dirname(program));
  setenv("TERMINFO_DIRS", folder, 1);
}

int main(int count, char** words) {
  use_bundled_terminals();
  return nnp_main(count, words);
}
