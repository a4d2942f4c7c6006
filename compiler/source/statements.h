#pragma once

#include <vector>

#include "compiler/source/operations.h"

namespace nnp::source {

// A program as the body of a C function.
struct Statements {
  std::string text;
  std::vector<bool> is_read;     // for each buffer
  std::vector<bool> is_written;  // likewise
  std::size_t passed_words = 0;  // a team shares that many unions in `passed`, with `as_f32` and so on
};

// Where the program has more than one thread, this is what each of them runs. Outside parallel loops they all work out
// the same values, and the first alone stores. It also runs by itself any loop that stores and has no parallel one
// inside, and then passes on the variables that have changed.
Statements print_statements(const kernel::Program& program, const ElementOf& element_of);

}  // namespace nnp::source
