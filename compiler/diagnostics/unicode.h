#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nnp {

struct Character {
  int code = -1;         // negative where the bytes are not UTF-8
  std::size_t size = 1;  // in bytes
};

// The text must not be empty.
Character first_character(std::string_view text);
std::vector<std::string_view> characters_of(std::string_view text);
std::size_t character_count(std::string_view text);
// Whether the byte is not the first of its character.
inline bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

// The text with each accent joined to its letter (NFC), or apart from it (NFD). Nothing, if it is not UTF-8.
std::optional<std::string> composed(std::string_view text);
std::optional<std::string> decomposed(std::string_view text);

}  // namespace nnp
