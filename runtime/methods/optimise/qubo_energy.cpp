#include "runtime/methods/optimise/qubo_energy.h"

#include <array>
#include <limits>
#include <utility>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"

namespace nnp::optimise {
namespace {

// A sum with more values to tell apart gets helpers that count in binary, and not one for each value.
constexpr double widest_in_unary = 32;

}  // namespace

void check_qubo_size(double terms) {
  constexpr double most_terms = 1e7;
  if (terms > most_terms) fail("the QUBO would have {:.0f} terms or more, and the limit is {:.0f}", terms, most_terms);
}

void QuadraticTerms::add(model::Row a, model::Row b, double coefficient) {
  terms_.push_back({std::min(a, b), a == b ? no_row : std::max(a, b), coefficient});
  if (terms_.size() > 2 * gathered_ + 100'000) gather();
}

void QuadraticTerms::gather() {
  const auto rows = [](const model::Edge& term) { return std::uint64_t{term.from} << 32 | term.to; };
  const auto added = terms_.begin() + static_cast<std::ptrdiff_t>(gathered_);
  std::ranges::stable_sort(added, terms_.end(), {}, rows);
  std::ranges::inplace_merge(terms_, added, {}, rows);
  std::size_t kept = 0;
  for (const model::Edge term : terms_) {
    if (kept > 0 && rows(terms_[kept - 1]) == rows(term)) {
      terms_[kept - 1].weight += term.weight;
    } else {
      terms_[kept++] = term;
    }
  }
  terms_.resize(kept);
  std::erase_if(terms_, [](const model::Edge& term) { return term.weight == 0; });
  gathered_ = terms_.size();
  check_qubo_size(size());
}

std::vector<model::Edge> QuadraticTerms::take() && {
  gather();
  return std::move(terms_);
}

Rows QuboEnergy::shortened(Rows rows, std::size_t degree, Stake stake) {
  while (rows.size() > degree) {
    const auto [product, is_new] = products_.try_emplace({rows[0], rows[1]}, rows_, Stake{});
    auto& [helper, total] = product->second;
    rows_ += is_new ? 1 : 0;
    total = {total.energy + stake.energy, std::max(total.penalty, stake.penalty)};
    rows.erase(rows.begin(), rows.begin() + 2);
    rows.insert(std::ranges::upper_bound(rows, helper), helper);
  }
  return rows;
}

BinaryTerms QuboEnergy::shortened(const BinaryTerms& terms, std::size_t degree, Stake stake) {
  BinaryTerms result;
  for (const auto& [rows, coefficient] : terms) result.add(shortened(rows, degree, stake), coefficient);
  return result;
}

// Rosenberg's substitution: xy - 2xh - 2yh + 3h is 0 when h = xy, and else at least 1.
std::vector<model::Edge> QuboEnergy::finish() {
  for (const auto& [factors, product] : products_) {
    const auto& [helper, stake] = product;
    const double weight = stake.energy + stake.penalty;
    energy_.add({factors.first, factors.second}, weight);
    energy_.add({factors.first, helper}, -2 * weight);
    energy_.add({factors.second, helper}, -2 * weight);
    energy_.add({helper}, 3 * weight);
  }
  return std::move(energy_).take();
}

void QuboEnergy::add(const BinaryTerms& terms, double factor) {
  for (const auto& [rows, coefficient] : terms) energy_.add(rows, factor * coefficient);
}

void QuboEnergy::add_objective(const BinaryTerms& terms) {
  for (const auto& [rows, coefficient] : terms)
    energy_.add(shortened(rows, 2, {.energy = std::abs(coefficient)}), coefficient);
}

void QuboEnergy::add_square(const BinaryTerms& linear, double factor) {
  check_qubo_size(energy_.size() + linear.size() * linear.size() / 2);
  std::vector<std::pair<model::Row, double>> terms;
  for (const auto& [rows, coefficient] : linear)
    terms.emplace_back(rows.empty() ? QuadraticTerms::no_row : rows[0], coefficient);
  for (auto left = terms.begin(); left != terms.end(); ++left) {
    check_interrupt();
    for (auto right = left; right != terms.end(); ++right)
      energy_.add(left->first, right->first, (right == left ? 1 : 2) * factor * left->second * right->second);
  }
}

// A price that is 0 at a height of 0, and rises by slopes[k] from k to k + 1. It is a parabola, less a kink at each
// height k where it bends less than that; and min(0, k - height) is the least of h * (k - height) for one helper h.
// That helper turns for nothing at k, so a search can change the sum one unit at a time and meets no barrier.
void QuboEnergy::add_slopes(const BinaryTerms& height, std::span<const double> slopes, Stake stake) {
  double bend = 0;
  for (std::size_t at = 1; at < slopes.size(); ++at) bend = std::max(bend, slopes[at] - slopes[at - 1]);
  const bool is_straight = std::ranges::adjacent_find(slopes, std::not_equal_to{}) == slopes.end();
  const BinaryTerms terms = shortened(height, is_straight ? 2 : 1, stake);
  add(terms, slopes[0] - bend / 2);
  if (bend > 0) add_square(terms, bend / 2);
  for (std::size_t at = 1; at < slopes.size(); ++at) {
    const double kink = bend - (slopes[at] - slopes[at - 1]);
    if (kink == 0) continue;
    check_qubo_size(energy_.size() + terms.size());
    const model::Row helper = rows_++;
    energy_.add({helper}, kink * static_cast<double>(at));
    for (auto [rows, coefficient] : std::vector<std::pair<Rows, double>>(terms.begin(), terms.end())) {
      rows.push_back(helper);
      energy_.add(rows, -kink * coefficient);
    }
  }
}

// Slack, counted in binary, fills the stretches up to the height, and pays their slopes. These must rise, so that the
// first is filled first.
void QuboEnergy::add_stretches(BinaryTerms height, std::span<const Stretch> stretches, double stiffness) {
  for (auto [left, slope] : stretches) {
    for (int place = 0; left > 0; ++place) {
      const double bit = std::min(std::ldexp(1, place), left);
      energy_.add({rows_}, bit * slope);
      height.add({rows_++}, -bit);
      left -= bit;
    }
  }
  add_square(height, stiffness);
}

void QuboEnergy::add_limits(const BinaryTerms& sum, double low, double high, double penalty) {
  const bool has_floor = low > sum.lowest();
  const bool has_ceiling = high < sum.highest();
  low = std::max(low, sum.lowest());
  high = std::min(high, sum.highest());
  if (low > high) return energy_.add({}, penalty);
  if (!has_floor && !has_ceiling) return;
  const Stake stake{.penalty = penalty};
  if (high - low > widest_in_unary)
    return add_stretches(shortened(sum, 1, stake).plus({}, -low), std::array{Stretch{high - low}}, penalty);
  std::vector<double> slopes(static_cast<std::size_t>(high - low));
  if (has_floor) slopes.insert(slopes.begin(), -penalty);
  if (has_ceiling) slopes.push_back(penalty);
  if (has_floor) energy_.add({}, penalty);
  add_slopes(sum.plus({}, has_floor ? 1 - low : -low), slopes, stake);
}

// A helper pays the cost, and excuses the sum from its limit.
void QuboEnergy::add_step(const BinaryTerms& sum, double last_free, double cost) {
  const model::Row excuse = rows_++;
  energy_.add({excuse}, cost);
  add_limits(sum.plus({excuse}, last_free - sum.highest()), -std::numeric_limits<double>::infinity(), last_free, cost);
}

void QuboEnergy::add_steps(const BinaryTerms& sum, const std::map<double, double>& steps) {
  const double lowest = sum.lowest();
  const double highest = sum.highest();
  std::vector<Stretch> stretches;
  double reached = lowest;
  const auto extend = [&](double end, double slope) {
    if (end == reached) return;
    if (stretches.empty() || stretches.back().slope != slope) stretches.push_back({0, slope});
    stretches.back().length += end - std::exchange(reached, end);
  };
  std::map<double, double> reachable;
  Stake stake;
  for (const auto [last_free, cost] : steps) {
    if (last_free < lowest) energy_.add({}, cost);
    if (last_free < lowest || last_free >= highest || cost == 0) continue;
    reachable[last_free] = cost;
    stake.energy += std::abs(cost);
    extend(last_free, 0);
    extend(last_free + 1, cost);
  }
  extend(highest, 0);
  if (reachable.empty()) return;

  const bool is_convex = std::ranges::is_sorted(stretches, {}, &Stretch::slope);
  // Each step by itself would take at least this many helpers.
  const double helpers_apart = std::log2(widest_in_unary) * static_cast<double>(reachable.size());
  if (stretches.size() == 1 || highest - lowest <= std::max(widest_in_unary, is_convex ? 0 : helpers_apart)) {
    std::vector<double> slopes;
    for (const auto [length, slope] : stretches) slopes.insert(slopes.end(), static_cast<std::size_t>(length), slope);
    return add_slopes(sum.plus({}, -lowest), slopes, stake);
  }
  const BinaryTerms linear = shortened(sum, 1, stake);
  if (is_convex)
    return add_stretches(linear.plus({}, -lowest), stretches,
                         std::max(-stretches.front().slope, stretches.back().slope));
  for (const auto [last_free, cost] : reachable) {
    if (cost > 0) add_step(linear, last_free, cost);
    if (cost > 0) continue;
    energy_.add({}, cost);
    add_step(linear.negated(), -last_free - 1, -cost);
  }
}

}  // namespace nnp::optimise
