#include "runtime/methods/learning/row_weights.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/base/array.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::learning {

RowWeights::RowWeights(std::vector<double> weights) {
  const auto [least, most] = std::ranges::minmax(weights);
  if (least == most) return;
  weights_ = std::move(weights);
  // First to at most 1, as their sum might overflow.
  for (double& weight : weights_) weight /= most;
  const double mean = inference::mean(weights_);
  for (double& weight : weights_) weight /= mean;
}

void RowWeights::draw(std::size_t rows, double offset, std::span<std::uint32_t> drawn) const {
  if (are_even()) {
    for (std::size_t item = 0; item < drawn.size(); ++item) drawn[item] = item * rows / drawn.size();
    return;
  }
  // Rounding must not carry a point on to a row without weight.
  while (weights_[rows - 1] == 0) --rows;
  const double space = static_cast<double>(weights_.size()) / static_cast<double>(drawn.size());
  std::size_t row = 0;
  double end = weights_[0];
  for (std::size_t item = 0; item < drawn.size(); ++item) {
    while (end <= (static_cast<double>(item) + offset) * space && row + 1 < rows) end += weights_[++row];
    drawn[item] = row;
  }
}

double RowWeights::mean(std::span<const double> numbers) const {
  const std::size_t each = are_even() || numbers.size() % weights_.size() != 0 ? 0 : numbers.size() / weights_.size();
  std::vector<double> terms;
  std::vector<double> shares;
  for (std::size_t index = 0; index < numbers.size(); ++index) {
    const double weight = each == 0 ? 1 : weights_[index / each];
    if (weight == 0 || std::isnan(numbers[index])) continue;
    terms.push_back(weight * numbers[index]);
    shares.push_back(weight);
  }
  return terms.empty() ? unknown : inference::sum(terms) / inference::sum(shares);
}

}  // namespace nnp::learning
