#pragma once

#include <string>
#include <string_view>

#include "compiler/model/network.h"

namespace nnp::io {

// Whether a reader of LP files may take this word, in lower case, for the start of a section.
bool is_lp_keyword(std::string_view word);

// Refuses a network that is not quadratic.
std::string encode_lp(const model::Network& network);

}  // namespace nnp::io
