#include "runtime/methods/recommendation/level_rows.h"

#include <cstring>

#include "runtime/base/wide.h"

namespace nnp::recommendation {
namespace {

// target += the sum over `count` sources, `width` apart, each times its factor and the scale.
NNP_WIDE void add_sources(const double* factors, std::size_t count, double scale, const float* sources, float* target,
                          std::size_t width) {
  constexpr std::size_t lanes = 16;
  using Lanes [[gnu::vector_size(lanes * sizeof(float))]] = float;
  std::size_t column = 0;
  for (; column + lanes <= width; column += lanes) {
    Lanes sum, source;
    std::memcpy(&sum, target + column, sizeof sum);
    for (std::size_t index = 0; index < count; ++index) {
      std::memcpy(&source, sources + index * width + column, sizeof source);
      sum += static_cast<float>(scale * factors[index]) * source;
    }
    std::memcpy(target + column, &sum, sizeof sum);
  }
  for (; column < width; ++column) {
    for (std::size_t index = 0; index < count; ++index)
      target[column] += static_cast<float>(scale * factors[index]) * sources[index * width + column];
  }
}

}  // namespace

void sum_levels(std::span<const double> factors, double scale, const float* rows, std::span<float> total) {
  add_sources(factors.data(), factors.size(), scale, rows, total.data(), total.size());
}

void spread_over_levels(std::span<const double> factors, double scale, std::span<const float> source, float* rows) {
  for (std::size_t level = 0; level < factors.size(); ++level)
    add_sources(&factors[level], 1, scale, source.data(), rows + level * source.size(), source.size());
}

}  // namespace nnp::recommendation
