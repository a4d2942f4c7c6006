#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/export/checks.h"
#include "compiler/export/interface.h"
#include "compiler/lower/sampling/sampling_spec.h"
#include "compiler/lower/scoring/expression_code.h"

// The sums here are in the order of engine::assess, so that they round as a script's do.
namespace nnp::exporter {
namespace {

using kernel::Buffer;
using kernel::Element;
using kernel::Value;
using kernel::Variable;
using Indices = std::vector<std::uint32_t>;

// In the narrowest element that holds each exactly.
Buffer exact_table(kernel::Builder& builder, const std::string& name, const std::vector<double>& numbers) {
  const auto fits_byte = [](double number) { return std::abs(number) < 128 && number == std::rint(number); };
  const auto fits_float = [](double number) { return std::abs(number) < 1e38 && number == static_cast<float>(number); };
  Element element = std::ranges::all_of(numbers, fits_float) ? Element::f32 : Element::f64;
  if (std::ranges::all_of(numbers, fits_byte)) element = Element::i8;
  return lower::table_as(builder, name, element, numbers);
}

Value number_at(const Buffer& table, Value index) { return convert(table.load(index), Element::f64); }
Value index_at(const Buffer& table, Value index) { return convert(table.load(index), Element::i64); }

// Answers about the one state that is the argument `state`.
class Judge {
 public:
  Judge(kernel::Builder& builder, const model::Network& network, Element value)
      : builder_(builder),
        network_(network),
        state_(builder.argument("state", value)),
        features_(builder, all_groups(network)) {}

  Value is_valid() const { return are_in_domains(state_, index(1), all_groups(network_)); }

  Value energy() const {
    const Variable harmony = builder_.variable(builder_.constant(Element::f64, 0));
    add_biases_and_edges(harmony);
    if (!network_.blocks.empty()) add_blocks(harmony);
    const Variable energy = builder_.variable(network_.offset - harmony.get());
    if (network_.is_pairwise()) return energy.get();

    for_each_value({&network_.higher_terms}, [&](Value, Value sum) { energy.set(energy.get() + sum); });
    for_each_broken(/*soft=*/true, [&](Value penalty) { energy.set(energy.get() + penalty); });
    return energy.get();
  }

  Value is_feasible() const {
    const Variable feasible = builder_.variable(builder_.constant(Element::boolean, 1));
    for_each_broken(/*soft=*/false, [&](Value) { feasible.set(0); });
    return feasible.get();
  }

 private:
  Value index(std::size_t number) const { return builder_.constant(Element::i64, number); }
  Value feature(Value row) const { return features_.read(state_, index(0), row); }

  void add_biases_and_edges(const Variable& harmony) const {
    Indices starts{0};
    Indices ends;
    std::vector<double> strengths;
    std::vector<double> squares;
    auto edge = network_.edges.begin();
    for (model::Row row = 0; row < network_.row_count(); ++row) {
      for (; edge != network_.edges.end() && edge->from == row; ++edge) {
        ends.push_back(edge->to);
        strengths.push_back(edge->weight);
      }
      starts.push_back(ends.size());
    }
    for (const model::Group& group : network_.groups) {
      squares.resize(group.rows.end, group.domain == model::Domain::gaussian ? -0.5 : 0);
    }
    const Buffer biases = exact_table(builder_, "biases", network_.biases);
    const Buffer first_edges = builder_.table("first_edges", std::move(starts));
    const Buffer neighbours = builder_.table("neighbours", std::move(ends));
    const Buffer weights = exact_table(builder_, "edge_weights", strengths);
    builder_.loop(0, index(network_.row_count()), [&](Value row) {
      const Variable field = builder_.variable(number_at(biases, row));
      if (network_.has_domain(model::Domain::gaussian)) {
        field.set(field.get() + number_at(exact_table(builder_, "squares", squares), row) * feature(row));
      }
      builder_.loop(index_at(first_edges, row), index_at(first_edges, row + 1), [&](Value link) {
        field.set(field.get() + number_at(weights, link) * feature(index_at(neighbours, link)));
      });
      harmony.set(harmony.get() + feature(row) * field.get());
    });
  }

  // A line is one row's weights in a block, to the columns after that row.
  void add_blocks(const Variable& harmony) const {
    Indices rows_and_columns;
    std::vector<double> strengths;
    for (const model::DenseBlock& block : network_.blocks) {
      auto end = block.weights.begin();
      for (model::Row row = block.rows.begin; row < block.rows.end; ++row) {
        const model::Row first = std::max(row + 1, block.columns.begin);
        rows_and_columns.insert(rows_and_columns.end(), {row, first, block.columns.end});
        end += block.columns.size();
        strengths.insert(strengths.end(), end - (block.columns.end - first), end);
      }
    }
    const Buffer lines = builder_.table("lines", rows_and_columns);
    const Buffer weights = exact_table(builder_, "block_weights", strengths);
    const Variable cell = builder_.variable(index(0));
    builder_.loop(0, index(rows_and_columns.size()), 3, [&](Value line) {
      const Variable field = builder_.variable(builder_.constant(Element::f64, 0));
      builder_.loop(index_at(lines, line + 1), index_at(lines, line + 2), [&](Value column) {
        field.set(field.get() + number_at(weights, cell.get()) * feature(column));
        cell.set(cell.get() + 1);
      });
      harmony.set(harmony.get() + feature(index_at(lines, line)) * field.get());
    });
  }

  void for_each_value(const std::vector<const model::Expression*>& expressions,
                      const std::function<void(Value expression, Value sum)>& visit) const {
    const lower::ExpressionCode code(builder_, expressions, {Element::f64}, /*sorts_terms=*/false);
    builder_.loop(0, index(expressions.size()), [&](Value expression) {
      code.evaluate(expression, {[&](Value row, Value) { return feature(row); }});
      visit(expression, code.result(index(0)));
    });
  }

  // Among the `prefer` constraints, or the `require` ones.
  void for_each_broken(bool soft, const std::function<void(Value penalty)>& visit) const {
    using model::Relation;
    std::vector<const model::Expression*> differences;
    std::vector<double> lows;
    std::vector<double> highs;
    std::vector<std::uint8_t> breaks_inside;
    std::vector<double> penalties;
    for (const model::Constraint& constraint : network_.constraints) {
      if (constraint.penalty.has_value() != soft) continue;
      const auto [low, high] = model::bounds_of(constraint);
      differences.push_back(&constraint.difference);
      lows.push_back(low);
      highs.push_back(high);
      breaks_inside.push_back(constraint.relation == Relation::not_equal);
      penalties.push_back(constraint.penalty.value_or(0));
    }
    for_each_value(differences, [&](Value constraint, Value difference) {
      const Value is_inside = (builder_.table("lows", lows).load(constraint) <= difference) &
                              (difference <= builder_.table("highs", highs).load(constraint));
      builder_.when(equal(convert(is_inside, Element::u8), builder_.table("negated", breaks_inside).load(constraint)),
                    [&] { visit(builder_.table("penalties", penalties).load(constraint)); });
    });
  }

  kernel::Builder& builder_;
  const model::Network& network_;
  Buffer state_;
  lower::RowFeatures features_;
};

}  // namespace

void add_energy(Interface& interface, const model::Network& network, Element value) {
  using Answer = std::function<Value(const Judge&)>;
  const auto add = [&](const char* name, const char* doc, const Answer& answer) {
    kernel::Builder builder(name);
    const Judge judge(builder, network, value);
    const Value answered = answer(judge);
    const bool is_number = is_float(answered.element());
    const Value refused = is_number ? unknown_value(builder, Element::f64) : builder.constant(Element::i32, -1);
    builder.argument("result", answered.element()).store(0, select(judge.is_valid(), answered, refused));
    // Its only scratch is a number or two for each level of an expression.
    interface.routines.push_back({name,
                                  doc,
                                  is_number ? "double" : "int",
                                  {{input_type(value), "state", "[$UNITS]"}},
                                  builder.finish(),
                                  /*scratch_is_on_stack=*/true});
  };
  add("energy",
      "The energy of a state, with any higher terms and the penalty of each broken `prefer`. It is NaN if a unit "
      "has a value outside its domain.",
      &Judge::energy);
  add("objective",
      network.maximizes ? "The objective as written, which is the energy negated; or NaN likewise."
                        : "The objective as written, which is the energy; or NaN likewise.",
      [&](const Judge& judge) { return network.maximizes ? 0 - judge.energy() : judge.energy(); });
  if (network.constraints.empty()) return;
  add("feasible",
      "Returns 1 if the state meets every `require`, 0 if not, and -1 for a value outside its unit's domain.",
      [](const Judge& judge) { return convert(judge.is_feasible(), Element::i32); });
}

}  // namespace nnp::exporter
