#include "runtime/io/problems/lp.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/io/problems/scanner.h"
#include "runtime/io/problems/stated_formats.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

enum class LpSection { minimize, maximize, constraints, bounds, binary, general, refused, end };

struct LpHeading {
  std::string_view first_words;  // any of these, each between blanks
  std::string_view second_word;
  LpSection section;
};

constexpr LpHeading lp_headings[] = {
    {" minimize minimise minimum min ", "", LpSection::minimize},
    {" maximize maximise maximum max ", "", LpSection::maximize},
    {" subject ", "to", LpSection::constraints},
    {" such ", "that", LpSection::constraints},
    {" st s.t. st. ", "", LpSection::constraints},
    {" lazy ", "constraints", LpSection::constraints},
    {" user ", "cuts", LpSection::constraints},
    {" bounds bound ", "", LpSection::bounds},
    {" binary binaries bin ", "", LpSection::binary},
    {" general ", "constraints", LpSection::refused},
    {" general generals gen integer integers ", "", LpSection::general},
    {" semi-continuous semi semis sos pwl pwlobj genconstrs scenario ", "", LpSection::refused},
    {" end ", "", LpSection::end},
};

// `sum COMPARISON value`, or the other way round.
void limit(double& low, double& high, Scanner::Comparison comparison, double value, bool is_reversed = false) {
  if (comparison != (is_reversed ? Scanner::Comparison::at_least : Scanner::Comparison::at_most)) low = value;
  if (comparison != (is_reversed ? Scanner::Comparison::at_most : Scanner::Comparison::at_least)) high = value;
}

class LpReader {
 public:
  explicit LpReader(const File& file) : in_(file, '\\', Scanner::Comments::anywhere), margin_(in_.indent()) {
    problem_.file = &file;
  }

  StatedProblem read() && {
    if (!at_heading()) in_.fail_expected("`Minimize` or `Maximize` (CPLEX's LP format)");
    for (bool is_first = true;; is_first = false) {
      const Scanner start = in_;
      const std::optional<LpSection> section = heading(in_);
      if (!section) start.fail_expected(start.at_end() ? "`End`" : "`+`, `-` or a section such as `Subject To`");
      if (section == LpSection::end) break;
      if (section == LpSection::minimize || section == LpSection::maximize) {
        if (!is_first) start.fail_expected("only one objective, at the start of the file");
        problem_.maximize = section == LpSection::maximize;
        if (in_.take("multi-objectives")) start.fail_expected("only one objective");
        if (!at_heading()) label(in_);
        problem_.objective = sum();
        continue;
      }
      while (!in_.at_end() && !at_heading()) read_item(*section, start);
    }
    if (!in_.at_end()) in_.fail_expected("nothing after `End`");
    for (const model::Row position : binaries_) {
      StatedProblem::Variable& variable = problem_.variables[position];
      variable.low = std::max(variable.low, 0.0);
      variable.high = std::min(variable.high, 1.0);
    }
    return std::move(problem_);
  }

 private:
  static constexpr std::string_view operators = "+-*^<>=:[]\\";

  // A variable may have a keyword for its name, and writers then indent it.
  std::optional<LpSection> heading(Scanner& in) const {
    if (!in.starts_line()) return std::nullopt;
    const bool is_indented = in.indent() > margin_;
    const std::string_view word = in.word(":\\");
    if (in.take(":") || (is_indented && problem_.positions.contains(std::string(word)))) return std::nullopt;
    if (Scanner ahead = in; is_indented && !in.starts_line() && (ahead.sign() || ahead.comparison()))
      return std::nullopt;
    const std::string first = " " + lower_case(word) + " ";
    for (const auto& [first_words, second_word, section] : lp_headings) {
      if (first_words.find(first) == std::string_view::npos) continue;
      if (second_word.empty()) return section;
      Scanner ahead = in;
      if (ahead.starts_line() || lower_case(ahead.word(":\\")) != second_word) continue;
      ahead.take(":");
      in = ahead;
      return section;
    }
    return std::nullopt;
  }

  bool at_heading() const {
    Scanner ahead = in_;
    return heading(ahead).has_value();
  }

  static std::string_view label(Scanner& in) {
    Scanner ahead = in;
    const std::string_view name = ahead.word(":<>=\\");
    if (name.empty() || !ahead.take(":")) return {};
    in = ahead;
    return name;
  }

  bool at_variable() const {
    Scanner ahead = in_;
    return !ahead.number() && !ahead.word(operators).empty() && !ahead.take(":") && !at_heading();
  }

  model::Row variable() {
    const Scanner start = in_;
    const std::string_view name = in_.number() ? "" : in_.word(operators);
    if (name.empty()) start.fail_expected("a variable");
    return problem_.variable(name, start.line());
  }

  // A number, a variable or a product, after its sign.
  void add_term(model::Polynomial& terms, double sign) {
    const std::optional<double> number = in_.number();
    if (number && !in_.take("*") && !at_variable()) {
      terms.constant += sign * *number;
      return;
    }
    std::array factors{variable(), model::Row{}};
    std::size_t degree = 2;
    if (in_.take("*")) {
      factors[1] = variable();
    } else if (in_.take("^")) {
      if (const Scanner start = in_; in_.number() != 2) start.fail_expected("the exponent 2");
      factors[1] = factors[0];
    } else {
      degree = 1;
    }
    terms.add_term(sign * number.value_or(1), std::span(factors).first(degree));
  }

  void add_bracket(model::Polynomial& terms, double sign) {
    model::Polynomial inner;
    for (bool is_first = true; !in_.take("]"); is_first = false) {
      const std::optional<double> own_sign = in_.sign();
      if (!own_sign && !is_first) in_.fail_expected("`+`, `-` or `]`");
      add_term(inner, own_sign.value_or(1));
    }
    if (in_.take("/")) {
      if (const Scanner start = in_; in_.number() != 2) start.fail_expected("2 after `] /`");
      sign /= 2;
    }
    terms.constant += sign * inner.constant;
    for (std::size_t term = 0; term < inner.term_count(); ++term) {
      terms.add_term(sign * inner.coefficient(term), inner.factors(term));
    }
  }

  // It may be empty.
  model::Polynomial sum() {
    model::Polynomial terms;
    if (Scanner ahead = in_; in_.at_end() || at_heading() || ahead.comparison()) return terms;
    for (std::optional<double> sign = in_.sign().value_or(1); sign; sign = in_.sign()) {
      if (in_.take("[")) {
        add_bracket(terms, *sign);
      } else {
        add_term(terms, *sign);
      }
    }
    return terms;
  }

  // Solvers write 1e20 or 1e30 for no bound.
  std::optional<double> take_value() {
    Scanner ahead = in_;
    const double sign = ahead.sign().value_or(1);
    std::optional<double> size = ahead.number();
    if (!size) {
      const std::string word = lower_case(ahead.word(operators));
      if (word != "inf" && word != "infinity") return std::nullopt;
    }
    in_ = ahead;
    return sign * (size && *size < 1e20 ? *size : no_bound);
  }

  double value() {
    const std::optional<double> found = take_value();
    if (!found) in_.fail_expected("a number");
    return *found;
  }

  // The `3 <=` of `3 <= x`, but not the `0 <=` of a constraint `0 <= 3`.
  std::optional<Scanner::Comparison> take_left_limit(double& low, double& high) {
    const Scanner start = in_;
    const std::optional<double> left = take_value();
    const auto comparison = left ? in_.comparison() : std::nullopt;
    const Scanner right = in_;
    const bool is_limit = comparison && !(take_value() && (in_.starts_line() || in_.at_end()));
    in_ = is_limit ? right : start;
    if (!is_limit) return std::nullopt;
    limit(low, high, *comparison, *left, true);
    return comparison;
  }

  bool take_right_limit(double& low, double& high, std::optional<Scanner::Comparison> left) {
    const Scanner start = in_;
    const auto comparison = in_.comparison();
    if (!comparison) return false;
    if (left && (left != comparison || left == Scanner::Comparison::equal)) {
      start.fail_expected("comparisons that point the same way");
    }
    limit(low, high, *comparison, value());
    return true;
  }

  void read_comparison(StatedProblem::Constraint& constraint) {
    const auto left = take_left_limit(constraint.low, constraint.high);
    constraint.sum = sum();
    if (!take_right_limit(constraint.low, constraint.high, left) && !left)
      in_.fail_expected("`+`, `-`, `<=`, `>=` or `=`");
  }

  void read_constraint() {
    StatedProblem::Constraint constraint{.line = in_.line()};
    constraint.name = label(in_);
    if (constraint.name.empty()) constraint.name = text("R{}", problem_.constraints.size() + 1);
    read_comparison(constraint);
    if (const Scanner start = in_; in_.take("->")) {
      const model::Polynomial& flag = constraint.sum;
      if (flag.all_factors().size() != 1 || flag.coefficient(0) != 1 || flag.constant != 0 ||
          constraint.low != constraint.high || (constraint.low != 0 && constraint.low != 1)) {
        start.fail_expected("`variable = 0` or `variable = 1` before the arrow");
      }
      constraint = {
          .name = constraint.name, .only_if = {{flag.factors(0)[0], constraint.low == 1}}, .line = constraint.line};
      read_comparison(constraint);
    }
    // Else `x >= 2 y` would end at the 2.
    if (Scanner ahead = in_; !in_.starts_line() && !in_.at_end() && label(ahead).empty()) {
      in_.fail_expected("the end of the line, as only a number may stand on the right");
    }
    problem_.constraints.push_back(std::move(constraint));
  }

  void read_bound() {
    double low = NAN;
    double high = NAN;
    const auto left = take_left_limit(low, high);
    const model::Row position = variable();
    if (!take_right_limit(low, high, left) && !left) {
      if (const Scanner start = in_; lower_case(in_.word(operators)) != "free") {
        start.fail_expected("`<=`, `>=`, `=` or `free`");
      }
      low = -no_bound;
      high = no_bound;
    }
    if (!std::isnan(low)) problem_.variables[position].low = low;
    if (!std::isnan(high)) problem_.variables[position].high = high;
  }

  void read_item(LpSection section, const Scanner& start) {
    if (section == LpSection::constraints) return read_constraint();
    if (section == LpSection::bounds) return read_bound();
    if (section == LpSection::refused) start.fail_expected("only linear, quadratic and indicator constraints");
    const model::Row position = variable();
    problem_.variables[position].kind = StatedProblem::Kind::integer;
    if (section == LpSection::binary) binaries_.push_back(position);
  }

  Scanner in_;
  std::size_t margin_;
  StatedProblem problem_;
  std::vector<model::Row> binaries_;
};

}  // namespace

bool is_lp_keyword(std::string_view word) {
  return std::ranges::any_of(lp_headings, [padded = text(" {} ", word)](const LpHeading& heading) {
    return heading.first_words.find(padded) != std::string_view::npos;
  });
}

StatedProblem read_lp(const File& file) { return LpReader(file).read(); }

}  // namespace nnp::io
