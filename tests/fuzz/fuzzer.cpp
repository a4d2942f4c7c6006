// libFuzzer's way in. NNP_FUZZ_TARGET names the target.

#include <fmt/format.h>
#include <sys/time.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "runtime/base/interrupt.h"
#include "tests/fuzz/targets.h"

namespace {

// A script may rightly ask for any amount of work. It is stopped as by Ctrl-C, and finds memory short.
constexpr suseconds_t script_microseconds = 30'000;
constexpr std::size_t script_allocation_limit = std::size_t{32} << 20;
std::size_t allocation_limit = SIZE_MAX;

class Budget {
 public:
  Budget() {
    std::signal(SIGVTALRM, [](int) { nnp::request_interrupt(); });
    set_timer(script_microseconds);
    allocation_limit = script_allocation_limit;
  }
  ~Budget() {
    allocation_limit = SIZE_MAX;
    set_timer(0);
    nnp::clear_interrupt();
  }

 private:
  static void set_timer(suseconds_t microseconds) {
    const itimerval timer{.it_value = {0, microseconds}};
    setitimer(ITIMER_VIRTUAL, &timer, nullptr);
  }
};

const nnp::fuzz::Target& chosen_target() {
  const char* name = std::getenv("NNP_FUZZ_TARGET");
  for (const nnp::fuzz::Target& target : nnp::fuzz::targets()) {
    if (name && target.name == name) return target;
  }
  fmt::print(stderr, "set NNP_FUZZ_TARGET to the name of a folder in tests/fuzz/inputs\n");
  std::exit(2);
}

}  // namespace

void* operator new(std::size_t size) {
  if (size > allocation_limit) throw std::bad_alloc();
  return std::malloc(size);
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const nnp::fuzz::Target& target = chosen_target();
  const bool has_budget = target.name == "evaluation";
  try {
    const auto budget = has_budget ? std::make_unique<Budget>() : nullptr;
    target.read({"input", {data, data + size}, [](const std::string&) {}});
  } catch (const nnp::Error& refusal) {
    if (refusal.message.empty()) std::abort();
  } catch (const std::bad_alloc&) {
    if (!has_budget) throw;
  } catch (const nnp::Interrupted&) {
    return -1;  // keeps a slow input out of the corpus
  }
  return 0;
}
