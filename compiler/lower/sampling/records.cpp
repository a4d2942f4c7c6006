#include "compiler/lower/sampling/records.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "compiler/kernel/math.h"

namespace nnp::lower {
namespace {

using model::Expression;
using model::Polynomial;
using Op = Expression::Op;

constexpr int step_size = 3;  // the operation; for a polynomial, its first run and the end of its runs
constexpr int run_size = 3;   // the first factor, the end of the factors, the degree

Polynomial energy_polynomial(const model::Network& network) {
  Polynomial energy;
  energy.constant = network.offset;
  for (model::Row row = 0; row < network.row_count(); ++row) {
    energy.add_term(-network.biases[row], std::array{row});
    if (network.group_of_row(row).domain == model::Domain::gaussian) energy.add_term(0.5, std::array{row, row});
  }
  for_each_connection(
      network, [&](model::Row from, model::Row to, double weight) { energy.add_term(-weight, std::array{from, to}); });
  return energy;
}

// A run is terms of one degree and coefficient. Their products are summed in the features' own narrow
// type, and multiplied once.
struct Encoder {
  const Block& block;
  std::vector<std::int64_t> steps;
  std::vector<std::int64_t> runs;
  std::vector<double> coefficients;
  std::vector<std::uint32_t> factors;
  std::vector<std::int64_t> energy_step;
  std::size_t deepest = 1;

  void add(const Expression& expression, std::size_t depth) {
    deepest = std::max(deepest, depth + 1);
    if (expression.op == Op::energy && !block.candidate.has_energy) return add_energy();
    if (expression.op == Op::polynomial || (expression.op == Op::sum && expression.operands.empty())) {
      return add(expression.polynomial);
    }
    for (std::size_t position = 0; position < expression.operands.size(); ++position) {
      add(expression.operands[position], position == 0 ? depth : depth + 1);
      if (expression.op == Op::sum && position > 0) add_step(Op::sum);
    }
    if (expression.op != Op::sum) add_step(expression.op);
  }

  // Its terms are stored once, however many measures use it.
  void add_energy() {
    if (energy_step.empty()) {
      add(energy_polynomial(block.context.spec.network));
      energy_step.assign(steps.end() - step_size, steps.end());
    } else {
      steps.insert(steps.end(), energy_step.begin(), energy_step.end());
    }
  }

  void add(const Polynomial& polynomial) {
    const std::size_t first_run = coefficients.size();
    add_run(polynomial.constant, 0);
    const auto key = [&](std::size_t term) {
      return std::pair(polynomial.factors(term).size(), polynomial.coefficient(term));
    };
    std::vector<std::size_t> terms(polynomial.term_count());
    std::iota(terms.begin(), terms.end(), 0);
    std::ranges::stable_sort(terms, {}, key);
    std::size_t length = 0;
    for (const std::size_t term : terms) {
      const auto [degree, coefficient] = key(term);
      if (degree == 0) coefficients[first_run] += coefficient;
      if (degree == 0 || coefficient == 0) continue;
      if (static_cast<std::int64_t>(degree) != runs.back() || coefficient != coefficients.back() ||
          length == INT16_MAX) {
        add_run(coefficient, degree);
        length = 0;
      }
      const auto rows = polynomial.factors(term);
      factors.insert(factors.end(), rows.begin(), rows.end());
      runs[runs.size() - 2] = static_cast<std::int64_t>(factors.size());
      ++length;
    }
    add_step(Op::polynomial, first_run, coefficients.size());
  }

  void add_run(double coefficient, std::size_t degree) {
    const auto first = static_cast<std::int64_t>(factors.size());
    runs.insert(runs.end(), {first, first, static_cast<std::int64_t>(degree)});
    coefficients.push_back(coefficient);
  }

  void add_step(Op op, std::size_t first_run = 0, std::size_t end_run = 0) {
    steps.insert(steps.end(), {static_cast<std::int64_t>(op), static_cast<std::int64_t>(first_run),
                               static_cast<std::int64_t>(end_run)});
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

}  // namespace

NumberRecords::NumberRecords(const Block& block) : block_(block), builder_(block.context.builder) {
  Encoder encoder{block};
  std::vector<std::int64_t> starts{0};
  for (const auto* measure : by_number(block.context.spec.summary.measures)) {
    encoder.add(**measure, 0);
    starts.push_back(static_cast<std::int64_t>(encoder.steps.size()));
  }
  for (std::size_t step = 0; step < encoder.steps.size(); step += step_size) {
    used_.insert(static_cast<Op>(encoder.steps[step]));
  }
  measure_starts_ = builder_.table("measure_starts", std::move(starts));
  steps_ = builder_.table("measure_steps", std::move(encoder.steps));
  runs_ = builder_.table("term_runs", std::move(encoder.runs));
  coefficients_ = builder_.table("run_coefficients", std::move(encoder.coefficients));
  factors_ = builder_.table("term_factors", std::move(encoder.factors));
  stack_ = builder_.scratch("measure_stack", Element::f64, encoder.deepest * block.candidate.lanes);
}

Value NumberRecords::evaluate(Value measure, Value part) const {
  const int lanes = block_.candidate.lanes;
  const Variable top = builder_.variable(block_.context.index(-lanes));
  builder_.loop(measure_starts_.load(measure), measure_starts_.load(measure + 1), step_size, [&](Value step) {
    for (const Op op : used_) {
      builder_.when(equal(steps_.load(step), static_cast<int>(op)), [&] {
        Value result;
        if (op == Op::polynomial || op == Op::energy) {
          result = op == Op::energy ? block_.layout.energy(part)
                                    : sum_terms(steps_.load(step + 1), steps_.load(step + 2), part);
          top.set(top.get() + lanes);
        } else {
          const Value right = stack_.load(top.get(), lanes);
          if (op < Op::abs) top.set(top.get() - lanes);
          result = apply(op, stack_.load(top.get(), lanes), right);
        }
        stack_.store(top.get(), result);
      });
    }
  });
  return stack_.load(0, lanes);
}

Value NumberRecords::sum_terms(Value first_run, Value end_run, Value part) const {
  const int lanes = block_.candidate.lanes;
  const Element narrow = block_.candidate.feature == Element::i8 ? Element::i16 : block_.candidate.feature;
  const auto feature = [&](Value factor) {
    return convert(block_.layout.read(as_index(factors_.load(factor)), part), narrow);
  };
  const Variable total = builder_.variable(splat(coefficients_.load(first_run), lanes));
  builder_.loop(first_run + 1, end_run, [&](Value run) {
    const Value end = runs_.load(run * run_size + 1);
    const Value degree = runs_.load(run * run_size + 2);
    const Variable term = builder_.variable(runs_.load(run * run_size));
    const Variable sum = builder_.variable(builder_.constant(narrow, 0, lanes));
    builder_.loop_while([&] { return term.get() < end; },
                        [&] {
                          const Value first = term.get();
                          const Variable product = builder_.variable(feature(first));
                          builder_.loop(first + 1, first + degree,
                                        [&](Value factor) { product.set(product.get() * feature(factor)); });
                          sum.set(sum.get() + product.get());
                          term.set(first + degree);
                        });
    total.set(total.get() + convert(sum.get(), Element::f64) * coefficients_.load(run));
  });
  return total.get();
}

Value NumberRecords::apply(Op op, Value left, Value right) {
  switch (op) {
    case Op::sum:
      return left + right;
    case Op::product:
      return left * right;
    case Op::quotient:
      return left / right;
    case Op::min:
      return min(left, right);
    case Op::max:
      return max(left, right);
    case Op::less:
      return convert(left < right, Element::f64);
    case Op::less_equal:
      return convert(left <= right, Element::f64);
    case Op::equal:
      return convert(equal(left, right), Element::f64);
    case Op::abs:
      return abs(right);
    case Op::sqrt:
      return sqrt(right);
    case Op::exp:
      return full_exp(right);
    default:
      return full_log(right);
  }
}

}  // namespace nnp::lower
