#include <cuda.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>

#include "compiler/diagnostics/error.h"
#include "runtime/device/driver.h"
#include "runtime/execute/jit/disk_cache.h"

namespace nnp::device {
namespace {

struct Cuda {
  void* library;
  NNP_IMPORT(cuInit);
  NNP_IMPORT(cuGetErrorName);
  NNP_IMPORT(cuDriverGetVersion);
  NNP_IMPORT(cuDeviceGetCount);
  NNP_IMPORT(cuDeviceGet);
  NNP_IMPORT(cuDeviceGetName);
  NNP_IMPORT(cuDeviceGetAttribute);
  NNP_IMPORT(cuDeviceTotalMem);
  NNP_IMPORT(cuDevicePrimaryCtxRetain);
  NNP_IMPORT(cuCtxSetCurrent);
  NNP_IMPORT(cuMemAlloc);
  NNP_IMPORT(cuMemFree);
  NNP_IMPORT(cuMemsetD8);
  NNP_IMPORT(cuMemcpyHtoD);
  NNP_IMPORT(cuMemcpyDtoH);
  NNP_IMPORT(cuModuleLoadData);
  NNP_IMPORT(cuModuleGetFunction);
  NNP_IMPORT(cuFuncGetAttribute);
  NNP_IMPORT(cuLaunchKernel);
};

struct Nvrtc {
  void* library;
  NNP_IMPORT(nvrtcVersion);
  NNP_IMPORT(nvrtcCreateProgram);
  NNP_IMPORT(nvrtcDestroyProgram);
  NNP_IMPORT(nvrtcCompileProgram);
  NNP_IMPORT(nvrtcGetProgramLogSize);
  NNP_IMPORT(nvrtcGetProgramLog);
  NNP_IMPORT(nvrtcGetCUBINSize);
  NNP_IMPORT(nvrtcGetCUBIN);
};

const Cuda& cu() {
  static void* const library = load_library({"libcuda.so.1"});
  if (library == nullptr) fail("NVIDIA's driver is not installed, as libcuda.so.1 does not load");
  static const Cuda functions{library};
  return functions;
}

int driver_version() {
  int version = 0;
  cu().cuDriverGetVersion(&version);
  return version;
}

// A driver loads only machine code from a compiler that is no newer than it is.
const Nvrtc& nvrtc(int newest_version = CUDA_VERSION) {
  static void* const library =
      newest_version >= 13000 ? load_library({"libnvrtc.so.13", "libnvrtc.so.12"}) : load_library({"libnvrtc.so.12"});
  if (library == nullptr) fail("the CUDA toolkit's compiler is not installed, as libnvrtc does not load");
  static const Nvrtc functions{library};
  return functions;
}

std::string nvrtc_version() {
  int major = 0;
  int minor = 0;
  nvrtc().nvrtcVersion(&major, &minor);
  return text("NVRTC {}.{}", major, minor);
}

std::string name_of(CUresult status) {
  const char* name = nullptr;
  cu().cuGetErrorName(status, &name);
  return name != nullptr ? name : text("CUDA's error {}", static_cast<int>(status));
}

int attribute_of(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  cu().cuDeviceGetAttribute(&value, which, device);
  return value;
}

Description describe_gpu(CUdevice device) {
  std::array<char, 256> name{};
  cu().cuDeviceGetName(name.data(), name.size() - 1, device);
  Description description{.dialect = source::Dialect::cuda,
                          .name = name.data(),
                          .driver = text("CUDA {}.{}", driver_version() / 1000, driver_version() % 1000 / 10),
                          .local_bytes = source::usual_local_bytes,
                          .power = 1e-3 * attribute_of(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
                                   attribute_of(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE)};
  cu().cuDeviceTotalMem(&description.memory_bytes, device);
  try {
    nvrtc(driver_version());
    description.driver += ", " + nvrtc_version();
  } catch (const Error& missing) {
    description.flaw = missing.message;
  }
  return description;
}

// It lasts as long as the process, and so do its modules. All its work goes to the default stream.
class CudaDriver final : public Driver {
 public:
  CudaDriver(Description given, CUdevice device)
      : Driver(std::move(given)),
        capability_(10 * attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                    attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)) {
    check(cu().cuDevicePrimaryCtxRetain(&context_, device));
  }

  Memory allocate(std::size_t bytes) override {
    const std::size_t room = std::max<std::size_t>(bytes, 1);
    CUdeviceptr address = 0;
    const CUresult status = current().cuMemAlloc(&address, room);
    if (status == CUDA_ERROR_OUT_OF_MEMORY) refuse_memory(bytes);
    check(status);
    const auto release = [context = context_](const CUdeviceptr* owned) {
      cu().cuCtxSetCurrent(context);
      cu().cuMemFree(*owned);
      delete owned;
    };
    Memory memory{{new CUdeviceptr(address), release}, bytes};
    check(cu().cuMemsetD8(address, 0, room));
    return memory;
  }

  void write(const Memory& memory, std::span<const std::byte> bytes, std::size_t offset) override {
    if (!bytes.empty()) check(current().cuMemcpyHtoD(address_of(memory) + offset, bytes.data(), bytes.size()));
  }

  void read(const Memory& memory, std::span<std::byte> bytes) override {
    if (!bytes.empty()) check(current().cuMemcpyDtoH(bytes.data(), address_of(memory), bytes.size()));
  }

  Compiled compile(const std::string& source) override {
    CUmodule module = nullptr;
    check(current().cuModuleLoadData(&module, compile_for_cuda(source, capability_).data()));
    CUfunction function = nullptr;
    check(cu().cuModuleGetFunction(&function, module, kernel_name));
    int most_threads = 0;
    check(cu().cuFuncGetAttribute(&most_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
    return {{function, [](void*) {}}, static_cast<std::size_t>(most_threads)};
  }

  void launch(const Compiled& kernel, std::size_t groups, std::size_t threads, std::int64_t instances,
              std::span<const Memory> memories) override {
    std::vector<void*> parameters{&instances};
    for (const Memory& memory : memories) parameters.push_back(memory.handle.get());
    check(current().cuLaunchKernel(static_cast<CUfunction>(kernel.handle.get()), groups, 1, 1, threads, 1, 1, 0,
                                   nullptr, parameters.data(), nullptr));
  }

 private:
  static CUdeviceptr address_of(const Memory& memory) { return *static_cast<const CUdeviceptr*>(memory.handle.get()); }

  // Each thread has a current context of its own.
  const Cuda& current() const {
    check(cu().cuCtxSetCurrent(context_));
    return cu();
  }

  void check(CUresult status) const {
    if (status != CUDA_SUCCESS) report_fault(name_of(status));
  }

  int capability_;
  CUcontext context_ = nullptr;
};

}  // namespace

std::string compile_for_cuda(const std::string& source, int capability) {
  const std::string architecture = text("--gpu-architecture=sm_{}", capability);
  const std::string name = jit::digest_of(nvrtc_version() + architecture + source);
  if (std::optional<std::string> cached = jit::read_cached(name)) return *std::move(cached);

  nvrtcProgram program = nullptr;
  nvrtc().nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtc().nvrtcDestroyProgram);
  const std::array options{architecture.c_str(), "--std=c++17", "--disable-warnings"};
  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    get(program, bytes.data());
    return bytes;
  };
  if (nvrtc().nvrtcCompileProgram(program, options.size(), options.data()) != NVRTC_SUCCESS) {
    fail("{} cannot compile a kernel for sm_{}: {}", nvrtc_version(), capability,
         fetch(nvrtc().nvrtcGetProgramLogSize, nvrtc().nvrtcGetProgramLog).c_str());
  }
  std::string code = fetch(nvrtc().nvrtcGetCUBINSize, nvrtc().nvrtcGetCUBIN);
  jit::write_cached(name, code);
  return code;
}

std::vector<Offer> cuda_offers() {
  if (const CUresult status = cu().cuInit(0); status != CUDA_SUCCESS)
    fail("NVIDIA's driver does not start: {}", name_of(status));
  int count = 0;
  cu().cuDeviceGetCount(&count);
  std::vector<Offer> offers;
  for (int index = 0; index < count; ++index) {
    CUdevice device = 0;
    cu().cuDeviceGet(&device, index);
    const Description description = describe_gpu(device);
    offers.push_back({description, [=] { return std::make_shared<CudaDriver>(description, device); }});
  }
  if (offers.empty()) fail("NVIDIA's driver has no device");
  return offers;
}

}  // namespace nnp::device
