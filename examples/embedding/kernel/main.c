/* Recalls a letter from four of its pixels, and anneals a ring. */
#include <stdio.h>

#include "letters.h"
#include "ring.h"

static int recall(void) {
  enum { U = LETTERS_UNKNOWN };
  static char workspace[LETTERS_WORKSPACE_BYTES];
  const int8_t probe[LETTERS_UNITS] = {U, U, U, U, 1, U, -1, 1, -1};
  int8_t letter[LETTERS_UNITS];
  if (letters_recall(probe, letter, workspace) != 0) return 1;
  for (int unit = 0; unit < LETTERS_UNITS; ++unit)
    printf("%c%s", letter[unit] > 0 ? '#' : '.', unit % 3 == 2 ? "\n" : "");
  return 0;
}

static int anneal(uint64_t seed) {
  static char workspace[RING_WORKSPACE_BYTES];
  static int8_t states[RING_CHAINS * RING_UNITS];
  double best = 0;
  if (ring_run(seed, NULL, states, NULL, workspace) != 0) return 1;
  for (int chain = 0; chain < RING_CHAINS; ++chain) {
    const double cut = ring_objective(states + chain * RING_UNITS);
    if (cut > best) best = cut;
  }
  printf("cut %g\n", best);
  return 0;
}

int main(void) { return recall() || anneal(1); }
