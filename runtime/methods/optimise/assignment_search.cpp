// Taillard's robust tabu search (1991), for a permutation whose weights are a flow between two lines times a distance
// between their columns.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "runtime/base/random.h"
#include "runtime/methods/optimise/arrangement_problem.h"

namespace nnp::optimise {
namespace {

// Both are symmetric, and their product is in quanta.
struct Factors {
  std::vector<double> flows;
  std::vector<double> distances;
};

// The largest weight fixes one entry of each, and the weights that share its lines or its columns give the others.
std::optional<Factors> factors_of(const ArrangementProblem& problem, const QuantisedEnergy& energy) {
  const std::size_t size = problem.size();
  std::vector<std::uint32_t> cell_of(energy.row_count(), model::no_index);
  for (std::uint32_t cell = 0; cell < size * size; ++cell) cell_of[problem.row_at(cell / size, cell % size)] = cell;
  const auto for_each_weight = [&](const auto& visit) {
    for (std::size_t line = 0; line < size; ++line) {
      check_interrupt();
      for (std::size_t column = 0; column < size; ++column) {
        energy.for_each_coupling(problem.row_at(line, column), [&](Row row, Amount coupling) {
          const std::uint32_t other = cell_of[row];
          const std::size_t other_line = other / static_cast<std::uint32_t>(size);
          const std::size_t other_column = other - other_line * size;
          if (other != model::no_index && other_line != line && other_column != column)
            visit(line * size + other_line, column * size + other_column, static_cast<double>(coupling));
        });
      }
    }
  };
  double largest = 0;
  std::pair<std::size_t, std::size_t> place;
  for_each_weight([&](std::size_t lines, std::size_t columns, double weight) {
    if (std::abs(weight) > std::abs(largest)) largest = weight, place = {lines, columns};
  });
  if (largest == 0) return std::nullopt;
  Factors factors{std::vector<double>(size * size), std::vector<double>(size * size)};
  for_each_weight([&](std::size_t lines, std::size_t columns, double weight) {
    if (columns == place.second) factors.flows[lines] = weight;
    if (lines == place.first) factors.distances[columns] = weight / largest;
  });

  bool fits = true;
  std::size_t weights = 0;
  for_each_weight([&](std::size_t lines, std::size_t columns, double weight) {
    fits = fits && std::abs(factors.flows[lines] * factors.distances[columns] - weight) <= 1e-9 * std::abs(largest);
    ++weights;
  });
  const auto count = [&](const std::vector<double>& matrix) {
    for (std::size_t cell = 0; cell < size * size; ++cell)
      fits = fits && std::abs(matrix[cell] - matrix[cell % size * size + cell / size]) <= 1e-9 * std::abs(matrix[cell]);
    return matrix.size() - std::ranges::count(matrix, 0.0);
  };
  return count(factors.flows) * count(factors.distances) == weights && fits ? std::optional(factors) : std::nullopt;
}

class SwapWalk {
 public:
  SwapWalk(const ArrangementProblem& problem, const Factors& factors, std::uint64_t seed)
      : factors_(factors),
        size_(problem.size()),
        random_(seed),
        columns_(size_),
        fields_(size_ * size_),
        distances_(size_ * size_),
        free_from_(size_ * size_),
        shifts_(size_) {
    std::iota(columns_.begin(), columns_.end(), 0);
    random_.shuffle(std::span(columns_));
    for (std::size_t cell = 0; cell < size_ * size_; ++cell)
      distances_[cell] = factors.distances[columns_[cell / size_] * size_ + columns_[cell % size_]];
    for (std::size_t line = 0; line < size_; ++line) {
      for (std::size_t other = 0; other < size_; ++other) {
        const auto own = static_cast<double>(problem.cost_at(line, columns_[other]));
        fields_[line * size_ + other] = std::inner_product(
            &factors.flows[line * size_], &factors.flows[line * size_] + size_, &distances_[other * size_], own);
      }
    }
    best_ = columns_;
  }

  const std::vector<std::uint32_t>& best() const { return best_; }

  // True if it leads to the best state so far.
  bool step() {
    ++steps_;
    double least = std::numeric_limits<double>::infinity();
    std::pair<std::size_t, std::size_t> chosen{0, 1};
    for (std::size_t line = 0; line < size_; ++line) shifts_[line] = fields_[line * size_ + line];
    for (std::size_t a = 0; a < size_; ++a) {
      for (std::size_t b = a + 1; b < size_; ++b) {
        const double cost = cost_of_swap(a, b);
        if (cost >= least) continue;
        const bool is_tabu =
            std::min(free_from_[a * size_ + columns_[b]], free_from_[b * size_ + columns_[a]]) > steps_;
        if (!is_tabu || cost < -above_best_) least = cost, chosen = {a, b};
      }
    }
    // Now and then a swap at random, so that no region holds the search for ever.
    if (random_.below(steps_between_jolts * size_) == 0) {
      chosen.first = random_.below(size_);
      chosen.second = (chosen.first + 1 + random_.below(size_ - 1)) % size_;
    }
    above_best_ += cost_of_swap(chosen.first, chosen.second);
    swap(chosen.first, chosen.second);
    if (above_best_ >= -QuantisedEnergy::tolerance) return false;
    above_best_ = 0;
    best_ = columns_;
    return true;
  }

 private:
  static constexpr std::size_t steps_between_jolts = 2;

  // With the fields' diagonal in `shifts_`.
  double cost_of_swap(std::size_t a, std::size_t b) const {
    return fields_[a * size_ + b] + fields_[b * size_ + a] - shifts_[a] - shifts_[b] +
           2 * factors_.flows[a * size_ + b] * distances_[a * size_ + b];
  }

  void swap(std::size_t a, std::size_t b) {
    for (const std::size_t line : {a, b})
      free_from_[line * size_ + columns_[line]] = steps_ + 2 + random_.below(1 + random_.below(size_));
    for (std::size_t other = 0; other < size_; ++other)
      shifts_[other] = distances_[b * size_ + other] - distances_[a * size_ + other];
    for (std::size_t line = 0; line < size_; ++line) {
      const double flow = factors_.flows[a * size_ + line] - factors_.flows[b * size_ + line];
      double* const fields = &fields_[line * size_];
      for (std::size_t other = 0; other < size_; ++other) fields[other] += flow * shifts_[other];
      std::swap(fields[a], fields[b]);
      std::swap(distances_[line * size_ + a], distances_[line * size_ + b]);
    }
    std::swap_ranges(&distances_[a * size_], &distances_[a * size_] + size_, &distances_[b * size_]);
    std::swap(columns_[a], columns_[b]);
  }

  const Factors& factors_;
  std::size_t size_;
  Random random_;
  std::vector<std::uint32_t> columns_;
  std::vector<double> fields_;            // [a, b]: what line a would add in the column that line b has
  std::vector<double> distances_;         // between the columns of two lines
  std::vector<std::uint64_t> free_from_;  // [line, column]: the step from which the line may go back there
  std::vector<double> shifts_;
  std::vector<std::uint32_t> best_;
  double above_best_ = 0;
  std::uint64_t steps_ = 0;
};

class AssignmentSearch final : public Method {
 public:
  AssignmentSearch(ArrangementProblem problem, Factors factors)
      : problem_(std::move(problem)), factors_(std::move(factors)) {}

  double work_per_sweep() const override {
    return steps_per_sweep * (200 + static_cast<double>(factors_.flows.size()));
  }

  Finding run(std::uint64_t seed, Pace& pace) const override {
    SwapWalk walk(problem_, factors_, seed);
    Finding best = problem_.finding_at(walk.best());
    while (!pace.is_enough(best.score) && pace.next_sweep()) {
      bool has_improved = false;
      for (int step = 0; step < steps_per_sweep; ++step) has_improved = walk.step() || has_improved;
      if (has_improved) best = problem_.finding_at(walk.best());
    }
    return best;
  }

 private:
  static constexpr int steps_per_sweep = 32;

  ArrangementProblem problem_;
  Factors factors_;
};

}  // namespace

void add_assignment_search(const Landscape& landscape, Methods& methods) {
  std::optional<ArrangementProblem> problem = ArrangementProblem::of(landscape);
  if (!problem || landscape.groups().permutations.front().is_tour()) return;
  std::optional<Factors> factors = factors_of(*problem, landscape.energy);
  if (factors) methods.push_back(std::make_shared<AssignmentSearch>(*std::move(problem), *std::move(factors)));
}

}  // namespace nnp::optimise
