#pragma once

#include <optional>

#include "runtime/methods/optimise/method.h"

namespace nnp::optimise {

// A problem that is one permutation and nothing else: each line takes a column of its own. Its energy is a cost for
// each line in its column, and for each two lines the flow between them times the distance between their columns. A
// tour is one whose flows make a ring. All matrices are [size, size], and energies are in quanta.
struct ArrangementProblem {
  // From the weights, however they were written.
  static std::optional<ArrangementProblem> of(const Landscape& landscape);
  // From the tables of a network's shorthand.
  static std::optional<ArrangementProblem> of(const model::Analysis& analysis, double quantum);

  Finding finding_at(std::span<const std::uint32_t> columns) const;
  // Of a feasible state.
  std::vector<std::uint32_t> columns_of(const Features& features) const;
  // After Gilmore and Lawler.
  double lower_bound() const;

  std::size_t size = 0;
  std::vector<Row> rows;
  Features fixed;  // and off in the square
  double constant = 0;
  std::vector<double> costs;
  std::vector<double> flows;  // these two are symmetric, with zeros on the diagonal
  std::vector<double> distances;
  std::vector<std::uint32_t> start;      // the column of each line, if a search is not to start at random
  const Landscape* landscape = nullptr;  // which scores the findings, if there is one
};

// Null unless it is a round trip.
std::shared_ptr<const Method> make_tour_search(const ArrangementProblem& problem);
std::shared_ptr<const Method> make_assignment_search(const ArrangementProblem& problem);
// Whichever of those suits it.
std::shared_ptr<const Method> make_arrangement_search(const ArrangementProblem& problem);

}  // namespace nnp::optimise
