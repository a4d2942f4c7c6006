#include "runtime/engine/trip.h"

#include <algorithm>
#include <array>
#include <cassert>

#include "runtime/base/interrupt.h"

namespace nnp::engine {
namespace {

using kernel::Element;
using lower::as_count;
using lower::Control;

// A kernel returns after about this much work, so that progress, Ctrl-C and `auto` get their turn.
constexpr double cycles_per_call = 1e6;
constexpr auto tally_count = static_cast<std::size_t>(lower::ExchangeTally::size);

std::vector<std::size_t> kernel_rows_of(const ChainProgram& program) {
  const std::size_t rungs = program.summary.rungs;
  const std::size_t chains_each = program.plan.chains / std::max<std::size_t>(program.plan.batch.size(), 1);
  std::vector<std::size_t> rows;
  for (std::size_t first = 0; rungs > 1 && first < program.plan.chains; first += chains_each) {
    for (std::size_t rung = 0; rung < rungs; ++rung) {
      for (std::size_t chain = first; chain < first + chains_each; ++chain) rows.push_back(chain * rungs + rung);
    }
  }
  return rows;
}

Array rows_at(const Array& array, std::vector<std::size_t> rows) {
  const std::size_t length = array.size() / rows.size();
  for (std::size_t& row : rows) row *= length;
  return array.take(array.shape(), rows, length);
}

}  // namespace

Trip::StateBuffer::StateBuffer(Element element, Shape shape) : element_(element), shape_(std::move(shape)) {
  const std::size_t count = element_count(shape_);
  if (element == Element::i8) {
    bytes_.resize(count);
  } else {
    doubles_.resize(count);
  }
}

Trip::StateBuffer::StateBuffer(Element element, const std::optional<Array>& given, std::size_t units)
    : element_(element) {
  const Array states = given ? *given : Array::from_int8({units}, std::vector<std::uint8_t>(units, unknown_int8));
  stride_ = states.size() > units ? units : 0;
  if (element == Element::i8) {
    const std::vector<std::int8_t> values = states.to_int8();
    bytes_.assign(values.begin(), values.end());
  } else {
    doubles_ = states.to_vector();
  }
}

Trip::Argument Trip::StateBuffer::as(std::string_view name, bool is_result) const {
  return {name, element_,
          element_ == Element::i8 ? std::as_bytes(std::span(bytes_)) : std::as_bytes(std::span(doubles_)), is_result};
}

void Trip::StateBuffer::exchange(const WorkSplit& split, std::size_t chains_per_task) {
  const std::size_t per_task = chains_per_task * element_count(std::span(shape_).subspan(1));
  split.exchange(bytes_, per_task);
  split.exchange(doubles_, per_task);
}

Array Trip::StateBuffer::rows(std::size_t count) const {
  StateBuffer first(element_, Shape{count, shape_.back()});
  std::copy_n(bytes_.begin(), first.bytes_.size(), first.bytes_.begin());
  std::copy_n(doubles_.begin(), first.doubles_.size(), first.doubles_.begin());
  return first.release();
}

Array Trip::StateBuffer::release() {
  return element_ == Element::i8 ? Array::from_int8(shape_, std::move(bytes_)) : Array(shape_, std::move(doubles_));
}

Trip::Trip(const ChainProgram& program, const model::Schedule& schedule, const Starts& starts, bool loads,
           bool gives_final_states)
    : program_(program),
      tape_(lower::write_tape(schedule, program.summary, program.units)),
      kernel_rows_(kernel_rows_of(program)),
      starts_each_rung_(loads && starts.start && starts.start->size() > program.plan.chains * program.units),
      loads_(loads),
      stores_(gives_final_states),
      start_(program.kernel().value, loads_ ? in_kernel_order(starts.start) : std::nullopt, loads_ ? program.units : 0),
      // A layout may look at the clamp again as it stores a gaussian unit, to give back all its digits.
      clamp_(program.kernel().value, loads_ || program.kernel().value == Element::f64 ? starts.clamp : std::nullopt,
             program.plan.clamps ? program.units : 0),
      records_(program.kernel().value, {program.row_count(), as_count(tape_.state_records), program.units}),
      final_states_(program.kernel().value, {stores_ ? program.row_count() : 0, program.units}),
      periods_(tape_.finds_periods ? program.row_count() : 0),
      exchanges_(program.summary.has_exchanges ? program.row_count() * tally_count : 0) {
  assert(program.plan.clamps || !starts.clamp);
  double total = 0;
  for (const lower::Tape::Series& series : tape_.series) {
    first_numbers_.push_back(static_cast<std::int64_t>(as_count(total)));
    total += series.records;
  }
  numbers_per_chain_ = as_count(total);
  numbers_.resize(element_count(Shape{program.row_count(), numbers_per_chain_}));
}

std::optional<Array> Trip::in_kernel_order(const std::optional<Array>& start) const {
  if (!starts_each_rung_) return start;
  std::vector<std::size_t> given_rows(kernel_rows_.size());
  for (std::size_t row = 0; row < given_rows.size(); ++row) given_rows[kernel_rows_[row]] = row;
  return rows_at(*start, std::move(given_rows));
}

Array Trip::in_given_order(const Array& rows) const {
  return kernel_rows_.empty() || rows.size() == 0 ? rows : rows_at(rows, kernel_rows_);
}

std::vector<Trip::Argument> Trip::arguments(std::span<const double> penalties) {
  std::vector all{start_.as("start", false), records_.as("records", true), final_states_.as("final", true)};
  const auto add = [&](std::string_view name, const auto& elements, bool is_result = false) {
    using Held = std::ranges::range_value_t<decltype(elements)>;
    all.push_back({name, kernel::element_of<Held>(), std::as_bytes(std::span(elements)), is_result});
  };
  add("shapes", tape_.shapes);
  add("steps", tape_.steps);
  add("values", tape_.values);
  if (program_.summary.rungs > 0) add("ladders", tape_.ladders);
  if (!exchanges_.empty()) add("exchanges", exchanges_, true);
  if (program_.plan.clamps) all.push_back(clamp_.as("clamp", false));
  if (program_.kernel().groups) add("penalties", penalties);
  if (tape_.finds_periods) add("periods", periods_, true);
  if (!first_numbers_.empty()) add("numbers", numbers_, true);
  return all;
}

void Trip::prepare(Instance& memory, std::span<const double> penalties) {
  for (const auto& [name, element, bytes, is_result] : arguments(penalties))
    memory.bind_bytes(name, element, bytes.data(), bytes.size() / size_of(element));
}

Trip::Controls Trip::controls_for(const Leg& leg) const {
  Controls controls;
  controls[Control::seed] = static_cast<std::int64_t>(leg.seed);
  controls[Control::block] = static_cast<std::int64_t>(leg.block);
  controls[Control::chains] = static_cast<std::int64_t>(program_.plan.chains);
  controls[Control::steps] = static_cast<std::int64_t>(tape_.steps.size());
  controls[Control::loads] = loads_ ? 1 : 0;
  controls[Control::refreshes] = leg.has_new_weights ? 1 : 0;
  controls[Control::stores] = stores_ ? 1 : 0;
  controls[Control::start_stride] =
      static_cast<std::int64_t>(start_.stride() * (starts_each_rung_ ? program_.summary.rungs : 1));
  controls[Control::rung_stride] = starts_each_rung_ ? static_cast<std::int64_t>(start_.stride()) : 0;
  controls[Control::clamp_stride] = static_cast<std::int64_t>(clamp_.stride());
  controls[Control::state_records] = static_cast<std::int64_t>(tape_.state_records);
  controls[Control::numbers] = static_cast<std::int64_t>(numbers_per_chain_);
  controls[Control::position] = -1;
  return controls;
}

std::int64_t Trip::allow(Controls& controls, const Leg& leg, std::int64_t budget) const {
  if (leg.heeds_interrupt && !leg.hurries) check_interrupt();
  const bool is_hurried = leg.hurries && (interrupt_requested() || interrupt_is_postponed());
  std::int64_t& position = controls[Control::position];
  if (is_hurried && position >= 0) position = std::max(position, tape_.last_settling);
  // The first call loads the chains.
  return controls[Control::budget] = is_hurried && position < 0 ? 1 : budget;
}

void Trip::take(Instance& memory, const Leg& leg) const {
  Controls controls = controls_for(leg);
  memory.bind<std::int64_t>("control", controls.fields);
  std::vector<std::int64_t> own_cursors = cursors();
  if (!own_cursors.empty()) memory.bind("cursors", std::span(own_cursors));

  const auto budget = static_cast<std::int64_t>(cycles_per_call / program_.cycles_per_visit()) + 1;
  double unreported = tape_.work;
  do {
    const std::int64_t allowed = allow(controls, leg, budget);
    memory.call();
    const double done = std::min(unreported, static_cast<double>(allowed - controls[Control::budget]));
    unreported -= done;
    if (leg.progress != nullptr) leg.progress->advance(done);
  } while (controls[Control::position] >= 0);
}

std::map<std::string, Array> Trip::numbers_by_name() {
  const std::size_t chains = program_.row_count();
  const Array all({chains, numbers_per_chain_}, std::move(numbers_));
  std::map<std::string, Array> named;
  for (std::size_t name = 0; name < first_numbers_.size(); ++name) {
    const std::size_t records = as_count(tape_.series[name].records);
    std::vector<std::size_t> rows(chains);
    for (std::size_t chain = 0; chain < chains; ++chain)
      rows[chain] = (kernel_rows_.empty() ? chain : kernel_rows_[chain]) * numbers_per_chain_ + first_numbers_[name];
    Shape shape = tape_.series[name].shape;
    shape.insert(shape.begin(), {chains, records / element_count(shape)});
    const bool is_in_place = first_numbers_.size() == 1 && kernel_rows_.empty();
    named.emplace(tape_.series[name].name, is_in_place ? all.reshaped(shape) : all.take(shape, rows, records));
  }
  return named;
}

Draws Trip::finish(const WorkSplit& blocks) && {
  const std::size_t block_chains = program_.kernel().chains_per_block * program_.summary.rows_per_chain();
  records_.exchange(blocks, block_chains);
  final_states_.exchange(blocks, block_chains);
  blocks.exchange(numbers_, block_chains * numbers_per_chain_);
  blocks.exchange(periods_, block_chains);

  blocks.exchange(exchanges_, block_chains * tally_count);

  Draws draws{
      .final_states = in_given_order(final_states_.release()), .numbers = numbers_by_name(), .periods = periods_};
  for (std::size_t row = 0; row < std::min(kernel_rows_.size(), periods_.size()); ++row)
    draws.periods[row] = periods_[kernel_rows_[row]];
  const Shape tallies{exchanges_.size() / tally_count, tally_count};
  draws.exchanges = in_given_order(Array(tallies, std::move(exchanges_)));
  const bool is_final = tape_.state_records == 0 && stores_;
  draws.states = is_final ? draws.final_states.reshaped({program_.row_count(), 1, program_.units})
                          : in_given_order(records_.release());
  return draws;
}

}  // namespace nnp::engine
