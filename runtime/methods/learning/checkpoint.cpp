#include "runtime/methods/learning/checkpoint.h"

#include <array>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <variant>

#include "runtime/io/arrays/npy.h"
#include "runtime/io/file.h"
#include "runtime/io/networks/network_archive.h"

namespace nnp::learning {
namespace {

constexpr std::string_view folder = "checkpoint/";
// It rises with any change to what a learner needs to go on, or to how a fingerprint is made.
constexpr double format_version = 1;

Array number_array(double number) { return {{}, {number}}; }

double recalled_number(const Memory& memory, const std::string& name) {
  std::array<double, 1> number{};
  recall(memory, name, number);
  return number[0];
}

Memory memory_in(const io::File& file) {
  Memory memory;
  for (const io::Member& member : io::read_npz(file)) {
    const Array* array = std::get_if<Array>(&member.data);
    if (array && member.name.starts_with(folder)) memory[member.name.substr(folder.size())] = *array;
  }
  return memory;
}

// The checksum vouches for every value, so a learner need not check them again.
void check_whole(Memory memory) {
  if (!memory.contains("format")) fail("it is not a checkpoint");
  if (const double format = recalled_number(memory, "format"); format != format_version) {
    fail("it has version {} of the checkpoint format, and this nnp reads version {}{}", format, format_version,
         format > format_version ? ": a newer nnp saved it" : "");
  }
  const double checksum = recalled_number(memory, "checksum");
  memory.erase("checksum");
  if (checksum != fingerprint_of(memory)) fail("it has been damaged or edited");
}

void check_same_run(const Memory& memory, const Traits& traits) {
  for (const Trait& trait : traits) {
    // A trait is 0 where its argument is not given, as in the files of a release that had no such argument.
    const std::string name = "run/" + trait.name;
    const double kept = memory.contains(name) ? recalled_number(memory, name) : 0;
    if (kept == trait.value) continue;
    if (trait.is_fingerprint) fail("it is from a run with a different `{}`", trait.name);
    fail("it is from a run with {} = {}, not {}", trait.name, kept, trait.value);
  }
}

}  // namespace

void write_checkpoint(const std::string& path, const Traits& traits, const Learner& learner, const Position& position) {
  Memory memory = learner.memory();
  memory["format"] = number_array(format_version);
  for (const Trait& trait : traits) memory["run/" + trait.name] = number_array(trait.value);
  // An array's numbers cannot hold 64 bits.
  memory["seed"] = remembered(std::array{position.seed >> 32, position.seed & 0xffffffff});
  memory["step"] = number_array(static_cast<double>(position.step));
  for (std::size_t column = 0; column < position.history.size(); ++column) {
    memory[text("history/{}", column)] = remembered(position.history[column].second);
  }
  const double checksum = fingerprint_of(memory);
  memory["checksum"] = number_array(checksum);
  io::Members members = io::members_of(learner.network());
  for (const auto& [name, array] : memory) members.push_back({text("{}{}", folder, name), array});
  io::write_file(path, io::encode_npz(members));
}

std::optional<double> checkpoint_number(const std::string& path, const std::string& name) {
  try {
    return recalled_number(memory_in(io::read_file(path)), name);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void read_checkpoint(const std::string& path, const Traits& traits, Learner& learner, Position& position) {
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return;
  try {
    const Memory memory = memory_in(io::read_file(path));
    check_whole(memory);
    check_same_run(memory, traits);
    learner.restore(memory);
    std::array<std::uint64_t, 2> halves{};
    recall(memory, "seed", halves);
    position.seed = halves[0] << 32 | halves[1];
    position.step = static_cast<std::size_t>(recalled_number(memory, "step"));
    for (std::size_t column = 0; column < position.history.size(); ++column) {
      position.history[column].second = recalled(memory, text("history/{}", column)).to_vector();
    }
  } catch (const Error& error) {
    throw Error(text("training cannot go on from {}: {}", path, error.message))
        .with_note("to start afresh, delete that file or name another");
  }
}

}  // namespace nnp::learning
