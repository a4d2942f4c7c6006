#include "runtime/methods/learning/loss.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <numeric>

#include "runtime/base/interrupt.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/learning/cases.h"
#include "runtime/methods/learning/conditional_loss.h"

namespace nnp::learning {
namespace {

constexpr std::size_t max_blocks = 16;
constexpr double work_per_block = 1e5;

// By which values are unknown, so that neighbours share the plan of their sums, and then by the values.
std::partial_ordering compare_rows(const Array& data, std::size_t first, std::size_t second, bool has_unknowns) {
  const std::size_t width = data.shape()[1];
  std::partial_ordering by_value = std::partial_ordering::equivalent;
  for (std::size_t column = 0; column < width && (has_unknowns || std::is_eq(by_value)); ++column) {
    const double one = data[first * width + column];
    const double other = data[second * width + column];
    if (std::isnan(one) != std::isnan(other)) return std::isnan(one) <=> std::isnan(other);
    if (std::is_eq(by_value) && !std::isnan(one)) by_value = one <=> other;
  }
  return by_value;
}

Shares distinct_rows(const Array& data, const RowWeights& weights, bool has_unknowns) {
  std::vector<std::size_t> rows(data.shape().front());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, [&](std::size_t one, std::size_t other) {
    check_interrupt();
    return std::is_lt(compare_rows(data, one, other, has_unknowns));
  });
  const std::size_t width = data.shape()[1];
  std::vector<std::size_t> starts;
  std::vector<double> shares;
  for (const std::size_t row : rows) {
    if (weights[row] == 0) continue;
    if (starts.empty() || std::is_neq(compare_rows(data, starts.back() / width, row, has_unknowns))) {
      starts.push_back(row * width);
      shares.push_back(0);
    }
    shares.back() += weights[row];
  }
  for (double& share : shares) share /= static_cast<double>(rows.size());
  return {data.take({starts.size(), width}, starts, width), std::move(shares)};
}

// The entropy of the data, where each row is one state of the visible units.
double least_loss(const model::Network& network, const Shares& data, bool is_exact) {
  if (network.has_domain(model::Domain::gaussian)) return inference::log_zero;
  if (!is_exact) return 0;
  const Cases cases(network, data.rows);
  if (cases.has_unknowns() || cases.has_probabilities()) return 0;
  double entropy = 0;
  for (const double share : data.shares) entropy -= share * std::log(share);
  return entropy;
}

}  // namespace

double Loss::evaluate(std::span<const double> parameters, std::span<double> gradient) {
  std::ranges::fill(gradient, 0);
  const double mean = add_mean(parameters, gradient);
  for (std::size_t place = 0; place < rows_; ++place) gradient[place] = -gradient[place];
  for (std::size_t place = rows_; place < parameters.size(); ++place)
    gradient[place] = weight_decay_ * parameters[place] - gradient[place];
  const std::span<const double> weights = parameters.subspan(rows_);
  return weight_decay_ / 2 * inference::dot(weights.data(), weights.data(), weights.size()) - mean;
}

double Loss::sum_in_blocks(std::size_t count, std::span<double> ascent,
                           const std::function<double(std::size_t, std::size_t, std::span<double>)>& add) const {
  const auto blocks =
      static_cast<std::size_t>(std::clamp<double>(work / work_per_block, 1, std::min(count, max_blocks)));
  std::vector<std::vector<double>> ascents(blocks - 1, std::vector<double>(ascent.size()));
  std::vector<double> totals(blocks);
  parallel_for(context, blocks, [&](std::size_t block, std::size_t) {
    totals[block] = add(count * block / blocks, count * (block + 1) / blocks, block == 0 ? ascent : ascents[block - 1]);
  });
  for (const std::vector<double>& part : ascents) inference::add_scaled(ascent.data(), 1, part.data(), part.size());
  return inference::sum(totals);
}

std::unique_ptr<Loss> make_loss(const model::Network& network, const Array& data, const Settings& settings,
                                const Context& context) {
  bool has_unknowns = false;
  for (std::size_t index = 0; index < data.size(); ++index) has_unknowns |= std::isnan(data[index]);
  Shares distinct = distinct_rows(data, settings.weights, has_unknowns);
  const bool is_exact = settings.rule.method == Method::exact_gradient;
  const bool is_whole = !has_unknowns && data.shape()[1] == network.unit_count();
  if (network.is_directed() || (is_whole && !is_exact))
    return make_conditional_loss(network, distinct, settings, context);
  const double least = least_loss(network, distinct, is_exact);
  std::unique_ptr<Loss> loss = network.is_pairwise() ? make_summed_loss(network, std::move(distinct), settings, context)
                                                     : make_listed_loss(network, distinct, settings, context);
  loss->lower_bound = least;
  return loss;
}

}  // namespace nnp::learning
