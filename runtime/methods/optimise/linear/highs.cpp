#include "runtime/methods/optimise/linear/highs.h"

#include <Highs.h>

#include <algorithm>
#include <cmath>

namespace nnp::optimise {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// HiGHS takes a column for whole when it is within this.
constexpr double tolerance = 1e-7;
// With coefficients further apart, such a slip in one could outweigh another, and its bounds are not believed.
constexpr double widest_spread = 1e6;

// The sizes of those that are not zero.
struct Spread {
  void add(double coefficient) {
    if (coefficient == 0) return;
    least = std::min(least, std::abs(coefficient));
    most = std::max(most, std::abs(coefficient));
  }
  // A power of two that brings them to either side of 1, where the tolerances are meant to work.
  double scale() const { return most == 0 ? 1 : std::ldexp(1, -(std::ilogb(least) + std::ilogb(most)) / 2); }
  bool is_narrow() const { return most <= widest_spread * least; }

  double least = infinity;
  double most = 0;
};

class Solver {
 public:
  Solver(const LinearProgram& program, bool keeps_whole, const Stops& stops) {
    HighsLp model;
    for (const LinearProgram::Column& column : program.columns) costs.add(column.cost);
    for (const auto& [cost, range, is_whole] : program.columns) {
      model.col_cost_.push_back(cost * costs.scale());
      model.col_lower_.push_back(range.low);
      model.col_upper_.push_back(range.high);
      if (is_whole) widest_range = std::max(widest_range, range.high);
      if (keeps_whole) model.integrality_.push_back(is_whole ? HighsVarType::kInteger : HighsVarType::kContinuous);
    }
    HighsSparseMatrix& matrix = model.a_matrix_;
    matrix.format_ = MatrixFormat::kRowwise;
    for (std::size_t sum = 0; sum < program.limits.size(); ++sum) {
      Spread spread;
      for (const auto [column, coefficient] : program.sums[sum]) spread.add(coefficient);
      is_well_scaled = is_well_scaled && spread.is_narrow();
      // Whole coefficients stay so, for the sake of the cuts.
      const double scale = scales.emplace_back(spread.least >= 1 && spread.most <= widest_spread ? 1 : spread.scale());
      for (const auto [column, coefficient] : program.sums[sum]) {
        matrix.index_.push_back(static_cast<HighsInt>(column));
        matrix.value_.push_back(coefficient * scale);
      }
      matrix.start_.push_back(static_cast<HighsInt>(matrix.index_.size()));
      model.row_lower_.push_back(program.limits[sum].low * scale);
      model.row_upper_.push_back(program.limits[sum].high * scale);
    }
    model.num_col_ = static_cast<HighsInt>(program.columns.size());
    model.num_row_ = static_cast<HighsInt>(program.limits.size());
    highs.setOptionValue("output_flag", false);
    highs.setOptionValue("threads", 1);
    if (stops.deadline) {
      const std::chrono::duration<double> left = *stops.deadline - Clock::now();
      highs.setOptionValue("time_limit", std::max(left.count(), 0.0));
    }
    is_loaded_ = highs.passModel(std::move(model)) != HighsStatus::kError;
  }

  template <typename ShouldStop>
  HighsModelStatus run(HighsCallbackType moment, const ShouldStop& should_stop) {
    highs.setCallback([&](int, const std::string&, const HighsCallbackOutput* so_far, HighsCallbackInput* reply,
                          void*) { reply->user_interrupt = should_stop(*so_far); });
    highs.startCallback(moment);
    return is_loaded_ && highs.run() != HighsStatus::kError ? highs.getModelStatus() : HighsModelStatus::kSolveError;
  }

  Highs highs;
  Spread costs;
  std::vector<double> scales;  // of each sum
  double widest_range = 0;     // of a whole column
  bool is_well_scaled = true;

 private:
  bool is_loaded_ = false;
};

// Presolve takes out the columns that are fixed.
double work_per_pivot(const LinearProgram& program) {
  const auto is_free = [](const LinearProgram::Column& column) { return column.range.low < column.range.high; };
  const auto entries = std::ranges::count_if(
      program.sums.items(), [&](const LinearProgram::Entry& entry) { return is_free(program.columns[entry.column]); });
  return 8000 + 8 * static_cast<double>(program.limits.size() + std::ranges::count_if(program.columns, is_free)) +
         1.5 * static_cast<double>(entries);
}

}  // namespace

double likely_simplex_work(const LinearProgram& program) {
  return work_per_pivot(program) * static_cast<double>(std::min(program.limits.size(), program.columns.size()));
}

std::optional<BestMultipliers> best_multipliers(const LinearProgram& program, double work, const Stops& stops) {
  const double pivots = work / work_per_pivot(program);
  if (likely_simplex_work(program) > work) return {};
  Solver solver(program, false, stops);
  solver.highs.setOptionValue("solver", "simplex");
  const HighsModelStatus status = solver.run(kCallbackSimplexInterrupt, [&](const HighsCallbackOutput& so_far) {
    return so_far.simplex_iteration_count > pivots || stops.are_due();
  });
  if (status != HighsModelStatus::kOptimal) return {};
  std::vector<double> multipliers = solver.highs.getSolution().row_dual;
  for (std::size_t sum = 0; sum < multipliers.size(); ++sum)
    multipliers[sum] *= -solver.scales[sum] / solver.costs.scale();
  return BestMultipliers{std::move(multipliers),
                         solver.highs.getInfo().simplex_iteration_count * work_per_pivot(program)};
}

Branching branch_and_cut(const LinearProgram& program, double cutoff, double work, const Stops& stops) {
  // Cuts, presolve and the tree cost more than the pivots do.
  const double work_for_each = 4 * work_per_pivot(program);
  constexpr double pivots_for_a_look = 4;
  constexpr double pivots_for_a_round_of_cuts = 20;
  Solver solver(program, true, stops);
  Highs& highs = solver.highs;
  const double scale = solver.costs.scale();
  highs.setOptionValue("mip_rel_gap", 0.0);
  highs.setOptionValue("mip_feasibility_tolerance", tolerance);
  highs.setOptionValue("objective_bound", (cutoff - program.constant) * scale);
  // HiGHS cannot be stopped during strong branching, nor while these heuristics solve smaller programs.
  highs.setOptionValue("mip_pscost_minreliable", 0);
  for (const char* const heuristic : {"rins", "rens", "root_reduced_cost", "feasibility_jump"})
    highs.setOptionValue(std::string("mip_heuristic_run_") + heuristic, false);

  Branching found;
  double looks = 0;
  const HighsModelStatus status = solver.run(kCallbackMipInterrupt, [&](const HighsCallbackOutput& so_far) {
    looks += so_far.mip_node_count == 0 ? pivots_for_a_round_of_cuts : pivots_for_a_look;
    const double pivots = static_cast<double>(so_far.mip_total_lp_iterations) + looks;
    found.work = std::max(found.work, work_for_each * pivots);
    return found.work > work || stops.are_due();
  });
  const bool is_empty = status == HighsModelStatus::kInfeasible;
  const bool was_stopped = status == HighsModelStatus::kInterrupt || status == HighsModelStatus::kTimeLimit;
  found.is_through = !was_stopped;
  if (highs.getSolution().value_valid) found.solution = highs.getSolution().col_value;
  const bool has_bound = is_empty || was_stopped || status == HighsModelStatus::kOptimal;
  if (!solver.is_well_scaled || solver.widest_range > widest_spread || !has_bound) return found;
  const double bound = is_empty ? infinity : highs.getInfo().mip_dual_bound / scale + program.constant;
  if (std::isnan(bound)) return found;
  found.bound = std::min(bound, cutoff) - tolerance * (10 * solver.costs.most + (10 + solver.widest_range) / scale);
  return found;
}

}  // namespace nnp::optimise
