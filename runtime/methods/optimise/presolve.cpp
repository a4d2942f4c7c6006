#include "runtime/methods/optimise/presolve.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "runtime/base/interrupt.h"
#include "runtime/methods/optimise/coefficients.h"

namespace nnp::optimise {
namespace {

using model::Interval;
using Option = Presolve::Option;
using Slackened = Presolve::Slackened;
using Terms = Presolve::Terms;

constexpr double never = std::numeric_limits<double>::infinity();
// Prices are worked out in tables, with a cell for each value of a sum.
constexpr std::int64_t most_values = 1 << 20;
constexpr double most_cells_in_all = 3e7;
constexpr std::size_t most_hinges = 64;

// The least cost of each total that some slack units can add up to.
class SlackCosts {
 public:
  explicit SlackCosts(const std::vector<std::vector<Option>>& units) : units_(units), tables_{{0}} {
    for (const std::vector<Option>& options : units) {
      const auto [least, most] = std::ranges::minmax(options, {}, &Option::amount);
      const std::vector<double>& before = tables_.back();
      std::vector<double> after(before.size() + (most.amount - least.amount), never);
      for (const Option& option : options) {
        double* const shifted = after.data() + (option.amount - least.amount);
        for (std::size_t at = 0; at < before.size(); ++at)
          shifted[at] = std::min(shifted[at], before[at] + option.cost);
      }
      lowest_.push_back(lowest_.back() + least.amount);
      tables_.push_back(std::move(after));
    }
    const std::vector<double>& costs = tables_.back();
    const auto cheaper = [&](std::size_t a, std::size_t b) { return costs[a] <= costs[b] ? a : b; };
    best_up_to_.resize(costs.size());
    std::iota(best_up_to_.begin(), best_up_to_.end(), 0);
    best_from_ = best_up_to_;
    std::partial_sum(best_up_to_.begin(), best_up_to_.end(), best_up_to_.begin(), cheaper);
    std::partial_sum(best_from_.rbegin(), best_from_.rend(), best_from_.rbegin(), cheaper);
  }

  // The cheapest total within limits that are equal, or of which one is infinite.
  std::optional<std::int64_t> best_within(Interval limits) const {
    const Interval places = limits + Interval{1, 1} * -static_cast<double>(lowest_.back());
    const auto last = static_cast<double>(best_from_.size() - 1);
    if (places.low > last || places.high < 0 || places.low > places.high) return {};
    std::size_t place = best_up_to_[static_cast<std::size_t>(std::min(places.high, last))];
    if (places.low > 0) place = best_from_[static_cast<std::size_t>(places.low)];
    if (places.low == places.high) place = static_cast<std::size_t>(places.low);
    return lowest_.back() + static_cast<std::int64_t>(place);
  }

  double cost_of(std::int64_t total) const { return cost_of(total, units_.size()); }

  // Turns on the rows that make up the total.
  void write(std::int64_t total, Features& features) const {
    for (std::size_t unit = units_.size(); unit-- > 0;) {
      const Option best = std::ranges::min(
          units_[unit], {}, [&](const Option& option) { return option.cost + cost_of(total - option.amount, unit); });
      if (best.row != model::no_index) features[best.row] = 1;
      total -= best.amount;
    }
  }

 private:
  double cost_of(std::int64_t total, std::size_t units) const {
    const std::int64_t place = total - lowest_[units];
    if (place < 0 || place >= std::ssize(tables_[units])) return never;
    return tables_[units][place];
  }

  const std::vector<std::vector<Option>>& units_;
  std::vector<std::vector<double>> tables_;  // for the first so many units
  std::vector<std::int64_t> lowest_{0};
  std::vector<std::size_t> best_up_to_;
  std::vector<std::size_t> best_from_;
};

Interval left_for_slack(const Slackened& requirement, std::int64_t sum) {
  return requirement.limits + Interval{1, 1} * -static_cast<double>(requirement.scale * sum);
}

// Divides the terms by their common factor, so that the first is positive, and gives the factor.
std::int64_t normalise(Terms& terms) {
  std::ranges::sort(terms);
  std::int64_t factor = 0;
  for (const auto& [row, coefficient] : terms) factor = std::gcd(factor, coefficient);
  if (terms.front().second < 0) factor = -factor;
  for (auto& [row, coefficient] : terms) coefficient /= factor;
  return factor;
}

std::pair<std::int64_t, std::int64_t> range_of(const Terms& terms) {
  std::pair<std::int64_t, std::int64_t> range;
  for (const auto& [row, coefficient] : terms) (coefficient < 0 ? range.first : range.second) += coefficient;
  return range;
}

}  // namespace

class PresolveWriter {
 public:
  explicit PresolveWriter(const model::Analysis& analysis)
      : analysis_(analysis),
        given_(analysis.network),
        forms_(analysis.forms()),
        is_replaced_(given_.constraints.size()),
        rounding_(Coefficients(given_).resolution() / 8) {}

  void replace_staircases() {
    std::map<Terms, std::vector<std::pair<std::uint32_t, WholeSum>>> by_sum;
    for (std::uint32_t index = 0; index < forms_.size(); ++index) {
      std::optional<WholeSum> sum = forms_[index].use == Form::Use::preference ? whole_sum(index) : std::nullopt;
      if (!sum) continue;
      sum->scale = normalise(sum->terms);
      Terms terms = std::move(sum->terms);
      by_sum[std::move(terms)].emplace_back(index, *std::move(sum));
    }
    for (const auto& [terms, steps] : by_sum) {
      const auto price = [&](std::int64_t value) {
        double total = 0;
        for (const auto& [index, sum] : steps) {
          const double whole = sum.constant + static_cast<double>(sum.scale * value);
          total += forms_[index].least_energy({whole, whole});
        }
        return total;
      };
      if (steps.size() == 1 || !write_price(terms, static_cast<double>(steps.size()), price)) continue;
      for (const auto& [index, sum] : steps) is_replaced_[forms_[index].constraint] = true;
    }
  }

  void replace_slack() {
    for (std::uint32_t index = 0; index < forms_.size(); ++index) {
      const Form& form = forms_[index];
      if (form.use != Form::Use::requirement || form.excludes || form.is_one_hot) continue;
      if (const std::optional<WholeSum> sum = whole_sum(index))
        is_replaced_[form.constraint] = replace_slack_of(index, *sum);
    }
  }

  std::optional<Presolve> finish() && {
    if (std::ranges::count(is_replaced_, true) == 0) return {};
    model::Network& network = result_.network_ = given_;
    network.constraints = std::move(requirements_);
    for (std::size_t index = 0; index < is_replaced_.size(); ++index) {
      if (!is_replaced_[index]) network.constraints.push_back(given_.constraints[index]);
    }
    network.offset += linear_.constant;
    for (std::size_t term = 0; term < linear_.term_count(); ++term)
      network.biases[linear_.factors(term)[0]] -= linear_.coefficient(term);
    network.higher_terms.functions.insert(network.higher_terms.functions.end(), hinges_.begin(), hinges_.end());
    result_.off_ = forms_.off;
    return std::move(result_);
  }

 private:
  // constant + scale * terms
  struct WholeSum {
    Terms terms;
    double constant = 0;
    std::int64_t scale = 1;
  };

  std::optional<WholeSum> whole_sum(std::uint32_t index) const {
    WholeSum sum{.constant = forms_[index].constant};
    for (const model::Term& term : forms_.terms[index]) {
      const Row row = forms_.factors[term.first];
      if (term.degree > 1 || term.coefficient != std::rint(term.coefficient) || std::abs(term.coefficient) > 0x1p30)
        return {};
      sum.constant += term.coefficient * forms_.off[row];
      sum.terms.emplace_back(row, std::llrint(term.coefficient) * (1 - forms_.off[row]));
    }
    if (sum.terms.empty()) return {};
    return sum;
  }

  // The rows that change together with this one.
  model::Range unit_of(Row row) const {
    const model::Group& group = given_.group_of_row(row);
    if (group.domain != model::Domain::categorical) return {row, row + 1};
    const Row first = group.first_row(group.unit_of(row));
    return {first, first + group.rows_per_unit()};
  }

  // There are none if the unit is part of anything else.
  std::vector<Option> options_of(model::Range unit, std::uint32_t requirement) const {
    const bool is_categorical = given_.group_of_row(unit.begin).domain == model::Domain::categorical;
    std::vector<Option> options(is_categorical ? 0 : 1);
    for (Row row = unit.begin; row < unit.end; ++row) {
      if (analysis_.adjacency().degree(row) > 0) return {};
      const int span = 1 - forms_.off[row];
      Option& option = options.emplace_back(Option{row, 0, -given_.biases[row] * span});
      for (const std::uint32_t mention : forms_.mentions[row]) {
        const model::Term& term = forms_.term(mention);
        if (term.form == requirement) {
          option.amount = std::llrint(term.coefficient) * span;
        } else if (!is_categorical || forms_[term.form].use != Form::Use::domain) {
          return {};
        }
      }
    }
    return options;
  }

  bool replace_slack_of(std::uint32_t index, const WholeSum& sum) {
    Slackened found{.limits = forms_[index].bounds + Interval{1, 1} * -sum.constant};
    double values = 1;
    double cells = 0;
    model::Range slack;
    for (const auto& [row, coefficient] : sum.terms) {
      if (slack.contains(row)) continue;
      const model::Range unit = unit_of(row);
      std::vector<Option> options = options_of(unit, index);
      // A bit with a cost is an item to choose, as in a knapsack or a covering, which other methods suit better.
      if (options.empty() || (unit.size() == 1 && !forms_.integer_at(row) && options.back().cost != 0)) {
        found.terms.emplace_back(row, coefficient);
        continue;
      }
      slack = unit;
      const auto [least, most] = std::ranges::minmax(options, {}, &Option::amount);
      values += static_cast<double>(most.amount - least.amount);
      cells += values * static_cast<double>(options.size());
      found.units.push_back(std::move(options));
    }
    if (found.units.empty() || found.terms.empty() || values > most_values || !can_afford(cells)) return false;
    found.scale = normalise(found.terms);
    const SlackCosts costs(found.units);
    const auto price = [&](std::int64_t value) {
      const std::optional<std::int64_t> total = costs.best_within(left_for_slack(found, value));
      return total ? costs.cost_of(*total) : never;
    };
    if (!write_price(found.terms, 1, price)) return false;
    for (const std::vector<Option>& options : found.units) hold(options);
    result_.slackened_.push_back(std::move(found));
    return true;
  }

  // At its first option, and at no cost.
  void hold(const std::vector<Option>& options) {
    Terms others;
    for (const Option& option : options) {
      if (option.row == model::no_index) continue;
      add({{option.row, 1}}, -option.cost, linear_);
      if (&option != &options.front()) others.emplace_back(option.row, 1);
    }
    requirements_.push_back({"", excess_of(others, 0), model::Relation::at_most});
  }

  bool can_afford(double cells) {
    check_interrupt();
    if (cells_ + cells > most_cells_in_all) return false;
    cells_ += cells;
    return true;
  }

  // As limits, a slope and hinges, if it is convex.
  template <typename Price>
  bool write_price(const Terms& terms, double cells_for_each, const Price& price) {
    const auto [lowest, highest] = range_of(terms);
    if (highest - lowest > most_values || !can_afford(static_cast<double>(highest - lowest) * cells_for_each))
      return false;
    std::int64_t first = lowest;
    std::int64_t last = highest;
    while (first <= last && price(first) == never) ++first;
    while (first <= last && price(last) == never) --last;
    if (first > last) return false;
    const double first_slope = first < last ? price(first + 1) - price(first) : 0;
    std::vector<std::pair<std::int64_t, double>> knots;
    double slope = first_slope;
    for (std::int64_t value = first; value < last; ++value) {
      const double rise = price(value + 1) - price(value) - slope;
      if (!std::isfinite(rise) || rise < -rounding_ || knots.size() > most_hinges) return false;
      if (rise > rounding_) slope += knots.emplace_back(value, rise).second;
    }
    linear_.constant += price(first) - first_slope * static_cast<double>(first);
    add(terms, first_slope, linear_);
    for (const auto& [value, rise] : knots) {
      hinges_.push_back({rise, std::make_shared<const model::Function>(
                                   model::Operator::max, std::vector{model::Expression(), excess_of(terms, value)})});
    }
    if (first > lowest) requirements_.push_back({"", excess_of(terms, first), model::Relation::at_least});
    if (last < highest) requirements_.push_back({"", excess_of(terms, last), model::Relation::at_most});
    return true;
  }

  void add(const Terms& terms, double factor, model::Polynomial& polynomial) const {
    for (const auto& [row, coefficient] : terms) {
      const double for_feature = factor * static_cast<double>(coefficient) / (1 - forms_.off[row]);
      polynomial.add_term(for_feature, std::array{row});
      polynomial.constant -= for_feature * forms_.off[row];
    }
  }

  model::Expression excess_of(const Terms& terms, std::int64_t limit) const {
    model::Expression excess;
    excess.polynomial.constant = -static_cast<double>(limit);
    add(terms, 1, excess.polynomial);
    return excess;
  }

  const model::Analysis& analysis_;
  const model::Network& given_;
  const model::Forms& forms_;
  std::vector<bool> is_replaced_;  // for each constraint
  double rounding_;
  double cells_ = 0;
  model::Polynomial linear_;
  std::vector<model::FunctionTerm> hinges_;
  std::vector<model::Constraint> requirements_;
  Presolve result_;
};

std::optional<Presolve> Presolve::of(const model::Analysis& analysis, bool removes_slack) {
  if (analysis.network.constraints.empty()) return {};
  PresolveWriter writer(analysis);
  writer.replace_staircases();
  if (removes_slack) writer.replace_slack();
  return std::move(writer).finish();
}

Features Presolve::with_slack_held(Features features) const {
  for (const Slackened& requirement : slackened_) {
    for (const std::vector<Option>& options : requirement.units) {
      for (const Option& option : options) {
        if (option.row == model::no_index) continue;
        features[option.row] = &option == &options.front() ? std::int8_t{1} : off_[option.row];
      }
    }
  }
  return features;
}

Features Presolve::with_best_slack(Features features) const {
  for (const Slackened& requirement : slackened_) {
    std::int64_t sum = 0;
    for (const auto& [row, coefficient] : requirement.terms) sum += features[row] == 1 ? coefficient : 0;
    const SlackCosts costs(requirement.units);
    const std::optional<std::int64_t> total = costs.best_within(left_for_slack(requirement, sum));
    if (!total || costs.cost_of(*total) == never) continue;
    for (const std::vector<Option>& options : requirement.units) {
      for (const Option& option : options) {
        if (option.row != model::no_index) features[option.row] = off_[option.row];
      }
    }
    costs.write(*total, features);
  }
  return features;
}

}  // namespace nnp::optimise
