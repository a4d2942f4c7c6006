#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "compiler/model/network.h"
#include "runtime/io/file.h"

namespace nnp::io {

struct ProblemOptions {
  // It may be empty for a file that declares its own.
  std::string format;
  std::optional<bool> maximize;         // else as the format's specification says
  std::string vartype;                  // binary or spin, for a COO file that does not say
  std::optional<std::size_t> instance;  // from 1, in an OR-Library file that holds several
};

struct LoadedProblem {
  model::Network network;
  std::string format;
  // How the file was read, as "minimise x'Qx over x in {0, 1}; an entry off the diagonal counts twice".
  std::string convention;
  bool has_names = false;  // each unit has the name of one of the file's variables
};

LoadedProblem read_problem(const File& file, const ProblemOptions& options);

inline LoadedProblem load_problem(const std::string& path, const ProblemOptions& options, Warn warn = {}) {
  return read_problem(read_file(path, std::move(warn)), options);
}

// Both list the energy, with the offset and the units' names in comments. They refuse a network that is no QUBO.
std::string encode_coo(const model::Network& network);
std::string encode_qbsolv(const model::Network& network);

}  // namespace nnp::io
