#pragma once

#include <string_view>

namespace nnp::prebuild {

using Entry = void (*)(void* const* buffers);

// The code for programs with that codegen::structure_digest, at the best level that this CPU has. It is null for all
// but the common kernels. The definition is written when nnp is built.
Entry find(std::string_view digest);

}  // namespace nnp::prebuild
