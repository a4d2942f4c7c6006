#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// The kernel IR: typed operations on whole vectors, with loads, stores and structured control. Every
// operation has one exact result, so all back ends give the same bits.
namespace nnp::kernel {

enum class Element : std::uint8_t { boolean, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64 };

constexpr bool is_float(Element element) { return element == Element::f32 || element == Element::f64; }
constexpr bool is_signed(Element element) {
  return element == Element::i8 || element == Element::i16 || element == Element::i32 || element == Element::i64;
}
constexpr std::size_t size_of(Element element) {
  constexpr std::array<std::size_t, 11> sizes{1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
  return sizes[static_cast<std::size_t>(element)];
}

template <typename T>
constexpr Element element_of() {
  if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Element::f32 : Element::f64;
  const int size_rank = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
  return static_cast<Element>(1 + 2 * size_rank + (std::is_signed_v<T> ? 0 : 1));
}

// Calls visit(T{}) with the C++ type that holds the element. A boolean is a byte of 0 or 1.
template <typename Visit>
decltype(auto) with_type_of(Element element, const Visit& visit) {
  switch (element) {
    case Element::i8:
      return visit(std::int8_t{});
    case Element::i16:
      return visit(std::int16_t{});
    case Element::u16:
      return visit(std::uint16_t{});
    case Element::i32:
      return visit(std::int32_t{});
    case Element::u32:
      return visit(std::uint32_t{});
    case Element::i64:
      return visit(std::int64_t{});
    case Element::u64:
      return visit(std::uint64_t{});
    case Element::f32:
      return visit(float{});
    case Element::f64:
      return visit(double{});
    default:
      return visit(std::uint8_t{});
  }
}

// Printed as f32 or f32x8.
struct Type {
  Element element = Element::i32;
  std::uint16_t lanes = 1;

  std::size_t bytes() const { return size_of(element) * lanes; }
  bool operator==(const Type&) const = default;
};

// Operands are a, b and c; n is the immediate. Integers wrap.
enum class Op : std::uint8_t {
  constant,  // the bits n in each lane
  iota,      // 0, 1, 2, ...

  add,
  subtract,
  multiply,
  multiply_high,  // of u16: the upper half of the product
  divide,         // integers: b is above zero
  remainder,      // integers only
  min,            // a < b ? a : b
  max,            // a > b ? a : b
  bit_and,
  bit_or,
  bit_xor,
  shift_left,  // b is below the element's width
  shift_right,
  add_exact_product,  // a + b * c where the product needs no rounding, so a back end may fuse them
  abs,
  sqrt,
  trailing_zeros,  // the element's width for zero

  equal,
  less,
  less_equal,
  select,  // a ? b : c, lane by lane

  convert,  // by value; a float is cut towards zero and must fit
  bitcast,  // the same bytes, little-endian
  splat,
  slice,      // the lanes of a from n on
  concat,     // the lanes of a, then those of b
  lookup,     // a[b] for each lane of b; a is u8x16 and b is below 16
  mask_bits,  // a u64 with bit i set where lane i of the boolean a is true

  variable,  // a place that holds a value, at first a
  read,      // the variable a
  load,      // from buffer n, at element a and those after it
  gather,    // from buffer n, at each lane of a

  store,     // b into buffer n, at element a
  prefetch,  // element a of buffer n, which need not exist
  write,     // b into the variable a

  when,  // when a { ... } otherwise { ... } end; n is 1 if a is seldom true
  otherwise,
  loop,         // loop { ... } end; it is parallel if n is not 0, and n is then the stride of its counter
  exit_unless,  // leaves the loop that it is directly inside, unless a
  end,
};

constexpr bool has_result(Op op) { return op < Op::store; }
constexpr bool uses_buffer(Op op) { return Op::load <= op && op <= Op::prefetch; }

// The index of the instruction that makes a value. It can be used until its region ends.
using ValueId = std::uint32_t;
inline constexpr ValueId no_value = ~ValueId{0};

struct Instruction {
  Op op = Op::end;
  Type type;
  std::array<ValueId, 3> operands{no_value, no_value, no_value};
  std::uint64_t immediate = 0;
};

enum class Storage : std::uint8_t {
  table,     // read-only data that comes with the program
  scratch,   // memory of one instance; zero at first, and kept between calls
  argument,  // memory that the caller binds
};

// For how long scratch memory must keep what it holds. A GPU has quicker places for the shorter ones.
enum class Lifetime : std::uint8_t { instance, call, pass };

// Buffers do not overlap, unless they are only read.
struct BufferInfo {
  std::string name;
  Element element = Element::u8;
  Storage storage = Storage::argument;
  std::size_t count = 0;             // of elements; in an argument, those that each instance has to itself, if any
  std::shared_ptr<const void> data;  // of a table
  Lifetime lifetime = Lifetime::instance;

  // Of a table.
  std::string_view bytes() const { return {static_cast<const char*>(data.get()), count * size_of(element)}; }
};

// Runs as `void kernel(void* const* buffers)`. Its code depends on the instructions and the buffers'
// elements alone, so programs that differ only in their tables and sizes are compiled once.
//
// On a GPU a team of threads runs each instance. They share out the passes of a parallel loop, whose counter is the
// variable just before it, and wait for one another at its end. No pass may touch what another writes, and a variable
// that a pass changes must be set again before it is read. So any number of threads gives the bits that one does.
struct Program {
  std::string name;
  std::vector<BufferInfo> buffers;
  std::vector<Instruction> instructions;
  int threads = 0;  // that suit an instance on a GPU; 0 in a program for a CPU
};

constexpr bool is_parallel(const Instruction& instruction) {
  return instruction.op == Op::loop && instruction.immediate != 0;
}

}  // namespace nnp::kernel
