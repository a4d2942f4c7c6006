#include "runtime/execute/interpreter/interpreter.h"

#include <cstring>

namespace nnp::interpreter {

using kernel::Instruction;
using kernel::Op;
using kernel::Type;

Interpreter::Interpreter(const kernel::Program& program) : program_(&program), offsets_(program.instructions.size()) {
  for (kernel::ValueId id = 0; id < program.instructions.size(); ++id) decode(id);
}

void Interpreter::run(std::byte* registers, void* const* buffers, const std::size_t* buffer_counts) const {
  const Frame frame{registers, buffers, buffer_counts, program_};
  const Step* const end = steps_.data() + steps_.size();
  for (const Step* step = steps_.data(); step != end;) step = step->handler(*step, frame);
}

void Interpreter::decode(kernel::ValueId id) {
  const Instruction& instruction = program_->instructions[id];
  const Op op = instruction.op;
  const Type type = instruction.type;
  if (op >= Op::when) return decode_control(instruction);

  Step step{.count = type.lanes, .target = static_cast<std::int32_t>(instruction.immediate)};
  Type first;
  Type last;
  for (std::size_t position = 0; position < 3; ++position) {
    // An operand that is absent reads as the one before it.
    const kernel::ValueId operand = instruction.operands[position];
    if (operand == kernel::no_value) {
      if (position > 0) step.operands[position] = step.operands[position - 1];
      continue;
    }
    step.operands[position] = offsets_[operand];
    last = program_->instructions[operand].type;
    if (position == 0) first = last;
  }

  // A value never changes while it is in scope, so a view of it needs no copy.
  if (op == Op::bitcast || op == Op::slice) {
    offsets_[id] = step.operands[0] + instruction.immediate * size_of(type.element);
    return;
  }
  if (has_result(op)) step.result = offsets_[id] = allocate(type);

  switch (op) {
    case Op::constant:
    case Op::iota:
      with_type_of(type.element, [&]<typename T>(T value) {
        std::memcpy(&value, &instruction.immediate, sizeof value);
        for (std::size_t lane = 0; lane < type.lanes; ++lane) {
          if (op == Op::iota) value = static_cast<T>(lane);
          std::memcpy(&registers_[step.result + lane * sizeof value], &value, sizeof value);
        }
      });
      return;
    case Op::prefetch:
      return;
    case Op::variable:
    case Op::read:
      return add_copy(step.result, step.operands[0], type.bytes());
    case Op::write:
      return add_copy(step.operands[0], step.operands[1], last.bytes());
    case Op::concat:
      add_copy(step.result, step.operands[0], first.bytes());
      return add_copy(step.result + first.bytes(), step.operands[1], last.bytes());
    case Op::load:
    case Op::gather:
      step.handler = memory_handler(op, type.element, first.element);
      break;
    case Op::store:
      step.count = last.lanes;
      step.handler = memory_handler(op, last.element, first.element);
      break;
    default:
      if (op == Op::mask_bits) step.count = last.lanes;
      step.handler = lane_handler(op, type.element, last.element);
  }
  steps_.push_back(step);
}

void Interpreter::decode_control(const Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::when || op == Op::loop) open_regions_.push_back({steps_.size(), op == Op::loop});
  if (op == Op::loop) return;

  Region& region = open_regions_.back();
  if (op == Op::when || op == Op::exit_unless) {
    region.jumps_to_end.push_back(steps_.size());
    steps_.push_back({.handler = jump_unless, .operands = {offsets_[instruction.operands[0]]}});
    return;
  }
  if (op == Op::otherwise || region.loops) {
    steps_.push_back({.handler = jump, .target = -static_cast<std::int32_t>(steps_.size() - region.first_step)});
  }
  for (const std::size_t from : region.jumps_to_end)
    steps_[from].target = static_cast<std::int32_t>(steps_.size() - from);
  if (op == Op::otherwise) {
    region.jumps_to_end = {steps_.size() - 1};
  } else {
    open_regions_.pop_back();
  }
}

std::uint32_t Interpreter::allocate(Type type) {
  const std::size_t alignment = type.lanes == 1 ? 8 : 16;
  const std::size_t offset = (registers_.size() + alignment - 1) / alignment * alignment;
  registers_.resize(offset + type.bytes());
  return static_cast<std::uint32_t>(offset);
}

void Interpreter::add_copy(std::size_t to, std::size_t from, std::size_t bytes) {
  steps_.push_back({.handler = copy_bytes,
                    .result = static_cast<std::uint32_t>(to),
                    .operands = {static_cast<std::uint32_t>(from)},
                    .count = static_cast<std::uint32_t>(bytes)});
}

}  // namespace nnp::interpreter
