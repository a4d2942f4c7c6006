#pragma once

#include <optional>

#include "runtime/language/values/value.h"

// The labels along the axes of units, of states and of other arrays.
namespace nnp::language {

const AxisLabels& labels_along(const Value& value, std::size_t axis);
// For each axis of some units or of expressions in them, what its constraints are named by. Null stands for positions.
std::vector<AxisLabels> names_of_axes(const Value& value);

// Whether a number is a label here. It is a position where the labels are all words, or are the positions themselves.
bool has_number_labels(const AxisLabels& labels);

// Of a string or a number. `owner` is asked only for the error that there is no such label.
std::size_t position_of_label(const AxisLabels& labels, const Value& label, const std::function<std::string()>& owner);

Value value_of_label(const model::Label& label);

}  // namespace nnp::language
