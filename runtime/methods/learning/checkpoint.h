#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/methods/learning/fingerprint.h"
#include "runtime/methods/learning/history.h"
#include "runtime/methods/learning/learner.h"

namespace nnp::learning {

// How far a run has come.
struct Position {
  std::uint64_t seed = 0;
  std::size_t step = 0;  // batches done
  History history;
};

// A network's npz file, which load_network opens, with further members under checkpoint/.
void write_checkpoint(const std::string& path, const Traits& traits, const Learner& learner, const Position& position);

// Does nothing if there is no such file. Any file but a checkpoint with these traits is refused, and so is
// never overwritten. The position's history must have its columns.
void read_checkpoint(const std::string& path, const Traits& traits, Learner& learner, Position& position);

// One that the file keeps, if it can be read and has it. read_checkpoint reports what is wrong with a file.
std::optional<double> checkpoint_number(const std::string& path, const std::string& name);

}  // namespace nnp::learning
