#include "runtime/array/vector_calls.h"

template std::size_t nnp::call_in_vectors<4>(VectorFunction, double*, const double*, std::size_t);
