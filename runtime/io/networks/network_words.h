#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "compiler/model/names.h"

// Reads the words that files have for the model's enumerations.
namespace nnp::io {

template <typename Enumeration>
std::optional<Enumeration> meaning_of(std::string_view word) {
  constexpr auto words = model::all_names<Enumeration>();
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) return std::nullopt;
  return static_cast<Enumeration>(found - words.begin());
}

}  // namespace nnp::io
