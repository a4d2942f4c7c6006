#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/base/interrupt.h"
#include "runtime/io/problems/stated_formats.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

// Fields are parted by blanks, which reads the free format, and the fixed one unless its names have blanks.
class MpsReader {
 public:
  explicit MpsReader(const File& file) : file_(file), rest_(text_of(file)), problem_{.file = &file} {}

  StatedProblem read() && {
    while (next_line()) {
      if (lower_case(words_[0]) == "endata" && words_.size() == 1) return finish();
      if (!start_section()) (this->*read_line_)();
    }
    file_.fail_at(std::max<std::size_t>(line_, 1), "the file ends where `ENDATA` should follow");
  }

 private:
  // The objective is a row too, until the end.
  struct MpsRow {
    StatedProblem::Constraint constraint;
    char type = 'n';
    std::optional<double> right;
    std::optional<double> range;
  };

  bool next_line() {
    for (words_.clear(); words_.empty() && !rest_.empty();) {
      check_interrupt();
      ++line_;
      whole_ = take_line(rest_);
      std::string_view left = trimmed(whole_);
      if (lower_case(left.substr(0, 10)) == "*sense:max") problem_.doubtful_direction = line_;
      if (left.starts_with('*')) continue;
      // From the third field on, a lone dollar starts a comment.
      for (; !left.empty() && (words_.size() < 2 || !left.starts_with("$ ")); left = trimmed(left)) {
        words_.push_back(left.substr(0, left.find_first_of(" \t")));
        left.remove_prefix(words_.back().size());
      }
    }
    return !words_.empty();
  }

  [[noreturn]] void fail_expected(std::string_view what) const {
    file_.fail_at(line_, "expected {}, found {}", what, excerpt(trimmed(whole_)));
  }

  void expect(std::initializer_list<std::size_t> counts, std::string_view form) const {
    if (std::ranges::count(counts, words_.size()) == 0) fail_expected(text("`{}`, with no blank in a name", form));
  }

  bool start_section() {
    static const std::unordered_map<std::string, void (MpsReader::*)()> sections{
        {"name", &MpsReader::refuse_line},         {"objsense", &MpsReader::read_sense},
        {"objname", &MpsReader::read_name},        {"rows", &MpsReader::read_row},
        {"lazycons", &MpsReader::read_row},        {"usercuts", &MpsReader::read_row},
        {"columns", &MpsReader::read_column},      {"rhs", &MpsReader::read_sides},
        {"ranges", &MpsReader::read_sides},        {"bounds", &MpsReader::read_bound},
        {"quadobj", &MpsReader::read_product},     {"qmatrix", &MpsReader::read_product},
        {"qsection", &MpsReader::read_product},    {"qcmatrix", &MpsReader::read_product},
        {"indicators", &MpsReader::read_indicator}};
    const bool is_at_margin = whole_.starts_with(words_[0]);
    if (!section_.empty() && words_.size() > (is_at_margin ? 2 : 1)) return false;
    const auto found = sections.find(lower_case(words_[0]));
    const bool may_be_data = words_.size() > 1 || section_ == "objsense" || section_ == "objname";
    if (found == sections.end()) {
      if (!may_be_data && !section_.empty()) {
        file_.fail_at(line_, "{} is no section that nnp reads", excerpt(words_[0]));
      }
      return false;
    }
    section_ = found->first;
    read_line_ = found->second;
    set_name_ = {};
    if (section_ == "qsection" || section_ == "qcmatrix") expect({2}, text("{} row", words_[0]));
    if (read_line_ == &MpsReader::read_product) quadratic_row_ = words_.size() == 2 ? row(1) : objective();
    if (words_.size() == 2 && section_.starts_with("obj")) {
      words_.erase(words_.begin());
      (this->*read_line_)();
    }
    return true;
  }

  double number(std::size_t word, bool is_bound = false) const {
    const double value =
        words_[word].find(',') == std::string_view::npos ? parse_number(words_[word]).value_or(NAN) : NAN;
    if (is_bound && std::abs(value) >= 1e20) return std::copysign(no_bound, value);
    if (!std::isfinite(value)) file_.fail_at(line_, "expected a finite number, found {}", excerpt(words_[word]));
    return value;
  }

  std::size_t row(std::size_t word) const {
    const auto found = row_positions_.find(words_[word]);
    if (found == row_positions_.end()) file_.fail_at(line_, "{} is not among the ROWS", excerpt(words_[word]));
    return found->second;
  }

  model::Row column(std::size_t word) const {
    const auto found = problem_.positions.find(std::string(words_[word]));
    if (found == problem_.positions.end()) file_.fail_at(line_, "{} is not among the COLUMNS", excerpt(words_[word]));
    return found->second;
  }

  std::size_t objective() const {
    if (!objective_)
      file_.fail_at(line_, "the ROWS have no objective{}", objective_name_.empty() ? "" : " of that name");
    return *objective_;
  }

  void refuse_line() { fail_expected("a section such as `ROWS`"); }

  void read_name() { objective_name_ = words_[0]; }

  void read_sense() {
    const std::string word = lower_case(words_[0]);
    if (!word.starts_with("max") && !word.starts_with("min")) fail_expected("`MAX` or `MIN`");
    problem_.maximize = word.starts_with("max");
    has_sense_ = true;
  }

  void read_row() {
    const std::string type = lower_case(words_[0]);
    if (type == "n" && words_.size() == 6) fail_expected("only one objective, without a priority");
    expect({2}, "type row");
    if (type != "n" && type != "l" && type != "g" && type != "e") fail_expected("a row of type N, L, G or E");
    if (!row_positions_.emplace(words_[1], rows_.size()).second) {
      file_.fail_at(line_, "two rows are named {}", excerpt(words_[1]));
    }
    if (type == "n" && !objective_ && (objective_name_.empty() || objective_name_ == words_[1]))
      objective_ = rows_.size();
    rows_.push_back({{.name = std::string(words_[1]), .line = line_}, type[0]});
  }

  void read_column() {
    if (words_.size() == 3 && words_[1] == "'MARKER'") {
      if (words_[2] != "'INTORG'" && words_[2] != "'INTEND'") fail_expected("the marker 'INTORG' or 'INTEND'");
      is_integer_ = words_[2] == "'INTORG'";
      return;
    }
    expect({3, 5}, "column row value");
    const std::array factor{problem_.variable(words_[0], line_)};
    if (is_integer_) problem_.variables[factor[0]].kind = StatedProblem::Kind::integer;
    for (std::size_t at = 1; at < words_.size(); at += 2) {
      model::Polynomial& sum = rows_[row(at)].constraint.sum;
      if (number(at + 1) == 0) continue;  // SCIP repeats zeros
      if (sum.term_count() > 0 && sum.all_factors().back() == factor[0]) refuse_repeat(at);
      sum.add_term(number(at + 1), factor);
    }
  }

  [[noreturn]] void refuse_repeat(std::size_t word) const {
    file_.fail_at(line_, "this entry for {} is already given", excerpt(words_[word]));
  }

  // A second set would be another problem.
  void check_set(std::string_view name) {
    if (set_name_.empty()) set_name_ = name;
    if (name != set_name_)
      file_.fail_at(line_, "this section has two sets, {} and {}", excerpt(set_name_), excerpt(name));
  }

  void read_sides() {
    expect({2, 3, 4, 5}, "set row value");
    if (words_.size() % 2 == 1) check_set(words_[0]);
    for (std::size_t at = words_.size() % 2; at < words_.size(); at += 2) {
      std::optional<double>& side = section_ == "rhs" ? rows_[row(at)].right : rows_[row(at)].range;
      if (side) refuse_repeat(at);
      side = number(at + 1, true);
    }
  }

  void read_bound() {
    const std::string type = lower_case(words_[0]);
    const bool has_value = type == "up" || type == "lo" || type == "fx" || type == "ui" || type == "li";
    if (!has_value && type != "bv" && type != "fr" && type != "mi" && type != "pl") {
      fail_expected("a bound of type UP, LO, FX, UI, LI, BV, FR, MI or PL");
    }
    expect({has_value ? 3U : 2U, 3, 4}, "type set column value");
    const bool has_set = words_.size() > (has_value ? 3 : 2);
    if (has_set) check_set(words_[1]);
    const model::Row position = column(has_set ? 2 : 1);
    has_bound_.resize(problem_.variables.size());
    has_bound_[position] = true;
    StatedProblem::Variable& variable = problem_.variables[position];
    const double value = has_value ? number(words_.size() - 1, true) : 0;
    if (type == "up" || type == "ui" || type == "fx") variable.high = value;
    if (type == "lo" || type == "li" || type == "fx" || type == "bv") variable.low = value;
    if (type == "fr" || type == "mi") variable.low = -no_bound;
    if (type == "fr" || type == "pl") variable.high = no_bound;
    if (type == "bv") variable.high = 1;
    if (type == "bv" || type == "ui" || type == "li") variable.kind = StatedProblem::Kind::integer;
  }

  // QCMATRIX is x'Qx and the others x'Qx / 2. QUADOBJ and QSECTION list one triangle.
  void read_product() {
    expect({3}, "column column value");
    const std::array factors{column(0), column(1)};
    const bool is_halved = section_ == "qmatrix" || (section_ != "qcmatrix" && factors[0] == factors[1]);
    rows_[quadratic_row_].constraint.sum.add_term(number(2) / (is_halved ? 2 : 1), factors);
  }

  void read_indicator() {
    expect({4}, "IF row column value");
    if (number(3) != 0 && number(3) != 1) fail_expected("the value 0 or 1");
    rows_[row(1)].constraint.only_if = {column(2), number(3) == 1};
  }

  StatedProblem finish() {
    if (next_line()) fail_expected("nothing after `ENDATA`");
    if (has_sense_) problem_.doubtful_direction = 0;
    if (objective_ || !objective_name_.empty()) {
      MpsRow& found = rows_[objective()];
      problem_.objective = std::move(found.constraint.sum);
      problem_.objective.constant = -found.right.value_or(0);
    }
    for (auto& [constraint, type, right, range] : rows_) {
      if (type == 'n') continue;
      const double width = range ? std::abs(*range) : type == 'e' ? 0 : no_bound;
      const bool is_upper = type == 'l' || (type == 'e' && range < 0);
      (is_upper ? constraint.high : constraint.low) = right.value_or(0);
      if (width < no_bound)
        (is_upper ? constraint.low : constraint.high) = right.value_or(0) + (is_upper ? -width : width);
      problem_.constraints.push_back(std::move(constraint));
    }
    // As for CPLEX, Gurobi, HiGHS and SCIP, a marked integer without any bound is binary.
    has_bound_.resize(problem_.variables.size());
    for (std::size_t at = 0; at < has_bound_.size(); ++at) {
      StatedProblem::Variable& variable = problem_.variables[at];
      if (!has_bound_[at] && variable.kind == StatedProblem::Kind::integer) variable.high = 1;
    }
    return std::move(problem_);
  }

  const File& file_;
  std::string_view rest_;
  StatedProblem problem_;
  std::size_t line_ = 0;
  std::string_view whole_;
  std::vector<std::string_view> words_;
  std::string section_;
  void (MpsReader::*read_line_)() = &MpsReader::refuse_line;
  std::string_view set_name_;
  std::string_view objective_name_;
  std::vector<MpsRow> rows_;
  std::unordered_map<std::string_view, std::size_t> row_positions_;
  std::optional<std::size_t> objective_;
  std::size_t quadratic_row_ = 0;
  bool is_integer_ = false;
  bool has_sense_ = false;
  std::vector<bool> has_bound_;
};

}  // namespace

StatedProblem read_mps(const File& file) { return MpsReader(file).read(); }

}  // namespace nnp::io
