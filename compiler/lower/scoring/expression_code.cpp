#include "compiler/lower/scoring/expression_code.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "compiler/kernel/math.h"

namespace nnp::lower {
namespace {

using kernel::Element;
using kernel::Value;
using kernel::Variable;
using model::Operator;
using model::RecordOperator;
using Basic = ExpressionCode::Basic;
using Operation = ExpressionCode::Operation;

// The operation, and then a polynomial's first run and the end of its runs, a multiple's bits, or an exponent.
constexpr int step_size = 3;
constexpr int run_size = 3;  // the first factor, the end of the factors, the degree
constexpr int long_run = 4;  // in terms
// A team of threads shares out the runs.
constexpr std::size_t longest_shared_run = 124;
constexpr int most_run_strands = 64;

std::int64_t code_of(const Operation& operation) {
  const auto own = std::visit([](auto value) { return static_cast<std::int64_t>(value); }, operation);
  return own * static_cast<std::int64_t>(std::variant_size_v<Operation>) + static_cast<std::int64_t>(operation.index());
}

// A run is terms of one degree and coefficient.
struct Encoder {
  bool sorts_terms;
  std::size_t longest_run;
  std::set<Operation> used;
  std::vector<std::int64_t> steps;
  std::vector<std::int64_t> runs;
  std::vector<double> coefficients;
  std::vector<std::uint32_t> factors;
  std::size_t deepest = 1;

  void add(const model::Expression& expression, std::size_t depth) {
    deepest = std::max(deepest, depth + 2);
    add(expression.polynomial);
    for (const auto& [coefficient, function] : expression.functions) {
      for (std::size_t place = 0; place < function->operands.size(); ++place) {
        add(function->operands[place], depth + 1 + place);
      }
      std::visit([&](auto op) { add_step(op, function->exponent); }, function->op);
      add_step(Basic::add_multiple, std::bit_cast<std::int64_t>(coefficient));
    }
  }

  void add(const model::Polynomial& polynomial) {
    const std::size_t first_run = coefficients.size();
    add_run(polynomial.constant, 0);
    const auto key = [&](std::size_t term) {
      return std::pair(polynomial.factors(term).size(), polynomial.coefficient(term));
    };
    std::vector<std::size_t> terms(polynomial.term_count());
    std::iota(terms.begin(), terms.end(), 0);
    if (sorts_terms) std::ranges::stable_sort(terms, {}, key);
    std::size_t length = 0;
    for (const std::size_t term : terms) {
      const auto [degree, coefficient] = key(term);
      if (degree == 0) coefficients[first_run] += coefficient;
      if (degree == 0 || coefficient == 0) continue;
      const bool is_alike = static_cast<std::int64_t>(degree) == runs.back() && coefficient == coefficients.back();
      if (!sorts_terms || !is_alike || length == longest_run) {
        add_run(coefficient, degree);
        length = 0;
      }
      const auto rows = polynomial.factors(term);
      factors.insert(factors.end(), rows.begin(), rows.end());
      runs[runs.size() - 2] = static_cast<std::int64_t>(factors.size());
      ++length;
    }
    add_step(Basic::polynomial, first_run, coefficients.size());
  }

  void add_run(double coefficient, std::size_t degree) {
    const auto first = static_cast<std::int64_t>(factors.size());
    runs.insert(runs.end(), {first, first, static_cast<std::int64_t>(degree)});
    coefficients.push_back(coefficient);
  }

  void add_step(Operation operation, std::int64_t first, std::int64_t second = 0) {
    used.insert(operation);
    steps.insert(steps.end(), {code_of(operation), first, second});
  }
};

// kernel::exp and kernel::log leave the ends of their ranges to the caller.
Value full_exp(Value x) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  return select(x > 709, x * infinity, select(x < -708, 0, select(equal(x, x), exp(x), x)));
}

Value full_log(Value x) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Value at_most_zero = select(equal(x, 0), -infinity, x.builder->constant(Element::f64, std::nan("")));
  return select(x > 0, select(x < infinity, log(x), x), at_most_zero);
}

Value apply(RecordOperator op, const std::function<Value()>& pop) {
  const auto of_two = [&](const auto& combine) {
    const Value right = pop();
    return convert(combine(pop(), right), Element::f64);
  };
  switch (op) {
    case RecordOperator::energy:
    case RecordOperator::sampled_energy:
      break;
    case RecordOperator::sqrt:
      return sqrt(pop());
    case RecordOperator::exp:
      return full_exp(pop());
    case RecordOperator::log:
      return full_log(pop());
    case RecordOperator::quotient:
      return of_two([](Value a, Value b) { return a / b; });
    case RecordOperator::less:
      return of_two([](Value a, Value b) { return a < b; });
    case RecordOperator::less_equal:
      return of_two([](Value a, Value b) { return a <= b; });
    case RecordOperator::equal:
      return of_two([](Value a, Value b) { return equal(a, b); });
  }
  throw std::logic_error("no such operator");
}

}  // namespace

ExpressionCode::ExpressionCode(kernel::Builder& builder, std::span<const model::Expression* const> expressions,
                               kernel::Type feature, bool sorts_terms, int parts)
    : builder_(builder), feature_(feature), parts_(parts) {
  Encoder encoder{sorts_terms, builder.threads() > 1 ? longest_shared_run : INT16_MAX};
  std::vector<std::int64_t> starts{0};
  for (const model::Expression* expression : expressions) {
    encoder.add(*expression, 0);
    starts.push_back(static_cast<std::int64_t>(encoder.steps.size()));
  }
  used_ = std::move(encoder.used);
  starts_ = builder_.table("expression_starts", std::move(starts));
  steps_ = builder_.table("expression_steps", std::move(encoder.steps));
  runs_ = builder_.table("term_runs", std::move(encoder.runs));
  coefficients_ = builder_.table("run_coefficients", std::move(encoder.coefficients));
  factors_ = builder_.table("term_factors", std::move(encoder.factors));
  stack_ = builder_.scratch("expression_stack", Element::f64, encoder.deepest * parts * feature.lanes);
}

void ExpressionCode::for_each_part(const Reader& reader, const std::function<void(Value)>& body) const {
  if (parts_ == 1) return body(builder_.constant(Element::i64, 0));
  builder_.loop(0, reader.parts, body);
}

void ExpressionCode::evaluate(Value expression, const Reader& reader) const {
  const int lanes = feature_.lanes;
  const int width = parts_ * lanes;
  const Variable size = builder_.variable(builder_.constant(Element::i64, 0));
  const auto result_of = [&](const Operation& operation, Value step, const std::function<Value()>& pop) {
    if (const auto* op = std::get_if<RecordOperator>(&operation)) return apply(*op, pop);
    const Value given = steps_.load(step + 1);
    const Value last = pop();
    const auto* op = std::get_if<Operator>(&operation);
    if (op != nullptr) return model::apply(*op, operand_count(*op) == 1 ? last : pop(), last, given);
    const Value sum = pop();
    return sum + last * bitcast(given, Element::f64);
  };
  const auto act = [&](const Operation& operation, Value step) {
    const Value top = size.get();
    int popped = 0;
    const Take push = [&](Value part, Value numbers) { stack_.store(top - popped * width + part * lanes, numbers); };
    const bool as_sampled = operation == Operation(RecordOperator::sampled_energy);
    if (operation == Operation(Basic::polynomial)) {
      sum_terms(steps_.load(step + 1), steps_.load(step + 2), reader, top);
    } else if (as_sampled || operation == Operation(RecordOperator::energy)) {
      reader.energy(as_sampled, push);
    } else {
      for_each_part(reader, [&](Value part) {
        push(part,
             result_of(operation, step, [&] { return stack_.load(top - ++popped * width + part * lanes, lanes); }));
      });
    }
    size.set(top + (1 - popped) * width);
  };
  builder_.loop(starts_.load(expression), starts_.load(expression + 1), step_size, [&](Value step) {
    for (const Operation& operation : used_)
      builder_.when(equal(steps_.load(step), code_of(operation)), [&] { act(operation, step); });
  });
}

void ExpressionCode::sum_terms(Value first_run, Value end_run, const Reader& reader, Value top) const {
  const int lanes = feature_.lanes;
  for_each_part(reader,
                [&](Value part) { stack_.store(top + part * lanes, splat(coefficients_.load(first_run), lanes)); });
  if (builder_.threads() <= 1)
    return builder_.loop(first_run + 1, end_run, [&](Value number) { add_run(number, reader, stack_, top); });

  const int width = parts_ * lanes;
  const int strands = std::min(builder_.threads(), most_run_strands);
  const kernel::Buffer sums = builder_.local("strand_sums", Element::f64, static_cast<std::size_t>(strands) * width);
  const Value used = min(end_run - first_run - 1, strands);
  builder_.parallel(0, used, [&](Value strand) {
    builder_.loop(strand * width, (strand + 1) * width, [&](Value place) { sums.store(place, 0); });
    builder_.loop(first_run + 1 + strand, end_run, strands,
                  [&](Value number) { add_run(number, reader, sums, strand * width); });
  });
  builder_.parallel(0, builder_.constant(Element::i64, width), [&](Value chain) {
    const Variable total = builder_.variable(stack_.load(top + chain));
    builder_.loop(0, used, [&](Value strand) { total.set(total.get() + sums.load(strand * width + chain)); });
    stack_.store(top + chain, total.get());
  });
}

void ExpressionCode::add_run(Value number, const Reader& reader, const kernel::Buffer& sums, Value first) const {
  const int lanes = feature_.lanes;
  const Run run{factors_, runs_.load(number * run_size), runs_.load(number * run_size + 1),
                runs_.load(number * run_size + 2)};
  const Take add = [&](Value part, Value products) {
    const Value place = first + part * lanes;
    const Value total = sums.load(place, lanes);
    sums.store(place, total + convert(products, Element::f64) * coefficients_.load(number));
  };
  const auto part_by_part = [&] {
    for_each_part(reader, [&](Value part) { add(part, sum_products(run, reader, part)); });
  };
  if (!reader.sum_run) return part_by_part();
  builder_.when(run.end - run.begin >= run.degree * long_run, [&] { reader.sum_run(run, add); }, part_by_part);
}

Value ExpressionCode::sum_products(const Run& run, const Reader& reader, Value part) const {
  const Element narrow = feature_.element == Element::i8 ? Element::i16 : feature_.element;
  const auto feature = [&](Value factor) {
    return convert(reader.feature(convert(factors_.load(factor), Element::i64), part), narrow);
  };
  const Variable term = builder_.variable(run.begin);
  const Variable sum = builder_.variable(builder_.constant(narrow, 0, feature_.lanes));
  builder_.loop_while([&] { return term.get() < run.end; },
                      [&] {
                        const Value first = term.get();
                        const Variable product = builder_.variable(feature(first));
                        builder_.loop(first + 1, first + run.degree,
                                      [&](Value factor) { product.set(product.get() * feature(factor)); });
                        sum.set(sum.get() + product.get());
                        term.set(first + run.degree);
                      });
  return sum.get();
}

}  // namespace nnp::lower
