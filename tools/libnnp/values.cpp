#include <algorithm>
#include <cstring>

#include "compiler/diagnostics/unicode.h"
#include "runtime/language/evaluate/indexing.h"
#include "runtime/language/values/text.h"
#include "tools/libnnp/boundary.h"

using namespace nnp;
using language::Value;
using libnnp::attempt;
using libnnp::attempt_value;

static_assert(NNP_ARRAY == static_cast<int>(Value::Kind::array) && NNP_OBJECT == static_cast<int>(Value::Kind::object));

namespace {

template <typename T>
Array array_of(Shape shape, const void* elements) {
  Array array = Array::unwritten(std::move(shape));
  std::copy_n(static_cast<const T*>(elements), array.size(), array.own_values().begin());
  return array;
}

Array make_array(Shape shape, nnp_element type, const void* elements) {
  if (type == NNP_DOUBLE) return array_of<double>(std::move(shape), elements);
  if (type == NNP_FLOAT) return array_of<float>(std::move(shape), elements);
  if (type == NNP_INT32) return array_of<std::int32_t>(std::move(shape), elements);
  if (type == NNP_INT64) return array_of<std::int64_t>(std::move(shape), elements);
  const auto* first = static_cast<const std::uint8_t*>(elements);
  std::vector<std::uint8_t> bytes(first, first + element_count(shape));
  if (type == NNP_BOOL) {
    for (std::uint8_t& byte : bytes) byte = byte != 0;
    return Array::from_booleans(std::move(shape), std::move(bytes));
  }
  // To Array::from_int8, -128 is `?`.
  if (type == NNP_INT8 && (bytes.empty() || !std::memchr(bytes.data(), 128, bytes.size())))
    return Array::from_int8(std::move(shape), std::move(bytes));
  const Array array = Array::from_uint8(std::move(shape), std::move(bytes));
  return type == NNP_INT8 ? array.map([](double byte) { return byte < 128 ? byte : byte - 256; }) : array;
}

}  // namespace

nnp_value* nnp_make_array(size_t rank, const size_t* shape, nnp_element type, const void* elements) {
  return attempt_value([&] { return make_array({shape, shape + rank}, type, elements); });
}

nnp_value* nnp_make_string(const char* text, size_t size) {
  return attempt_value([&] {
    language::check_string_size(size);
    return composed({text, size}).value_or(std::string(text, size));
  });
}

nnp_value* nnp_make_list(size_t count, const nnp_value* const* items) {
  return attempt_value([&] {
    std::vector<Value> values(count);
    for (std::size_t index = 0; index < count; ++index) values[index] = items[index]->value;
    return language::stack_values(std::move(values));
  });
}

nnp_value* nnp_make_record(size_t count, const char* const* names, const nnp_value* const* fields) {
  return attempt_value([&] {
    language::Record record;
    for (std::size_t index = 0; index < count; ++index) record.set(names[index], fields[index]->value);
    return record;
  });
}

void nnp_value_free(nnp_value* value) { delete value; }

nnp_kind nnp_kind_of(const nnp_value* value) { return static_cast<nnp_kind>(value->value.kind()); }

int nnp_holds_booleans(const nnp_value* value) {
  const Value& held = value->value;
  return held.is(Value::Kind::boolean) ||
         (held.is(Value::Kind::array) && !held.range() && held.elements().is_boolean());
}

size_t nnp_rank(const nnp_value* value) { return value->shape.size(); }

const size_t* nnp_shape(const nnp_value* value) { return value->shape.data(); }

int nnp_copy_numbers(const nnp_value* value, size_t count, double* numbers) {
  const bool is_copied = attempt([&] {
    const Array array = value->value.array();
    if (array.size() != count) value->value.refuse(count == 1 ? "a number" : text("{} numbers", count));
    array.copy_to(0, {numbers, count});
  });
  return is_copied ? 0 : -1;
}

const char* nnp_string(const nnp_value* value, size_t* size) {
  const std::string* string = nullptr;
  if (!attempt([&] { string = &value->value.string(); })) return nullptr;
  if (size) *size = string->size();
  return string->c_str();
}

nnp_value* nnp_item(const nnp_value* value, size_t index) {
  return attempt_value([&] {
    const std::size_t length = length_of(value->value);
    if (index >= length) fail("there is no item {} among {}", index, length);
    return item_of(value->value, index);
  });
}

nnp_value* nnp_field(const nnp_value* value, const char* name) {
  return attempt_value([&] { return language::field_of(value->value, name); });
}

nnp_value* nnp_field_names(const nnp_value* value) {
  return attempt_value([&] { return libnnp::list_of(language::field_names(value->value)); });
}

nnp_value* nnp_text(const nnp_value* value) {
  return attempt_value([&] { return language::to_text(value->value); });
}
