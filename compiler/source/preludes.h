#pragma once

#include <cstdint>
#include <string>

namespace nnp::source {

enum class Dialect : std::uint8_t { c99, opencl, cuda };

// Defines the types and macros that printed statements use, so that each operation rounds as the kernel IR says.
std::string prelude(Dialect dialect);

}  // namespace nnp::source
