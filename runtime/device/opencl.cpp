#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <cstdlib>

#include "compiler/diagnostics/error.h"
#include "runtime/device/driver.h"

namespace nnp::device {
namespace {

struct OpenCl {
  void* library;
  NNP_IMPORT(clGetPlatformIDs);
  NNP_IMPORT(clGetDeviceIDs);
  NNP_IMPORT(clGetDeviceInfo);
  NNP_IMPORT(clCreateContext);
  NNP_IMPORT(clCreateCommandQueue);
  NNP_IMPORT(clCreateBuffer);
  NNP_IMPORT(clReleaseMemObject);
  NNP_IMPORT(clEnqueueFillBuffer);
  NNP_IMPORT(clEnqueueWriteBuffer);
  NNP_IMPORT(clEnqueueReadBuffer);
  NNP_IMPORT(clCreateProgramWithSource);
  NNP_IMPORT(clBuildProgram);
  NNP_IMPORT(clGetProgramBuildInfo);
  NNP_IMPORT(clCreateKernel);
  NNP_IMPORT(clGetKernelWorkGroupInfo);
  NNP_IMPORT(clSetKernelArg);
  NNP_IMPORT(clEnqueueNDRangeKernel);
};

const OpenCl& cl() {
  static void* const library = [] {
    // PoCL's usual method copies the code after each barrier in a branch, and would take hours over a sampler.
    setenv("POCL_WORK_GROUP_METHOD", "cbs", /*replace=*/0);
    return load_library({"libOpenCL.so.1"});
  }();
  if (library == nullptr) fail("no driver is installed, as libOpenCL.so.1 does not load");
  static const OpenCl functions{library};
  return functions;
}

template <typename T>
T fact_of(cl_device_id device, cl_device_info which) {
  T fact{};
  cl().clGetDeviceInfo(device, which, sizeof fact, &fact, nullptr);
  return fact;
}

// From a function that takes the room, the place and where to put the size.
std::string words_from(const auto& get) {
  std::size_t size = 0;
  get(0, nullptr, &size);
  std::vector<char> words(size + 1);
  get(size, words.data(), nullptr);
  return words.data();
}

Description describe(cl_device_id device) {
  const auto words = [&](cl_device_info which) {
    return words_from([&](auto... rest) { cl().clGetDeviceInfo(device, which, rest...); });
  };
  const bool has_doubles = fact_of<cl_device_fp_config>(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
  return {.dialect = source::Dialect::opencl,
          .name = words(CL_DEVICE_NAME),
          .driver = text("{}, driver {}", words(CL_DEVICE_VERSION), words(CL_DRIVER_VERSION)),
          .is_gpu = (fact_of<cl_device_type>(device, CL_DEVICE_TYPE) & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) ==
                    CL_DEVICE_TYPE_GPU,
          .memory_bytes = fact_of<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
          .local_bytes = fact_of<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE),
          .power = 1.0 * fact_of<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS) *
                   fact_of<cl_uint>(device, CL_DEVICE_MAX_CLOCK_FREQUENCY),
          .flaw = has_doubles ? "" : "it has no 64-bit floats"};
}

// It lasts as long as the process, and so do its programs.
class OpenClDriver final : public Driver {
 public:
  OpenClDriver(Description given, cl_device_id device) : Driver(std::move(given)), device_(device) {
    cl_int status = CL_SUCCESS;
    context_ = cl().clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    check(status, "clCreateContext");
    queue_ = cl().clCreateCommandQueue(context_, device, 0, &status);
    check(status, "clCreateCommandQueue");
  }

  Memory allocate(std::size_t bytes) override {
    const std::size_t room = std::max<std::size_t>(bytes, 1);
    cl_int status = CL_SUCCESS;
    cl_mem buffer = cl().clCreateBuffer(context_, CL_MEM_READ_WRITE, room, nullptr, &status);
    if (status != CL_SUCCESS) refuse_memory(bytes);
    Memory memory{{buffer, cl().clReleaseMemObject}, bytes};
    const cl_uchar zero = 0;
    status = cl().clEnqueueFillBuffer(queue_, buffer, &zero, 1, 0, room, 0, nullptr, nullptr);
    // Most drivers look for room only now.
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE) refuse_memory(bytes);
    check(status, "clEnqueueFillBuffer");
    return memory;
  }

  void write(const Memory& memory, std::span<const std::byte> bytes, std::size_t offset) override {
    if (bytes.empty()) return;
    check(cl().clEnqueueWriteBuffer(queue_, buffer_of(memory), CL_TRUE, offset, bytes.size(), bytes.data(), 0, nullptr,
                                    nullptr),
          "clEnqueueWriteBuffer");
  }

  void read(const Memory& memory, std::span<std::byte> bytes) override {
    if (bytes.empty()) return;
    check(cl().clEnqueueReadBuffer(queue_, buffer_of(memory), CL_TRUE, 0, bytes.size(), bytes.data(), 0, nullptr,
                                   nullptr),
          "clEnqueueReadBuffer");
  }

  Compiled compile(const std::string& source) override {
    const char* characters = source.c_str();
    cl_int status = CL_SUCCESS;
    cl_program program = cl().clCreateProgramWithSource(context_, 1, &characters, nullptr, &status);
    check(status, "clCreateProgramWithSource");
    // A device that lacks the option may round rightly all the same, which its check will show.
    const bool has_option =
        (fact_of<cl_device_fp_config>(device_, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    const char* options = has_option ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
    if (cl().clBuildProgram(program, 1, &device_, options, nullptr, nullptr) != CL_SUCCESS) {
      const auto log = [&](auto... rest) {
        cl().clGetProgramBuildInfo(program, device_, CL_PROGRAM_BUILD_LOG, rest...);
      };
      fail("the driver of `{}` cannot compile a kernel: {}", description.name, words_from(log));
    }
    cl_kernel kernel = cl().clCreateKernel(program, kernel_name, &status);
    check(status, "clCreateKernel");
    Compiled compiled{{kernel, [](void*) {}}};
    check(cl().clGetKernelWorkGroupInfo(kernel, device_, CL_KERNEL_WORK_GROUP_SIZE, sizeof compiled.most_threads,
                                        &compiled.most_threads, nullptr),
          "clGetKernelWorkGroupInfo");
    return compiled;
  }

  void launch(const Compiled& compiled, std::size_t groups, std::size_t threads, std::int64_t instances,
              std::span<const Memory> memories) override {
    auto* kernel = static_cast<cl_kernel>(compiled.handle.get());
    // The arguments are the kernel's state, and fleets share it.
    const std::scoped_lock lock(launching_);
    check(cl().clSetKernelArg(kernel, 0, sizeof instances, &instances), "clSetKernelArg");
    for (cl_uint index = 0; index < memories.size(); ++index) {
      cl_mem buffer = buffer_of(memories[index]);
      check(cl().clSetKernelArg(kernel, index + 1, sizeof(cl_mem), static_cast<const void*>(&buffer)),
            "clSetKernelArg");
    }
    const std::size_t all_threads = groups * threads;
    check(cl().clEnqueueNDRangeKernel(queue_, kernel, 1, nullptr, &all_threads, &threads, 0, nullptr, nullptr),
          "clEnqueueNDRangeKernel");
  }

 private:
  static cl_mem buffer_of(const Memory& memory) { return static_cast<cl_mem>(memory.handle.get()); }

  void check(cl_int status, const char* call) const {
    if (status != CL_SUCCESS) report_fault(text("{} gives OpenCL's error {}", call, status));
  }

  cl_device_id device_;
  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  std::mutex launching_;
};

}  // namespace

std::vector<Offer> opencl_offers() {
  cl_uint count = 0;
  cl().clGetPlatformIDs(0, nullptr, &count);
  std::vector<cl_platform_id> platforms(count);
  cl().clGetPlatformIDs(count, platforms.data(), nullptr);
  std::vector<Offer> offers;
  for (cl_platform_id platform : platforms) {
    if (cl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl_device_id> devices(count);
    cl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr);
    for (cl_device_id device : devices) {
      const Description description = describe(device);
      offers.push_back({description, [=] { return std::make_shared<OpenClDriver>(description, device); }});
    }
  }
  if (offers.empty()) fail("no installed driver has a device");
  return offers;
}

}  // namespace nnp::device
