#include "compiler/model/algebra.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "compiler/diagnostics/error.h"
#include "compiler/model/shorthand.h"

namespace nnp::model {
namespace {

constexpr double max_terms = 1e8;
// Over all the terms of a product, which is the limit that high degrees meet first.
constexpr double max_factors = 2 * max_terms;

// A product of up to this many terms is multiplied out.
constexpr double few_terms = 64;
// So is one that gives only biases and weights, unless both of its sums are longer than this.
constexpr double longest_paired_sum = 256;

void check_term_count(double count) {
  if (count > max_terms) fail("this expression has {:.0f} terms, and the limit is {:.0f}", count, max_terms);
}

double factor_count(const Polynomial& polynomial, std::size_t terms) {
  std::size_t count = 0;
  for (std::size_t term = 0; term < terms; ++term) count += polynomial.factors(term).size();
  return static_cast<double>(count);
}

// At least so many, counting a constant: no terms merge in a product of sums that share no unit.
double least_terms(const Function& function, const Network& network) {
  if (std::get<Operator>(function.op) != Operator::product) return 0;
  std::unordered_map<Unit, const Expression*> owners;
  bool share_a_unit = false;
  for (const Expression& operand : function.operands) {
    for_each_polynomial(operand, [&](const Polynomial& polynomial) {
      for (std::size_t term = 0; term < polynomial.term_count(); ++term) {
        for (const Row row : polynomial.factors(term)) {
          share_a_unit |=
              owners.try_emplace(network.group_of_row(row).unit_of(row), &operand).first->second != &operand;
        }
      }
    });
  }
  double count = share_a_unit ? 0 : 1;
  for (const auto& [polynomial, functions] : function.operands) {
    const auto own = static_cast<double>(polynomial.term_count() + (polynomial.constant != 0));
    if (functions.size() > 1) return 0;
    count *= functions.empty() ? own : std::max(0.0, least_terms(*functions.front().function, network) - own);
  }
  return count;
}

// Leaves the sorted factors of a product in `factors`. False when the product is always zero.
bool multiply_factors(std::span<const Row> left, std::span<const Row> right, const Network& network,
                      std::vector<Row>& factors) {
  factors.resize(left.size() + right.size());
  std::ranges::merge(left, right, factors.begin());
  std::size_t kept = 0;
  for (const Row row : factors) {
    const Group& group = network.group_of_row(row);
    const bool same_unit =
        kept > 0 && group.rows.contains(factors[kept - 1]) && group.unit_of(factors[kept - 1]) == group.unit_of(row);
    if (!same_unit || group.domain == Domain::gaussian) {
      factors[kept++] = row;
    } else if (group.domain == Domain::spin) {
      --kept;
    } else if (factors[kept - 1] != row) {
      if (group.domain == Domain::categorical) return false;
      factors[kept++] = row;
    }
  }
  factors.resize(kept);
  return true;
}

Polynomial gather_first(const Polynomial& polynomial, std::size_t count, double constant, Poll poll) {
  std::vector<std::uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  const auto precedes = [&](std::uint32_t a, std::uint32_t b) {
    if (b % 1024 == 0) poll();
    return std::ranges::lexicographical_compare(polynomial.factors(a), polynomial.factors(b));
  };
  if (!std::ranges::is_sorted(order, precedes)) std::ranges::stable_sort(order, precedes);

  Polynomial result;
  result.constant = constant;
  for (std::size_t next = 0; next < order.size();) {
    const std::uint32_t term = order[next];
    double coefficient = 0;
    while (next < order.size() && !precedes(term, order[next])) coefficient += polynomial.coefficient(order[next++]);
    if (coefficient != 0) result.add_term(coefficient, polynomial.factors(term));
  }
  return result;
}

}  // namespace

Polynomial gathered(const Polynomial& polynomial, Poll poll) {
  return gather_first(polynomial, polynomial.term_count(), polynomial.constant, poll);
}

// What decides whether a product of some sums is multiplied out.
struct Sum::Outline {
  // `times` is how often it is a factor.
  void add(const Sum& sum, int times, const Network& network) {
    const auto terms = static_cast<double>(sum.count_);
    const double addends = terms + (sum.constant_ != 0 ? 1 : 0);
    has_functions = has_functions || sum.function_count_ > 0;
    shortest = std::min(shortest, terms);
    longest = std::max(longest, addends);
    product_terms *= raised(addends, times);
    std::size_t own_degree = 0;
    for (std::size_t term = 0; term < sum.count_; ++term) {
      const std::span<const Row> rows = sum.terms_->polynomial.factors(term);
      own_degree = std::max(own_degree, rows.size());
      for (const Row row : rows) note(network.group_of_row(row), row);
    }
    sums_with_integers += std::exchange(has_integer, false) ? times : 0;
    degree += own_degree * times;
  }

  void note(const Group& group, Row row) {
    has_gaussian = has_gaussian || group.domain == Domain::gaussian;
    has_integer = has_integer || group.digits.count() > 1;
    if (units.size() < 3 && std::ranges::count(units, group.unit_of(row)) == 0) units.push_back(group.unit_of(row));
  }

  // A gaussian unit can be sampled only through its weights.
  bool suits_multiplying_out() const {
    if (has_functions || sums_with_integers > 1) return false;
    return has_gaussian || product_terms <= std::max(few_terms, longest) || units.size() <= 2 ||
           (degree <= 2 && shortest <= longest_paired_sum);
  }

  bool has_functions = false;
  bool has_gaussian = false;
  bool has_integer = false;  // in the sum that is being added
  int sums_with_integers = 0;
  double shortest = std::numeric_limits<double>::infinity();
  double longest = 0;
  double product_terms = 1;
  std::size_t degree = 0;
  std::vector<Unit> units;  // the first three
};

Sum::Sum(Expression expression)
    : constant_(expression.polynomial.constant),
      count_(expression.polynomial.term_count()),
      function_count_(expression.functions.size()) {
  terms_ = std::make_shared<Terms>(Terms{std::move(expression)});
}

Sum::Sum(TableTerm term) : terms_(std::make_shared<Terms>()), table_count_(1) {
  terms_->tables.push_back(std::move(term));
}

Sum Sum::value_of(const Group& group, Unit unit) {
  Expression terms;
  terms.polynomial.constant = group.digits.lowest;
  for (std::uint32_t place = 0; place < group.rows_per_unit(); ++place) {
    const double worth = group.domain == Domain::categorical ? group.values[place]
                         : group.domain == Domain::integer   ? group.digits.worth(place)
                                                             : 1;
    if (worth != 0) terms.polynomial.add_term(worth, std::array{group.first_row(unit) + place});
  }
  return Sum(std::move(terms));
}

Sum Sum::feature(Row row, double coefficient) {
  Expression terms;
  terms.polynomial.add_term(coefficient, std::array{row});
  return Sum(std::move(terms));
}

template <typename Change>
Sum Sum::with_coefficients(const Change& change) const {
  Expression terms;
  terms.polynomial.constant = change(constant_);
  for (std::size_t term = 0; term < count_; ++term) {
    const double coefficient = change(terms_->polynomial.coefficient(term));
    if (coefficient != 0) terms.polynomial.add_term(coefficient, terms_->polynomial.factors(term));
  }
  for (std::size_t term = 0; term < function_count_; ++term) {
    const double coefficient = change(terms_->functions[term].coefficient);
    if (coefficient != 0) terms.functions.push_back({coefficient, terms_->functions[term].function});
  }
  Sum changed(std::move(terms));
  for (const TableTerm& term : tables()) {
    const double coefficient = change(term.coefficient);
    if (coefficient != 0) changed.terms_->tables.push_back({coefficient, term.left, term.right, term.table});
  }
  changed.table_count_ = changed.terms_->tables.size();
  return changed;
}

std::span<const TableTerm> Sum::tables() const {
  return table_count_ == 0 ? std::span<const TableTerm>() : std::span(terms_->tables).first(table_count_);
}

Expression Sum::expression(Poll poll) const {
  Expression whole = without_tables(poll);
  if (table_count_ == 0) return whole;
  double count = count_;
  for (const TableTerm& term : tables()) count += static_cast<double>(weight_count(term));
  check_term_count(count);
  for (const TableTerm& term : tables()) {
    poll();
    for_each_product(term, [&](Row low, Row high, double coefficient) {
      whole.polynomial.add_term(coefficient, std::array{low, high});
    });
  }
  whole.polynomial = gathered(whole.polynomial, poll);
  return whole;
}

Expression Sum::without_tables(Poll poll) const {
  static const Expression none;
  const Expression& terms = terms_ ? *terms_ : none;
  return {gather_first(terms.polynomial, count_, constant_, poll),
          {terms.functions.begin(), terms.functions.begin() + function_count_}};
}

bool Sum::is_same_as(const Sum& other) const {
  return terms_ == other.terms_ && term_count() == other.term_count() && constant_ == other.constant_;
}

Sum operator+(const Sum& left, const Sum& right) {
  const bool is_left_shorter = left.term_count() < right.term_count();
  const Sum& shorter = is_left_shorter ? left : right;
  Sum total = is_left_shorter ? right : left;
  total.constant_ = left.constant_ + right.constant_;
  if (shorter.term_count() == 0) return total;
  check_term_count(static_cast<double>(total.term_count() + shorter.term_count()));
  const bool can_extend = total.terms_->polynomial.term_count() == total.count_ &&
                          total.terms_->functions.size() == total.function_count_ &&
                          total.terms_->tables.size() == total.table_count_ && total.terms_ != shorter.terms_;
  if (!can_extend) total = total.with_coefficients(std::identity{});
  const auto& [polynomial, functions] = static_cast<const Expression&>(*shorter.terms_);
  for (std::size_t term = 0; term < shorter.count_; ++term) {
    total.terms_->polynomial.add_term(polynomial.coefficient(term), polynomial.factors(term));
  }
  std::copy_n(functions.begin(), shorter.function_count_, std::back_inserter(total.terms_->functions));
  std::ranges::copy(shorter.tables(), std::back_inserter(total.terms_->tables));
  total.table_count_ += shorter.table_count_;
  total.count_ += shorter.count_;
  total.function_count_ += shorter.function_count_;
  return total;
}

Sum operator*(const Sum& sum, double factor) {
  return factor == 1 ? sum : sum.with_coefficients([&](double coefficient) { return coefficient * factor; });
}

Sum operator/(const Sum& sum, double divisor) {
  return sum.with_coefficients([&](double coefficient) { return coefficient / divisor; });
}

Sum product(const Sum& left, const Sum& right, const Network& network, Poll poll) {
  if (left.term_count() == 0) return right * left.constant_;
  if (right.term_count() == 0) return left * right.constant_;
  if (left.is_same_as(right)) return power(left, 2, network, poll);
  if (left.table_count_ + right.table_count_ > 0)
    return product(Sum(left.expression(poll)), Sum(right.expression(poll)), network, poll);
  const auto is_one_term = [](const Sum& sum) { return sum.count_ == 1 && sum.constant_ == 0; };
  const bool cannot_grow =
      left.function_count_ + right.function_count_ == 0 && (is_one_term(left) || is_one_term(right));
  if (cannot_grow) return Sum::multiply_out(left, right, network, poll);

  Sum::Outline outline;
  outline.add(left, 1, network);
  outline.add(right, 1, network);
  if (outline.suits_multiplying_out()) return Sum::multiply_out(left, right, network, poll);
  std::vector<Expression> factors(2);
  factors[0] = left.expression(poll);
  factors[1] = right.expression(poll);
  if (factors[0] == factors[1]) return power(left, 2, network, poll);
  return Sum(expression_of({Operator::product, std::move(factors)}));
}

Sum power(const Sum& base, int exponent, const Network& network, Poll poll) {
  if (exponent <= 1) return exponent == 0 ? 1 : base;
  if (base.table_count_ > 0) return power(Sum(base.expression(poll)), exponent, network, poll);
  Sum::Outline outline;
  outline.add(base, exponent, network);
  if (!outline.suits_multiplying_out()) {
    std::vector<Expression> operand(1);
    operand[0] = base.expression(poll);
    return Sum(expression_of({Operator::power, std::move(operand), exponent}));
  }
  Sum result = base;
  for (int done = 1; done < exponent; ++done) result = Sum::multiply_out(result, base, network, poll);
  return result;
}

std::optional<Sum> Sum::multiplied_out(const Expression& expression, const Network& network, Poll poll) {
  Sum total(Expression{expression.polynomial});
  for (const auto& [coefficient, function] : expression.functions) {
    const Operator op = std::get<Operator>(function->op);
    if (op != Operator::power && op != Operator::product) return std::nullopt;
    check_term_count(least_terms(*function, network));
    const std::optional<Sum> first = multiplied_out(function->operands.front(), network, poll);
    const auto other = op == Operator::power ? first : multiplied_out(function->operands.back(), network, poll);
    if (!first || !other) return std::nullopt;
    // A product is refused before any of it is made, so a power is too: it has a term for each set of its factors.
    double sets = 1;
    for (int size = 1; size <= function->exponent && 2.0 * size <= first->count_; ++size) {
      sets *= (first->count_ - size + 1.0) / size;
    }
    check_term_count(sets);
    Sum result = *first;
    for (int left = op == Operator::power ? function->exponent - 1 : 1; left > 0; --left) {
      result = multiply_out(result, *other, network, poll);
    }
    total = total + result * coefficient;
  }
  return total;
}

Sum Sum::multiply_out(const Sum& first, const Sum& second, const Network& network, Poll poll) {
  if (first.count_ == 0) return second * first.constant_;
  if (second.count_ == 0) return first * second.constant_;
  // Gathering keeps a product of many factors, such as a high power, from growing with each one.
  const auto tidy = [&](const Sum& sum) { return sum.count_ > 2 ? Sum(sum.expression(poll)) : sum; };
  // A square needs each pair of terms only once.
  const bool is_square = first.is_same_as(second);
  const Sum left = tidy(first);
  const Sum right = is_square ? left : tidy(second);
  const double share = is_square ? 0.5 : 1;
  check_term_count(share * static_cast<double>(left.count_) * static_cast<double>(right.count_));
  const auto copied_from = [](const Sum& sum, const Sum& other) {
    return factor_count(sum.terms_->polynomial, sum.count_) *
           static_cast<double>(other.count_ + (other.constant_ != 0));
  };
  if (share * (copied_from(left, right) + copied_from(right, left)) > max_factors) {
    fail("multiplied out, the terms of this expression would have over {:.0f} factors, which is the limit",
         max_factors);
  }

  const Polynomial& left_terms = left.terms_->polynomial;
  const Polynomial& right_terms = right.terms_->polynomial;
  Polynomial terms;
  terms.constant = left.constant_ * right.constant_;
  std::vector<Row> factors;
  const auto add = [&](double coefficient, std::span<const Row> rows) {
    if (rows.empty()) terms.constant += coefficient;
    if (!rows.empty() && coefficient != 0) terms.add_term(coefficient, rows);
  };
  // In this order the square of a linear sum comes out sorted.
  for (std::size_t i = 0; i < left.count_; ++i) {
    poll();
    add(left_terms.coefficient(i) * (right.constant_ + (is_square ? left.constant_ : 0)), left_terms.factors(i));
    for (std::size_t j = is_square ? i : 0; j < right.count_; ++j) {
      if (!multiply_factors(left_terms.factors(i), right_terms.factors(j), network, factors)) continue;
      add((is_square && i != j ? 2 : 1) * left_terms.coefficient(i) * right_terms.coefficient(j), factors);
    }
  }
  for (std::size_t j = 0; !is_square && j < right.count_; ++j) {
    add(right_terms.coefficient(j) * left.constant_, right_terms.factors(j));
  }
  return Sum(Expression{std::move(terms)});
}

}  // namespace nnp::model
