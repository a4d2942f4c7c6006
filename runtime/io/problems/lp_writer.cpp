#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <unordered_map>

#include "compiler/diagnostics/unicode.h"
#include "compiler/model/integers.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/problems/lp.h"
#include "runtime/io/problems/stated_problem.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

using namespace model;

[[noreturn]] void refuse_for_lp(const std::string& what) {
  throw Error(text("{}, which an LP file cannot hold", what))
      .with_note(
          "an .npz file keeps any network whole, and `save(qubo(net), ...)` exports one that has no `abs`, `min` or "
          "`max`");
}

// Gives names that differ, and that no reader takes for a number, an operator or a keyword.
class LpNames {
 public:
  explicit LpNames(const std::string& reserved) : uses_{{reserved, 1}} {}

  // work["Ana", 3] becomes work(Ana,3).
  std::string add(std::string_view wanted) {
    constexpr std::size_t longest = 240;  // CPLEX allows 255
    std::string name;
    for (const char letter : wanted) {
      if (name.size() >= longest && !continues_character(letter)) break;
      if (letter == '"' || (letter == ' ' && name.ends_with(','))) continue;
      const auto code = static_cast<unsigned char>(letter);
      const bool is_plain = code >= 0x80 || std::isalnum(code) != 0 ||
                            std::string_view("!#$%&(),.?@_'{}|~").find(letter) != std::string_view::npos;
      name += letter == '[' ? '(' : letter == ']' ? ')' : is_plain ? letter : '_';
    }
    name = composed(name).value_or("");
    // HiGHS and dimod read the start of `inflow` or `nancy` as a number, and CPLEX reads `e` or `e1` as an exponent.
    const std::string lower = lower_case(name);
    const bool is_exponent = lower == "e" || (lower.starts_with('e') && lower.find_first_of("0123456789", 1) == 1);
    if (name.empty() || is_exponent || name.find_first_of("0123456789.,") == 0 || lower.starts_with("inf") ||
        lower.starts_with("nan") || lower == "free" || is_lp_keyword(lower)) {
      name.insert(0, "_");
    }
    std::size_t& uses = uses_[name];
    if (++uses == 1) return name;
    while (!uses_.emplace(text("{}#{}", name, uses), 1).second) ++uses;
    return text("{}#{}", name, uses);
  }

 private:
  std::unordered_map<std::string, std::size_t> uses_;
};

// There is a variable for each row, once each integer has been given just one.
class LpWriter {
 public:
  explicit LpWriter(const Network& network)
      : network_(network), recoding_(network, Domain::gaussian, check_interrupt), variables_(recoding_.units()) {
    if (network.is_directed()) refuse_for_lp("this network has directed connections");
    if (network.has_domain(Domain::gaussian)) refuse_for_lp("this network has gaussian units");
    objective_ = rewritten(recoding_.energy(), network.name);
    for (const Constraint& constraint : network.constraints) {
      if (constraint.relation == Relation::not_equal)
        refuse_for_lp(text("`{}` asks that two sums differ", constraint.name));
      sums_.push_back(rewritten(recoding_.recoded(constraint.difference), constraint.name));
    }
  }

  std::string write() && {
    for (Unit unit = 0; unit < network_.unit_count(); ++unit) declare(unit);
    for (std::size_t at = 0; at < sums_.size(); ++at) add_constraint(network_.constraints[at], sums_[at]);

    // Every variable is in the objective, so that a reader meets them in order.
    const double sign = network_.maximizes ? -1 : 1;
    std::vector<double> linear(names_.size());
    for (std::size_t term = 0; term < objective_.term_count(); ++term) {
      if (objective_.factors(term).size() == 1)
        linear[objective_.factors(term)[0]] = sign * objective_.coefficient(term);
    }
    std::string out = network_.has_domain(Domain::spin) ? "\\ A spin's -1 is written as 0.\n" : "";
    out += network_.maximizes ? "Maximize\n obj:" : "Minimize\n obj:";
    for (std::size_t at = 0; at < names_.size(); ++at) put_term(out, linear[at], names_[at]);
    // Gurobi takes a bare number for the name of a variable.
    if (objective_.constant != 0) {
      put_term(out, sign * objective_.constant, "Constant");
      bounds_ += " Constant = 1\n";
      generals_ += " Constant\n";
    }
    if (put_products(out, objective_, 2 * sign)) out += "/2";
    return text("{}\nSubject To\n{}Bounds\n{}Binary\n{}General\n{}End\n", out, constraints_, bounds_, binaries_,
                generals_);
  }

 private:
  static constexpr Row no_row = UINT32_MAX;

  // Multiplied out, and over the file's variables.
  Polynomial rewritten(const Sum& sum, const std::string& owner) const {
    const std::optional<Sum> whole = Sum::multiplied_out(sum.expression(check_interrupt), variables_, check_interrupt);
    if (!whole) refuse_for_lp(text("`{}` has an `abs`, a minimum or a maximum", owner));
    const Polynomial terms = whole->expression(check_interrupt).polynomial;
    Polynomial out;
    out.constant = terms.constant;
    for (std::size_t term = 0; term < terms.term_count(); ++term) {
      check_interrupt();
      if (terms.factors(term).size() > 2) refuse_for_lp(text("`{}` has a term in three or more units", owner));
      std::array factors{no_row, no_row};
      std::ranges::copy(terms.factors(term), factors.begin());
      add_over_bits(out, terms.coefficient(term), factors);
    }
    return gathered(out, check_interrupt);
  }

  // With 2 x - 1 for each spin, from this factor on.
  void add_over_bits(Polynomial& sum, double coefficient, std::array<Row, 2> variables, std::size_t from = 0) const {
    for (std::size_t at = from; at < 2; ++at) {
      if (variables[at] == no_row || variables_.group_of_row(variables[at]).domain != Domain::spin) continue;
      std::array others = variables;
      others[at] = no_row;
      add_over_bits(sum, -coefficient, others, at + 1);
      coefficient *= 2;
    }
    std::ranges::sort(variables);
    const std::span<const Row> factors(variables.begin(), std::ranges::find(variables, no_row));
    if (factors.empty()) sum.constant += coefficient;
    if (!factors.empty()) sum.add_term(coefficient, factors);
  }

  Row add_binary(std::string_view name) {
    binaries_ += text(" {}\n", names_.emplace_back(variable_names_.add(name)));
    return names_.size() - 1;
  }

  void declare(Unit unit) {
    check_interrupt();
    const Group& group = network_.group_of_unit(unit);
    const std::string name = network_.unit_name(unit);
    if (group.domain == Domain::integer) {
      names_.push_back(variable_names_.add(name));
      bounds_ += text(" {:.0f} <= {} <= {:.0f}\n", group.digits.lowest, names_.back(), group.digits.highest());
      generals_ += text(" {}\n", names_.back());
    } else if (group.values.empty()) {
      add_binary(name);
    } else {
      Polynomial taken;
      taken.constant = -1;
      for (const double value : group.values) taken.add_term(1, std::array{add_binary(text("{}({})", name, value))});
      put_constraint(text("one({})", name), taken, "=");
    }
  }

  // A `prefer` gets a variable that pays its penalty and lets it go.
  void add_constraint(const Constraint& constraint, const Polynomial& sum) {
    const Relation relation = constraint.relation;
    if (!constraint.penalty) {
      return put_constraint(constraint.name, sum,
                            relation == Relation::equal     ? "="
                            : relation == Relation::at_most ? "<="
                                                            : ">=");
    }
    const std::array broken{add_binary(text("broken({})", constraint.name))};
    objective_.add_term(*constraint.penalty, broken);
    for (const double sign : {1, -1}) {
      if (relation == (sign > 0 ? Relation::at_least : Relation::at_most)) continue;
      Polynomial eased = sum;
      eased.add_term(-sign * most_of(sum, sign), broken);
      put_constraint(constraint.name, eased, sign > 0 ? "<=" : ">=");
    }
  }

  // At least the largest value of sign * sum, and not negative.
  double most_of(const Polynomial& sum, double sign) const {
    double most = sign * sum.constant;
    for (std::size_t term = 0; term < sum.term_count(); ++term) {
      double reach = sign * sum.coefficient(term);
      bool has_either_sign = false;
      for (const Row row : sum.factors(term)) {
        const Group& group = network_.group_of_unit(variables_.group_of_row(row).unit_of(row));
        if (group.domain != Domain::integer) continue;
        reach *= std::max(-group.digits.lowest, group.digits.highest());
        has_either_sign |= group.digits.lowest < 0;
      }
      if (has_either_sign || reach > 0) most += std::abs(reach);
    }
    return std::max(most, 0.0);
  }

  void put_constraint(std::string_view name, const Polynomial& sum, std::string_view comparison) {
    if (std::abs(sum.constant) >= 1e20) refuse_for_lp(text("`{}` has a bound of 1e20 or more", name));
    std::string out = text(" {}:", constraint_names_.add(name));
    if (sum.term_count() == 0 && !names_.empty()) put_term(out, 0, names_[0]);
    for (std::size_t term = 0; term < sum.term_count(); ++term) {
      if (sum.factors(term).size() == 1) put_term(out, sum.coefficient(term), names_[sum.factors(term)[0]]);
    }
    put_products(out, sum, 1);
    constraints_ += text("{} {} {}\n", out, comparison, 0.0 - sum.constant);
  }

  bool put_products(std::string& out, const Polynomial& sum, double factor) const {
    bool is_open = false;
    for (std::size_t term = 0; term < sum.term_count(); ++term) {
      const std::span<const Row> rows = sum.factors(term);
      if (rows.size() < 2) continue;
      if (!std::exchange(is_open, true)) out += " + [";
      put_term(out, factor * sum.coefficient(term),
               names_[rows[0]] + (rows[0] == rows[1] ? " ^2" : " * " + names_[rows[1]]));
    }
    if (is_open) out += " ]";
    return is_open;
  }

  static void put_term(std::string& out, double coefficient, std::string_view factors) {
    constexpr std::size_t width = 80;
    check_interrupt();
    if (!std::isfinite(coefficient)) fail("the weights are too large to write in an LP file");
    if (out.size() - (out.rfind('\n') + 1) + factors.size() > width) out += "\n ";
    out += text(" {} {} {}", coefficient < 0 ? '-' : '+', std::abs(coefficient), factors);
  }

  const Network& network_;
  Recoding recoding_;
  const Network& variables_;
  Polynomial objective_;          // as an energy
  std::vector<Polynomial> sums_;  // of the constraints
  std::vector<std::string> names_;
  LpNames variable_names_{"Constant"};
  LpNames constraint_names_{"obj"};
  std::string constraints_, bounds_, binaries_, generals_;
};

}  // namespace

std::string encode_lp(const Network& network) { return LpWriter(network).write(); }

}  // namespace nnp::io
