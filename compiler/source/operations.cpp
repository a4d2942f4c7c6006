#include "compiler/source/operations.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "compiler/diagnostics/error.h"
#include "compiler/kernel/printer.h"

namespace nnp::source {
namespace {

using kernel::Element;
using kernel::Instruction;
using kernel::Op;
using kernel::Type;
using kernel::ValueId;

std::string literal(Element element, std::uint64_t bits) {
  const std::string type = type_name(element);
  const std::string digits = size_of(element) == 8 ? text("WIDE({:#x})", bits) : text("{:#x}U", bits);
  if (!is_float(element)) return text("({}){}", type, digits);
  const double number = with_type_of(element, [&]<typename T>(T value) {
    std::memcpy(&value, &bits, sizeof value);
    return static_cast<double>(value);
  });
  if (!std::isfinite(number)) return text("FROM_BITS_{}({})", type, digits);
  return text("({:a}{})", number, element == Element::f32 ? "f" : "");
}

const char* symbol_of(Op op) {
  constexpr std::array symbols{
      std::pair(Op::add, "+"),          std::pair(Op::subtract, "-"),  std::pair(Op::multiply, "*"),
      std::pair(Op::divide, "/"),       std::pair(Op::remainder, "%"), std::pair(Op::bit_and, "&"),
      std::pair(Op::bit_or, "|"),       std::pair(Op::bit_xor, "^"),   std::pair(Op::shift_left, "<<"),
      std::pair(Op::shift_right, ">>"), std::pair(Op::equal, "=="),    std::pair(Op::less, "<"),
      std::pair(Op::less_equal, "<="),  std::pair(Op::min, "<"),       std::pair(Op::max, ">")};
  return std::ranges::find(symbols, op, &std::pair<Op, const char*>::first)->second;
}

}  // namespace

std::string type_name(Element element) { return name_of(element == Element::boolean ? Element::u8 : element); }

std::string Operations::lane(ValueId id, const std::string& index) const {
  const auto& [op, type, operands, immediate] = program_.instructions[id];
  const std::string own = type.lanes == 1 ? "0" : index;
  if (op == Op::constant) return literal(type.element, immediate);
  if (op == Op::iota) return text("({})({})", type_name(type.element), own);
  if (op == Op::splat) return lane(operands[0]);
  if (op == Op::slice) return lane(operands[0], immediate == 0 ? own : text("{} + {}", own, immediate));
  return type.lanes == 1 ? text("v{}", id) : text("v{}[{}]", id, index);
}

std::string Operations::in_each_lane(Type type, const std::string& assignment) {
  return type.lanes == 1 ? assignment + ";" : text("EACH({}) {};", type.lanes, assignment);
}

std::string Operations::declaration(ValueId id) const {
  const Type type = program_.instructions[id].type;
  return text("{} v{}{}", type_name(type.element), id, type.lanes == 1 ? "" : text("[{}]", type.lanes));
}

std::string Operations::statement(ValueId id) const {
  const Instruction& instruction = program_.instructions[id];
  const auto [a, b, c] = instruction.operands;
  const auto type_of = [&](ValueId operand) { return program_.instructions[operand].type; };
  switch (instruction.op) {
    case Op::constant:
    case Op::iota:
    case Op::splat:
    case Op::slice:
    case Op::prefetch:
      return "";
    case Op::store:
      return in_each_lane(type_of(b), text("{} = {}", element(instruction, type_of(b)), lane(b)));
    case Op::write:
      return in_each_lane(type_of(b), text("{} = {}", lane(a), lane(b)));
    case Op::bitcast:
      return bitcast(id);
    case Op::concat:
      return text("{0}; EACH({1}) {{ v{2}[l] = {3}; v{2}[l + {1}] = {4}; }}", declaration(id), type_of(a).lanes, id,
                  lane(a), lane(b));
    case Op::mask_bits:
      return text("u64 v{0} = 0; EACH({1}) v{0} |= (u64){2} << l;", id, type_of(a).lanes, lane(a));
    default:
      if (instruction.type.lanes == 1) return text("{} = {};", declaration(id), expression(instruction));
      return text("{}; {}", declaration(id),
                  in_each_lane(instruction.type, lane(id) + " = " + expression(instruction)));
  }
}

std::string Operations::bitcast(ValueId id) const {
  const Type to = program_.instructions[id].type;
  const ValueId given = program_.instructions[id].operands[0];
  const Type from = program_.instructions[given].type;
  return text("{}; {{ union {{ {} a[{}]; {} b[{}]; }} u; EACH({}) u.a[l] = {}; EACH({}) {} = u.b[l]; }}",
              declaration(id), type_name(from.element), from.lanes, type_name(to.element), to.lanes, from.lanes,
              lane(given), to.lanes, lane(id));
}

std::string Operations::element(const Instruction& instruction, Type accessed) const {
  const Instruction& index = program_.instructions[instruction.operands[0]];
  const bool is_run = instruction.op != Op::gather && accessed.lanes > 1;
  const bool is_aligned = is_run && instruction.op == Op::load && index.op == Op::bit_and &&
                          bits_of(index.operands[1]).value_or(1) % accessed.lanes == 0;
  return element_of_({static_cast<std::uint32_t>(instruction.immediate), lane(instruction.operands[0]), is_run,
                      is_aligned && std::has_single_bit(accessed.lanes) ? accessed.bytes() : 0});
}

std::optional<std::uint64_t> Operations::bits_of(ValueId id) const {
  const Instruction& instruction = program_.instructions[id];
  return instruction.op == Op::constant ? std::optional(instruction.immediate) : std::nullopt;
}

std::string Operations::expression(const Instruction& instruction) const {
  const auto operand = [&](int position) {
    const ValueId id = instruction.operands[position];
    return id == kernel::no_value ? "" : lane(id);
  };
  const Op op = instruction.op;
  const std::string a = operand(0);
  const std::string b = operand(1);
  const std::string type = type_name(instruction.type.element);
  const bool is_real = is_float(instruction.type.element);
  // Signed numbers may not overflow in C, and narrow ones become signed.
  const char* wrapping = size_of(instruction.type.element) == 8 ? "u64" : "u32";
  switch (op) {
    case Op::multiply:
      if (is_real) return text("PRODUCT_{}({}, {})", type, a, b);
      if (const Instruction& first = program_.instructions[instruction.operands[0]];
          first.op == Op::convert && first.type.element == Element::u64 &&
          program_.instructions[first.operands[0]].type.element == Element::u32 &&
          bits_of(instruction.operands[1]).value_or(UINT64_MAX) <= UINT32_MAX) {
        return text("FULL_PRODUCT((u32){}, (u32){})", a, b);
      }
      [[fallthrough]];
    case Op::add:
    case Op::subtract:
    case Op::shift_left:
      if (is_real) return text("{} {} {}", a, symbol_of(op), b);
      return text("({0})(({1}){2} {3} ({1}){4})", type, wrapping, a, symbol_of(op), b);
    case Op::multiply_high:
      return text("(u16)((u32){} * (u32){} >> 16)", a, b);
    case Op::divide:
      if (is_real) return text("QUOTIENT_{}({}, {})", type, a, b);
      [[fallthrough]];
    case Op::remainder:
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
    case Op::shift_right:
    case Op::equal:
    case Op::less:
    case Op::less_equal:
      return text("({})({} {} {})", type, a, symbol_of(op), b);
    case Op::min:
    case Op::max:
      return text("{0} {1} {2} ? {0} : {2}", a, symbol_of(op), b);
    case Op::add_exact_product:
      return text("FUSED_{}({}, {}, {})", type, b, operand(2), a);
    case Op::abs:
      return text("{0} > 0 ? {0} : ({1})(0 - ({2}){0})", a, type, is_real ? type : wrapping);
    case Op::sqrt:
      return text("ROOT_{}({})", type, a);
    case Op::trailing_zeros:
      return text("({0})({1} == 0 ? {2} : TRAILING_ZEROS({1}))", type, a, 8 * size_of(instruction.type.element));
    case Op::select:
      return text("{} ? {} : {}", a, b, operand(2));
    case Op::convert:
      return text("({}){}", type, a);
    case Op::lookup:
      return lane(instruction.operands[0], b);
    case Op::variable:
    case Op::read:
      return operand(0);
    case Op::load:
    case Op::gather:
      return element(instruction, instruction.type);
    default:
      throw std::logic_error("this operation is no expression");
  }
}

}  // namespace nnp::source
