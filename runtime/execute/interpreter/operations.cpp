#include "runtime/execute/interpreter/operations.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>

namespace nnp::interpreter {
namespace {

using kernel::Element;
using kernel::Op;

// Registers are bytes, which a bitcast reads again as another type.
template <typename T>
T lane_of(const std::byte* vector, std::size_t lane) {
  T value;
  std::memcpy(&value, vector + lane * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void set_lane(std::byte* vector, std::size_t lane, T value) {
  std::memcpy(vector + lane * sizeof(T), &value, sizeof(T));
}

// A type in which T's arithmetic wraps instead of overflowing.
template <typename T>
using Wrapping = std::conditional_t<std::is_floating_point_v<T>, T,
                                    std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>>;

template <Op op, typename T>
auto apply(T a, T b) {
  using W = Wrapping<T>;
  if constexpr (op == Op::add) return static_cast<T>(static_cast<W>(a) + static_cast<W>(b));
  if constexpr (op == Op::subtract) return static_cast<T>(static_cast<W>(a) - static_cast<W>(b));
  if constexpr (op == Op::multiply) return static_cast<T>(static_cast<W>(a) * static_cast<W>(b));
  if constexpr (op == Op::multiply_high) return static_cast<T>(static_cast<W>(a) * static_cast<W>(b) >> 16);
  if constexpr (op == Op::divide) return static_cast<T>(a / b);
  if constexpr (op == Op::remainder) return static_cast<T>(a % b);
  if constexpr (op == Op::min) return a < b ? a : b;
  if constexpr (op == Op::max) return a > b ? a : b;
  if constexpr (op == Op::bit_and) return static_cast<T>(a & b);
  if constexpr (op == Op::bit_or) return static_cast<T>(a | b);
  if constexpr (op == Op::bit_xor) return static_cast<T>(a ^ b);
  if constexpr (op == Op::shift_left) return static_cast<T>(a << b);
  if constexpr (op == Op::shift_right) return static_cast<T>(a >> b);
  if constexpr (op == Op::abs) return std::signbit(a) ? static_cast<T>(-static_cast<W>(a)) : a;
  if constexpr (op == Op::sqrt) return std::sqrt(a);
  if constexpr (op == Op::trailing_zeros) return static_cast<T>(std::countr_zero(std::make_unsigned_t<T>(a)));
  if constexpr (op == Op::equal) return a == b;
  if constexpr (op == Op::less) return a < b;
  if constexpr (op == Op::less_equal) return a <= b;
}

// Sets each lane of the result to compute(a, b, c, lane).
template <typename Compute>
const Step* each_lane(const Step& step, const Frame& frame, Compute compute) {
  std::byte* __restrict result = frame.registers + step.result;
  const std::byte* a = frame.registers + step.operands[0];
  const std::byte* b = frame.registers + step.operands[1];
  const std::byte* c = frame.registers + step.operands[2];
  for (std::size_t lane = 0, lanes = step.count; lane < lanes; ++lane) set_lane(result, lane, compute(a, b, c, lane));
  return &step + 1;
}

using Vector = const std::byte*;

template <Op op, typename T>
const Step* arithmetic(const Step& step, const Frame& frame) {
  return each_lane(step, frame, [](Vector a, Vector b, Vector, std::size_t lane) {
    return apply<op>(lane_of<T>(a, lane), lane_of<T>(b, lane));
  });
}

template <typename T>
const Step* add_exact_product(const Step& step, const Frame& frame) {
  return each_lane(step, frame, [](Vector a, Vector b, Vector c, std::size_t lane) {
    return lane_of<T>(a, lane) + lane_of<T>(b, lane) * lane_of<T>(c, lane);
  });
}

template <typename T>
const Step* select(const Step& step, const Frame& frame) {
  return each_lane(step, frame, [](Vector a, Vector b, Vector c, std::size_t lane) {
    const T if_true = lane_of<T>(b, lane);
    const T if_false = lane_of<T>(c, lane);
    return a[lane] != std::byte{0} ? if_true : if_false;
  });
}

template <typename From, typename To>
const Step* convert(const Step& step, const Frame& frame) {
  return each_lane(step, frame,
                   [](Vector a, Vector, Vector, std::size_t lane) { return static_cast<To>(lane_of<From>(a, lane)); });
}

template <typename T>
const Step* splat(const Step& step, const Frame& frame) {
  return each_lane(step, frame, [](Vector a, Vector, Vector, std::size_t) { return lane_of<T>(a, 0); });
}

const Step* lookup(const Step& step, const Frame& frame) {
  return each_lane(step, frame,
                   [](Vector a, Vector b, Vector, std::size_t lane) { return a[lane_of<std::uint8_t>(b, lane) % 16]; });
}

const Step* mask_bits(const Step& step, const Frame& frame) {
  std::uint64_t bits = 0;
  for (std::size_t lane = 0; lane < step.count; ++lane) {
    bits |= std::uint64_t{lane_of<std::uint8_t>(frame.registers + step.operands[0], lane)} << lane;
  }
  set_lane(frame.registers + step.result, 0, bits);
  return &step + 1;
}

[[noreturn]] void report_overrun(const Step& step, const Frame& frame, std::uint64_t index) {
  throw std::logic_error("kernel " + frame.program->name + ": element " +
                         std::to_string(static_cast<std::int64_t>(index)) + " is outside @" +
                         frame.program->buffers[step.target].name);
}

template <std::size_t size>
std::byte* address(const Step& step, const Frame& frame, std::uint64_t index, std::size_t elements) {
  const std::size_t count = frame.buffer_counts[step.target];
  if (index > count || count - index < elements) report_overrun(step, frame, index);
  return static_cast<std::byte*>(frame.buffers[step.target]) + index * size;
}

template <std::size_t size>
void copy_elements(std::byte* to, const std::byte* from, std::size_t count) {
  if (count == 1) {
    std::memcpy(to, from, size);
  } else {
    std::memcpy(to, from, size * count);
  }
}

template <Op op, std::size_t size, typename Index>
const Step* access(const Step& step, const Frame& frame) {
  const auto index = [&](std::size_t lane) { return lane_of<Index>(frame.registers + step.operands[0], lane); };
  if constexpr (op == Op::load) {
    copy_elements<size>(frame.registers + step.result, address<size>(step, frame, index(0), step.count), step.count);
  } else if constexpr (op == Op::store) {
    copy_elements<size>(address<size>(step, frame, index(0), step.count), frame.registers + step.operands[1],
                        step.count);
  } else {
    for (std::size_t lane = 0; lane < step.count; ++lane) {
      std::memcpy(frame.registers + step.result + lane * size, address<size>(step, frame, index(lane), 1), size);
    }
  }
  return &step + 1;
}

template <typename T, Op... ops>
Step::Handler arithmetic_among(Op op) {
  Step::Handler found = nullptr;
  ((op == ops && (found = arithmetic<ops, T>)) || ...);
  return found;
}

template <typename T>
Step::Handler handler_for(Op op, Element result) {
  if (op == Op::select) return select<T>;
  if (op == Op::splat) return splat<T>;
  if (op == Op::multiply_high) return arithmetic<Op::multiply_high, std::uint16_t>;
  if (op == Op::convert) return with_type_of(result, []<typename To>(To) -> Step::Handler { return convert<T, To>; });
  const Step::Handler common = arithmetic_among<T, Op::add, Op::subtract, Op::multiply, Op::divide, Op::min, Op::max,
                                                Op::abs, Op::equal, Op::less, Op::less_equal>(op);
  if (common != nullptr) return common;
  if constexpr (std::is_floating_point_v<T>) {
    return op == Op::sqrt ? arithmetic<Op::sqrt, T> : add_exact_product<T>;
  } else {
    return arithmetic_among<T, Op::remainder, Op::bit_and, Op::bit_or, Op::bit_xor, Op::shift_left, Op::shift_right,
                            Op::trailing_zeros>(op);
  }
}

template <std::size_t size, typename Index>
Step::Handler access_for(Op op) {
  if (op == Op::load) return access<Op::load, size, Index>;
  return op == Op::store ? access<Op::store, size, Index> : access<Op::gather, size, Index>;
}

}  // namespace

Step::Handler lane_handler(Op op, Element result, Element operand) {
  if (op == Op::lookup) return lookup;
  if (op == Op::mask_bits) return mask_bits;
  return with_type_of(operand, [&]<typename T>(T) { return handler_for<T>(op, result); });
}

Step::Handler memory_handler(Op op, Element element, Element index) {
  return with_type_of(index, [&]<typename Index>(Index) -> Step::Handler {
    if constexpr (std::is_integral_v<Index>) {
      const std::array by_size{access_for<1, Index>, access_for<2, Index>, access_for<4, Index>, access_for<8, Index>};
      return by_size[std::countr_zero(size_of(element))](op);
    }
    return nullptr;
  });
}

const Step* copy_bytes(const Step& step, const Frame& frame) {
  std::memcpy(frame.registers + step.result, frame.registers + step.operands[0], step.count);
  return &step + 1;
}

const Step* jump(const Step& step, const Frame&) { return &step + step.target; }

const Step* jump_unless(const Step& step, const Frame& frame) {
  return &step + (frame.registers[step.operands[0]] == std::byte{0} ? step.target : 1);
}

}  // namespace nnp::interpreter
