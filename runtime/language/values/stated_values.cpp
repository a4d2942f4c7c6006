#include "runtime/language/values/stated_values.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/base/interrupt.h"

namespace nnp::language {
namespace {

// Columns of one length, which is that of the first that is read.
class StatedTable {
 public:
  explicit StatedTable(const Record& table) : table_(table) {}

  std::vector<Value> items(std::string_view name) { return to_list(column(name)).items; }

  std::vector<double> numbers(std::string_view name, std::optional<double> usual = {}) {
    if (usual && !table_.find(name)) return std::vector(length_.value_or(0), *usual);
    return column(name).array().to_vector();
  }

  // Whole numbers from 0, below `limit`.
  std::vector<double> positions(std::string_view name, double limit, std::optional<double> usual = {}) {
    std::vector<double> values = numbers(name, usual);
    for (const double value : values) {
      if (value >= 0 && value < limit && value == std::rint(value)) continue;
      fail("`{}` must be whole numbers from 0 and below {}, but it has {}", name, limit, number_text(value));
    }
    return values;
  }

 private:
  const Value& column(std::string_view name) {
    const Value* found = table_.find(name);
    if (!found) fail("this record needs the field `{}`", name);
    const Shape shape = shape_of(*found);
    if (shape.size() != 1) fail("`{}` must be a vector, but it is {}", name, found->description());
    if (shape[0] != length_.value_or(shape[0])) fail("`{}` has {} items, but others have {}", name, shape[0], *length_);
    length_ = shape[0];
    return *found;
  }

  const Record& table_;
  std::optional<std::size_t> length_;
};

}  // namespace

void read_variables(const Record& table, io::StatedProblem& problem) {
  using Kind = io::StatedProblem::Kind;
  StatedTable columns(table);
  const std::vector<Value> names = columns.items("name");
  problem.is_over_values = table.find("cases") != nullptr;
  if (problem.is_over_values) {
    constexpr double most_cases = 1e8;  // as many as a network may have rows
    const std::vector<double> cases = columns.positions("cases", most_cases);
    if (std::reduce(cases.begin(), cases.end()) > most_cases) fail("there are over {:.0f} cases in all", most_cases);
    for (std::size_t at = 0; at < names.size(); ++at) {
      if (cases[at] == 0) fail("`{}` has no cases", names[at].string());
      problem.variables.push_back({names[at].string(), Kind::integer, 0, cases[at] - 1});
    }
    return;
  }
  const std::vector<Value> kinds = columns.items("kind");
  const std::vector<double> low = columns.numbers("low", 0);
  const std::vector<double> high = columns.numbers("high", io::no_bound);
  for (std::size_t at = 0; at < names.size(); ++at) {
    const std::string& name = names[at].string();
    const std::string& kind = kinds[at].string();
    if (kind == "binary") {
      problem.variables.push_back({name, Kind::integer, 0, 1});
    } else if (kind == "spin") {
      problem.variables.push_back({name, Kind::spin, -1, 1});
    } else if (kind == "integer" || kind == "real") {
      problem.variables.push_back({name, kind == "real" ? Kind::continuous : Kind::integer, low[at], high[at]});
    } else {
      fail("the kind of `{}` must be binary, spin, integer or real, but it is {:?}", name, kind);
    }
  }
}

void read_constraints(const Record& table, io::StatedProblem& problem) {
  StatedTable columns(table);
  const std::vector<Value> names = columns.items("name");
  const std::vector<double> low = columns.numbers("low", -io::no_bound);
  const std::vector<double> high = columns.numbers("high", io::no_bound);
  const std::vector<double> weights = columns.numbers("weight", io::no_bound);
  const std::vector<double> exponents = columns.positions("exponent", 3, 0);
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (!(weights[at] >= 0))
      fail("the weight of `{}` is {}, but it must be 0 or more", names[at].string(), weights[at]);
    problem.constraints.push_back({.name = names[at].string(),
                                   .low = low[at],
                                   .high = high[at],
                                   .weight = std::isinf(weights[at]) ? std::nullopt : std::optional(weights[at]),
                                   .exponent = static_cast<int>(exponents[at])});
  }
}

void read_terms(const Record& table, io::StatedProblem& problem) {
  auto limit = static_cast<double>(problem.variables.size());
  std::vector<double> ends;  // of each variable's cases
  if (problem.is_over_values) {
    limit = 0;
    for (const io::StatedProblem::Variable& variable : problem.variables) ends.push_back(limit += variable.high + 1);
  }
  const std::vector<double> all_factors = StatedTable(table).positions("factors", limit);
  StatedTable columns(table);
  const std::vector<double> coefficients = columns.numbers("coefficient");
  const std::vector<double> degrees = columns.positions("degree", static_cast<double>(all_factors.size() + 1));
  const std::vector<double> owners = columns.positions("sum", static_cast<double>(problem.constraints.size() + 1), 0);
  std::span<const double> rest = all_factors;
  std::vector<model::Row> factors;
  for (std::size_t term = 0; term < coefficients.size(); ++term) {
    check_interrupt();
    const auto degree = static_cast<std::size_t>(degrees[term]);
    if (degree > rest.size()) fail("the degrees add up to more than the {} factors", all_factors.size());
    factors.assign(rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(degree));
    rest = rest.subspan(degree);
    std::ranges::sort(factors);
    const auto share_variable = [&](model::Row a, model::Row b) {
      return b < *std::ranges::upper_bound(ends, 1.0 * a);
    };
    if (problem.is_over_values && std::ranges::adjacent_find(factors, share_variable) != factors.end()) {
      fail("term {} has two cases of one variable", term);
    }
    const auto owner = static_cast<std::size_t>(owners[term]);
    model::Polynomial& sum = owner == 0 ? problem.objective : problem.constraints[owner - 1].sum;
    if (degree == 0) sum.constant += coefficients[term];
    if (degree > 0) sum.add_term(coefficients[term], factors);
  }
  if (!rest.empty()) fail("the degrees add up to less than the {} factors", all_factors.size());
}

}  // namespace nnp::language
