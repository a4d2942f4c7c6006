#pragma once

#include <cstddef>
#include <string_view>

#include "runtime/base/array.h"
#include "runtime/io/file.h"

// Elements of a fixed size, one after another, as npy and IDX files hold them.
namespace nnp::io {

struct Layout {
  char kind = 'f';       // NumPy's letter: b, i, u or f for numbers
  std::size_t size = 8;  // of an element, in bytes
  bool big_endian = false;
  bool column_major = false;
  Shape shape;
};

// Of up to four bytes.
std::uint32_t read_unsigned(std::string_view bytes, bool big_endian);

// Refuses `payload` unless it is just as long as the layout says. Gives the number of elements.
std::size_t check_payload(const File& file, const Layout& layout, std::string_view payload);

Array unpack_numbers(const File& file, const Layout& layout, std::string_view payload);

// Gives the byte offset of each element in turn, in row-major order.
class ElementWalk {
 public:
  explicit ElementWalk(const Layout& layout);
  std::size_t next();

 private:
  struct Axis {
    std::size_t size = 0;
    std::size_t stride = 0;
    std::size_t at = 0;
  };

  std::vector<Axis> axes_;  // the fastest first
  std::size_t offset_ = 0;
};

}  // namespace nnp::io
