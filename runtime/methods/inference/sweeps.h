#pragma once

#include <cstdint>
#include <span>

#include "compiler/model/analysis/analysis.h"
#include "compiler/model/schedule.h"
#include "runtime/base/array.h"

// What the samplers here share: pieces of schedules, and what a sweep does and costs.
namespace nnp::inference {

// Stands in for an infinite temperature, where something is measured in temperatures.
inline constexpr double hottest_finite = 1e200;

// repeat COUNT { update all by gibbs at TEMPERATURE }
model::Schedule gibbs_sweeps(const model::Network& network, double temperature, std::uint64_t count = 1);
// For one chain, in units of very roughly a tenth of a nanosecond. Budgets are counted in these and not in
// seconds, so that results repeat.
double sweep_cost(const model::Network& network);

// Above this temperature no unit's neighbours can hold it, and Gibbs sampling mixes in a few sweeps.
// Any penalties are for each constraint, and any clamp has a value or `?` for each unit.
double melting_temperature(const model::Analysis& analysis, std::span<const double> penalties = {},
                           std::span<const double> clamp = {});

// Those rows of an array, along its first axis.
Array take_rows(const Array& array, std::span<const std::size_t> rows);
// `count` rows: the first ones, over again if there are too few.
Array cycle_rows(const Array& array, std::size_t count);

}  // namespace nnp::inference
