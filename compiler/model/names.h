#pragma once

#include <array>
#include <string_view>

#include "compiler/model/schedule.h"

// How scripts spell the model's enumerations, in their order.
namespace nnp::model {

inline constexpr std::array<std::string_view, 4> role_names{"input", "output", "visible", "hidden"};
inline constexpr std::array<std::string_view, 4> domain_names{"binary", "spin", "categorical", "gaussian"};
inline constexpr std::array<std::string_view, 4> rule_names{"threshold", "descent", "gibbs", "metropolis"};
inline constexpr std::array<std::string_view, 4> order_names{"index", "randomly", "synchronously", "with_replacement"};

inline std::string_view name_of(Role role) { return role_names[static_cast<std::size_t>(role)]; }
inline std::string_view name_of(Domain domain) { return domain_names[static_cast<std::size_t>(domain)]; }
inline std::string_view name_of(UpdateRule rule) { return rule_names[static_cast<std::size_t>(rule)]; }
inline std::string_view name_of(UpdateOrder order) { return order_names[static_cast<std::size_t>(order)]; }

}  // namespace nnp::model
