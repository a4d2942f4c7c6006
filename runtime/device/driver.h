#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "compiler/source/gpu_kernel.h"
#include "compiler/source/preludes.h"
#include "runtime/device/device.h"

namespace nnp::device {

struct Description {
  source::Dialect dialect = source::Dialect::opencl;
  std::string name;
  std::string driver;  // with its version
  bool is_gpu = true;
  std::size_t memory_bytes = 0;
  std::size_t local_bytes = 0;
  double power = 0;  // its processors times their clock, to rank it among others
  std::string flaw;  // why nnp cannot use it, if it cannot
};

// A device that compiles source.
class Driver : public Device {
 public:
  explicit Driver(Description given) : description(std::move(given)) {}

  const Description description;

  std::unique_ptr<Fleet> make_fleet(std::shared_ptr<const kernel::Program> program, std::size_t instances) final;

  static constexpr const char* kernel_name = "nnp_kernel";
  struct Compiled {
    std::shared_ptr<void> handle;
    std::size_t most_threads = 0;
  };
  virtual Compiled compile(const std::string& source) = 0;
  virtual void launch(const Compiled& kernel, std::size_t groups, std::size_t threads, std::int64_t instances,
                      std::span<const Memory> memories) = 0;

 protected:
  [[noreturn]] void refuse_memory(std::size_t bytes) const;
  [[noreturn]] void report_fault(const std::string& cause) const;

 private:
  std::mutex mutex_;
  std::map<std::string, Compiled> compiled_;  // by source
};

// A device that has not been opened yet.
struct Offer {
  Description description;
  std::function<std::shared_ptr<Driver>()> open;
};

// Each throws an Error that says why, where it has none.
std::vector<Offer> cuda_offers();
std::vector<Offer> opencl_offers();

// The machine code for a GPU such as 90, by NVRTC.
std::string compile_for_cuda(const std::string& source, int capability);

std::shared_ptr<Device> make_interpreted(const Context& context);

// Throws unless the device gives the interpreter's bits in a short run.
void check_against_interpreter(Driver& driver);

// The first of these shared libraries that loads, or null. It is never unloaded.
void* load_library(std::initializer_list<const char*> names);
void* find_symbol(void* library, const char* name);

}  // namespace nnp::device

// A member that points at the library's function of that name, which the header may have given a version.
#define NNP_SPELLED(name) #name
// NOLINTBEGIN(bugprone-macro-parentheses)
#define NNP_IMPORT(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find_symbol(library, NNP_SPELLED(name)))
// NOLINTEND(bugprone-macro-parentheses)
