#include "runtime/methods/learning/loss.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/learning/parameters.h"
#include "runtime/methods/learning/pseudolikelihood.h"

namespace nnp::learning {
namespace {

using inference::Conditional;
using inference::Moments;

// The cases are summed in blocks that do not depend on the threads.
constexpr std::size_t max_blocks = 16;
constexpr double work_per_block = 1e5;

std::vector<std::size_t> parameters_of_links(const model::Network& network, const model::Adjacency& links) {
  std::vector<std::size_t> parameters(links.neighbours.size());
  std::size_t next = network.row_count();
  const auto link_of = [&](model::Row row, model::Row other) {
    const auto first = links.neighbours.begin();
    return std::lower_bound(first + links.starts[row], first + links.starts[row + 1], other) - first;
  };
  for_each_connection(network, [&](model::Row from, model::Row to, double) {
    parameters[link_of(from, to)] = parameters[link_of(to, from)] = next++;
  });
  return parameters;
}

// By which values are unknown, so that neighbours share the plan of their sums, and then by the values.
std::partial_ordering compare_rows(const Array& data, std::size_t first, std::size_t second) {
  const std::size_t width = data.shape()[1];
  std::partial_ordering by_value = std::partial_ordering::equivalent;
  for (std::size_t column = 0; column < width; ++column) {
    const double one = data[first * width + column];
    const double other = data[second * width + column];
    if (std::isnan(one) != std::isnan(other)) return std::isnan(one) <=> std::isnan(other);
    if (std::is_eq(by_value) && !std::isnan(one)) by_value = one <=> other;
  }
  return by_value;
}

}  // namespace

Loss::Loss(const model::Network& network, Array data, const Settings& settings, const Context& context)
    : scaled_(network, inference::ScaledNetwork::EveryConnection{}),
      parameter_of_link_(parameters_of_links(network, scaled_.links)),
      data_(std::move(data)),
      is_exact_(settings.rule.method == Method::exact_gradient),
      weight_decay_(settings.weight_decay),
      context_(context) {
  Conditional conditional(scaled_, context);
  const auto count_work = [&](std::vector<double> state, double times) {
    check_interrupt();
    conditional.condition_on(std::move(state));
    work_ += times * (conditional.work() + parameter_of_link_.size());
    if (std::isfinite(work_)) return;
    throw Error(text("`{}` is too large for the exact sums that `{}` needs: {}", network.name,
                     is_exact_ ? "exact_gradient" : "pseudolikelihood", conditional.size_text()))
        .with_note("the rules `pcd` and `cd` sample in place of summing, and `ais` estimates the likelihood");
  };
  if (is_exact_) count_work(std::vector(scaled_.infos.size(), unknown), 1);
  gather_cases(settings.weights);
  const double sums_per_case = is_exact_ ? 1 : scaled_.visible.size();
  for (const Case& one : cases_) count_work(scaled_.state_from(data_, one.row), sums_per_case);
  // A gaussian unit that is left out joins all its hidden neighbours into one sum.
  for (const model::Unit unit : scaled_.visible) {
    if (is_exact_ || !scaled_.infos[unit].is_gaussian()) continue;
    std::vector<double> state = scaled_.state_from(data_, 0);
    state[unit] = unknown;
    count_work(std::move(state), cases_.size());
  }
}

void Loss::gather_cases(const RowWeights& weights) {
  std::vector<std::size_t> rows(data_.shape().front());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::sort(rows, [&](std::size_t one, std::size_t other) {
    check_interrupt();
    return std::is_lt(compare_rows(data_, one, other));
  });
  for (const std::size_t row : rows) {
    if (weights[row] == 0) continue;
    if (cases_.empty() || std::is_neq(compare_rows(data_, cases_.back().row, row))) cases_.push_back({row});
    cases_.back().share += weights[row];
  }
  for (Case& one : cases_) one.share /= rows.size();
}

// The entropy of the data, where each row is one state of the visible units.
double Loss::lower_bound() const {
  if (scaled_.network.has_domain(model::Domain::gaussian)) return inference::log_zero;
  double entropy = 0;
  for (const Case& one : cases_) {
    const std::vector<double> state = scaled_.state_from(data_, one.row);
    for (const model::Unit unit : scaled_.visible) {
      if (std::ranges::count(scaled_.infos[unit].values, state[unit]) == 0) return 0;
    }
    entropy -= one.share * std::log(one.share);
  }
  return is_exact_ ? entropy : 0;
}

double Loss::add_cases(std::span<const Case> cases, Moments& ascent) const {
  Conditional conditional(scaled_, context_);
  Pseudolikelihood pseudolikelihood(scaled_, context_);
  double total = 0;
  for (const auto& [row, share] : cases) {
    check_interrupt();
    std::vector<double> state = scaled_.state_from(data_, row);
    if (is_exact_) {
      conditional.condition_on(std::move(state));
      total += share * conditional.add_moments(share, ascent);
    } else {
      total += share * pseudolikelihood.add(state, share, ascent);
    }
  }
  return total;
}

double Loss::evaluate(std::span<const double> parameters, std::span<double> gradient) {
  const std::size_t rows = scaled_.biases.size();
  std::ranges::copy(parameters.first(rows), scaled_.biases.begin());
  std::ranges::transform(parameter_of_link_, scaled_.own_weights().begin(),
                         [&](std::size_t place) { return parameters[place]; });

  const auto blocks =
      static_cast<std::size_t>(std::clamp<double>(work_ / work_per_block, 1, std::min(cases_.size(), max_blocks)));
  std::vector<Moments> ascents(blocks, Moments(scaled_));
  std::vector<double> totals(blocks);
  parallel_for(context_, blocks, [&](std::size_t block, std::size_t) {
    const std::size_t first = cases_.size() * block / blocks;
    const std::size_t end = cases_.size() * (block + 1) / blocks;
    totals[block] = add_cases(std::span(cases_).subspan(first, end - first), ascents[block]);
  });
  double loss = -inference::sum(totals);
  if (is_exact_) {
    Conditional free_phase(scaled_, context_);
    free_phase.condition_on(std::vector(scaled_.infos.size(), unknown));
    loss += free_phase.add_moments(-1, ascents.front());
  }

  for (std::size_t place = 0; place < parameters.size(); ++place) {
    gradient[place] = place < rows ? 0 : weight_decay_ * parameters[place];
    loss += gradient[place] * parameters[place] / 2;
  }
  for (const Moments& ascent : ascents) {
    inference::add_scaled(gradient.data(), -1, ascent.rows.data(), rows);
    for (std::size_t link = 0; link < ascent.links.size(); ++link)
      gradient[parameter_of_link_[link]] -= ascent.links[link];
  }
  return loss;
}

}  // namespace nnp::learning
