/* What the page calls. WebAssembly passes only numbers, so arrays go by their addresses. */
#include "memory.h"

#define FOR_THE_PAGE __attribute__((visibility("default")))

static const int8_t patterns[] = {
#include "letters.txt"
};
static int8_t drawn[MEMORY_UNITS];
static int8_t frames[MEMORY_RECORDS * MEMORY_UNITS];
static char workspace[MEMORY_WORKSPACE_BYTES];

FOR_THE_PAGE int side(void) { return 8; }
FOR_THE_PAGE int pattern_count(void) { return sizeof patterns / MEMORY_UNITS; }
FOR_THE_PAGE const int8_t* pattern(int number) { return patterns + number * MEMORY_UNITS; }
FOR_THE_PAGE int8_t* drawing(void) { return drawn; }
FOR_THE_PAGE const int8_t* frame(int number) { return frames + number * MEMORY_UNITS; }
FOR_THE_PAGE double energy(void) { return memory_energy(drawn); }

/* Gives the number of frames. */
FOR_THE_PAGE int settle(void) { return memory_run(0, drawn, frames, workspace) == 0 ? MEMORY_RECORDS : 0; }
