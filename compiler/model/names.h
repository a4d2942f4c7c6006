#pragma once

#include <array>
#include <string_view>

#include "compiler/model/schedule.h"

// How scripts and files spell the model's enumerations. Each gives nothing for a number past its last value.
namespace nnp::model {

constexpr std::string_view name_of(Role role) {
  switch (role) {
    case Role::input:
      return "input";
    case Role::output:
      return "output";
    case Role::visible:
      return "visible";
    case Role::hidden:
      return "hidden";
  }
  return {};
}

constexpr std::string_view name_of(Domain domain) {
  switch (domain) {
    case Domain::binary:
      return "binary";
    case Domain::spin:
      return "spin";
    case Domain::categorical:
      return "categorical";
    case Domain::gaussian:
      return "gaussian";
    case Domain::integer:
      return "integer";
  }
  return {};
}

constexpr std::string_view name_of(UpdateRule rule) {
  switch (rule) {
    case UpdateRule::threshold:
      return "threshold";
    case UpdateRule::descent:
      return "descent";
    case UpdateRule::gibbs:
      return "gibbs";
    case UpdateRule::metropolis:
      return "metropolis";
    case UpdateRule::cluster:
      return "cluster";
  }
  return {};
}

constexpr std::string_view name_of(UpdateOrder order) {
  switch (order) {
    case UpdateOrder::by_index:
      return "index";
    case UpdateOrder::randomly:
      return "randomly";
    case UpdateOrder::synchronously:
      return "synchronously";
    case UpdateOrder::with_replacement:
      return "with_replacement";
  }
  return {};
}

constexpr std::string_view name_of(Relation relation) {
  switch (relation) {
    case Relation::equal:
      return "==";
    case Relation::not_equal:
      return "!=";
    case Relation::at_most:
      return "<=";
    case Relation::at_least:
      return ">=";
  }
  return {};
}

constexpr std::string_view name_of(Training training) {
  switch (training) {
    case Training::none:
      return "none";
    case Training::awaited:
      return "awaited";
    case Training::on_rows:
      return "rows";
    case Training::on_ratings:
      return "ratings";
  }
  return {};
}

constexpr std::string_view name_of(Operator op) {
  switch (op) {
    case Operator::power:
      return "power";
    case Operator::abs:
      return "abs";
    case Operator::product:
      return "product";
    case Operator::min:
      return "minimum";
    case Operator::max:
      return "maximum";
  }
  return {};
}

template <typename Enumeration>
constexpr std::size_t value_count() {
  std::size_t count = 0;
  while (!name_of(static_cast<Enumeration>(count)).empty()) ++count;
  return count;
}

// In the order of the values.
template <typename Enumeration>
constexpr auto all_names() {
  std::array<std::string_view, value_count<Enumeration>()> names;
  for (std::size_t value = 0; value < names.size(); ++value) names[value] = name_of(static_cast<Enumeration>(value));
  return names;
}

inline constexpr auto role_names = all_names<Role>();
inline constexpr auto domain_names = all_names<Domain>();
inline constexpr auto rule_names = all_names<UpdateRule>();
inline constexpr auto order_names = all_names<UpdateOrder>();

}  // namespace nnp::model
