#pragma once

#include <functional>

namespace nnp::tool {

// Runs the command, and gives its exit status. The default build and the MPI build each have their own.
int launch(const std::function<int()>& command);

}  // namespace nnp::tool
