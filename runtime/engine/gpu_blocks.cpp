#include "runtime/engine/gpu_blocks.h"

#include <algorithm>
#include <chrono>

namespace nnp::engine {
namespace {

using lower::Control;

// The budget of a call grows until it takes this long, which is far below what a display's driver allows.
constexpr std::chrono::milliseconds long_call{20};
constexpr std::int64_t budget_growth = 4;

}  // namespace

GpuBlocks::GpuBlocks(const ChainProgram& program, std::size_t most_blocks)
    : device_(device::open(program.context)),
      fleet_(device_->make_fleet(program.gpu_program(), most_blocks)),
      budget_(static_cast<std::int64_t>(program.units) + 1) {}

const device::Memory& GpuBlocks::place(std::string_view argument, std::span<const std::byte> bytes, bool is_result) {
  device::Memory& memory = arguments_[std::string(argument)];
  if (!memory.handle || memory.bytes != bytes.size()) {
    // The old memory goes first, as there may be no room for both.
    fleet_->bind(argument, memory = {});
    fleet_->bind(argument, memory = device_->allocate(bytes.size()));
  }
  if (!is_result) device_->write(memory, bytes, 0);
  return memory;
}

void GpuBlocks::take(Trip& trip, std::span<const double> penalties, Trip::Leg leg, std::size_t count) {
  const std::vector<Trip::Argument> arguments = trip.arguments(penalties);
  for (const Trip::Argument& argument : arguments) place(argument.name, argument.bytes, argument.is_result);
  std::vector<Trip::Controls> controls;
  std::vector<std::int64_t> cursors;
  for (std::size_t index = 0; index < count; ++index, ++leg.block) {
    controls.push_back(trip.controls_for(leg));
    controls.back()[Control::first_cursor] = std::ssize(cursors);
    cursors.insert(cursors.end(), trip.cursors().begin(), trip.cursors().end());
  }
  if (!cursors.empty()) place("cursors", std::as_bytes(std::span(cursors)));

  double unreported = trip.work() * static_cast<double>(count);
  for (bool goes_on = count > 0; goes_on;) {
    double done = 0;
    for (Trip::Controls& each : controls) done += static_cast<double>(trip.allow(each, leg, budget_));
    const auto start = std::chrono::steady_clock::now();
    const device::Memory& memory = place("control", std::as_bytes(std::span(controls)));
    fleet_->call(count);
    device_->fetch(memory, controls);
    goes_on = false;
    for (Trip::Controls& each : controls) {
      done -= static_cast<double>(each[Control::budget]);
      goes_on = goes_on || each[Control::position] >= 0;
      if (each[Control::position] >= 0) continue;
      // It waits at the end for the others.
      each[Control::position] = each[Control::steps];
      each[Control::stores] = 0;
    }
    if (goes_on && std::chrono::steady_clock::now() - start < long_call && budget_ < INT64_MAX / budget_growth)
      budget_ *= budget_growth;
    done = std::min(done, unreported);
    unreported -= done;
    if (leg.progress != nullptr) leg.progress->advance(done);
  }
  for (const Trip::Argument& argument : arguments) {
    if (argument.is_result) device_->read(arguments_.find(argument.name)->second, argument.writable());
  }
}

}  // namespace nnp::engine
