#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/diagnostics/span.h"

namespace nnp::lsp {

// What an editor's columns count.
enum class Encoding { utf8, utf16, utf32 };

std::size_t length_in(Encoding encoding, std::string_view text);

// The last has no end, and may be empty.
std::vector<std::string_view> lines_with_ends(std::string_view text);

// Both count from 0.
struct Place {
  std::size_t line = 0;
  std::size_t column = 0;
};

// Goes between places in a text as the editor has it, and offsets into the source that `make_source` made of it. The
// two have the same lines, but the source has no byte-order mark, and its accents are composed.
class Positions {
 public:
  // It refers to both texts.
  Positions(std::string_view written, const Source& source, Encoding encoding);

  Place place_of(std::size_t offset) const;
  // A place past the end of its line, or of the text, is at that end.
  std::uint32_t offset_of(Place place) const;

 private:
  // In the source, of the first so many bytes of a written line.
  std::size_t composed_size(std::size_t line, std::size_t bytes) const;

  std::vector<std::string_view> written_lines_;
  std::vector<std::string_view> source_lines_;
  const Source& source_;
  Encoding encoding_;
};

// Empty unless the URI is that of a file on this machine.
std::string path_of(std::string_view uri);
std::string uri_of(std::string_view path);

}  // namespace nnp::lsp
