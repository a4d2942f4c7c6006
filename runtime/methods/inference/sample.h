#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/methods/inference/burn_in.h"
#include "runtime/methods/inference/chains.h"

namespace nnp::inference {

// What is set is done as set. Without `burn`, the draws come from chains that agree, or there is an error.
struct Request {
  std::size_t rows = 1;
  std::optional<Array> start;         // [1, units], or a row for each chain
  std::optional<std::size_t> chains;  // must be given where the start or the clamp has several rows
  std::optional<std::uint64_t> burn;
  std::optional<std::uint64_t> every;
  std::uint64_t seed = 0;
  std::string advice;  // the note to that error, for a call that lacks the arguments of `sample`
};

// All are feasible. With just enough records to give the rows asked for. By default the chains divide the rows.
struct Samples : Drawn {
  std::string method;  // "exact", "gibbs", "jumps" or "tempering"
};

Samples sample(const TargetDistribution& target, const Request& request);

// The same for one clamp, but it soon gives up, with nothing, unless the network is small and has a few distinct modes.
std::optional<Samples> sample_if_tractable(const TargetDistribution& target, const Request& request);

// Given temperatures are kept; they rise from the target's.
struct LadderRequest {
  std::optional<std::vector<double>> temperatures;
  std::optional<double> hottest;
};

// For a target with at most one clamp. The rows and chains asked for are at each temperature. The states go rung
// after rung, from the coldest, which is also where convergence is measured.
struct Tempered : Drawn {
  std::vector<double> temperatures;
  std::vector<double> swap_rates;
};

Tempered temper(const TargetDistribution& target, const Request& request, const LadderRequest& ladder);

}  // namespace nnp::inference
