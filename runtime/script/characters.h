#pragma once

#include <string_view>
#include <vector>

namespace nnp::script {

// The code points of UTF-8 text.
inline std::vector<std::string_view> characters_of(std::string_view content) {
  std::vector<std::string_view> characters;
  for (std::size_t first = 0, next = 1; first < content.size(); ++next) {
    if (next < content.size() && (content[next] & 0xc0) == 0x80) continue;
    characters.push_back(content.substr(first, next - first));
    first = next;
  }
  return characters;
}

}  // namespace nnp::script
