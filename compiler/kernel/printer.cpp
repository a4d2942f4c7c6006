#include "compiler/kernel/printer.h"

#include <fmt/format.h>

#include <cstring>
#include <utility>

namespace nnp::kernel {
namespace {

constexpr std::array op_names{"constant",
                              "iota",
                              "add",
                              "subtract",
                              "multiply",
                              "multiply_high",
                              "divide",
                              "remainder",
                              "min",
                              "max",
                              "and",
                              "or",
                              "xor",
                              "shift_left",
                              "shift_right",
                              "add_exact_product",
                              "abs",
                              "sqrt",
                              "trailing_zeros",
                              "equal",
                              "less",
                              "less_equal",
                              "select",
                              "convert",
                              "bitcast",
                              "splat",
                              "slice",
                              "concat",
                              "lookup",
                              "mask_bits",
                              "variable",
                              "read",
                              "load",
                              "gather",
                              "store",
                              "prefetch",
                              "write",
                              "when",
                              "otherwise",
                              "loop",
                              "exit_unless",
                              "end"};
static_assert(op_names.size() == static_cast<std::size_t>(Op::end) + 1);

constexpr std::array element_names{"bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64"};
constexpr std::array storage_names{"table", "scratch", "argument"};

template <typename Names, typename Enum>
const char* name_of(const Names& names, Enum value) {
  return names[static_cast<std::size_t>(value)];
}

std::string print_constant(const Instruction& instruction) {
  return with_type_of(instruction.type.element, [&]<typename T>(T value) {
    std::memcpy(&value, &instruction.immediate, sizeof value);
    return fmt::format("{}", value);
  });
}

}  // namespace

const char* name_of(Element element) { return name_of(element_names, element); }

std::string print_instruction(const Program& program, ValueId id) {
  const Instruction& instruction = program.instructions[id];
  const Op op = instruction.op;
  std::string line;
  if (has_result(op)) {
    line = fmt::format("%{}: {}", id, name_of(instruction.type.element));
    if (instruction.type.lanes > 1) line += fmt::format("x{}", instruction.type.lanes);
    line += " = ";
  }
  line += name_of(op_names, op);
  if (op == Op::constant) line += " " + print_constant(instruction);
  if (uses_buffer(op)) line += " @" + program.buffers.at(instruction.immediate).name;
  const char* separator = " ";
  for (const ValueId operand : instruction.operands) {
    if (operand != no_value) line += fmt::format("{}%{}", std::exchange(separator, ", "), operand);
  }
  if (op == Op::slice) line += fmt::format(" from {}", instruction.immediate);
  if (op == Op::when && instruction.immediate != 0) line += " (seldom)";
  if (is_parallel(instruction)) line += " (parallel)";
  return line;
}

std::string print(const Program& program) {
  std::string listing = fmt::format("kernel {}\n", program.name);
  if (program.threads > 0) listing += fmt::format("  threads {}\n", program.threads);
  for (const BufferInfo& buffer : program.buffers) {
    listing +=
        fmt::format("  {} @{}: {}[{}]\n", name_of(storage_names, buffer.storage), buffer.name, name_of(buffer.element),
                    buffer.storage == Storage::argument ? "" : std::to_string(buffer.count));
  }
  std::size_t depth = 1;
  for (ValueId id = 0; id < program.instructions.size(); ++id) {
    const Op op = program.instructions[id].op;
    if (op == Op::otherwise || op == Op::end) --depth;
    listing += std::string(2 * depth, ' ') + print_instruction(program, id) + "\n";
    if (op == Op::when || op == Op::otherwise || op == Op::loop) ++depth;
  }
  return listing;
}

}  // namespace nnp::kernel
