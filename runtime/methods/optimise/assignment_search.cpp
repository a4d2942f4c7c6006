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

class SwapWalk {
 public:
  SwapWalk(const ArrangementProblem& problem, std::uint64_t seed)
      : problem_(problem),
        size_(problem.size),
        random_(seed),
        columns_(size_),
        fields_(size_ * size_),
        distances_(size_ * size_),
        free_from_(size_ * size_),
        shifts_(size_) {
    std::iota(columns_.begin(), columns_.end(), 0);
    random_.shuffle(std::span(columns_));
    if (!problem.start.empty()) columns_ = problem.start;
    for (std::size_t cell = 0; cell < size_ * size_; ++cell)
      distances_[cell] = problem.distances[columns_[cell / size_] * size_ + columns_[cell % size_]];
    for (std::size_t line = 0; line < size_; ++line) {
      for (std::size_t other = 0; other < size_; ++other) {
        const double own = problem.costs[line * size_ + columns_[other]];
        fields_[line * size_ + other] = std::inner_product(
            &problem.flows[line * size_], &problem.flows[line * size_] + size_, &distances_[other * size_], own);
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
           2 * problem_.flows[a * size_ + b] * distances_[a * size_ + b];
  }

  void swap(std::size_t a, std::size_t b) {
    for (const std::size_t line : {a, b})
      free_from_[line * size_ + columns_[line]] = steps_ + 2 + random_.below(1 + random_.below(size_));
    for (std::size_t other = 0; other < size_; ++other)
      shifts_[other] = distances_[b * size_ + other] - distances_[a * size_ + other];
    for (std::size_t line = 0; line < size_; ++line) {
      const double flow = problem_.flows[a * size_ + line] - problem_.flows[b * size_ + line];
      double* const fields = &fields_[line * size_];
      for (std::size_t other = 0; other < size_; ++other) fields[other] += flow * shifts_[other];
      std::swap(fields[a], fields[b]);
      std::swap(distances_[line * size_ + a], distances_[line * size_ + b]);
    }
    std::swap_ranges(&distances_[a * size_], &distances_[a * size_] + size_, &distances_[b * size_]);
    std::swap(columns_[a], columns_[b]);
  }

  const ArrangementProblem& problem_;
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
  explicit AssignmentSearch(ArrangementProblem problem) : problem_(std::move(problem)) {}

  double work_per_sweep() const override {
    return steps_per_sweep * (200 + static_cast<double>(problem_.flows.size()));
  }

  Finding run(std::uint64_t seed, Pace& pace) const override {
    SwapWalk walk(problem_, seed);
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
};

}  // namespace

std::shared_ptr<const Method> make_assignment_search(const ArrangementProblem& problem) {
  return std::make_shared<AssignmentSearch>(problem);
}

}  // namespace nnp::optimise
