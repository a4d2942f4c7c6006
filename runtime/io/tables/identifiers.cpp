#include "runtime/io/tables/identifiers.h"

#include <algorithm>
#include <cmath>

#include "runtime/io/lines.h"

namespace nnp::io {
namespace {

// 7, 7.0 and NumPy's 7.000e+00 are one number, but 007, 1e3 and twenty digits are names that a number would confuse
// with others.
bool is_plain_number(std::string_view name) {
  const std::optional<double> number = parse_number(name);
  if (!number || !std::isfinite(*number)) return false;
  if (lower_case(name).find("e+") != std::string::npos)
    return *number == std::floor(*number) && std::abs(*number) < 1e15;
  if (name.ends_with(".0")) name.remove_suffix(2);
  return text("{:.0f}", *number) == name;
}

}  // namespace

std::vector<model::Label> Identifiers::finish(std::vector<std::uint32_t>& ranks) const {
  const bool numeric = std::ranges::all_of(numbers_, [](const auto& entry) { return is_plain_number(entry.first); });
  std::vector<std::pair<model::Label, std::uint32_t>> sorted;
  for (const auto& [name, number] : numbers_) {
    check_interrupt();
    sorted.emplace_back(name, number);
    if (numeric) sorted.back().first = *parse_number(name);
  }
  std::ranges::sort(sorted, InterruptibleLess());
  std::vector<model::Label> labels;
  ranks.resize(sorted.size());
  for (auto& [label, number] : sorted) {
    if (labels.empty() || labels.back() != label) labels.push_back(std::move(label));
    ranks[number] = labels.size() - 1;
  }
  return labels;
}

}  // namespace nnp::io
