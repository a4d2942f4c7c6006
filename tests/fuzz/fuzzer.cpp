// libFuzzer's way in. NNP_FUZZ_TARGET names the target.

#include <fmt/format.h>

#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/targets.h"

namespace {

const nnp::fuzz::Target& chosen_target() {
  const char* name = std::getenv("NNP_FUZZ_TARGET");
  for (const nnp::fuzz::Target& target : nnp::fuzz::targets()) {
    if (name && target.name == name) return target;
  }
  fmt::print(stderr, "set NNP_FUZZ_TARGET to the name of a folder in tests/fuzz/inputs\n");
  std::exit(2);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const nnp::fuzz::Target& target = chosen_target();
  try {
    target.read({"input", {data, data + size}, [](const std::string&) {}});
  } catch (const nnp::Error& refusal) {
    if (refusal.message.empty()) std::abort();
  }
  return 0;
}
