#include "compiler/kernel/builder.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>

#include "compiler/kernel/verifier.h"

namespace nnp::kernel {
namespace {

// Every thread reads the totals of all the strands of a fold.
constexpr int most_strands = 64;

bool is_value(const Operand& operand) { return operand.value.builder != nullptr; }

// The operand as a value of that type, if it is a C++ number or a scalar. The verifier catches any other.
Value fit(Builder& builder, const Operand& operand, Type type) {
  if (!is_value(operand)) return builder.constant(type.element, operand, type.lanes);
  return operand.value.lanes() == 1 ? splat(operand.value, type.lanes) : operand.value;
}

// The builder and the type that operands have in common.
Value common(std::initializer_list<Operand> operands) {
  Value widest;
  for (const Operand& operand : operands) {
    if (is_value(operand) && (widest.builder == nullptr || operand.value.lanes() > widest.lanes())) {
      widest = operand.value;
    }
  }
  if (widest.builder == nullptr) throw std::logic_error("kernel: an operation on C++ numbers alone has no type");
  return widest;
}

Value binary(Op op, const Operand& a, const Operand& b) {
  const auto [builder, id, type] = common({a, b});
  const bool compares = op == Op::equal || op == Op::less || op == Op::less_equal;
  return builder->emit(op, compares ? Type{Element::boolean, type.lanes} : type,
                       {fit(*builder, a, type), fit(*builder, b, type)});
}

Value unary(Op op, Value a) { return a.builder->emit(op, a.type, {a}); }

Type type_of(Element element, std::size_t lanes) { return {element, static_cast<std::uint16_t>(lanes)}; }

Value place_in(const Buffer& buffer, const Operand& index) {
  const Value place = fit(*buffer.builder, index, {Element::i64});
  return is_value(buffer.bank_size) ? convert(place, Element::i64) + buffer.bank.get() * buffer.bank_size : place;
}

}  // namespace

Value operator+(Operand a, Operand b) { return binary(Op::add, a, b); }
Value operator-(Operand a, Operand b) { return binary(Op::subtract, a, b); }
Value operator*(Operand a, Operand b) { return binary(Op::multiply, a, b); }
Value operator/(Operand a, Operand b) { return binary(Op::divide, a, b); }
Value operator%(Operand a, Operand b) { return binary(Op::remainder, a, b); }
Value operator&(Operand a, Operand b) { return binary(Op::bit_and, a, b); }
Value operator|(Operand a, Operand b) { return binary(Op::bit_or, a, b); }
Value operator^(Operand a, Operand b) { return binary(Op::bit_xor, a, b); }
Value operator<<(Operand a, Operand b) { return binary(Op::shift_left, a, b); }
Value operator>>(Operand a, Operand b) { return binary(Op::shift_right, a, b); }
Value operator<(Operand a, Operand b) { return binary(Op::less, a, b); }
Value operator<=(Operand a, Operand b) { return binary(Op::less_equal, a, b); }
Value operator>(Operand a, Operand b) { return b < a; }
Value operator>=(Operand a, Operand b) { return b <= a; }
Value equal(Operand a, Operand b) { return binary(Op::equal, a, b); }
Value not_equal(Operand a, Operand b) { return ~equal(a, b); }
Value min(Operand a, Operand b) { return binary(Op::min, a, b); }
Value max(Operand a, Operand b) { return binary(Op::max, a, b); }
Value multiply_high(Operand a, Operand b) { return binary(Op::multiply_high, a, b); }

Value select(Value condition, Operand if_true, Operand if_false) {
  Builder& builder = *condition.builder;
  const Value widest = common({if_true, if_false});
  const Type type = type_of(widest.element(), std::max(widest.lanes(), condition.lanes()));
  return builder.emit(Op::select, type,
                      {fit(builder, condition, type), fit(builder, if_true, type), fit(builder, if_false, type)});
}

Value add_exact_product(Value sum, Operand a, Operand b) {
  if (!is_float(sum.element())) return sum + a * b;
  const auto [builder, id, type] = common({sum, a, b});
  return builder->emit(Op::add_exact_product, type,
                       {fit(*builder, sum, type), fit(*builder, a, type), fit(*builder, b, type)});
}

Value operator-(Value a) { return is_float(a.element()) ? -0.0 - a : 0 - a; }
Value operator~(Value a) { return a ^ (a.element() == Element::boolean ? 1 : -1); }
Value abs(Value a) { return unary(Op::abs, a); }
Value sqrt(Value a) { return unary(Op::sqrt, a); }
Value trailing_zeros(Value a) { return unary(Op::trailing_zeros, a); }

Value convert(Value a, Element element) {
  return a.element() == element ? a : a.builder->emit(Op::convert, type_of(element, a.lanes()), {a});
}

Value bitcast(Value a, Element element) {
  if (a.element() == element) return a;
  return a.builder->emit(Op::bitcast, type_of(element, a.type.bytes() / size_of(element)), {a});
}

Value splat(Value scalar, int lanes) {
  return lanes == 1 ? scalar : scalar.builder->emit(Op::splat, type_of(scalar.element(), lanes), {scalar});
}

Value slice(Value a, int first, int lanes) {
  return lanes == a.lanes() ? a : a.builder->emit(Op::slice, type_of(a.element(), lanes), {a}, first);
}

Value concat(Value low, Value high) {
  return low.builder->emit(Op::concat, type_of(low.element(), low.lanes() + high.lanes()), {low, high});
}

Value lookup(Value sixteen_bytes, Value indices) {
  return indices.builder->emit(Op::lookup, indices.type, {sixteen_bytes, indices});
}

Value mask_bits(Value mask) { return mask.builder->emit(Op::mask_bits, {Element::u64}, {mask}); }

Value any(Value mask) {
  if (mask.lanes() == 1) return mask;
  if (mask.lanes() <= 64) return not_equal(mask_bits(mask), 0);
  const int half = mask.lanes() / 2;
  const Value low = slice(mask, 0, half);
  return any(low | slice(mask, half, half));
}

Value sum_lanes(Value a) {
  if (a.lanes() == 1) return a;
  const int half = a.lanes() / 2;
  const Value low = slice(a, 0, half);
  return sum_lanes(low + slice(a, half, half));
}

Value aligned(Value index, int lanes) { return index.builder->is_for_gpu() ? index & -lanes : index; }

Value Buffer::load(Operand index, int lanes) const {
  return builder->emit(Op::load, type_of(element, lanes), {place_in(*this, index)}, id);
}

Value Buffer::gather(Value indices) const {
  return builder->emit(Op::gather, type_of(element, indices.lanes()), {place_in(*this, indices)}, id);
}

void Buffer::store(Operand index, Operand value) const {
  builder->emit(Op::store, {}, {place_in(*this, index), fit(*builder, value, {element})}, id);
}

void Buffer::prefetch(Value index) const { builder->emit(Op::prefetch, {}, {place_in(*this, index)}, id); }

Value Variable::get() const { return unary(Op::read, place); }

void Variable::set(Operand value) const {
  place.builder->emit(Op::write, {}, {place, fit(*place.builder, value, place.type)});
}

Buffer Builder::scratch(std::string name, Element element, std::size_t count) {
  if (bank_count_ == 0)
    return declare(
        {std::move(name), element, Storage::scratch, count, {}, is_in_parallel_ ? Lifetime::pass : Lifetime::instance});
  const std::size_t per_line = 64 / size_of(element);
  const std::size_t padded = (count + per_line - 1) / per_line * per_line;
  const Value size = parameter<std::int64_t>(name + "_bank_size", padded);
  Buffer buffer = declare({std::move(name), element, Storage::scratch, padded * bank_count_});
  buffer.bank = bank_;
  buffer.bank_size = size;
  return buffer;
}

Buffer Builder::local(std::string name, Element element, std::size_t count) {
  return declare({std::move(name), element, Storage::scratch, count, {}, Lifetime::call});
}

void Builder::in_banks(std::size_t count, Variable bank, const Body& declare_them) {
  bank_count_ = count;
  bank_ = bank;
  declare_them();
  bank_count_ = 0;
}

Buffer Builder::argument(std::string name, Element element, std::size_t count_for_each_instance) {
  return declare({std::move(name), element, Storage::argument, count_for_each_instance});
}

Buffer Builder::declare(BufferInfo info) {
  const BufferInfo& declared = program_.buffers.emplace_back(std::move(info));
  return {this, static_cast<std::uint32_t>(program_.buffers.size() - 1), declared.element};
}

Value Builder::constant(Element element, Operand number, int lanes) {
  if (is_value(number) || (number.is_real && !is_float(element))) {
    throw std::logic_error("kernel: a constant is a C++ number of its own kind");
  }
  std::uint64_t bits = 0;
  with_type_of(element, [&]<typename T>(T) {
    const T value = std::is_floating_point_v<T> ? static_cast<T>(number.real) : static_cast<T>(number.whole);
    std::memcpy(&bits, &value, sizeof value);
  });
  return emit(Op::constant, type_of(element, lanes), {}, bits);
}

Value Builder::iota(Element element, int lanes) { return emit(Op::iota, type_of(element, lanes)); }

Variable Builder::variable(Value initial) { return {unary(Op::variable, initial)}; }

void Builder::when(Value condition, const Body& then, const Body& otherwise) {
  emit(Op::when, {}, {condition});
  then();
  if (otherwise) {
    emit(Op::otherwise, {});
    otherwise();
  }
  emit(Op::end, {});
}

void Builder::seldom(Value condition, const Body& then) {
  emit(Op::when, {}, {condition}, 1);
  then();
  emit(Op::end, {});
}

void Builder::loop_while(const std::function<Value()>& condition, const Body& body) {
  emit(Op::loop, {});
  emit(Op::exit_unless, {}, {condition()});
  body();
  emit(Op::end, {});
}

void Builder::loop(Operand begin, Operand end, int stride, const std::function<void(Value)>& body) {
  count_through(begin, end, stride, false, body);
}

void Builder::parallel(Operand begin, Operand end, int stride, const std::function<void(Value)>& body) {
  if (threads() <= 1 || is_in_parallel_) return loop(begin, end, stride, body);
  is_in_parallel_ = true;
  count_through(begin, end, stride, true, body);
  is_in_parallel_ = false;
}

Value Builder::fold(Value count, Value zero, const std::function<void(Value, Variable)>& body,
                    const std::function<Value(Value, Value)>& join) {
  const Variable total = variable(zero);
  if (threads() <= 1 || is_in_parallel_) {
    loop(0, count, [&](Value index) { body(index, total); });
    return total.get();
  }
  const int strands = std::min(threads(), most_strands);
  const int lanes = zero.lanes();
  const Buffer totals = local("strand_totals", zero.element(), static_cast<std::size_t>(strands) * lanes);
  const Value used = min(count, strands);
  parallel(0, used, [&](Value strand) {
    const Variable own = variable(zero);
    loop(strand, count, strands, [&](Value index) { body(index, own); });
    totals.store(strand * lanes, own.get());
  });
  loop(0, used, [&](Value strand) { total.set(join(total.get(), totals.load(strand * lanes, lanes))); });
  return total.get();
}

void Builder::count_through(Operand begin, Operand end, int stride, bool shares,
                            const std::function<void(Value)>& body) {
  const Type type = is_value(begin) || is_value(end) ? common({begin, end}).type : Type{Element::i32};
  const Value limit = fit(*this, end, type);
  const Variable counter = variable(fit(*this, begin, type));
  emit(Op::loop, {}, {}, shares ? stride : 0);
  const Value index = counter.get();
  emit(Op::exit_unless, {}, {index < limit});
  body(index);
  counter.set(index + stride);
  emit(Op::end, {});
}

Program Builder::finish() {
  verify(program_);
  return std::move(program_);
}

Value Builder::emit(Op op, Type type, std::initializer_list<Value> operands, std::uint64_t immediate) {
  Instruction& instruction =
      program_.instructions.emplace_back(Instruction{.op = op, .type = type, .immediate = immediate});
  std::ranges::transform(operands, instruction.operands.begin(), &Value::id);
  return {this, static_cast<ValueId>(program_.instructions.size() - 1), type};
}

}  // namespace nnp::kernel
