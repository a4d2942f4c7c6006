#pragma once

#include <map>
#include <string>

#include "compiler/lower/restricted/gpu_contrast.h"
#include "runtime/device/device.h"
#include "runtime/methods/learning/cases.h"

namespace nnp::learning {

// The data and the arrays of a layer learner on a GPU, and its steps there. Only `get` waits for them.
class GpuSteps {
 public:
  GpuSteps(const lower::Layers& layers, const lower::ContrastPlan& plan, std::size_t chains, const Cases& cases,
           const Context& context);

  // By the names of the kernels' arguments. The odd states of the free phase are "chains".
  void put(const std::string& name, std::span<const float> numbers) { device_->send(arrays_.at(name), numbers); }
  void get(const std::string& name, std::span<float> numbers) const { device_->fetch(arrays_.at(name), numbers); }

  // Unless it `goes_on` from the last chains, the free phase starts from the clamped one.
  void run_phases(lower::GpuJob job, std::span<const std::uint32_t> rows, std::uint64_t sweeps, bool goes_on);
  void update();

 private:
  struct Kernel {
    std::unique_ptr<device::Fleet> fleet;
    std::size_t instances = 0;

    void call() const { fleet->call(instances); }
  };

  void send_data(const lower::Layers& layers, const Cases& cases);
  Kernel load(lower::GpuKernel kernel);
  void draw(const Kernel& kernel, std::uint64_t sweep, const char* odd);

  std::shared_ptr<device::Device> device_;
  std::map<std::string, device::Memory> arrays_;
  std::vector<device::Memory> sweep_numbers_;
  Kernel take_rows_;
  Kernel draw_odd_;
  Kernel draw_even_;
  std::vector<Kernel> update_;
};

}  // namespace nnp::learning
