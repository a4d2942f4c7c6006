#pragma once

#include <cstddef>
#include <cstring>

namespace nnp {

// A function of one vector of doubles, or of two.
using VectorFunction = void (*)();

// Replaces x by function(x), or by function(x, y) if there is a y, as far as whole vectors go. Gives how far that is.
//
// Clang passes a vector in its register only from a file that is compiled for that width as a whole, so each width has
// a file. Those must use nothing that other files could share, such as the standard library's templates.
template <std::size_t lanes>
std::size_t call_in_vectors(VectorFunction function, double* x, const double* y, std::size_t count) {
  using Vector [[gnu::vector_size(lanes * sizeof(double))]] = double;
  std::size_t done = 0;
  for (; done + lanes <= count; done += lanes) {
    Vector first;
    std::memcpy(&first, x + done, sizeof first);
    if (y) {
      Vector second;
      std::memcpy(&second, y + done, sizeof second);
      first = reinterpret_cast<Vector (*)(Vector, Vector)>(function)(first, second);
    } else {
      first = reinterpret_cast<Vector (*)(Vector)>(function)(first);
    }
    std::memcpy(x + done, &first, sizeof first);
  }
  return done;
}

extern template std::size_t call_in_vectors<4>(VectorFunction, double*, const double*, std::size_t);
extern template std::size_t call_in_vectors<8>(VectorFunction, double*, const double*, std::size_t);

}  // namespace nnp
