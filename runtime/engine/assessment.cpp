#include "runtime/engine/assessment.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/model/analysis/forms.h"
#include "compiler/model/rows.h"
#include "runtime/array/vectors.h"
#include "runtime/base/interrupt.h"

namespace nnp::engine {
namespace {

// States are taken this many at a time, side by side, so that each weight is read once for all of them.
constexpr std::size_t batch = 8;

struct Lanes {
  Lanes(double number = 0) { values.fill(number); }

  template <typename Combine>
  Lanes with(const Lanes& other, const Combine& combine) const {
    Lanes result;
    for (std::size_t lane = 0; lane < batch; ++lane) result.values[lane] = combine(values[lane], other.values[lane]);
    return result;
  }

  friend Lanes operator+(const Lanes& a, const Lanes& b) { return a.with(b, std::plus{}); }
  friend Lanes operator*(const Lanes& a, const Lanes& b) { return a.with(b, std::multiplies{}); }
  friend Lanes min(const Lanes& a, const Lanes& b) {
    return a.with(b, [](double x, double y) { return x < y ? x : y; });
  }
  friend Lanes max(const Lanes& a, const Lanes& b) {
    return a.with(b, [](double x, double y) { return x > y ? x : y; });
  }
  friend Lanes abs(const Lanes& a) {
    return a.with(a, [](double x, double) { return std::abs(x); });
  }

  std::array<double, batch> values;
};

std::vector<model::Interval> bounds_of_constraints(const model::Network& network) {
  std::vector<model::Interval> bounds(network.constraints.size());
  std::ranges::transform(network.constraints, bounds.begin(), model::bounds_of);
  return bounds;
}

class Batch {
 public:
  explicit Batch(const model::Network& network)
      : network_(network),
        state_(network.unit_count()),
        features_(network.row_count()),
        values_(network.shorthand.unequal.empty() ? 0 : network.unit_count()) {}

  void load(const Array& states, std::size_t first, std::size_t count) {
    check_interrupt();
    count_ = count;
    for (std::size_t lane = 0; lane < count; ++lane) {
      states.copy_to((first + lane) * state_.size(), state_);
      for (std::size_t unit = 0; unit < values_.size(); ++unit) values_[unit].values[lane] = state_[unit];
      model::Row row = 0;
      for_each_feature(network_, state_, [&](double feature) { features_[row++].values[lane] = feature; });
    }
  }

  // The sum of b x + w x x, less x^2 / 2 for gaussian units.
  Lanes harmony() const {
    Lanes total;
    auto edge = network_.edges.begin();
    for (const model::Group& group : network_.groups) {
      for (model::Row row = group.rows.begin; row < group.rows.end; ++row) {
        Lanes field = network_.biases[row];
        if (group.domain == model::Domain::gaussian) field = field + features_[row] * -0.5;
        for (; edge != network_.edges.end() && edge->from == row; ++edge)
          field = field + features_[edge->to] * edge->weight;
        total = total + features_[row] * field;
      }
    }
    for (const model::DenseBlock& block : network_.blocks) {
      for (model::Row row = block.rows.begin; row < block.rows.end; ++row) {
        const double* weights = &block.weights[std::size_t{row - block.rows.begin} * block.columns.size()];
        Lanes field;
        for (model::Row column = std::max(row + 1, block.columns.begin); column < block.columns.end; ++column) {
          field = field + features_[column] * weights[column - block.columns.begin];
        }
        total = total + features_[row] * field;
      }
    }
    for (const model::TableTerm& term : network_.shorthand.tables) total = total + value_of(term) * -1;
    return total;
  }

  Lanes value_of(const model::TableTerm& term) const {
    Lanes sum;
    for (std::size_t line = 0; line < term.left.size(); ++line) {
      const Lanes& feature = features_[term.left[line]];
      if (feature.values == Lanes().values) continue;
      const double* cell = &(*term.table)[line * term.right.size()];
      Lanes field;
      for (const model::Row row : term.right) field = field + features_[row] * (term.coefficient * *cell++);
      sum = sum + feature * field;
    }
    return sum;
  }

  Lanes agreement_of(const model::Unequal& pair) const {
    return values_[pair.first].with(values_[pair.second], [](double a, double b) { return a < b || a > b ? 0 : 1; });
  }

  Lanes value_of(const model::Expression& expression) const {
    return evaluate(expression, [&](const model::Polynomial& polynomial) {
      Lanes sum = polynomial.constant;
      for (std::size_t term = 0; term < polynomial.term_count(); ++term) {
        const std::span<const model::Row> rows = polynomial.factors(term);
        Lanes product = features_[rows.front()];
        for (const model::Row row : rows.subspan(1)) product = product * features_[row];
        sum = sum + product * polynomial.coefficient(term);
      }
      return sum;
    });
  }

  // Calls visit(lane, constraint).
  template <typename Visit>
  void for_each_broken(std::span<const model::Interval> bounds, const Visit& visit) const {
    auto pair = network_.shorthand.unequal.begin();
    for (std::size_t index = 0; index < bounds.size(); ++index) {
      const model::Constraint& constraint = network_.constraints[index];
      const bool is_short = pair != network_.shorthand.unequal.end() && pair->constraint == index;
      const Lanes differences = is_short ? agreement_of(*pair++) : value_of(constraint.difference);
      for (std::size_t lane = 0; lane < count_; ++lane) {
        const double difference = differences.values[lane];
        const bool is_inside = bounds[index].low <= difference && difference <= bounds[index].high;
        if (is_inside == (constraint.relation == model::Relation::not_equal)) visit(lane, index);
      }
    }
  }

 private:
  const model::Network& network_;
  std::vector<double> state_;
  std::vector<Lanes> features_;
  std::vector<Lanes> values_;  // of the units, where some are required to differ
  std::size_t count_ = 0;
};

std::size_t state_count(const Array& states) {
  return element_count(std::span(states.shape()).first(states.rank() - 1));
}

}  // namespace

Assessment assess(const model::Network& network, const Array& states, const Context& context, Offset offset) {
  const std::size_t count = state_count(states);
  Assessment result{std::vector<double>(count), std::vector<std::uint8_t>(count, 1)};
  const std::vector<model::Interval> bounds = bounds_of_constraints(network);
  const bool has_requirements =
      !std::ranges::all_of(network.constraints, [](const auto& each) { return each.penalty.has_value(); });
  const double start = offset == Offset::counted ? network.offset : 0;
  const std::size_t per_task = batch * (1 + 4096 / (network.unit_count() + 1));
  parallel_for(context, (count + per_task - 1) / per_task, [&](std::size_t task, std::size_t) {
    Batch together(network);
    for (std::size_t first = task * per_task; first < std::min(count, (task + 1) * per_task); first += batch) {
      const std::size_t lanes = std::min(batch, count - first);
      together.load(states, first, lanes);
      const Lanes harmony = in_vectors([&](auto) { return together.harmony(); });
      const Lanes higher = together.value_of(network.higher_terms);
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        result.energies[first + lane] = start - harmony.values[lane] + higher.values[lane];
        if (has_requirements && std::isnan(result.energies[first + lane])) result.feasible[first + lane] = 0;
      }
      together.for_each_broken(bounds, [&](std::size_t lane, std::size_t constraint) {
        const std::optional<double>& penalty = network.constraints[constraint].penalty;
        result.energies[first + lane] += penalty.value_or(0);
        if (!penalty) result.feasible[first + lane] = 0;
      });
    }
  });
  return result;
}

void for_each_broken(const model::Network& network, const Array& states,
                     const std::function<void(std::size_t, std::size_t)>& visit) {
  const std::vector<model::Interval> bounds = bounds_of_constraints(network);
  Batch together(network);
  for (std::size_t first = 0, count = state_count(states); first < count; first += batch) {
    together.load(states, first, std::min(batch, count - first));
    together.for_each_broken(bounds,
                             [&](std::size_t lane, std::size_t constraint) { visit(first + lane, constraint); });
  }
}

std::vector<std::string> violations(const model::Network& network, std::span<const double> state, bool soft) {
  std::vector<std::string> names;
  for_each_broken(network, Array({state.size()}, {state.begin(), state.end()}), [&](std::size_t, std::size_t index) {
    const model::Constraint& constraint = network.constraints[index];
    if (constraint.penalty.has_value() == soft) names.push_back(constraint.name);
  });
  return names;
}

std::vector<double> features_of(const model::Network& network, std::span<const double> state) {
  std::vector<double> features;
  features.reserve(network.row_count());
  for_each_feature(network, state, [&](double feature) { features.push_back(feature); });
  return features;
}

}  // namespace nnp::engine
