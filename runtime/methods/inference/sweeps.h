#pragma once

#include <cstdint>
#include <span>

#include "compiler/model/network.h"
#include "compiler/model/schedule.h"
#include "runtime/base/array.h"

// What the samplers here share: pieces of schedules, and what a sweep does and costs.
namespace nnp::inference {

inline constexpr const char* energy_record = "energy";

// repeat COUNT { update all by gibbs at TEMPERATURE }
model::Step gibbs_sweeps(const model::Network& network, double temperature, std::uint64_t count = 1);
// record energy = ...
model::Step record_energy();

// For one chain, in units of very roughly a tenth of a nanosecond. Budgets are counted in these and not in
// seconds, so that results repeat.
double sweep_cost(const model::Network& network);

// Above this temperature no unit's neighbours can hold it, and Gibbs sampling mixes in a few sweeps.
double melting_temperature(const model::Network& network);

// Those rows of an array, along its first axis.
Array take_rows(const Array& array, std::span<const std::size_t> rows);
// `count` rows: the first ones, over again if there are too few.
Array cycle_rows(const Array& array, std::size_t count);

}  // namespace nnp::inference
