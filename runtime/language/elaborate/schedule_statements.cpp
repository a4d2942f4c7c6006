#include "runtime/language/elaborate/schedule_statements.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/render.h"
#include "compiler/diagnostics/suggest.h"
#include "compiler/model/names.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/elaborate/formula.h"
#include "runtime/language/elaborate/network_statements.h"
#include "runtime/language/elaborate/twins.h"
#include "runtime/language/values/function.h"
#include "runtime/language/values/result.h"
#include "runtime/language/values/states.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;
using model::Range;

constexpr std::size_t max_steps = 10'000'000;
constexpr std::size_t max_loop_depth = 100;
// How many of a name's earlier expressions a new one is compared with.
constexpr std::size_t expressions_remembered = 64;

std::vector<Range> merged(std::vector<Range> ranges) {
  std::ranges::sort(ranges);
  std::vector<Range> disjoint;
  for (const Range& range : ranges) {
    if (disjoint.empty() || disjoint.back().end < range.begin) disjoint.push_back(range);
    disjoint.back().end = std::max(disjoint.back().end, range.end);
  }
  return disjoint;
}

std::vector<Range> ranges_of_units(const Value& value, const Space& space) {
  std::vector<model::Unit> units;
  collect_units(value, space, units);
  std::vector<Range> ranges;
  for (const model::Unit unit : units) {
    if (unit >= space.own_units()) fail("a twin is updated along with its chain, so `twin` belongs in a `record`");
    if (ranges.empty() || ranges.back().end != unit) ranges.push_back({unit, unit});
    ++ranges.back().end;
  }
  return ranges;
}

double checked_temperature(double temperature) {
  if (temperature > 0) return temperature;
  Error error(text("a temperature must be above 0, but this is {}", number_text(temperature)));
  if (temperature == 0) error.notes.emplace_back("the rule `descent` only goes downhill");
  throw std::move(error);
}

void check_finite_variance(const model::Update& update, const model::Network& network, const Span& place) {
  for (const model::Group& group : network.groups) {
    const auto overlaps = [&](Range range) { return range.begin < group.units.end && group.units.begin < range.end; };
    if (group.domain != model::Domain::gaussian || std::ranges::none_of(update.who, overlaps)) continue;
    throw Error(text("`{}` is gaussian, with the temperature as its variance, so that must be finite", group.name),
                place);
  }
}

bool mentions_energy(const model::Expression& expression) {
  return std::ranges::any_of(expression.functions, [](const model::FunctionTerm& term) {
    return term.function->operands.empty() || std::ranges::any_of(term.function->operands, mentions_energy);
  });
}

void check_has_energy(const model::Network& network) {
  if (network.is_directed()) fail("`{}` has directed connections, so it has no energy", network.name);
}

}  // namespace

ScheduleDraft::ScheduleDraft(Evaluator& evaluator, NetworkPointer network)
    : evaluator_(evaluator), network_(std::move(network)), space_(schedule_space(*network_)) {
  for (const model::Group& group : network_->groups) {
    groups_.emplace_back(Symbol(group.name), std::make_shared<Units>(space_, group));
  }
}

std::string ScheduleDraft::groups_text() const {
  std::vector<std::string> names;
  names.reserve(groups_.size());
  for (const auto& group : groups_) names.push_back(group.first.text());
  return text("this schedule is run on `{}`, which has {}", space_.network->name, quoted_list(names));
}

// A group hides a name from around the schedule, and a parameter hides a group.
void ScheduleDraft::include(const ScheduleValue& schedule) {
  const Function& function = schedule.function.function();
  Frame frame{function.scope, nullptr, this};
  const InnerScope inner(frame);
  for (const auto& [name, units] : groups_) {
    if (!function.scope->is_library || !evaluator_.library().contains(name)) frame.scope->bind(name, units);
  }
  for (const auto& [name, value] : schedule.arguments->bindings) frame.scope->bind(name, value);
  try {
    evaluator_.run_body(function, frame);
  } catch (Error& error) {
    if (evaluator_.library().holds(error.span)) error.span = {};
    throw;
  }
}

void ScheduleDraft::count_step() {
  if (++step_count_ > max_steps) {
    throw Error(text("a schedule can have up to {} steps", max_steps))
        .with_note("the body of `repeat` counts once, and that of `for` once for each value");
  }
}

void ScheduleDraft::add_step(model::Step step) {
  count_step();
  steps_.add(std::move(step));
}

bool ScheduleDraft::is_group(Symbol name, const Value& value) const {
  return std::ranges::any_of(
      groups_, [&](const auto& group) { return group.first == name && value.as<Units>() == &group.second.object(); });
}

model::UnitRanges ScheduleDraft::shared_target(std::vector<Range> ranges) {
  return *targets_.emplace(merged(std::move(ranges))).first;
}

model::UnitRanges ScheduleDraft::ranges_of(const syntax::Expression& who, Frame& frame) {
  const model::Network& network = *network_;
  std::vector<Range> ranges;
  const auto* name = std::get_if<syntax::Name>(&who.node);
  const Value* bound = name ? evaluator_.find(name->name, *frame.scope) : nullptr;
  const bool is_hidden = bound &&
                         (network.find_group(name->name.text()) ? !bound->is(Kind::function) : holds_units(*bound)) &&
                         !is_group(name->name, *bound);
  std::string word = name && !is_hidden ? name->name.text() : "";
  // A word is looked up without listing its units, as a long schedule says `all` a million times.
  if (const auto known = targets_of_words_.find(word); known != targets_of_words_.end()) return known->second;
  if (!network.find_group(word) && !cover_called(word)) {
    const Value value = evaluator_.evaluate(who, frame);
    if (!value.is(Kind::string)) return shared_target(ranges_of_units(value, space_));
    word = value.string();
  }
  const model::Group* named = network.find_group(word);
  if (!named && !cover_called(word)) throw Error(text("there is no group \"{}\"", word)).with_note(groups_text());
  for (const model::Group* group : named ? std::vector{named} : covered_groups(network, *cover_called(word)))
    ranges.push_back(group->units);
  return targets_of_words_.try_emplace(word, shared_target(std::move(ranges))).first->second;
}

// A rule or an order may also be given by a name that holds its word as a string.
std::size_t ScheduleDraft::choose_word(const syntax::Word& word, std::string_view what,
                                       std::span<const std::string_view> choices, Frame& frame) {
  const auto place_of = [&](std::string_view text) {
    return static_cast<std::size_t>(std::ranges::find(choices, text) - choices.begin());
  };
  if (const std::size_t place = place_of(word.name.text()); place < choices.size()) return place;
  const Value* bound = evaluator_.find(word.name, *frame.scope);
  if (!bound || !bound->is(Kind::string)) return choose(word, what, choices);
  const std::size_t place = place_of(bound->string());
  return place < choices.size() ? place : choose({Symbol(bound->string()), word.span}, what, choices);
}

void ScheduleDraft::add(const syntax::Update& node, Frame& frame) {
  const auto target_of = [&](const syntax::Expression& who) {
    return located(who.span, [&] { return ranges_of(who, frame); });
  };
  model::Update update{target_of(node.who.front())};
  if (node.who.size() > 1) {
    std::vector<Range> ranges = update.who.ranges();
    for (const syntax::Expression& who : std::span(node.who).subspan(1))
      std::ranges::copy(target_of(who), std::back_inserter(ranges));
    update.who = shared_target(std::move(ranges));
  }
  update.rule = static_cast<model::UpdateRule>(choose_word(node.rule, "a rule", model::rule_names, frame));
  if (node.order)
    update.order = static_cast<model::UpdateOrder>(choose_word(*node.order, "an order", model::order_names, frame));
  if (node.temperature && !is_stochastic(update.rule)) {
    throw Error(text("`{}` takes no temperature; `gibbs`, `metropolis` and `cluster` do", name_of(update.rule)),
                node.temperature->span);
  }
  if (node.temperature) {
    const Value given = evaluator_.evaluate(*node.temperature, frame);
    located(node.temperature->span, [&] { read_temperatures(given, update); });
  }
  check_update(update, node);
  if (!update.who.ranges().empty()) add_step(std::move(update));
}

void ScheduleDraft::read_temperatures(const Value& given, model::Update& update) {
  if (given.is(Kind::number) || shape_of(given).empty()) {
    update.temperature = checked_temperature(given.number());
    return;
  }
  if (shape_of(given).size() > 1 || length_of(given) == 0) given.refuse("a temperature, or a row of them");
  update.ladder = given.array().to_vector();
  update.temperature = std::ranges::min(update.ladder, {}, checked_temperature);
  checked_temperature(update.temperature);
  if (rungs_ != 0 && rungs_ != update.ladder.size()) {
    fail("this ladder has {}, but an earlier one has {}", counted(update.ladder.size(), "rung"), rungs_);
  }
  rungs_ = update.ladder.size();
}

void ScheduleDraft::check_update(const model::Update& update, const syntax::Update& node) const {
  if (std::isinf(update.ladder.empty() ? update.temperature : std::ranges::max(update.ladder)))
    check_finite_variance(update, *network_, node.temperature->span);
  if (is_settling_ && is_stochastic(update.rule)) {
    throw Error(text("`{}` never settles, so it cannot be inside `until stable`; use `repeat`", name_of(update.rule)),
                node.rule.span);
  }
  if (is_settling_ && update.order == model::UpdateOrder::with_replacement) {
    throw Error("`with_replacement` may pass over a unit, so it cannot be inside `until stable`", node.order->span);
  }
  if (update.rule != model::UpdateRule::cluster) return;
  if (update.order != model::UpdateOrder::by_index)
    throw Error("`cluster` updates all its units at once, so it takes no order", node.order->span);
}

bool ScheduleDraft::add_exchange(const syntax::Expression& statement, Frame& frame) {
  const auto* name = std::get_if<syntax::Name>(&statement.node);
  if (name == nullptr || name->name.text() != "exchange") return false;
  if (const Value* bound = evaluator_.find(name->name, *frame.scope); bound && bound->is(Kind::schedule)) return false;
  if (is_settling_) fail("`exchange` never settles, so it cannot be inside `until stable`; use `repeat`");
  check_has_energy(*network_);
  if (!first_exchange_) first_exchange_ = evaluator_.library().holds(statement.span) ? Span() : statement.span;
  add_step(model::Exchange{});
  return true;
}

model::Schedule ScheduleDraft::finish() && {
  if (!first_exchange_) return std::move(steps_);
  if (rungs_ == 0) {
    throw Error("`exchange` swaps the rungs of a ladder, but this schedule has none", *first_exchange_)
        .with_note("a row of temperatures makes one, as in `update all by gibbs at [1, 1.5, 2]`");
  }
  for (const std::string_view name : Result::fields_of_exchange) {
    if (recorded_.contains(std::string(name)))
      throw Error(text("`exchange` gives the result a field `{}`, so no record can have that name", name),
                  *first_exchange_);
  }
  return std::move(steps_);
}

ScheduleDraft::Body ScheduleDraft::evaluate_body(const syntax::Block& block, Frame& frame) {
  if (loop_depth_ >= max_loop_depth) fail("`repeat` and `until stable` can be nested only {} deep", max_loop_depth);
  const ScopedValue deeper(loop_depth_, loop_depth_ + 1);
  const ScopedValue inner_steps(steps_, {});
  const InnerScope inner(frame);
  frame.scope->start_era();
  Evaluator::Effects& effects = evaluator_.effects();
  const Evaluator::Effects before = std::exchange(effects, {});
  evaluator_.execute(block, frame);
  const bool may_differ = effects.drew_or_wrote || effects.oldest_scope_assigned < frame.scope->birth;
  effects = {std::min(before.oldest_scope_assigned, effects.oldest_scope_assigned),
             before.drew_or_wrote || effects.drew_or_wrote};
  return {std::move(steps_), may_differ};
}

// A body that cools a variable or draws a random number is evaluated for each turn, and any other only once.
void ScheduleDraft::add(const syntax::Repeat& node, Frame& frame) {
  for (std::size_t left = evaluator_.evaluate_as(node.count, frame, &Value::count); left > 0; --left) {
    check_interrupt();
    const Body body = evaluate_body(node.body, frame);
    if (!body.may_differ) {
      if (body.steps.size() > 0) count_step();
      return steps_.append(repeated(left, body.steps));
    }
    steps_.append(body.steps);
  }
}

void ScheduleDraft::add(const syntax::UntilStable& node, Frame& frame) {
  const ScopedValue settling(is_settling_, true);
  const Body body = evaluate_body(node.body, frame);
  if (body.may_differ)
    fail("every turn of `until stable` is the same, so its body cannot assign, print or draw random numbers");
  count_step();
  steps_.append(until_stable(body.steps));
}

std::vector<model::RecordNumber> ScheduleDraft::recorded_steps(const syntax::Keep& node, Frame& frame) {
  const syntax::Expression& expression = *node.value;
  const InnerScope inner(frame);
  for (const std::string_view word : {"all", "visible", "hidden", "energy"}) {
    const Symbol name(word);
    const Value* bound = evaluator_.find(name, *frame.scope);
    const bool is_mentioned = text_of(expression.span).find(word) != std::string_view::npos;
    if (!is_mentioned || (bound && !(bound->is(Kind::function) && bound->function().builtin))) continue;
    const auto energy = [&] { return model::Sum(model::expression_of({model::RecordOperator::energy})); };
    frame.scope->bind(name,
                      word == "energy" ? std::make_shared<Formula>(space_, energy()) : *units_called(word, space_));
  }
  return evaluator_.evaluate_as(expression, frame, [&](const Value& value) {
    const Shape shape = shape_of(value);
    std::vector<model::RecordNumber> steps(element_count(shape), {node.word.name.text(), nullptr, shape});
    if (steps.empty()) fail("there is nothing to record in {}", value.description());
    for (std::size_t index = 0; index < steps.size(); ++index) {
      const Formula formula = formula_of(shape.empty() ? value : element_of(value, index));
      check_same_network(formula.space, space_);
      steps[index].expression = std::make_shared<const model::Expression>(formula.sum.expression(check_interrupt));
      steps[index].has_twin = mentions_twin(*steps[index].expression, space_);
      if (mentions_energy(*steps[index].expression)) check_has_energy(*network_);
    }
    return steps;
  });
}

void ScheduleDraft::add(const syntax::Keep& node, Frame& frame) {
  if (is_settling_) fail("`record` cannot be inside `until stable`, as each chain takes its own number of turns");
  if (!node.value) return add_step(model::RecordState{});
  const std::string& name = node.word.name.text();
  if (Result::has_own_field(name))
    throw Error(text("every result has a field `{}`; choose another name", name), node.word.span);
  std::vector<model::RecordNumber> steps = recorded_steps(node, frame);
  auto& earlier = recorded_[name];
  if (!earlier.empty() && earlier.front().front().shape != steps.front().shape) {
    throw Error(text("this `{}` has shape {}, but an earlier one has {}", name, shape_text(steps.front().shape),
                     shape_text(earlier.front().front().shape)),
                node.value->span);
  }
  const auto expression_of = [](const model::RecordNumber& step) -> const model::Expression& {
    return *step.expression;
  };
  const auto same = std::ranges::find_if(
      earlier, [&](const auto& other) { return std::ranges::equal(other, steps, {}, expression_of, expression_of); });
  for (const model::RecordNumber& step : same != earlier.end() ? *same : steps) add_step(step);
  if (same == earlier.end() && earlier.size() < expressions_remembered) earlier.push_back(std::move(steps));
}

model::Schedule evaluate_schedule(Evaluator& evaluator, const ScheduleValue& schedule, NetworkPointer network) {
  ScheduleDraft draft(evaluator, std::move(network));
  draft.include(schedule);
  return std::move(draft).finish();
}

}  // namespace nnp::language
