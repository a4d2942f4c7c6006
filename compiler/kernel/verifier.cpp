#include "compiler/kernel/verifier.h"

#include <algorithm>
#include <stdexcept>

#include "compiler/kernel/printer.h"

namespace nnp::kernel {
namespace {

constexpr Type condition{Element::boolean};

bool is_number(Type type) { return type.element != Element::boolean; }
bool is_integer(Type type) { return is_number(type) && !is_float(type.element); }
bool is_index(Type type) { return is_integer(type) && type.lanes == 1; }

bool is_well_typed(const Program& program, const Instruction& instruction) {
  const auto operand = [&](int position) {
    const ValueId id = instruction.operands[position];
    return id == no_value ? Type{.lanes = 0} : program.instructions[id].type;
  };
  const Type a = operand(0);
  const Type b = operand(1);
  const Type c = operand(2);
  const Type result = instruction.type;
  const Type mask{Element::boolean, result.lanes};
  const bool alike = a == result && b == result;
  const auto buffer = [&]() -> const BufferInfo& { return program.buffers.at(instruction.immediate); };

  switch (instruction.op) {
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::divide:
    case Op::min:
    case Op::max:
      return alike && is_number(a);
    case Op::multiply_high:
      return alike && a.element == Element::u16;
    case Op::remainder:
    case Op::shift_left:
    case Op::shift_right:
      return alike && is_integer(a);
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
      return alike && !is_float(a.element);
    case Op::add_exact_product:
      return alike && c == result && is_float(a.element);
    case Op::abs:
      return a == result && (is_float(a.element) || is_signed(a.element));
    case Op::sqrt:
      return a == result && is_float(a.element);
    case Op::trailing_zeros:
      return a == result && is_integer(a);
    case Op::equal:
    case Op::less:
    case Op::less_equal:
      return a == b && a.lanes == result.lanes && result == mask;
    case Op::select:
      return a == mask && b == result && c == result;
    case Op::convert:
      return a.lanes == result.lanes && is_number(result);
    case Op::bitcast:
      return a.bytes() == result.bytes() && is_number(a) && is_number(result);
    case Op::splat:
      return a == Type{result.element};
    case Op::slice:
      return a.element == result.element && instruction.immediate + result.lanes <= a.lanes;
    case Op::concat:
      return a == b && a.element == result.element && 2 * a.lanes == result.lanes;
    case Op::lookup:
      return a == Type{Element::u8, 16} && b == result && b.element == Element::u8;
    case Op::mask_bits:
      return !is_number(a) && a.lanes <= 64;
    case Op::load:
      return is_index(a) && is_number(result) && buffer().element == result.element;
    case Op::gather:
      return is_integer(a) && a.lanes == result.lanes && buffer().element == result.element;
    case Op::store:
      return is_index(a) && is_number(b) && buffer().element == b.element && buffer().storage != Storage::table;
    case Op::prefetch:
      return is_index(a);
    case Op::variable:
    case Op::read:
      return a == result;
    case Op::write:
      return a == b;
    case Op::when:
    case Op::exit_unless:
      return a == condition;
    default:
      return true;
  }
}

[[noreturn]] void reject(const Program& program, ValueId id, const std::string& fault) {
  std::string message = "kernel " + program.name + ": " + fault + ", in the last of\n";
  for (ValueId shown = id - std::min(id, ValueId{12}); shown <= id; ++shown) {
    message += "  " + print_instruction(program, shown) + "\n";
  }
  throw std::logic_error(message);
}

}  // namespace

void verify(const Program& program) {
  const std::vector<Instruction>& code = program.instructions;
  std::vector<ValueId> open_regions;
  std::vector<bool> in_scope(code.size());
  const auto directly_inside = [&](Op op) { return !open_regions.empty() && code[open_regions.back()].op == op; };

  for (ValueId id = 0; id < code.size(); ++id) {
    const Op op = code[id].op;
    for (std::size_t position = 0; position < code[id].operands.size(); ++position) {
      const ValueId operand = code[id].operands[position];
      if (operand == no_value) continue;
      if (operand >= id || !in_scope[operand]) reject(program, id, "an operand is out of scope");
      const bool wants_variable = position == 0 && (op == Op::read || op == Op::write);
      if (wants_variable != (code[operand].op == Op::variable)) reject(program, id, "a variable is misused");
    }
    if (!is_well_typed(program, code[id])) reject(program, id, "the types do not fit");
    in_scope[id] = has_result(op);

    if ((op == Op::exit_unless && !directly_inside(Op::loop)) || (op == Op::otherwise && !directly_inside(Op::when)) ||
        (op == Op::end && open_regions.empty())) {
      reject(program, id, "the regions do not nest");
    }
    const auto is_open_and_parallel = [&](ValueId region) { return is_parallel(code[region]); };
    if (is_parallel(code[id]) &&
        (id == 0 || code[id - 1].op != Op::variable || std::ranges::any_of(open_regions, is_open_and_parallel))) {
      reject(program, id, "a parallel loop has no counter, or is inside another");
    }
    if (op == Op::otherwise || op == Op::end) {
      std::fill(in_scope.begin() + open_regions.back(), in_scope.begin() + id, false);
      open_regions.pop_back();
    }
    if (op == Op::when || op == Op::otherwise || op == Op::loop) open_regions.push_back(id);
  }
  if (!open_regions.empty()) reject(program, open_regions.back(), "a region is left open");
}

}  // namespace nnp::kernel
