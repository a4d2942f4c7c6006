#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <vector>

#include "compiler/kernel/ir.h"

namespace nnp::kernel {

class Builder;

// A value in the program being built. Operations on values append instructions.
struct Value {
  Builder* builder = nullptr;
  ValueId id = no_value;
  Type type;

  Element element() const { return type.element; }
  int lanes() const { return type.lanes; }
};

// A value, or a C++ number that takes the type of the value beside it.
struct Operand {
  Operand(Value given) : value(given) {}
  template <std::integral T>
  Operand(T number) : whole(static_cast<std::int64_t>(number)), real(static_cast<double>(number)) {}
  Operand(double number) : real(number), is_real(true) {}

  Value value;
  std::int64_t whole = 0;
  double real = 0;
  bool is_real = false;
};

// The operands of these have one element type, and a scalar is spread to its neighbours' lanes.
Value operator+(Operand a, Operand b);
Value operator-(Operand a, Operand b);
Value operator*(Operand a, Operand b);
Value operator/(Operand a, Operand b);
Value operator%(Operand a, Operand b);
Value operator&(Operand a, Operand b);
Value operator|(Operand a, Operand b);
Value operator^(Operand a, Operand b);
Value operator<<(Operand a, Operand b);
Value operator>>(Operand a, Operand b);
Value operator<(Operand a, Operand b);
Value operator<=(Operand a, Operand b);
Value operator>(Operand a, Operand b);
Value operator>=(Operand a, Operand b);
Value equal(Operand a, Operand b);
Value not_equal(Operand a, Operand b);
Value min(Operand a, Operand b);
Value max(Operand a, Operand b);
// These two win over std::min and std::max, in code that is written for any kind of number.
inline Value min(Value a, Value b) { return min(Operand(a), Operand(b)); }
inline Value max(Value a, Value b) { return max(Operand(a), Operand(b)); }
// Of u16: a * b / 65536, rounded down.
Value multiply_high(Operand a, Operand b);
Value select(Value condition, Operand if_true, Operand if_false);
// sum + a * b, where the product is exact, as when a is -1, 0 or 1.
Value add_exact_product(Value sum, Operand a, Operand b);

Value operator-(Value a);
// The complement of an integer or a boolean.
Value operator~(Value a);
Value abs(Value a);
Value sqrt(Value a);
Value trailing_zeros(Value a);

// A boolean becomes 0 or 1.
Value convert(Value a, Element element);
// The number of lanes changes with the element's size.
Value bitcast(Value a, Element element);
Value splat(Value scalar, int lanes);
Value slice(Value a, int first, int lanes);
Value concat(Value low, Value high);
Value lookup(Value sixteen_bytes, Value indices);
// Up to 64 booleans as the bits of a u64.
Value mask_bits(Value mask);
Value any(Value mask);
// Adds the halves of a vector until one lane is left.
Value sum_lanes(Value a);

// An index that is a multiple of `lanes`, in a form from which a GPU's compiler sees that one load will do.
Value aligned(Value index, int lanes);

// A mutable local, which compiled code keeps in registers.
struct Variable {
  Value place;

  Value get() const;
  void set(Operand value) const;
};

// Indices count elements, and are of any integer type.
struct Buffer {
  Builder* builder = nullptr;
  std::uint32_t id = 0;
  Element element = Element::u8;
  // Only from Builder::in_banks: the bank that indices count from, and the elements in one.
  Variable bank;
  Value bank_size;

  Value load(Operand index, int lanes = 1) const;
  Value gather(Value indices) const;
  void store(Operand index, Operand value) const;
  void prefetch(Value index) const;
};

template <typename T, typename Allocator = std::allocator<T>>
BufferInfo table_of(std::string name, std::vector<T, Allocator> contents) {
  const auto owner = std::make_shared<const std::vector<T, Allocator>>(std::move(contents));
  return {std::move(name), element_of<T>(), Storage::table, owner->size(), {owner, owner->data()}};
}

class Builder {
 public:
  using Body = std::function<void()>;

  explicit Builder(std::string name, int threads = 0) : program_{.name = std::move(name), .threads = threads} {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  int threads() const { return program_.threads; }
  bool is_for_gpu() const { return threads() > 0; }

  template <typename T, typename Allocator = std::allocator<T>>
  Buffer table(std::string name, std::vector<T, Allocator> contents) {
    return declare(table_of(std::move(name), std::move(contents)));
  }
  Buffer declare(BufferInfo info);
  // Aligned to a cache line. Inside a parallel loop it lasts for one pass.
  Buffer scratch(std::string name, Element element, std::size_t count);
  // Scratch memory that lasts for one call, in a GPU's local memory if it fits.
  Buffer local(std::string name, Element element, std::size_t count);
  Buffer argument(std::string name, Element element, std::size_t count_for_each_instance = 0);
  // Each scratch buffer that `declare_them` makes is there `count` times over. The i64 in `bank` says which is in use.
  void in_banks(std::size_t count, Variable bank, const Body& declare_them);
  // A number that is passed to the code, not compiled into it.
  template <typename T>
  Value parameter(std::string name, T value) {
    return table(std::move(name), std::vector<T>{value}).load(0);
  }

  Value constant(Element element, Operand number, int lanes = 1);
  Value iota(Element element, int lanes);
  Variable variable(Value initial);

  void when(Value condition, const Body& then, const Body& otherwise = {});
  // As `when`, with the body kept off the fast path.
  void seldom(Value condition, const Body& then);
  void loop_while(const std::function<Value()>& condition, const Body& body);
  // The index has the type of the bounds, or i32 if both are C++ numbers.
  void loop(Operand begin, Operand end, const std::function<void(Value)>& body) { loop(begin, end, 1, body); }
  void loop(Operand begin, Operand end, int stride, const std::function<void(Value)>& body);
  // As `loop`, with passes that a team of threads may share. See Program.
  void parallel(Operand begin, Operand end, const std::function<void(Value)>& body) { parallel(begin, end, 1, body); }
  void parallel(Operand begin, Operand end, int stride, const std::function<void(Value)>& body);
  // A parallel loop from 0 whose passes add to a total. `join` puts the totals of two threads together.
  Value fold(Value count, Value zero, const std::function<void(Value index, Variable total)>& body,
             const std::function<Value(Value, Value)>& join = std::plus{});

  // Verifies the program and gives it up.
  Program finish();

  Value emit(Op op, Type type, std::initializer_list<Value> operands = {}, std::uint64_t immediate = 0);

 private:
  void count_through(Operand begin, Operand end, int stride, bool shares, const std::function<void(Value)>& body);

  Program program_;
  bool is_in_parallel_ = false;
  std::size_t bank_count_ = 0;
  Variable bank_;
};

}  // namespace nnp::kernel
