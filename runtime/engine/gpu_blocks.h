#pragma once

#include "runtime/device/device.h"
#include "runtime/engine/trip.h"

namespace nnp::engine {

// Blocks of chains on a GPU, which take a trip all at once.
class GpuBlocks {
 public:
  GpuBlocks(const ChainProgram& program, std::size_t most_blocks);

  void replace_table(std::uint32_t buffer, const kernel::BufferInfo& table) { fleet_->replace_table(buffer, table); }
  // For `count` blocks from the leg's on.
  void take(Trip& trip, std::span<const double> penalties, Trip::Leg leg, std::size_t count);

 private:
  const device::Memory& place(std::string_view argument, std::span<const std::byte> bytes, bool is_result = false);

  std::shared_ptr<device::Device> device_;
  std::unique_ptr<device::Fleet> fleet_;
  std::map<std::string, device::Memory, std::less<>> arguments_;
  std::int64_t budget_ = 1;
};

}  // namespace nnp::engine
