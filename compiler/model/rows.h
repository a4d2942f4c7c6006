#pragma once

#include <vector>

#include "compiler/model/network.h"

// What a network's groups say of each of their rows.
namespace nnp::model {

// The feature of a row that is off.
inline int off_value(const Group& group) { return group.domain == Domain::spin ? -1 : 0; }

template <typename T = double>
std::vector<T> off_values_of(const Network& network) {
  std::vector<T> values;
  for (const Group& group : network.groups) values.resize(group.rows.end, static_cast<T>(off_value(group)));
  return values;
}

inline std::vector<bool> hidden_rows(const Network& network) {
  std::vector<bool> hidden;
  for (const Group& group : network.groups) hidden.resize(group.rows.end, group.role == Role::hidden);
  return hidden;
}

}  // namespace nnp::model
