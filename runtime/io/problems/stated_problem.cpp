#include "runtime/io/problems/stated_problem.h"

#include "compiler/diagnostics/unicode.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/text.h"

namespace nnp::io {

model::Row StatedProblem::variable(std::string_view name, std::size_t line) {
  const auto [place, is_new] = positions.try_emplace(std::string(name), variables.size());
  if (is_new) {
    check_interrupt();
    // A script's names have their accents composed.
    std::optional<std::string> spelled = composed(name);
    if (!spelled) fail_at(line, text("the name {} is not UTF-8 text", excerpt(name)));
    variables.push_back({.name = std::move(*spelled), .line = line});
  }
  return place->second;
}

void StatedProblem::add_product(model::Polynomial& sum, double coefficient, std::span<const Condition> literals) {
  std::vector<model::Row> factors;
  std::vector<model::Row> negated;
  for (const Condition& literal : literals) (literal.value ? factors : negated).push_back(literal.variable);
  const std::size_t plain = factors.size();
  for (std::size_t subset = 0; subset < std::size_t{1} << negated.size(); ++subset) {
    factors.resize(plain);
    for (std::size_t bit = 0; bit < negated.size(); ++bit) {
      if (subset >> bit & 1) factors.push_back(negated[bit]);
    }
    if (factors.empty()) sum.constant += coefficient;
    if (!factors.empty()) sum.add_term((factors.size() - plain) % 2 == 0 ? coefficient : -coefficient, factors);
  }
}

void StatedProblem::fail_at(std::size_t line, const std::string& message, const std::string& note) const {
  Error error = !file ? Error(message) : line == 0 ? file->error(message) : file->error_at(line, message);
  if (!note.empty()) error.notes.push_back(note);
  throw std::move(error);
}

}  // namespace nnp::io
