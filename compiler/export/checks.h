#pragma once

#include <functional>

#include "compiler/lower/scoring/row_features.h"

// Generated code checks the values that it is given, as a script does.
namespace nnp::exporter {

struct Leeway {
  bool unknowns = false;
  bool probabilities = false;  // for binary units
};

lower::Groups all_groups(const model::Network& network);

// What stands for `?` among values of that element.
kernel::Value unknown_value(kernel::Builder& builder, kernel::Element element);
kernel::Value is_unknown(kernel::Value value);

// Whether each value in [rows, the groups' units] is one that its unit can have.
kernel::Value are_in_domains(const kernel::Buffer& values, kernel::Value rows, const lower::Groups& groups,
                             Leeway leeway = {});

// Does the work and returns 0 if the input is valid, and else only returns -1.
void work_if(kernel::Value is_valid, const std::function<void()>& work);

}  // namespace nnp::exporter
