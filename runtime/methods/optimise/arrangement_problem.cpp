#include "runtime/methods/optimise/arrangement_problem.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nnp::optimise {
namespace {

using Matrix = std::vector<double>;

constexpr double factor_rounding = 1e-9;

template <typename T>
std::vector<T> transposed_square(const std::vector<T>& matrix, std::size_t size) {
  std::vector<T> result(matrix.size());
  for (std::size_t cell = 0; cell < matrix.size(); ++cell) result[cell] = matrix[cell % size * size + cell / size];
  return result;
}

std::size_t nonzero_count(const Matrix& matrix) { return matrix.size() - std::ranges::count(matrix, 0.0); }

bool is_symmetric(const Matrix& matrix, std::size_t size) {
  return std::ranges::equal(matrix, transposed_square(matrix, size),
                            [](double a, double b) { return std::abs(a - b) <= factor_rounding * std::abs(a); });
}

// Fills in a problem's matrices from the products of rows that make up its energy.
class FactorFinder {
 public:
  static bool suits(const model::MoveGroups& groups) {
    constexpr std::size_t least_size = 8;
    const auto is_other = [](const model::MoveGroup& group) {
      return group.kind != model::MoveGroup::Kind::line && group.kind != model::MoveGroup::Kind::fixed;
    };
    return groups.permutations.size() == 1 && groups.permutations.front().size >= least_size &&
           std::ranges::none_of(groups.list, is_other) && std::ranges::count(groups.is_live, true) == 0;
  }

  FactorFinder(const model::Network& network, const model::MoveGroups& groups, double quantum)
      : size_(groups.permutations.front().size), quantum_(quantum), cells_(network.row_count()) {
    problem_.size = size_;
    problem_.costs = problem_.flows = problem_.distances = Matrix(size_ * size_);
    for (std::uint32_t line = 0; line < size_; ++line) {
      for (std::uint32_t column = 0; const Row row : groups.rows[groups.permutations.front().first_group + line]) {
        cells_[row] = {line, column++};
        problem_.rows.push_back(row);
      }
    }
    for (Row row = 0; row < cells_.size(); ++row)
      problem_.fixed.push_back(is_open(row) ? std::int8_t{0} : groups.list[groups.group_of[row]].feature);
    for (Row row = 0; row < cells_.size(); ++row) add_cost(row, -network.biases[row]);
    for_each_connection(network, [&](Row from, Row to, double weight) {
      if (!is_open(from)) add_cost(to, -weight * problem_.fixed[from]);
      if (is_open(from) && !is_open(to)) add_cost(from, -weight * problem_.fixed[to]);
    });
  }

  // The largest weight fixes one entry of each factor, and those that share its lines or its columns give the others.
  std::optional<ArrangementProblem> from_weights(const model::Network& network) && {
    double largest = 0;
    std::pair<std::size_t, std::size_t> place;
    for_each_weight(network, [&](std::size_t lines, std::size_t columns, double weight) {
      if (std::abs(weight) > std::abs(largest)) largest = weight, place = {lines, columns};
    });
    if (largest == 0) return std::nullopt;
    for_each_weight(network, [&](std::size_t lines, std::size_t columns, double weight) {
      if (columns == place.second) problem_.flows[lines] = weight / quantum_;
      if (lines == place.first) problem_.distances[columns] = weight / largest;
    });
    bool fits = is_symmetric(problem_.flows, size_) && is_symmetric(problem_.distances, size_);
    std::size_t weights = 0;
    for_each_weight(network, [&](std::size_t lines, std::size_t columns, double weight) {
      const double product = problem_.flows[lines] * quantum_ * problem_.distances[columns];
      fits = fits && std::abs(product - weight) <= factor_rounding * std::abs(largest);
      ++weights;
    });
    if (!fits || nonzero_count(problem_.flows) * nonzero_count(problem_.distances) != weights) return std::nullopt;
    return finish();
  }

  // Each table must join two lines, or each two columns, and all must be multiples of one.
  std::optional<ArrangementProblem> from_tables(const model::Network& network) && {
    bool has_weights = false;
    for_each_weight(network, [&](std::size_t, std::size_t, double) { has_weights = true; });
    if (has_weights) return std::nullopt;
    for (const model::TableTerm& term : network.shorthand.tables) {
      check_interrupt();
      add_costs(term);
      if (!add_flow(term)) return std::nullopt;
    }
    if (!reference_) return std::nullopt;
    // Both directions are added up in the factor that is not the same both ways.
    const bool has_symmetric_distances = is_symmetric(problem_.distances, size_);
    if (!has_symmetric_distances && !is_symmetric(problem_.flows, size_)) return std::nullopt;
    Matrix& folded = has_symmetric_distances ? problem_.flows : problem_.distances;
    std::ranges::transform(folded, transposed_square(folded, size_), folded.begin(), std::plus{});
    if (side_ == 1) std::swap(problem_.flows, problem_.distances);
    return finish();
  }

 private:
  using Cell = std::array<std::uint32_t, 2>;  // the line and the column

  // Where the rows of one side of a table lie: all in one line or column, and each at its place along that.
  struct Strip {
    std::uint32_t shared = model::no_index;
    std::vector<std::uint32_t> places;  // no_index for a fixed row
  };

  bool is_open(Row row) const { return cells_[row].has_value(); }

  void add_cost(Row row, double energy) {
    if (is_open(row)) problem_.costs[(*cells_[row])[0] * size_ + (*cells_[row])[1]] += energy / quantum_;
    if (!is_open(row)) problem_.constant += energy / quantum_ * problem_.fixed[row];
  }

  // Calls visit(entry of the flows, entry of the distances, energy) both ways round, for rows that can both be on.
  template <typename Visit>
  void for_each_weight(const model::Network& network, const Visit& visit) const {
    check_interrupt();
    for_each_connection(network, [&](Row from, Row to, double weight) {
      if (weight == 0 || !is_open(from) || !is_open(to)) return;
      const Cell a = *cells_[from];
      const Cell b = *cells_[to];
      if (a[0] == b[0] || a[1] == b[1]) return;
      visit(a[0] * size_ + b[0], a[1] * size_ + b[1], -weight);
      visit(b[0] * size_ + a[0], b[1] * size_ + a[1], -weight);
    });
  }

  // What the table's fixed rows give the others.
  void add_costs(const model::TableTerm& term) {
    const auto energy_at = [&](std::size_t i, std::size_t j) {
      return term.coefficient * (*term.table)[i * term.right.size() + j];
    };
    for (std::size_t i = 0; i < term.left.size(); ++i) {
      const double feature = problem_.fixed[term.left[i]];
      for (std::size_t j = 0; feature != 0 && j < term.right.size(); ++j)
        add_cost(term.right[j], feature * energy_at(i, j));
    }
    for (std::size_t j = 0; j < term.right.size(); ++j) {
      const double feature = problem_.fixed[term.right[j]];
      for (std::size_t i = 0; feature != 0 && i < term.left.size(); ++i) {
        if (is_open(term.left[i])) add_cost(term.left[i], feature * energy_at(i, j));
      }
    }
  }

  std::optional<Strip> strip_of(std::span<const Row> rows) const {
    Strip strip;
    for (const Row row : rows) {
      strip.places.push_back(is_open(row) ? (*cells_[row])[1 - side_] : model::no_index);
      if (!is_open(row)) continue;
      if (strip.shared != model::no_index && strip.shared != (*cells_[row])[side_]) return std::nullopt;
      strip.shared = (*cells_[row])[side_];
    }
    return strip;
  }

  // The table by the places of its rows, without the cells that are never on.
  Matrix laid_out(const model::TableTerm& term, const Strip& left, const Strip& right) const {
    Matrix matrix(size_ * size_);
    const double* cell = term.table->data();
    for (const std::uint32_t a : left.places) {
      for (const std::uint32_t b : right.places) {
        if (const double value = *cell++; a != b && a != model::no_index && b != model::no_index)
          matrix[a * size_ + b] += value;
      }
    }
    return matrix;
  }

  std::optional<double> ratio_to_distances(const Matrix& matrix) const {
    const Matrix& distances = problem_.distances;
    const std::size_t largest =
        std::ranges::max_element(distances, {}, [](double each) { return std::abs(each); }) - distances.begin();
    const double ratio = matrix[largest] / distances[largest];
    const auto agrees = [&](double own, double distance) {
      return std::abs(own - ratio * distance) <= 1e-15 * std::abs(own);
    };
    return std::ranges::equal(matrix, distances, agrees) ? std::optional(ratio) : std::nullopt;
  }

  bool add_flow(const model::TableTerm& term) {
    if (!reference_ && !(strip_of(term.left) && strip_of(term.right))) side_ = 1 - side_;
    const std::optional<Strip> left = strip_of(term.left);
    const std::optional<Strip> right = strip_of(term.right);
    if (!left || !right) return false;
    if (left->shared == model::no_index || right->shared == model::no_index || left->shared == right->shared)
      return true;
    std::optional<double> ratio = 1;
    if (const std::tuple own(term.table.get(), left->places, right->places); own != reference_) {
      Matrix matrix = laid_out(term, *left, *right);
      if (nonzero_count(matrix) == 0) return true;
      if (reference_) {
        ratio = ratio_to_distances(matrix);
      } else {
        reference_ = own;
        problem_.distances = std::move(matrix);
      }
    }
    if (ratio) problem_.flows[left->shared * size_ + right->shared] += term.coefficient * *ratio / quantum_;
    return ratio.has_value();
  }

  // The sparser factor becomes the flows, as the ring of a tour must.
  ArrangementProblem finish() {
    if (nonzero_count(problem_.distances) < nonzero_count(problem_.flows)) {
      std::swap(problem_.flows, problem_.distances);
      problem_.costs = transposed_square(problem_.costs, size_);
      problem_.rows = transposed_square(problem_.rows, size_);
    }
    return std::move(problem_);
  }

  std::size_t size_;
  double quantum_;
  std::vector<std::optional<Cell>> cells_;  // of each row that is not fixed
  ArrangementProblem problem_;
  std::size_t side_ = 0;  // 1 if the tables join columns
  // The table that gave the distances, and the places of its rows.
  std::optional<std::tuple<const Matrix*, std::vector<std::uint32_t>, std::vector<std::uint32_t>>> reference_;
};

}  // namespace

std::optional<ArrangementProblem> ArrangementProblem::of(const Landscape& landscape) {
  if (!FactorFinder::suits(landscape.groups())) return std::nullopt;
  const model::Network& network = landscape.energy.analysis.network;
  auto problem = FactorFinder(network, landscape.groups(), landscape.energy.quantum).from_weights(network);
  if (problem) problem->landscape = &landscape;
  return problem;
}

std::optional<ArrangementProblem> ArrangementProblem::of(const model::Analysis& analysis, double quantum) {
  const model::MoveGroups groups = find_move_groups(analysis, {.tours = false});
  if (!FactorFinder::suits(groups)) return std::nullopt;
  return FactorFinder(analysis.network, groups, quantum).from_tables(analysis.network);
}

Finding ArrangementProblem::finding_at(std::span<const std::uint32_t> columns) const {
  Features features = fixed;
  for (std::size_t line = 0; line < size; ++line) features[rows[line * size + columns[line]]] = 1;
  if (landscape != nullptr) return landscape->finding_at(std::move(features));
  Amount energy = std::llrint(constant);
  for (std::size_t line = 0; line < size; ++line) {
    double own = costs[line * size + columns[line]];
    for (std::size_t other = 0; other < line; ++other) {
      if (const double flow = flows[line * size + other]; flow != 0)
        own += flow * distances[columns[line] * size + columns[other]];
    }
    energy += std::llrint(own);
  }
  return {std::move(features), {.energy = energy}};
}

std::vector<std::uint32_t> ArrangementProblem::columns_of(const Features& features) const {
  std::vector<std::uint32_t> columns;
  for (std::size_t cell = 0; cell < rows.size(); ++cell) {
    if (features[rows[cell]] == 1) columns.push_back(cell % size);
  }
  return columns;
}

// In any column, a line adds no less than if its largest flows met that column's least distances. Each line has some
// column, and each column some line.
double ArrangementProblem::lower_bound() const {
  const auto sorted_lines = [&](const Matrix& matrix, const auto& order) {
    std::vector<Matrix> lines;
    for (std::size_t line = 0; line < size; ++line) {
      Matrix& entries = lines.emplace_back(&matrix[line * size], &matrix[line * size] + size);
      entries.erase(entries.begin() + static_cast<std::ptrdiff_t>(line));
      std::ranges::sort(entries, order);
    }
    return lines;
  };
  const std::vector<Matrix> falling_flows = sorted_lines(flows, std::greater{});
  const std::vector<Matrix> rising_distances = sorted_lines(distances, std::less{});
  Matrix least_in_column(size, std::numeric_limits<double>::infinity());
  double total = constant;
  for (std::size_t line = 0; line < size; ++line) {
    const Matrix& own = falling_flows[line];
    const auto [zeros, after] = std::ranges::equal_range(own, 0.0, std::greater{});
    Matrix least(size);
    for (std::size_t column = 0; column < size; ++column) {
      const auto met = rising_distances[column].begin();
      const double twice = std::inner_product(own.begin(), zeros, met, 0.0) +
                           std::inner_product(after, own.end(), met + (after - own.begin()), 0.0);
      least[column] = costs[line * size + column] + twice / 2;
    }
    std::ranges::transform(least, least_in_column, least_in_column.begin(),
                           [](double a, double b) { return std::min(a, b); });
    total += std::ranges::min(least);
  }
  return std::max(total, std::accumulate(least_in_column.begin(), least_in_column.end(), constant));
}

std::shared_ptr<const Method> make_arrangement_search(const ArrangementProblem& problem) {
  const std::shared_ptr<const Method> tour = make_tour_search(problem);
  return tour ? tour : make_assignment_search(problem);
}

void add_arrangement_search(const Landscape& landscape, Methods& methods) {
  if (const auto problem = ArrangementProblem::of(landscape)) methods.push_back(make_arrangement_search(*problem));
}

}  // namespace nnp::optimise
