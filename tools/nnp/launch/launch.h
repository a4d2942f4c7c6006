#pragma once

namespace nnp::tool {

// All of the command, up to its exit status. The default build, the MPI build and libnnp each call it.
int run_command_line(int count, char** words);

}  // namespace nnp::tool
