// The routines are made twice, for two sets of weights whose values spell their own numbers. The entries in which their
// tables then differ are those to fill from the caller's array.

#include "compiler/export/settable.h"

#include <algorithm>
#include <cmath>

#include "compiler/export/checks.h"
#include "compiler/kernel/splice.h"

namespace nnp::exporter {
namespace {

using kernel::Buffer;
using kernel::BufferInfo;
using kernel::Element;
using kernel::Value;

constexpr std::int32_t no_weight = -1;

// No narrower type holds them, so nothing is packed.
std::vector<double> numbered_weights(std::size_t count, double fraction) {
  std::vector<double> weights(count);
  for (std::size_t number = 0; number < count; ++number) weights[number] = static_cast<double>(number) + fraction;
  return weights;
}

[[noreturn]] void refuse_mixing(const kernel::Program& program) {
  throw Error(text("the weights of `{}` cannot be set at run time with this schedule", program.name))
      .with_note("`cluster` works on numbers that are made from the weights");
}

class Settler {
 public:
  explicit Settler(std::size_t count) : first(numbered_weights(count, 0.1)), second(numbered_weights(count, 0.3)) {}

  const std::vector<double> first;
  const std::vector<double> second;

  void settle(Routine& routine, const kernel::Program& other) const {
    const kernel::Program& program = routine.program;
    if (codegen::structure_digest(program) != codegen::structure_digest(other)) refuse_mixing(program);
    kernel::Builder builder(program.name);
    const Buffer weights = builder.argument("weights", Element::f64);
    std::map<std::string, Buffer> arguments;
    std::map<std::size_t, Buffer> filled;
    for (std::size_t id = 0; id < program.buffers.size(); ++id) {
      const BufferInfo& buffer = program.buffers[id];
      if (buffer.storage == kernel::Storage::argument) {
        if (!arguments.contains(buffer.name)) arguments[buffer.name] = builder.argument(buffer.name, buffer.element);
      } else if (buffer.storage == kernel::Storage::table && buffer.bytes() != other.buffers[id].bytes()) {
        filled[id] = fill(weights, program, buffer, other.buffers[id]);
      }
    }
    if (filled.empty()) return;

    const kernel::Variable are_finite = builder.variable(builder.constant(Element::boolean, 1));
    builder.loop(0, builder.constant(Element::i64, first.size()),
                 [&](Value number) { are_finite.set(are_finite.get() & equal(weights.load(number) * 0, 0)); });
    const Buffer result = arguments.at("result");
    builder.when(
        are_finite.get(), [&] { splice(builder, program, arguments, filled); },
        [&] {
          is_float(result.element) ? result.store(0, unknown_value(builder, Element::f64)) : result.store(0, -1);
        });
    routine.program = builder.finish();
    routine.scratch_is_on_stack = false;
    routine.parameters.insert(routine.parameters.begin(),
                              {input_type(Element::f64), "weights", "[$WEIGHTS]; one that is not finite is refused"});
  }

 private:
  Buffer fill(const Buffer& weights, const kernel::Program& program, const BufferInfo& table,
              const BufferInfo& other) const {
    if (table.element != Element::f64 || table.count != other.count) refuse_mixing(program);
    const std::span ones(static_cast<const double*>(table.data.get()), table.count);
    const std::span others(static_cast<const double*>(other.data.get()), table.count);
    std::vector<std::int32_t> numbers;
    for (std::size_t entry = 0; entry < table.count; ++entry) {
      const auto number = static_cast<std::size_t>(std::clamp(ones[entry], 0.0, static_cast<double>(first.size() - 1)));
      const bool is_padding = ones[entry] == 0 && others[entry] == 0;
      if (!is_padding && (ones[entry] != first[number] || others[entry] != second[number])) refuse_mixing(program);
      numbers.push_back(is_padding ? no_weight : static_cast<std::int32_t>(number));
    }
    kernel::Builder& builder = *weights.builder;
    const Buffer sources = builder.table(table.name + "_sources", std::move(numbers));
    const Buffer filled = builder.scratch(table.name, Element::f64, table.count);
    builder.loop(0, builder.constant(Element::i64, table.count), [&](Value entry) {
      const Value number = sources.load(entry);
      filled.store(entry, select(equal(number, no_weight), 0, weights.load(max(number, 0))));
    });
    return filled;
  }
};

Routine listing_routine(const model::Network& network) {
  std::vector<double> weights = network.biases;
  std::vector<std::uint32_t> ends;
  for (model::Row row = 0; row < network.row_count(); ++row) ends.insert(ends.end(), {row, row});
  for_each_connection(network, [&](model::Row from, model::Row to, double weight) {
    weights.push_back(weight);
    ends.insert(ends.end(), {from, to});
  });
  kernel::Builder builder("weights");
  const auto give = [&](const char* name, const auto& numbers) {
    const Buffer table = builder.table(name, numbers);
    const Buffer wanted = builder.argument(name, table.element);
    builder.when(builder.argument(text("{}_given", name), Element::u8).load(0) > 0, [&] {
      builder.loop(0, builder.constant(Element::i64, numbers.size()),
                   [&](Value index) { wanted.store(index, table.load(index)); });
    });
  };
  give("weights", weights);
  give("ends", ends);
  return {
      "weights",
      "The biases and weights that the script gave, and where each belongs. A row is a unit, or one value of a "
      "categorical unit, and they are counted from 0 in the order of a state.",
      "void",
      {{"double *", "weights", "written unless NULL: [$WEIGHTS], the bias of each row and then the connections", true},
       {"uint32_t *", "ends", "written unless NULL: [$WEIGHTS][2], the two rows; for a bias, its row twice", true}},
      builder.finish()};
}

}  // namespace

Interface with_settable_weights(const model::Network& network,
                                const std::function<Interface(std::span<const double>)>& interface_for) {
  std::size_t count = network.row_count();
  for_each_connection(network, [&](model::Row, model::Row, double) { ++count; });
  const Settler settler(count);
  Interface interface = interface_for(settler.first);
  const Interface other = interface_for(settler.second);
  for (std::size_t index = 0; index < interface.routines.size(); ++index)
    settler.settle(interface.routines[index], other.routines[index].program);
  interface.define("WEIGHTS", count, "biases and weights");
  interface.routines.push_back(listing_routine(network));
  return interface;
}

}  // namespace nnp::exporter
