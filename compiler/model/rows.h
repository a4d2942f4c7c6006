#pragma once

#include <vector>

#include "compiler/model/network.h"

// What a network's groups say of each of their rows.
namespace nnp::model {

// The feature of a row that is off.
inline int off_value(const Group& group) {
  switch (group.domain) {
    case Domain::spin:
      return -1;
    case Domain::binary:
    case Domain::categorical:
    case Domain::gaussian:
    case Domain::integer:
      return 0;
  }
  throw std::logic_error("no such domain");
}

// The first of a unit's values, or the last. Of a gaussian unit it gives 0 or 1.
inline double end_value(const Group& group, bool is_last) {
  if (group.domain == Domain::integer) return is_last ? group.digits.highest() : group.digits.lowest;
  if (group.domain == Domain::categorical) return is_last ? group.values.back() : group.values.front();
  return is_last ? 1 : off_value(group);
}

template <typename T = double>
std::vector<T> off_values_of(const Network& network) {
  std::vector<T> values;
  for (const Group& group : network.groups) values.resize(group.rows.end, static_cast<T>(off_value(group)));
  return values;
}

// The rows of those units.
inline Range rows_of(const Network& network, Range units) {
  const auto first_row = [&](Unit unit) {
    return unit == network.unit_count() ? network.row_count() : network.group_of_unit(unit).first_row(unit);
  };
  return {first_row(units.begin), first_row(units.end)};
}

inline std::vector<bool> hidden_rows(const Network& network) {
  std::vector<bool> hidden;
  for (const Group& group : network.groups) hidden.resize(group.rows.end, group.role == Role::hidden);
  return hidden;
}

// Calls put(feature) for each row of a state, in order. A unit that is NaN gives NaN for all its rows.
template <typename Put>
void for_each_feature(const Network& network, std::span<const double> state, const Put& put) {
  for (const Group& group : network.groups) {
    for (const double value : state.subspan(group.units.begin, group.units.size())) {
      if (group.domain == Domain::integer) {
        for (std::uint32_t place = 0; place < group.digits.count(); ++place)
          put(std::isnan(value) ? value : group.digits.is_on(place, value));
      } else if (group.domain != Domain::categorical) {
        put(value);
      }
      for (const double category : group.values) put(std::isnan(value) ? value : value == category);
    }
  }
}

// Whether a gaussian unit is among the factors.
inline bool mentions_gaussian(const Network& network, const Expression& expression) {
  bool found = false;
  if (!network.has_domain(Domain::gaussian)) return found;
  for_each_polynomial(expression, [&](const Polynomial& polynomial) {
    for (const Row row : polynomial.all_factors())
      found = found || network.group_of_row(row).domain == Domain::gaussian;
  });
  return found;
}

}  // namespace nnp::model
