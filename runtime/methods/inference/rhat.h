#pragma once

#include <cstddef>

#include "runtime/methods/inference/autocorrelation.h"

// Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), "Rank-normalization, folding, and localization".
namespace nnp::inference {

inline constexpr std::size_t least_judged_records = 4;
// The paper's sum of autocorrelations stops three lags short of a half chain. With fewer records than this in a half,
// it would miss most of them, so the effective size comes from the variance among the halves' means.
inline constexpr std::size_t least_summed_records = 8;

struct Agreement {
  double rhat = 1;            // the larger of the rank-normalised split R-hat and the folded one
  double effective_size = 0;  // the bulk one
};

// Both are `?` for fewer records than the least, or if a value is `?`. Where the variance within the chains is under
// `least_variance`, they are judged as if independent noise made up the difference.
Agreement agreement_of(const Series& series, double least_variance = 0);

// The same without ranks, from less: each half chain's sums over blocks of `block_length` records, and the sum of the
// squares of all the records.
Agreement agreement_of_blocks(Series halves, std::size_t block_length, double squares, double least_variance);

}  // namespace nnp::inference
