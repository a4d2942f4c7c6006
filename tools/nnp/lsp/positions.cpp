#include "tools/nnp/lsp/positions.h"

#include <algorithm>
#include <charconv>

#include "compiler/diagnostics/error.h"
#include "compiler/diagnostics/unicode.h"

namespace nnp::lsp {
namespace {

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines = lines_with_ends(text);
  for (std::string_view& line : lines) line = line.substr(0, line.find_last_not_of("\r\n") + 1);
  return lines;
}

}  // namespace

std::vector<std::string_view> lines_with_ends(std::string_view text) {
  std::vector<std::string_view> lines;
  for (std::size_t end = 0; (end = text.find_first_of("\r\n")) != std::string_view::npos;) {
    lines.push_back(text.substr(0, end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
    text.remove_prefix(lines.back().size());
  }
  lines.push_back(text);
  return lines;
}

std::size_t length_in(Encoding encoding, std::string_view text) {
  if (encoding == Encoding::utf8) return text.size();
  const auto takes_two_units = [](unsigned char first_byte) { return first_byte >= 0xF0; };
  return character_count(text) + (encoding == Encoding::utf16 ? std::ranges::count_if(text, takes_two_units) : 0);
}

Positions::Positions(std::string_view written, const Source& source, Encoding encoding)
    : written_lines_(lines_of(written)), source_lines_(lines_of(source.text)), source_(source), encoding_(encoding) {
  // A file may have changed since it was read.
  written_lines_.resize(source_lines_.size());
}

std::size_t Positions::composed_size(std::size_t line, std::size_t bytes) const {
  constexpr std::string_view mark = "\uFEFF";
  if (written_lines_[line] == source_lines_[line]) return bytes;
  std::string_view start = written_lines_[line].substr(0, bytes);
  if (line == 0 && start.starts_with(mark)) start.remove_prefix(mark.size());
  return std::min(composed(start).value_or("").size(), source_lines_[line].size());
}

Place Positions::place_of(std::size_t offset) const {
  const char* byte = source_.text.data() + offset;
  const std::size_t line =
      std::ranges::upper_bound(source_lines_, byte, {}, &std::string_view::data) - source_lines_.begin() - 1;
  const std::size_t size = std::min<std::size_t>(byte - source_lines_[line].data(), source_lines_[line].size());
  const std::string_view written = written_lines_[line];
  if (written == source_lines_[line]) return {line, length_in(encoding_, written.substr(0, size))};
  // The characters before the place are those that end within so many bytes of the source.
  const std::vector<std::string_view> characters = characters_of(written);
  const auto after = std::ranges::partition_point(characters, [&](std::string_view character) {
    return composed_size(line, character.data() + character.size() - written.data()) <= size;
  });
  return {line, length_in(encoding_,
                          after == characters.end() ? written : written.substr(0, after->data() - written.data()))};
}

std::uint32_t Positions::offset_of(Place place) const {
  if (place.line >= source_lines_.size()) return source_.text.size();
  const std::string_view written = written_lines_[place.line];
  std::size_t bytes = 0;
  for (std::size_t column = 0; bytes < written.size() && column < place.column;) {
    const std::string_view character = written.substr(bytes, first_character(written.substr(bytes)).size);
    column += length_in(encoding_, character);
    bytes += character.size();
  }
  return source_lines_[place.line].data() - source_.text.data() + composed_size(place.line, bytes);
}

std::string path_of(std::string_view uri) {
  const std::size_t slash = uri.starts_with("file://") ? uri.find('/', 7) : uri.find('/');
  const std::string_view origin = uri.substr(0, slash);
  if (origin != "file://" && origin != "file://localhost" && origin != "file:") return "";
  std::string path;
  for (std::size_t index = slash; index < uri.size(); ++index) {
    unsigned char byte = uri[index];
    const std::string_view digits = uri.substr(index + 1, 2);
    if (byte == '%' && digits.size() == 2 &&
        std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr == digits.data() + 2)
      index += 2;
    path += static_cast<char>(byte);
  }
  return path;
}

std::string uri_of(std::string_view path) {
  std::string uri = "file://";
  for (const unsigned char byte : path) {
    const bool is_plain = std::isalnum(byte) || std::string_view("/-._~").find(byte) != std::string_view::npos;
    uri += is_plain ? std::string(1, byte) : text("%{:02X}", byte);
  }
  return uri;
}

}  // namespace nnp::lsp
