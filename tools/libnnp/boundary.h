#pragma once

#include <nnp/c_api.h>

#include <functional>

#include "runtime/language/values/value.h"

struct nnp_value {
  nnp::language::Value value;
  nnp::Shape shape = shape_of(value);
};

// No exception may leave the C interface.
namespace nnp::libnnp {

// False if the work throws, and then nnp_last_error tells what.
bool attempt(const std::function<void()>& work) noexcept;

// Null if making it throws.
nnp_value* attempt_value(const std::function<language::Value()>& make) noexcept;

language::Value list_of(const std::vector<std::string>& strings);

}  // namespace nnp::libnnp
