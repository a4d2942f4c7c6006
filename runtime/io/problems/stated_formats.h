#pragma once

#include "runtime/io/problems/stated_problem.h"

// The formats of problems with constraints.
namespace nnp::io {

StatedProblem read_lp(const File& file);
StatedProblem read_mps(const File& file);
StatedProblem read_opb(const File& file);
StatedProblem read_cnf(const File& file);
StatedProblem read_wcnf(const File& file);

struct StatedFormat {
  std::string_view name;
  StatedProblem (*read)(const File&);
  std::string_view objective;
};

// Null if there is none of this name.
const StatedFormat* find_stated_format(std::string_view name);
// By the file's extension, or else its first lines. Empty if it seems to be none of these.
std::string_view apparent_stated_format(const File& file);

}  // namespace nnp::io
