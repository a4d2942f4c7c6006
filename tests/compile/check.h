#ifndef CHECK_H
#define CHECK_H

#include <stddef.h>

/* Calls every kernel, and writes the answers in the order of expected.nnp. */
void check(void);
/* Each platform has its own. */
void write_text(const char* text, size_t size);

#endif
