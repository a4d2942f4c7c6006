#pragma once

#include <vector>

#include "compiler/diagnostics/error.h"

namespace nnp {

// A search for faults stops at so many.
inline constexpr std::size_t max_errors = 100;

// Faults that were found together. Code that catches an Error sees the first, and `render` shows them all.
class Errors : public Error {
 public:
  explicit Errors(Error first) : Error(std::move(first)) {}

  std::vector<Error> later;
};

// Does nothing if there are none.
void throw_all(std::vector<Error> errors);

// By their places, which must be in one text.
void sort_by_place(std::vector<Error>& errors);

}  // namespace nnp
