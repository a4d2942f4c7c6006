#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/codegen/target.h"

// Kernels as C functions that hold their tables as constants and need no library at all.
namespace nnp::codegen {

enum class Passing {
  value,  // the kernel finds it at element 0
  pointer,
  optional_pointer,  // may be null; the kernel also has the u8 argument NAME_given
};

struct Parameter {
  std::string name;  // of the kernel's argument
  Passing passing = Passing::pointer;
};

// It returns what the kernel stores in its argument `result`, if it has one. With scratch memory, one more
// parameter points at workspace_bytes of any alignment and contents, so the kernel clears what it needs cleared.
struct Export {
  std::string symbol;
  kernel::Program program;
  std::vector<Parameter> parameters;
  bool scratch_is_on_stack = false;  // instead, where it is known to be small
};

std::size_t workspace_bytes(const kernel::Program& program);
// Where each scratch buffer starts, once the workspace is aligned to 64 bytes.
std::vector<std::size_t> workspace_offsets(const kernel::Program& program);

// Code for any x86-64 also has a version for AVX2, which it picks when it runs.
std::string compile_exports(const Target& machine, const std::string& name, std::span<const Export> exports,
                            Output output);

// A static library of one object, with the index that linkers need.
std::string make_archive(const std::string& member_name, const std::string& object);

// Runs the linker, which is a path or a name on the PATH, and gives the shared library that it makes.
std::string link_shared(const std::string& linker, const std::string& soname, const std::string& object);

}  // namespace nnp::codegen
