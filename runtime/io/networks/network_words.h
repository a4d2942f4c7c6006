#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "compiler/model/names.h"

// The words in files for the model's enumerations. Roles and domains are spelt as in scripts.
namespace nnp::io {

using Words = std::array<std::string_view, 4>;

inline constexpr Words relation_words = {"==", "!=", "<=", ">="};
inline constexpr Words training_words = {"none", "awaited", "rows", "ratings"};

template <typename Enumeration>
std::string_view word_for(const Words& words, Enumeration value) {
  return words[static_cast<std::size_t>(value)];
}

template <typename Enumeration>
std::optional<Enumeration> meaning_of(const Words& words, std::string_view word) {
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) return std::nullopt;
  return static_cast<Enumeration>(found - words.begin());
}

}  // namespace nnp::io
