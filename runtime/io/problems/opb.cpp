#include <algorithm>
#include <cmath>

#include "runtime/io/problems/scanner.h"
#include "runtime/io/problems/stated_formats.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

constexpr std::string_view opb_operators = "+-*<>=;:~[";
// Each negation doubles the terms of a product.
constexpr std::ptrdiff_t most_negations = 10;

std::optional<double> take_exact_number(Scanner& in) {
  const Scanner start = in;
  const std::optional<double> sign = in.sign();
  const std::optional<double> size = in.number();
  if (sign && !size) in.fail_expected("a coefficient");
  if (size >= 0x1p53) start.fail_expected("a number below 2^53, as a larger one would be rounded");
  return size ? std::optional(sign.value_or(1) * *size) : std::nullopt;
}

model::Polynomial read_opb_sum(Scanner& in, StatedProblem& problem) {
  model::Polynomial sum;
  std::vector<StatedProblem::Condition> literals;
  while (const std::optional<double> coefficient = take_exact_number(in)) {
    const Scanner start = in;
    for (literals.clear();;) {
      Scanner ahead = in;
      ahead.take("*");
      const bool is_negated = ahead.take("~");
      const std::string_view name = ahead.number() ? "" : ahead.word(opb_operators);
      if (name.empty()) break;
      literals.push_back({problem.variable(name, in.line()), !is_negated});
      in = ahead;
    }
    if (std::ranges::count(literals, false, &StatedProblem::Condition::value) > most_negations) {
      start.fail_expected(text("a product with at most {} negations", most_negations));
    }
    StatedProblem::add_product(sum, *coefficient, literals);
  }
  return sum;
}

// So that x2 comes before x10, wherever each is first used.
void sort_variables(StatedProblem& problem) {
  const std::vector<StatedProblem::Variable> met = problem.variables;
  const auto rank = [](const auto& variable) {
    return std::pair(variable.name.size(), std::string_view(variable.name));
  };
  std::ranges::sort(problem.variables, {}, rank);
  std::vector<model::Row> places;
  places.reserve(met.size());
  for (const StatedProblem::Variable& variable : met) {
    places.push_back(std::ranges::lower_bound(problem.variables, rank(variable), {}, rank) - problem.variables.begin());
  }
  std::vector<model::Row> factors;
  const auto renumber = [&](model::Polynomial& sum) {
    const model::Polynomial old = std::exchange(sum, {});
    sum.constant = old.constant;
    for (std::size_t term = 0; term < old.term_count(); ++term) {
      factors.clear();
      for (const model::Row factor : old.factors(term)) factors.push_back(places[factor]);
      sum.add_term(old.coefficient(term), factors);
    }
  };
  renumber(problem.objective);
  for (StatedProblem::Constraint& constraint : problem.constraints) renumber(constraint.sum);
}

// The first line may count the constraints, and so shows a file that is cut off.
void check_constraint_count(const StatedProblem& problem) {
  constexpr std::string_view key = "#constraint=";
  std::string_view rest = text_of(*problem.file);
  const std::string_view header = take_line(rest);
  if (header.find(key) == std::string_view::npos) return;
  rest = trimmed(header.substr(header.find(key) + key.size()));
  const std::optional<double> promised = parse_number(rest.substr(0, rest.find_first_of(" \t")));
  if (promised > static_cast<double>(problem.constraints.size())) {
    problem.file->fail_at(1, "the header promises {} constraints, but the file has {}", *promised,
                          problem.constraints.size());
  }
}

}  // namespace

StatedProblem read_opb(const File& file) {
  StatedProblem problem{.file = &file};
  Scanner in(file, '*', Scanner::Comments::whole_lines);
  if (in.at_end()) in.fail_expected("`min:` or a constraint");
  problem.maximize = in.take("max:");
  if (problem.maximize || in.take("min:")) {
    problem.objective = read_opb_sum(in, problem);
    if (!in.take(";")) in.fail_expected("a term such as `+2 x1`, or `;`");
  }
  while (!in.at_end()) {
    StatedProblem::Constraint constraint{.name = text("R{}", problem.constraints.size() + 1), .line = in.line()};
    constraint.sum = read_opb_sum(in, problem);
    // The format has no strict comparisons, and one who writes `>` may mean it.
    Scanner ahead = in;
    const bool is_lawful = ahead.take(">=") || ahead.take("<=") || ahead.take("=");
    const auto comparison = is_lawful ? in.comparison() : std::nullopt;
    if (!comparison) in.fail_expected("a term such as `+2 x1`, `>=`, `<=` or `=`");
    const std::optional<double> bound = take_exact_number(in);
    if (!bound) in.fail_expected("a number");
    if (!in.take(";")) in.fail_expected("`;`");
    if (comparison != Scanner::Comparison::at_most) constraint.low = *bound;
    if (comparison != Scanner::Comparison::at_least) constraint.high = *bound;
    problem.constraints.push_back(std::move(constraint));
  }
  check_constraint_count(problem);
  for (StatedProblem::Variable& variable : problem.variables) {
    variable.kind = StatedProblem::Kind::integer;
    variable.high = 1;
  }
  sort_variables(problem);
  return problem;
}

}  // namespace nnp::io
