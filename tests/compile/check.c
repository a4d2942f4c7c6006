#include "check.h"

#include "adder.h"
#include "cut.h"
#include "glass.h"
#include "latch.h"
#include "letters.h"
#include "machine.h"
#include "mixed.h"
#include "roster.h"
#include "rota.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define LINE(count, value)                         \
  for (size_t i = 0; i < (count); ++i) put(value); \
  write_text("\n", 1)

static void put(double number) {
  union {
    double number;
    uint64_t bits;
  } both;
  char word[17];
  both.number = number;
  for (int digit = 0; digit < 16; ++digit) word[digit] = "0123456789abcdef"[both.bits >> (60 - 4 * digit) & 15];
  word[16] = ' ';
  write_text(word, sizeof word);
}

/* Full of rubbish, at an odd address, and with a fence after it. */
static unsigned char memory[1 << 20];
static size_t lent;

static void* workspace(size_t bytes) {
  for (size_t i = 1 + lent; lent > 0 && i < lent + 256; ++i) {
    if (memory[i] != 0xa5) __builtin_trap();
  }
  lent = bytes;
  for (size_t i = 0; i < lent + 256; ++i) memory[i] = 0xa5;
  return memory + 1;
}

static void set_bits(int8_t* state, size_t count, size_t row) {
  for (size_t place = 0; place < count; ++place) state[place] = row >> place & 1;
}

static void check_circuits(void) {
  static int8_t sums[8 * ADDER_OUTPUTS];
  for (size_t row = 0; row < 8; ++row) {
    int8_t inputs[ADDER_INPUTS];
    set_bits(inputs, ADDER_INPUTS, row);
    adder_evaluate(inputs, sums + row * ADDER_OUTPUTS, workspace(ADDER_WORKSPACE_BYTES));
  }
  LINE(COUNT(sums), sums[i]);

  static const int8_t steps[5][LATCH_INPUTS] = {{0, 0}, {1, 0}, {0, 0}, {0, 1}, {0, 0}};
  int8_t state[LATCH_UNITS], q[5];
  latch_reset(state);
  for (size_t step = 0; step < 5; ++step) latch_step(state, steps[step], q + step, workspace(LATCH_WORKSPACE_BYTES));
  LINE(5, q[i]);
}

static void check_memory(void) {
  enum { U = LETTERS_UNKNOWN };
  static const int8_t probe[LETTERS_UNITS] = {U, U, U, U, 1, U, -1, 1, -1};
  int8_t letter[LETTERS_UNITS];
  letters_recall(probe, letter, workspace(LETTERS_WORKSPACE_BYTES));
  LINE(LETTERS_UNITS, letter[i]);
  LINE(1, letters_energy(letter));
}

static void check_annealing(void) {
  static int8_t states[CUT_CHAINS * CUT_UNITS];
  static uint32_t periods[CUT_CHAINS];
  cut_run(12, NULL, states, NULL, workspace(CUT_WORKSPACE_BYTES));
  LINE(COUNT(states), states[i]);
  cut_run(12, NULL, states, periods, workspace(CUT_WORKSPACE_BYTES));
  LINE(CUT_CHAINS, periods[i]);
  LINE(CUT_CHAINS, cut_objective(states + i * CUT_UNITS));
}

static void check_records(void) {
  static const int8_t cycle[] = {1, GLASS_UNKNOWN, -1};
  static int8_t start[GLASS_CHAINS * GLASS_UNITS], clamp[COUNT(start)], states[COUNT(start) * GLASS_RECORDS];
  static double numbers[GLASS_CHAINS * GLASS_NUMBERS];
  for (size_t i = 0; i < COUNT(start); ++i) {
    start[i] = cycle[(i / GLASS_UNITS + i % GLASS_UNITS) % 3];
    clamp[i] = i / GLASS_UNITS == i % GLASS_UNITS ? -1 : GLASS_UNKNOWN;
  }
  glass_run(0, start, clamp, states, numbers, workspace(GLASS_WORKSPACE_BYTES));
  LINE(COUNT(states), states[i]);
  const size_t m = GLASS_NUMBERS_COUNT_m, first = GLASS_NUMBERS_COUNT_first;
  LINE(GLASS_CHAINS * m, numbers[i / m * GLASS_NUMBERS + GLASS_NUMBERS_FIRST_m + i % m]);
  LINE(GLASS_CHAINS * first, numbers[i / first * GLASS_NUMBERS + GLASS_NUMBERS_FIRST_first + i % first]);
  LINE(GLASS_CHAINS * GLASS_RECORDS, glass_energy(states + i * GLASS_UNITS));
}

static void check_domains(void) {
  static const double data[2 * MIXED_VISIBLE] = {0.5, -0.01, 2.5, -3000, 2000, 4};
  static double states[MIXED_CHAINS * MIXED_UNITS], features[2 * MIXED_FEATURES];
  mixed_run(3, NULL, states, workspace(MIXED_WORKSPACE_BYTES));
  LINE(COUNT(states), states[i]);
  LINE(MIXED_CHAINS, mixed_energy(states + i * MIXED_UNITS));
  mixed_features(2, data, features);
  LINE(COUNT(features), features[i]);
}

static void check_machine(void) {
  static int8_t states[MACHINE_CHAINS * MACHINE_UNITS];
  static double data[2 * MACHINE_VISIBLE], features[2 * MACHINE_FEATURES];
  machine_run(4, NULL, states, workspace(MACHINE_WORKSPACE_BYTES));
  LINE(COUNT(states), states[i]);
  LINE(MACHINE_CHAINS, machine_energy(states + i * MACHINE_UNITS));
  for (size_t i = 0; i < COUNT(data); ++i) data[i] = i % 5 / 4.0;
  machine_features(2, data, features);
  LINE(COUNT(features), features[i]);
}

static void check_constraints(void) {
  int8_t state[ROSTER_UNITS];
  LINE(16, (set_bits(state, ROSTER_UNITS, i), roster_energy(state)));
  LINE(16, (set_bits(state, ROSTER_UNITS, i), roster_feasible(state)));
  static int8_t states[ROTA_CHAINS * ROTA_UNITS];
  rota_run(0, NULL, states, NULL, workspace(ROTA_WORKSPACE_BYTES));
  LINE(COUNT(states), states[i]);
  LINE(ROTA_CHAINS, rota_energy(states + i * ROTA_UNITS));
}

static void check_refusals(void) {
  static const int8_t zeros[CUT_CHAINS * CUT_UNITS], twos[ROSTER_UNITS] = {0, 0, 2};
  static const double no_category[MIXED_UNITS] = {0, 0, 3, 0, 0, 1, 7, 7}, grey[MACHINE_VISIBLE] = {255};
  static int8_t states[COUNT(zeros)] = {99};
  static double features[MACHINE_FEATURES] = {99};
  put(adder_evaluate(twos, states, workspace(ADDER_WORKSPACE_BYTES)));
  put(letters_recall(zeros, states, workspace(LETTERS_WORKSPACE_BYTES)));
  put(cut_run(0, zeros, states, NULL, workspace(CUT_WORKSPACE_BYTES)));
  put(mixed_features(1, no_category, features));
  put(machine_features(1, grey, features));
  LINE(1, roster_feasible(twos));
  put(cut_energy(zeros) != cut_energy(zeros));
  put(mixed_energy(no_category) != mixed_energy(no_category));
  LINE(1, roster_objective(twos) != roster_objective(twos));
  put(states[0]);
  LINE(1, features[0]);
}

void check(void) {
  check_circuits();
  check_memory();
  check_annealing();
  check_records();
  check_domains();
  check_machine();
  check_constraints();
  check_refusals();
  workspace(0);
}
