#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace nnp {

// The candidate that `name` is most likely a slip for, if any is close.
std::optional<std::string> nearest_name(std::string_view name, std::span<const std::string> candidates);

// The end of a message about an unknown name: "; did you mean `x`?", or nothing.
std::string did_you_mean(std::string_view name, std::span<const std::string> candidates);

// The same, but when no candidate is close it lists them: "; the choices are `a`, `b` and `c`".
std::string suggest_choice(std::string_view name, std::span<const std::string> candidates);

// "`a`, `b` and `c`". A long list is cut short.
std::string quoted_list(std::span<const std::string> names, std::string_view conjunction = "and");

// "1 unit", "2 units".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace nnp
