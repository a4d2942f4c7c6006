#pragma once

#include <string>
#include <vector>

#include "compiler/kernel/ir.h"

namespace nnp::source {

// A program as a kernel for OpenCL or CUDA, to follow the prelude of either. Its parameters are the count of
// instances, as i64; all the tables; all the scratch memory; and each argument that is listed here.
struct GpuKernel {
  std::string text;
  // In a group, at most. It is one team, unless the program has a single thread.
  int threads = 1;
  bool has_teams = false;

  std::vector<std::uint32_t> arguments;
  std::vector<std::size_t> offsets;  // of each table, in bytes
  std::size_t table_bytes = 0;
  std::size_t bytes_per_instance = 0;

  std::size_t scratch_bytes(std::size_t instances) const;
  std::size_t groups(std::size_t instances, std::size_t threads_in_group) const {
    return has_teams ? instances : (instances + threads_in_group - 1) / threads_in_group;
  }
};

// What CUDA allows without more ado.
inline constexpr std::size_t usual_local_bytes = std::size_t{48} << 10;

// For as long as it runs, a team keeps in local memory those scratch buffers that fit, the first declared first.
GpuKernel print_gpu_kernel(const kernel::Program& program, const std::string& name,
                           std::size_t local_bytes = usual_local_bytes);

}  // namespace nnp::source
