#pragma once

#include <string>
#include <variant>
#include <vector>

#include "runtime/base/array.h"

namespace nnp::io {

// Strings in row-major order.
struct Texts {
  Shape shape;
  std::vector<std::string> items;
};

using Data = std::variant<Array, Texts>;

struct Member {
  std::string name;
  Data data;
};

// The arrays of an npz file, or the columns of a table.
using Members = std::vector<Member>;

inline const Shape& shape_of(const Data& data) {
  const auto* texts = std::get_if<Texts>(&data);
  return texts ? texts->shape : std::get<Array>(data).shape();
}

}  // namespace nnp::io
