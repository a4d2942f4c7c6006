#include "runtime/learning/checkpoint.h"

#include <array>
#include <bit>
#include <cmath>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <variant>

#include "runtime/io/file.h"
#include "runtime/io/network_archive.h"
#include "runtime/io/npy.h"

namespace nnp::learning {
namespace {

constexpr std::string_view folder = "checkpoint/";

// An array's numbers cannot hold 64 bits, so a word is kept as its bytes.
Array remembered_word(std::uint64_t word) { return remembered(std::bit_cast<std::array<std::uint8_t, 8>>(word)); }

std::uint64_t recalled_word(const Memory& memory, const std::string& name) {
  std::array<double, 8> bytes{};
  recall(memory, name, bytes);
  std::uint64_t word = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    if (std::isnan(bytes[index]) || bytes[index] < 0 || bytes[index] > 255) fail("its `{}` is damaged", name);
    word |= static_cast<std::uint64_t>(bytes[index]) << (8 * index);
  }
  return word;
}

Memory memory_in(const io::File& file) {
  Memory memory;
  for (const io::Member& member : io::read_npz(file)) {
    const Array* array = std::get_if<Array>(&member.data);
    if (array && member.name.starts_with(folder)) memory[member.name.substr(folder.size())] = *array;
  }
  return memory;
}

}  // namespace

void write_checkpoint(const std::string& path, std::uint64_t fingerprint, const Learner& learner,
                      const Position& position) {
  Memory memory = learner.memory();
  memory["fingerprint"] = remembered_word(fingerprint);
  memory["seed"] = remembered_word(position.seed);
  memory["step"] = remembered_word(position.step);
  for (std::size_t column = 0; column < position.history.size(); ++column) {
    memory[text("history/{}", column)] = remembered(position.history[column].second);
  }
  io::Members members = io::members_of(learner.network());
  for (const auto& [name, array] : memory) members.push_back({text("{}{}", folder, name), array});
  io::write_file(path, io::encode_npz(members));
}

void read_checkpoint(const std::string& path, std::uint64_t fingerprint, Learner& learner, Position& position) {
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return;
  try {
    const Memory memory = memory_in(io::read_file(path));
    if (memory.empty()) fail("it is not a checkpoint");
    if (recalled_word(memory, "fingerprint") != fingerprint) {
      fail("it is from a run with another network, other data, other settings or another seed");
    }
    learner.restore(memory);
    position.seed = recalled_word(memory, "seed");
    position.step = recalled_word(memory, "step");
    for (std::size_t column = 0; column < position.history.size(); ++column) {
      position.history[column].second = recalled(memory, text("history/{}", column)).to_vector();
      if (position.history[column].second.size() != position.history[0].second.size()) fail("its history is damaged");
    }
  } catch (const Error& error) {
    throw Error(text("training cannot go on from {}: {}", path, error.message))
        .with_note("to start afresh, delete that file or name another");
  }
}

}  // namespace nnp::learning
