#include <array>
#include <cmath>

#include "runtime/io/lines.h"
#include "runtime/io/problems/stated_formats.h"

namespace nnp::io {
namespace {

// DIMACS CNF, and WCNF with a header or with `h` before hard clauses.
class ClauseReader {
 public:
  ClauseReader(const File& file, bool is_maxsat)
      : lines_(file, "cC", [](const Lines& lines) { return lines.words()[0] == "h"; }),
        most_variables_(1'000'000 + file.bytes.size()),
        is_weighted_(is_maxsat),
        top_(is_maxsat ? no_bound : 0),
        problem_{.file = &file, .is_numbered = true} {}

  StatedProblem read() && {
    lines_.need(is_weighted_ ? "weight literals 0" : "p cnf variables clauses");
    const bool has_header = !is_weighted_ || lower_case(lines_.words()[0]) == "p";
    const std::size_t header_line = lines_.line();
    const std::size_t promised = has_header ? read_header() : 0;
    // SATLIB's files end with the lines `%` and `0`.
    for (bool more = !has_header || lines_.next(); more && lines_.words()[0] != "%"; more = lines_.next()) {
      for (std::size_t word = 0; word < lines_.words().size(); ++word) read_word(word);
    }
    if (weight_) lines_.fail("the file ends within a clause, which must end with 0");
    while (lines_.next()) {
      if (lines_.whole() != "0") lines_.fail("the file goes on after `%` with {}", excerpt(lines_.whole()));
    }
    if (has_header && promised != count_) {
      lines_.file().fail_at(header_line, "the header promises {} clauses, but the file has {}", promised, count_);
    }
    problem_.variables.resize(variables_, {.kind = StatedProblem::Kind::integer, .high = 1});
    return std::move(problem_);
  }

 private:
  std::size_t read_header() {
    const std::vector<std::string_view>& words = lines_.words();
    const std::string kind = words.size() >= 4 && lower_case(words[0]) == "p" ? lower_case(words[1]) : "";
    if ((kind != "cnf" && kind != "wcnf") || words.size() > (kind == "cnf" ? 4 : 5)) {
      lines_.fail_expected(is_weighted_ ? "p wcnf variables clauses top" : "p cnf variables clauses");
    }
    is_weighted_ = kind == "wcnf";
    if (is_weighted_) top_ = words.size() == 5 ? lines_.number(4) : no_bound;
    variables_ = most_variables_ = lines_.count(2, "variables", most_variables_);
    return lines_.count(3, "clauses");
  }

  void read_word(std::size_t at) {
    const std::string_view word = lines_.words()[at];
    if (!weight_) {
      weight_ = !is_weighted_ ? 1 : word == "h" ? no_bound : lines_.number(at);
      if (*weight_ < 0 || (*weight_ < top_ && *weight_ > 0x1p53)) {
        lines_.fail("expected a weight from 0 to 2^53, found {}", excerpt(word));
      }
      if (is_weighted_) return;
    }
    const double literal = parse_number(word).value_or(NAN);
    if (literal != std::rint(literal)) lines_.fail("expected a literal or 0, found {}", excerpt(word));
    if (literal == 0) return add_clause(*std::exchange(weight_, std::nullopt));
    if (std::abs(literal) > static_cast<double>(most_variables_)) {
      lines_.fail("the literal {} is out of range, as there may be {} variables", word, most_variables_);
    }
    const auto number = static_cast<model::Row>(std::abs(literal));
    variables_ = std::max<std::size_t>(variables_, number);
    breaking_.push_back({number - 1, literal < 0});
  }

  void add_clause(double weight) {
    ++count_;
    if (weight < top_ && breaking_.size() <= 2) {
      // As biases and weights, which are searched much faster than constraints.
      StatedProblem::add_product(problem_.objective, weight, breaking_);
    } else {
      StatedProblem::Constraint clause{.name = text("clause[{}]", count_), .low = 1, .line = lines_.line()};
      if (weight < top_) clause.weight = weight;
      for (const auto [variable, is_negated] : breaking_) {
        clause.sum.add_term(is_negated ? -1 : 1, std::array{variable});
        clause.low -= is_negated;
      }
      problem_.constraints.push_back(std::move(clause));
    }
    breaking_.clear();
  }

  Lines lines_;
  std::size_t most_variables_;
  bool is_weighted_;
  double top_;  // a clause of this weight or more is hard
  StatedProblem problem_;
  std::size_t variables_ = 0;
  std::size_t count_ = 0;
  // Of the clause under way: its weight, and the values that break it.
  std::optional<double> weight_;
  std::vector<StatedProblem::Condition> breaking_;
};

}  // namespace

StatedProblem read_cnf(const File& file) { return ClauseReader(file, false).read(); }
StatedProblem read_wcnf(const File& file) { return ClauseReader(file, true).read(); }

}  // namespace nnp::io
