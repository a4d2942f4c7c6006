#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace nnp {

struct Source {
  std::string name;
  std::string text;            // UTF-8
  std::size_t first_line = 1;  // later, where the text is one piece of a stream
};

// The bytes [begin, end) of a source. Without a source, the place is not known.
struct Span {
  std::shared_ptr<const Source> source;
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

}  // namespace nnp
