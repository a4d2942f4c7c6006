#include "runtime/methods/learning/gpu_steps.h"

#include <array>
#include <bit>
#include <numeric>

#include "runtime/base/interrupt.h"

namespace nnp::learning {
namespace {

constexpr std::size_t job_words = sizeof(lower::GpuJob) / sizeof(std::int64_t);
constexpr std::size_t rows_sent_at_once = 1024;

}  // namespace

GpuSteps::GpuSteps(const lower::Layers& layers, const lower::ContrastPlan& plan, std::size_t chains, const Cases& cases,
                   const Context& context)
    : device_(device::open(context)) {
  lower::GpuContrast kernels = lower::lower_gpu_contrast(layers, plan, chains);
  const auto make = [&](const std::string& name, std::size_t count) {
    arrays_[name] = device_->allocate(count * sizeof(float));
  };
  const std::size_t even = layers.even.width();
  const std::size_t odd = layers.odd.width();
  make("up", (even + 1) * odd);
  make("down", (odd + 1) * even);
  make("gains", plan.gains ? (even + 1) * odd : 0);
  make("velocity", plan.momentum ? (even + 1) * odd : 0);
  make("even", plan.cases * even);
  make("means", (plan.cases + 1) * odd);
  make("odd", chains * odd);
  make("chains", chains * odd);
  for (const auto& [side, width] : {std::pair<std::string, std::size_t>{"visible_", even}, {"hidden_", odd}}) {
    for (const char* name : {"biases", "velocity", "offsets", "changes"}) make(side + name, width);
    make(side + "shifts", kernels.shift_count);
  }
  make("data", cases.count() * even);
  send_data(layers, cases);
  arrays_["job"] = device_->allocate((job_words + chains) * sizeof(std::int64_t));

  take_rows_ = load(std::move(kernels.take_rows));
  draw_odd_ = load(std::move(kernels.draw_odd));
  draw_even_ = load(std::move(kernels.draw_even));
  for (lower::GpuKernel* kernel : {&kernels.find_changes, &kernels.move_weights, &kernels.move_biases})
    update_.push_back(load(std::move(*kernel)));
}

void GpuSteps::send_data(const lower::Layers& layers, const Cases& cases) {
  const std::size_t width = layers.even.width();
  std::vector<double> row(cases.width());
  for (std::size_t first = 0; first < cases.count(); first += rows_sent_at_once) {
    check_interrupt();
    std::vector<float> slots(std::min(rows_sent_at_once, cases.count() - first) * width);
    for (std::size_t index = 0; index * width < slots.size(); ++index) {
      cases.read(first + index, row);
      layers.encode_row(row, {std::span(slots).subspan(index * width), {}});
    }
    device_->write(arrays_.at("data"), std::as_bytes(std::span(slots)), first * width * sizeof(float));
  }
}

GpuSteps::Kernel GpuSteps::load(lower::GpuKernel kernel) {
  const auto program = std::make_shared<const kernel::Program>(std::move(kernel.program));
  Kernel loaded{device_->make_fleet(program, kernel.instances), kernel.instances};
  std::vector<std::int32_t> items(kernel.instances);
  std::iota(items.begin(), items.end(), 0);
  loaded.fleet->bind("item", device_->copy_of(items));
  for (const kernel::BufferInfo& buffer : program->buffers) {
    if (arrays_.contains(buffer.name)) loaded.fleet->bind(buffer.name, arrays_.at(buffer.name));
  }
  return loaded;
}

void GpuSteps::draw(const Kernel& kernel, std::uint64_t sweep, const char* odd) {
  if (sweep == sweep_numbers_.size()) sweep_numbers_.push_back(device_->copy_of(std::array{sweep}));
  kernel.fleet->bind("sweep", sweep_numbers_[sweep]);
  kernel.fleet->bind("odd", arrays_.at(odd));
  kernel.call();
}

void GpuSteps::run_phases(lower::GpuJob job, std::span<const std::uint32_t> rows, std::uint64_t sweeps, bool goes_on) {
  job.first_period = goes_on ? job.free : job.clamped;
  const auto head = std::bit_cast<std::array<std::int64_t, job_words>>(job);
  std::vector<std::int64_t> words(head.begin(), head.end());
  words.insert(words.end(), rows.begin(), rows.end());
  device_->send(arrays_.at("job"), words);
  take_rows_.call();
  draw(draw_odd_, 0, "odd");
  for (std::uint64_t sweep = 1; sweep <= sweeps; ++sweep) {
    draw(draw_even_, sweep, sweep == 1 && !goes_on ? "odd" : "chains");
    draw(draw_odd_, sweep, "chains");
  }
}

void GpuSteps::update() {
  for (const Kernel& kernel : update_) kernel.call();
}

}  // namespace nnp::learning
