#pragma once

// A function that is compiled for each width of vector. Each of its sums has a fixed order, so they all round alike.
// Clang leaves out a constructor that only such a function calls, so keep to plain numbers in one.
#ifdef __x86_64__
#define NNP_WIDE __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define NNP_WIDE
#endif
