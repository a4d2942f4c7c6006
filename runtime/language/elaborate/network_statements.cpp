#include "runtime/language/elaborate/network_statements.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "compiler/diagnostics/suggest.h"
#include "compiler/model/names.h"
#include "runtime/language/elaborate/formula.h"
#include "runtime/language/values/function.h"
#include "runtime/language/values/states.h"
#include "runtime/language/values/text.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;
using model::Domain;
using model::Group;
using model::Row;
using model::Weights;

constexpr std::size_t max_dimension = 100'000'000;

std::uint32_t checked_size(std::size_t size) {
  if (size > max_dimension) fail("this asks for {} units, and the limit is {}", size, max_dimension);
  return size;
}

model::Dimension read_dimension(const Value& given) {
  if (given.is_scalar()) return {checked_size(given.count())};
  if (shape_of(given).size() != 1) given.refuse("a count or a row of labels");
  model::Dimension dimension{checked_size(length_of(given))};
  if (given.range() && given.range()->first == 0) return dimension;
  std::set<model::Label> seen;
  bool counts_from_zero = true;
  for (std::size_t index = 0; index < dimension.size; ++index) {
    check_interrupt();
    const Value label = item_of(given, index);
    if (!label.is(Kind::string) && (!label.is_scalar() || std::isnan(label.number()))) {
      fail("a label is a string or a number, but label {} is {}", index, brief_text(label));
    }
    dimension.labels.push_back(label.is_scalar() ? model::Label(label.number()) : label.string());
    if (!seen.insert(dimension.labels.back()).second) {
      throw Error(text("the label {} appears twice", literal_text(label)))
          .with_note("an array here gives one dimension its labels; two dimensions are written `s[3, 3]`");
    }
    counts_from_zero = counts_from_zero && label.is_scalar() && label.number() == static_cast<double>(index);
  }
  if (counts_from_zero) dimension.labels.clear();
  return dimension;
}

std::vector<double> read_categories(const Value& given) {
  if (given.is(Kind::list)) {
    throw Error("a categorical unit's values must be numbers, as states hold numbers")
        .with_note("use `categorical(0..len(names))`, and look a value up as `names[value]`");
  }
  const Value row = given.is_scalar() ? WholeRange{0, given.count()} : given;
  if (shape_of(row).size() != 1 || length_of(row) == 0) given.refuse("a row of one or more values");
  checked_size(length_of(row));
  std::vector<double> values = row.elements().to_vector();
  std::set<double> seen;
  for (const double value : values) {
    check_interrupt();
    if (!std::isfinite(value)) fail("a categorical unit cannot have the value {}", number_text(value));
    if (!seen.insert(value).second) fail("the value {} appears twice", number_text(value));
  }
  return values;
}

model::Digits read_digits(const Value& given) {
  const Value row = given.is_scalar() ? WholeRange{0, given.count()} : given;
  if (!row.is_numeric() || shape_of(row).size() != 1 || length_of(row) == 0)
    given.refuse("a range of one or more values, such as `0..100`");
  const model::Digits digits{item_of(row, 0).number(), length_of(row) - 1};
  for (std::size_t index = 0; !row.range() && index <= digits.span; ++index) {
    if (row.elements()[index] == std::rint(digits.lowest) + static_cast<double>(index)) continue;
    throw Error(text("an integer's values are whole numbers that rise by one, but value {} is {}", index,
                     number_text(row.elements()[index])))
        .with_note("for larger steps multiply the unit, as in `5 * q`; `categorical` takes any values");
  }
  if (std::max(-digits.lowest, digits.highest()) > model::Digits::farthest)
    fail("an integer's values must lie between -10^15 and 10^15");
  return digits;
}

[[noreturn]] void refuse_integer(const Group& group, std::string_view what, std::string_view instead) {
  throw Error(text("`{}` is an integer, which takes no {}", group.name, what))
      .with_note(text("put its value in the objective, as in `maximize {}`", instead));
}

// One bias for each of the group's rows: the array is either that, or stretches to the group's shape.
std::optional<Array> spread_biases(const Array& given, const Group& group) {
  Shape shape = declared_shape(group);
  if (group.domain == Domain::categorical) shape.push_back(group.values.size());
  if (given.size() == element_count(shape) && (given.rank() == 1 || given.shape() == shape)) return given;
  const bool stretches = given.rank() <= shape.size() &&
                         std::equal(given.shape().rbegin(), given.shape().rend(), shape.rbegin(),
                                    [](std::size_t from, std::size_t to) { return from == to || from == 1; });
  if (!stretches && given.size() == element_count(shape) && std::ranges::max(given.shape()) == given.size())
    return given;
  return stretches ? std::optional(gather(given, broadcasting(given.shape(), shape))) : std::nullopt;
}

// Some axes of a matrix serve for an end of its own shape, or where either of the two is flat.
bool fits_end(std::span<const std::size_t> axes, Shape end) {
  Shape given(axes.begin(), axes.end());
  if (element_count(given) != element_count(end)) return false;
  std::erase(given, 1);
  std::erase(end, 1);
  return given.size() < 2 || end.size() < 2 || given == end;
}

// The leading axes must make up the sources, so that a transposed matrix is never read in silence.
bool fits_as_matrix(std::span<const std::size_t> shape, const Shape& sources, const Shape& targets) {
  for (std::size_t axes = 0; axes <= shape.size(); ++axes) {
    if (fits_end(shape.first(axes), sources) && fits_end(shape.subspan(axes), targets)) return true;
  }
  return element_count(shape) == 0 && element_count(sources) * element_count(targets) == 0;
}

Weights read_weights(const Value& given, const Shape& source_shape, const Shape& target_shape) {
  if (given.is_scalar()) return {Weights::Form::uniform, given.number()};
  if (!given.is(Kind::array)) given.refuse("a weight or a matrix of weights");
  const Array& matrix = given.elements();
  const std::size_t sources = element_count(source_shape);
  const std::size_t targets = element_count(target_shape);
  if (!fits_as_matrix(matrix.shape(), source_shape, target_shape)) {
    Error error(text("these weights have shape {}, but {} and {} need shape [{}, {}]", shape_text(matrix.shape()),
                     counted(sources, "source"), counted(targets, "target"), sources, targets));
    if (matrix.shape() == Shape{targets, sources})
      error.notes.emplace_back("`transpose` turns them the right way round");
    for (const Shape* end : {&source_shape, &target_shape}) {
      if (end->size() < 2) continue;
      error.notes.push_back(text("the {} have shape {}, which may stand for their axis",
                                 end == &source_shape ? "sources" : "targets", shape_text(*end)));
    }
    throw std::move(error);
  }
  return {Weights::Form::matrix, 0,
          [matrix, targets](std::size_t source, std::size_t target) { return matrix[source * targets + target]; }};
}

}  // namespace

std::size_t choose(const syntax::Word& word, std::string_view what, std::span<const std::string_view> choices) {
  const std::string& given = word.name.text();
  const auto found = std::ranges::find(choices, given);
  if (found != choices.end()) return found - choices.begin();
  const std::vector<std::string> words(choices.begin(), choices.end());
  throw Error(text("`{}` is not {}{}", given, what, suggest_choice(given, words)), word.span);
}

Value evaluate_units(Evaluator& evaluator, const syntax::Expression& expression, const Space& space, Frame& frame) {
  if (const auto* name = std::get_if<syntax::Name>(&expression.node)) {
    const Value* bound = evaluator.find(name->name, *frame.scope);
    if (bound && bound->as<Units>()) return *bound;
    if (auto special = units_called(name->name.text(), space)) return *special;
  }
  return evaluator.evaluate(expression, frame);
}

void NetworkDraft::add(const syntax::Units& node, Frame& frame) {
  Group common;
  common.role = node.role.name.text() == "units"
                    ? model::Role::visible
                    : static_cast<model::Role>(choose(node.role, "a role", model::role_names));
  common.domain = static_cast<Domain>(choose(node.domain, "a domain", model::domain_names));
  const bool is_integer = common.domain == Domain::integer;
  if ((is_integer || common.domain == Domain::categorical) != (node.values != nullptr)) {
    throw Error(node.values ? "only `categorical` and `integer` take values"
                            : text("`{0}` needs its values, as in `{0}(0..3)`", name_of(common.domain)),
                node.domain.span);
  }
  if (node.values && is_integer) common.digits = evaluator_.evaluate_as(*node.values, frame, read_digits);
  if (node.values && !is_integer) common.values = evaluator_.evaluate_as(*node.values, frame, read_categories);

  std::vector<Group> groups;
  for (const auto& [word, dimensions] : node.groups) {
    Group group = common;
    group.name = word.name.text();
    group.declared_at = word.span;
    for (const syntax::Expression& dimension : dimensions) {
      group.dimensions.push_back(evaluator_.evaluate_as(dimension, frame, read_dimension));
    }
    if (!group_names_.insert(group.name).second) {
      throw Error(text("`{}` is declared twice", group.name), word.span);
    }
    if (const Value* earlier = scope_->find_here(word.name); earlier && holds_units(*earlier)) {
      throw Error(text("`{}` already names other units, and these would not be joined to them", group.name), word.span);
    }
    // A group without units, such as the carries of a one-bit adder, is only a name.
    const bool is_empty = std::ranges::any_of(group.dimensions, [](const auto& each) { return each.size == 0; });
    groups.push_back(is_empty ? group : located(word.span, [&] { return builder_.add_group(std::move(group)); }));
  }
  if (node.bias) located(node.bias->span, [&] { add_biases(node, groups, frame); });
  for (const Group& group : groups) scope_->bind(Symbol(group.name), std::make_shared<Units>(space(), group));
}

// The numbers serve for each group in turn, or for all of the statement's units together.
void NetworkDraft::add_biases(const syntax::Units& node, const std::vector<Group>& groups, Frame& frame) {
  const Array given = evaluator_.evaluate(*node.bias, frame).array();
  std::size_t rows = 0;
  for (const Group& group : groups) rows += group.rows.size();
  const bool covers_all = groups.size() > 1 && given.shape() == Shape{rows};
  std::size_t next = 0;
  for (const Group& group : groups) {
    if (group.domain == Domain::integer) refuse_integer(group, "bias or threshold", "3 * sum(q)");
    if (group.rows_per_unit() > 1 && given.rank() == 0 && given[0] != 0) {
      throw Error(text("`{}` is categorical, and one number for all of its values favours none", group.name))
          .with_note(text("give an array of {} numbers, one for each value", group.values.size()));
    }
    const std::optional<Array> biases = covers_all ? given : spread_biases(given, group);
    if (!biases) {
      fail("`{}` needs one {} or {}, but this has shape {}", group.name, node.is_threshold ? "threshold" : "bias",
           group.rows.size(), shape_text(given.shape()));
    }
    if (!covers_all) next = 0;
    for (Row row = group.rows.begin; row < group.rows.end; ++row) {
      builder_.add_bias(row, (node.is_threshold ? -1 : 1) * (*biases)[next++]);
    }
  }
}

NetworkDraft::End NetworkDraft::read_end(const syntax::Expressions& items, Frame& frame) {
  const Space here = space();
  std::vector<model::Unit> units;
  End end;
  for (const syntax::Expression& item : items) {
    const Value value = evaluate_units(evaluator_, item, here, frame);
    located(item.span, [&] { collect_units(value, here, units); });
    end.shape = items.size() == 1 ? shape_of(value) : Shape{units.size()};
  }
  end.is_one_unit = end.shape.empty();
  for (const model::Unit unit : units) {
    const Group& group = here.network->group_of_unit(unit);
    if (group.domain == Domain::integer) refuse_integer(group, "connections", "w * a * b");
    if (group.rows_per_unit() > 1) end.categorical = unit;
    for (std::uint32_t index = 0; index < group.rows_per_unit(); ++index)
      end.rows.push_back(group.first_row(unit) + index);
  }
  // The values of categorical units make one more axis.
  if (end.rows.size() > units.size()) end.shape.push_back(end.rows.size() / units.size());
  if (element_count(end.shape) != end.rows.size()) end.shape = {end.rows.size()};
  return end;
}

void NetworkDraft::add(const syntax::Connect& node, Frame& frame) {
  using Arrow = syntax::Connect::Arrow;
  const End from = read_end(node.sources, frame);
  const End to = read_end(node.targets, frame);
  const std::vector<Row>& sources = from.rows;
  const std::vector<Row>& targets = to.rows;
  if (node.arrow == Arrow::inhibitory) return builder_.inhibit(sources, targets);
  const Weights weights =
      !node.weights ? Weights{} : evaluator_.evaluate_as(*node.weights, frame, [&](const Value& given) {
        return read_weights(given, from.shape, to.shape);
      });
  if (node.arrow == Arrow::directed) return builder_.add_arcs(sources, targets, weights);
  if (const auto unit = from.categorical ? from.categorical : to.categorical; unit && weights.uniform != 0) {
    const Group& group = builder_.network()->group_of_unit(*unit);
    throw Error(text("`{}` is categorical, and one weight for all of its values ties it to nothing", group.name),
                node.weights->span)
        .with_note(from.categorical && to.categorical
                       ? text("to favour equal values, write `a <-> b = w * eye({})` for each pair, or "
                              "`maximize w * (a == b)`",
                              group.values.size())
                       : "give a weight for each value, or write `maximize w * a * b` to go by the value itself");
  }
  if (from.is_one_unit && to.is_one_unit && sources == targets && weights.uniform != 0) {
    const model::Network& network = *builder_.network();
    throw Error(text("`{}` cannot be joined to itself",
                     network.unit_name(network.group_of_row(sources[0]).unit_of(sources[0]))))
        .with_note("what a unit gives itself is its bias");
  }
  builder_.connect(sources, targets, weights);
}

void NetworkDraft::add(const syntax::Objective& node, Frame& frame) {
  const Formula objective = evaluator_.evaluate_as(node.value, frame, formula_of);
  check_same_network(objective.space, space());
  builder_.add_objective(objective.sum, node.maximizes);
}

Value build_network(Evaluator& evaluator, const Function& function, Frame& frame) {
  const InnerScope inner(frame);
  NetworkDraft draft(evaluator, function.name, frame.scope);
  const ScopedValue building(frame.network, &draft);
  evaluator.run_body(function, frame);
  return located(function.definition->word.span, [&] { return draft.builder().finish(); });
}

}  // namespace nnp::language
