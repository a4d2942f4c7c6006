#include "runtime/methods/learning/loss.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <compare>

#include "runtime/base/interrupt.h"
#include "runtime/base/random.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/learning/cases.h"
#include "runtime/methods/learning/conditional_loss.h"

namespace nnp::learning {
namespace {

constexpr std::size_t max_blocks = 16;
constexpr double work_per_block = 1e5;

// Rows with the same unknowns come together, so that neighbours share the plan of their sums.
Shares distinct_rows(const Array& data, const RowWeights& weights) {
  struct Key {
    std::uint64_t of_unknowns = 0;
    std::uint64_t of_values = 0;
    std::size_t row = 0;
    auto operator<=>(const Key&) const = default;
  };
  const std::size_t width = data.shape()[1];
  std::vector<Key> keys(data.shape()[0]);
  std::vector<double> values(width);
  std::vector<std::uint64_t> salts(width);
  for (std::size_t column = 0; column < width; ++column) salts[column] = derive_seed(0, column) | 1;
  for (std::size_t row = 0; row < keys.size(); ++row) {
    check_interrupt();
    data.copy_to(row * width, values);
    Key& key = keys[row] = {.row = row};
    for (std::size_t column = 0; column < width; ++column) {
      if (std::isnan(values[column])) {
        key.of_unknowns += salts[column];
      } else {
        const auto bits = std::bit_cast<std::uint64_t>(values[column] + 0.0);
        key.of_values += (bits ^ (bits >> 44)) * salts[column];
      }
    }
  }
  std::ranges::sort(keys);
  const auto is_same = [&](const Key& one, const Key& other) {
    bool same = one.of_values == other.of_values;
    for (std::size_t column = 0; same && column < width; ++column) {
      const std::array both{data[one.row * width + column], data[other.row * width + column]};
      same = both[0] == both[1] || (std::isnan(both[0]) && std::isnan(both[1]));
    }
    return same;
  };
  std::vector<std::size_t> starts;
  std::vector<double> shares;
  const Key* last = nullptr;
  for (const Key& key : keys) {
    if (weights[key.row] == 0) continue;
    if (last == nullptr || !is_same(*last, key)) {
      starts.push_back(key.row * width);
      shares.push_back(0);
    }
    last = &key;
    shares.back() += weights[key.row];
  }
  for (double& share : shares) share /= static_cast<double>(keys.size());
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
  Shares distinct = distinct_rows(data, settings.weights);
  const bool is_exact = settings.rule.method == Method::exact_gradient;
  const auto is_whole = [&] {
    return data.shape()[1] == network.unit_count() && !Cases(network, distinct.rows).has_unknowns();
  };
  if (network.is_directed() || (!is_exact && is_whole()))
    return make_conditional_loss(network, distinct, settings, context);
  const double least = least_loss(network, distinct, is_exact);
  std::unique_ptr<Loss> loss = network.is_pairwise() ? make_summed_loss(network, std::move(distinct), settings, context)
                                                     : make_listed_loss(network, distinct, settings, context);
  loss->lower_bound = least;
  return loss;
}

}  // namespace nnp::learning
