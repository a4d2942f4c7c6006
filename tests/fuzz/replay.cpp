// The fuzzer's seeds, and the inputs with which it found faults. Those named bad-* must be refused, and the rest read.

#include <gtest/gtest.h>

#include <filesystem>

#include "tests/fuzz/targets.h"

namespace nnp::fuzz {
namespace {

TEST(Fuzz, KeptInputsAreReadOrRefused) {
  for (const Target& target : targets()) {
    for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(INPUTS) / target.name)) {
      const io::File file = io::read_file(entry.path(), [](const std::string&) {});
      if (entry.path().filename().string().starts_with("bad-")) {
        EXPECT_THROW(target.read(file), Error) << entry;
      } else {
        EXPECT_NO_THROW(target.read(file)) << entry;
      }
    }
  }
}

}  // namespace
}  // namespace nnp::fuzz
