#include <nnp/c_api.h>
#include <stdlib.h>

int main(int count, char** words) {
  /* The bundled ncurses would look for the prompt's terminal only where it was built. */
  setenv("TERMINFO_DIRS", "/etc/terminfo:/lib/terminfo:/usr/share/terminfo", 0);
  return nnp_main(count, words);
}
