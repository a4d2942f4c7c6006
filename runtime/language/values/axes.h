#pragma once

#include <functional>

#include "runtime/array/reduce.h"
#include "runtime/language/builtins/builtin.h"

namespace nnp::language {

// The argument `axis`, for an array with `rank` axes.
std::size_t read_axis(const Call& call, std::size_t rank);
// The same where it may be left out.
Axis read_optional_axis(const Call& call, std::size_t rank);
// A whole number or a list of them.
std::vector<std::int64_t> read_integers(const Value& value);
// An axis or a list of different ones.
Shape read_axes(const Value& value, std::size_t rank);

// Serves a builtin with the parameters (x, axis = ..., keepdims = false), where `axis` may be a list.
Value reduce_argument(const Call& call, const std::function<Array(const Array&, Axis)>& reduce);
// The same with the axes from elsewhere.
Value reduce_argument(const Call& call, const Value& axes, const std::function<Array(const Array&, Axis)>& reduce);

// The given rows of an array or a list. Rows of states still know their network.
Value take_rows(const Value& value, const std::vector<std::size_t>& rows);

// For a builtin that gives positions along these axes of an argument, or along all. It refuses an axis with numbers for
// labels, where a position would pass for a label.
Origin positions_along(const Call& call, std::string_view argument, std::optional<Shape> axes = std::nullopt);

// Positions or counts as an array.
Array index_array(Shape shape, const std::vector<std::size_t>& indices);

}  // namespace nnp::language
