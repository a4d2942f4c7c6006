#include "runtime/methods/optimise/qubo.h"

#include <numeric>

#include "compiler/diagnostics/error.h"
#include "compiler/model/analysis/weight_step.h"
#include "compiler/model/builder.h"
#include "runtime/base/interrupt.h"
#include "runtime/methods/optimise/qubo_energy.h"
#include "runtime/methods/optimise/solve.h"
#include "runtime/methods/optimise/unlimited.h"

namespace nnp::optimise {
namespace {

using model::Domain;
using model::Relation;
using model::Row;

double common_step(const BinaryTerms& terms, const std::string& name) {
  model::Network coefficients;
  coefficients.add_group({.dimensions = {{.size = static_cast<std::uint32_t>(terms.size())}}});
  std::ranges::transform(terms, coefficients.biases.begin(), [](const auto& term) { return term.second; });
  const auto is_whole = [](double number) { return number == std::rint(number) && std::abs(number) <= 0x1p53; };
  if (std::ranges::all_of(coefficients.biases, is_whole)) {
    std::int64_t divisor = 0;
    for (const double coefficient : coefficients.biases) divisor = std::gcd(divisor, std::llrint(coefficient));
    return std::max(static_cast<double>(divisor), 1.0);
  }
  const std::optional<model::WeightStep> step = model::find_weight_step(coefficients);
  if (!step) fail("a QUBO needs the coefficients of `{}` to share a step, such as 0.01; round them", name);
  return step->step;
}

// All that the constraints say of one sum of whole numbers.
struct SumRules {
  double low = -unlimited;
  double high = unlimited;
  std::vector<double> forbidden;
  std::map<double, double> steps;  // what preferences add where the sum is above each number
  double stakes = 0;               // their penalties together
};

class Reducer {
 public:
  Reducer(const model::Network& network, std::optional<double> penalty, const Context& context)
      : given_(network),
        whole_(model::multiplied_out({std::shared_ptr<void>(), &network}, check_interrupt)),
        network_(*whole_),
        context_(context),
        objective_(binary(network_.higher_terms)),
        ample_penalty_(penalty),
        energy_(network.row_count()) {
    for (Row row = 0; row < network_.row_count(); ++row) add_binary(objective_, {row}, -network_.biases[row]);
    model::for_each_connection(network_,
                               [&](Row from, Row to, double weight) { add_binary(objective_, {from, to}, -weight); });
    range_ = objective_.highest() - objective_.lowest();
    double terms = objective_.size();
    for (const model::Group& group : network_.groups) note_domains(group);
    for (const model::Constraint& constraint : network_.constraints) {
      note(constraint);
      range_ += constraint.penalty.value_or(0);
      terms += constraint.penalty ? 1 : 0;
    }
    mean_term_ = range_ == 0 ? 1 : range_ / terms;
    margin_ = mean_term_ > 1 ? std::ceil(mean_term_) : mean_term_;

    energy_.add_objective(objective_);
    const std::vector<std::array<double, 2>> costs = repair_costs();
    for (const auto& [sum, rules] : sums_) {
      check_interrupt();
      std::map<double, double> steps = rules.steps;
      for (const double value : rules.forbidden) {
        steps[value - 1] += ample_penalty();
        steps[value] -= ample_penalty();
      }
      energy_.add_steps(sum, steps);
      if (rules.low <= sum.lowest() && rules.high >= sum.highest()) continue;
      const double repair = penalty ? unlimited : dearest_repair(sum, rules, costs);
      energy_.add_limits(sum, rules.low, rules.high, std::isinf(repair) ? ample_penalty() : repair + margin_);
    }
  }

  model::Network finish() && {
    const std::vector<model::Edge> energy = energy_.finish();
    double magnitude = 0;
    for (const model::Edge& term : energy) magnitude += std::abs(term.weight);
    if (range_ > 0 && !(0x1p-53 * magnitude <= mean_term_)) {
      fail(
          "the QUBO's penalties are so large that its objective is lost in rounding; give a smaller `penalty`, or "
          "round the constraints' coefficients to fewer digits");
    }
    model::Network qubo{.name = network_.name, .offset = network_.offset, .maximizes = network_.maximizes};
    for (model::Group group : network_.groups) {
      if (group.domain == Domain::categorical || group.domain == Domain::integer)
        group.dimensions.push_back({group.rows_per_unit(), {group.values.begin(), group.values.end()}});
      group.domain = Domain::binary;
      group.values.clear();
      group.digits = {};
      qubo.add_group(std::move(group));
    }
    model::Group helpers{
        .name = "helper", .role = model::Role::hidden, .dimensions = {{energy_.row_count() - qubo.row_count()}}};
    while (qubo.find_group(helpers.name)) helpers.name += '_';
    if (energy_.row_count() > qubo.row_count()) qubo.add_group(std::move(helpers));

    for (const auto [from, to, coefficient] : energy) {
      if (from == QuadraticTerms::no_row) {
        qubo.offset += coefficient;
      } else if (to == QuadraticTerms::no_row) {
        qubo.biases[from] = -coefficient;
      } else {
        qubo.edges.push_back({from, to, -coefficient});
      }
    }
    return qubo;
  }

 private:
  // A spin is 2x - 1. The rows before `first` are binary already.
  void add_binary(BinaryTerms& terms, Rows rows, double coefficient, std::size_t first = 0) const {
    const auto is_spin = [&](Row row) { return network_.group_of_row(row).domain == Domain::spin; };
    const auto spin = std::find_if(rows.begin() + static_cast<std::ptrdiff_t>(first), rows.end(), is_spin);
    if (spin == rows.end()) return terms.add(rows, coefficient);
    check_interrupt();
    check_qubo_size(terms.size() + std::exp2(static_cast<double>(std::count_if(spin, rows.end(), is_spin))));
    const std::size_t place = spin - rows.begin();
    add_binary(terms, rows, 2 * coefficient, place + 1);
    rows.erase(spin);
    add_binary(terms, std::move(rows), -coefficient, place);
  }

  BinaryTerms binary(const model::Expression& expression) const {
    if (!expression.functions.empty()) {
      throw Error(text("`{}` has an `abs`, a `minimum` or a `maximum`, which a QUBO cannot hold", network_.name))
          .with_note("`solve` and `anneal` take the network as it is");
    }
    const model::Polynomial& polynomial = expression.polynomial;
    BinaryTerms terms;
    terms.add({}, polynomial.constant);
    for (std::size_t term = 0; term < polynomial.term_count(); ++term) {
      const std::span<const Row> rows = polynomial.factors(term);
      add_binary(terms, {rows.begin(), rows.end()}, polynomial.coefficient(term));
    }
    return terms;
  }

  void note_domains(const model::Group& group) {
    if (group.domain != Domain::categorical) return;
    for (Row first = group.rows.begin; first < group.rows.end; first += group.rows_per_unit()) {
      BinaryTerms count;
      for (Row row = first; row < first + group.rows_per_unit(); ++row) count.add({row}, 1);
      sums_[count] = {.low = 1, .high = 1};
    }
  }

  // Its sum is brought to whole numbers of which the first is positive, so that all the constraints on it meet.
  void note(const model::Constraint& constraint) {
    BinaryTerms terms = binary(constraint.difference);
    const double constant = terms.size() > 0 && terms.begin()->first.empty() ? terms.begin()->second : 0;
    terms.add({}, -constant);
    const double sign = terms.size() > 0 && terms.begin()->second < 0 ? -1 : 1;
    const double step = sign * common_step(terms, constraint.name);
    BinaryTerms sum;
    for (const auto& [rows, coefficient] : terms) sum.add(rows, std::rint(coefficient / step));
    double bound = -constant / step;
    if (std::abs((bound - std::rint(bound)) * step) <= rounding_tolerance(constraint.difference))
      bound = std::rint(bound);

    // A bound may be too far away for the next whole number to differ from it.
    bound = std::clamp(bound, sum.lowest() - 1, sum.highest() + 1);
    const double low =
        constraint.relation == (sign > 0 ? Relation::at_most : Relation::at_least) ? -unlimited : std::ceil(bound);
    const double high =
        constraint.relation == (sign > 0 ? Relation::at_least : Relation::at_most) ? unlimited : std::floor(bound);
    const bool excludes = constraint.relation == Relation::not_equal;
    SumRules& rules = sums_[sum];
    if (constraint.penalty) {
      const double inside = excludes ? *constraint.penalty : -*constraint.penalty;
      if (!excludes) rules.steps[-unlimited] -= inside;
      rules.steps[low - 1] += inside;
      rules.steps[high] -= inside;
      rules.stakes += *constraint.penalty;
    } else if (!excludes) {
      rules.low = std::max(rules.low, low);
      rules.high = std::min(rules.high, high);
    } else if (low == high && sum.lowest() <= low && low <= sum.highest()) {
      rules.forbidden.push_back(low);
    }
  }

  // For each row, the most that turning it off and turning it on can cost. That is unlimited if it may take some
  // requirement further from holding.
  std::vector<std::array<double, 2>> repair_costs() const {
    std::vector<std::array<double, 2>> costs(network_.row_count());
    for (const auto& [rows, coefficient] : objective_) {
      for (const Row row : rows) {
        costs[row][0] += rows.size() == 1 ? -coefficient : std::max(-coefficient, 0.0);
        costs[row][1] += rows.size() == 1 ? coefficient : std::max(coefficient, 0.0);
      }
    }
    for (const auto& [sum, rules] : sums_) {
      const double falling = rules.low > sum.lowest() || !rules.forbidden.empty() ? unlimited : rules.stakes;
      const double rising = rules.high < sum.highest() || !rules.forbidden.empty() ? unlimited : rules.stakes;
      for (const auto& [rows, coefficient] : sum) {
        for (const Row row : rows) {
          costs[row][0] += coefficient > 0 ? falling : rising;
          costs[row][1] += coefficient > 0 ? rising : falling;
        }
      }
    }
    return costs;
  }

  // Any state that breaks the limits has a flip that brings it nearer, harms no other requirement, and costs no more
  // than this. With a penalty above it, no such state is the lowest.
  static double dearest_repair(const BinaryTerms& sum, const SumRules& rules,
                               std::span<const std::array<double, 2>> costs) {
    const bool is_too_high = rules.high < sum.highest();
    std::vector<std::pair<double, double>> flips;  // the cost, and how far it moves the sum
    for (const auto& [rows, coefficient] : sum) {
      if (rows.size() > 1) return unlimited;
      flips.emplace_back(costs[rows[0]][(coefficient > 0) == is_too_high ? 0 : 1], std::abs(coefficient));
    }
    std::ranges::sort(flips, std::greater{});
    // The dearest flips alone cannot take the sum past its limit, until they add up to more than this.
    double room = is_too_high ? rules.high - sum.lowest() : sum.highest() - rules.low;
    for (const auto [cost, size] : flips) {
      room -= size;
      if (room < 0) return std::max(cost, 0.0);
    }
    return unlimited;
  }

  // With this added, no state is as low as the best feasible one that a search finds.
  double ample_penalty() {
    if (ample_penalty_) return *ample_penalty_;
    double gap = range_;
    if (range_ > 0) {
      const Solution found = solve(model::Analysis(given_, check_interrupt), {}, context_);
      check_interrupt();
      if (found.feasible) gap = found.energy - network_.offset - objective_.lowest();
    }
    return ample_penalty_.emplace(gap + margin_);
  }

  const model::Network& given_;
  std::shared_ptr<const model::Network> whole_;
  const model::Network& network_;  // multiplied out
  const Context& context_;
  BinaryTerms objective_;
  std::map<BinaryTerms, SumRules> sums_;
  double range_ = 0;  // of the objective, with the preferences
  double mean_term_ = 1;
  double margin_ = 1;  // by which a penalty is above what is needed
  std::optional<double> ample_penalty_;
  QuboEnergy energy_;
};

}  // namespace

model::Network to_qubo(const model::Network& network, std::optional<double> penalty, const Context& context) {
  if (network.has_domain(Domain::gaussian)) fail("`{}` has gaussian units, which a QUBO cannot hold", network.name);
  return Reducer(network, penalty, context).finish();
}

}  // namespace nnp::optimise
