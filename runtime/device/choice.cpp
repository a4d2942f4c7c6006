// Which device a context gets.

#include <algorithm>
#include <tuple>

#include "compiler/diagnostics/error.h"
#include "runtime/base/ranks.h"
#include "runtime/device/driver.h"

namespace nnp::device {
namespace {

struct Survey {
  std::vector<Offer> offers;
  std::vector<std::string> absences;
};

const char* kind_of(const Description& device) { return device.dialect == source::Dialect::cuda ? "cuda" : "opencl"; }

Survey survey(DeviceKind kind) {
  Survey found;
  const auto ask = [&](const char* name, std::vector<Offer> (*offers)()) {
    try {
      std::ranges::move(offers(), std::back_inserter(found.offers));
    } catch (const Error& missing) {
      found.absences.push_back(text("{}: {}", name, missing.message));
    }
  };
  if (kind != DeviceKind::opencl) ask("cuda", cuda_offers);
  if (kind != DeviceKind::cuda) ask("opencl", opencl_offers);
  return found;
}

// The ranks on a machine take the devices of the best sort in turn.
Offer choose(DeviceKind kind) {
  Survey found = survey(kind);
  std::erase_if(found.offers, [&](const Offer& offer) {
    const Description& device = offer.description;
    const std::string flaw = kind == DeviceKind::gpu && !device.is_gpu ? "it is no GPU" : device.flaw;
    if (!flaw.empty()) found.absences.push_back(text("{}: `{}` will not do: {}", kind_of(device), device.name, flaw));
    return !flaw.empty();
  });
  if (found.offers.empty()) {
    Error none(text("there is no {} that nnp can use", kind == DeviceKind::gpu    ? "GPU"
                                                       : kind == DeviceKind::cuda ? "CUDA device"
                                                                                  : "OpenCL device"));
    none.notes = std::move(found.absences);
    throw std::move(none);
  }
  const auto sort_of = [](const Offer& offer) {
    return std::pair(offer.description.is_gpu, offer.description.dialect);
  };
  std::ranges::stable_sort(found.offers, std::greater{},
                           [&](const Offer& offer) { return std::pair(sort_of(offer), offer.description.power); });
  return found.offers[local_rank() % std::ranges::count(found.offers, sort_of(found.offers.front()), sort_of)];
}

}  // namespace

std::shared_ptr<Device> open(const Context& context) {
  if (context.backend == Backend::interpreter) return make_interpreted(context);
  static std::mutex mutex;
  // Never destroyed, as a driver may shut down before static objects do.
  static auto& opened = *new std::map<DeviceKind, std::shared_ptr<Driver>>();
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Driver>& driver = opened[context.device];
  if (!driver) {
    std::shared_ptr<Driver> untried = choose(context.device).open();
    check_against_interpreter(*untried);
    driver = std::move(untried);
  }
  return driver;
}

std::string describe_devices() {
  const Survey found = survey(DeviceKind::gpu);
  std::string lines = text("cpu: this machine's processor, with {} threads\n", worker_count({}));
  for (const auto& [device, open] : found.offers) {
    lines += text("{}: {}, {} with {:.1f} GB ({}){}\n", kind_of(device), device.name,
                  device.is_gpu ? "a GPU" : "no GPU", 1e-9 * static_cast<double>(device.memory_bytes), device.driver,
                  device.flaw.empty() ? "" : "; nnp cannot use it: " + device.flaw);
  }
  for (const std::string& absence : found.absences) lines += absence + "\n";
  return lines;
}

}  // namespace nnp::device
