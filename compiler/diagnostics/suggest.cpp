#include "compiler/diagnostics/suggest.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "compiler/diagnostics/error.h"

namespace nnp {
namespace {

constexpr std::size_t longest_compared = 64;
constexpr std::size_t longest_list = 12;

bool same_letter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

// Counts insertions, deletions, changes and swaps of neighbours, and ignores case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> table((a.size() + 1) * (b.size() + 1));
  const auto cost = [&](std::size_t i, std::size_t j) -> std::size_t& { return table[i * (b.size() + 1) + j]; };
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost(i, j) = i + j;
        continue;
      }
      const std::size_t change = same_letter(a[i - 1], b[j - 1]) ? 0 : 1;
      cost(i, j) = std::min({cost(i - 1, j) + 1, cost(i, j - 1) + 1, cost(i - 1, j - 1) + change});
      if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1])) {
        cost(i, j) = std::min(cost(i, j), cost(i - 2, j - 2) + 1);
      }
    }
  }
  return cost(a.size(), b.size());
}

}  // namespace

std::optional<std::string> nearest_name(std::string_view name, std::span<const std::string> candidates) {
  if (name.size() > longest_compared) return std::nullopt;
  std::optional<std::string> nearest;
  std::size_t least = (name.size() + 1) / 3 + 1;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > longest_compared || candidate == name) continue;
    const std::size_t distance = edit_distance(name, candidate);
    if (distance >= least) continue;
    least = distance;
    nearest = candidate;
  }
  if (nearest || name.size() < 3) return nearest;
  const auto longer = std::ranges::find_if(
      candidates, [&](const std::string& candidate) { return candidate != name && candidate.starts_with(name); });
  return longer == candidates.end() ? std::nullopt : std::optional(*longer);
}

std::string did_you_mean(std::string_view name, std::span<const std::string> candidates) {
  const auto nearest = nearest_name(name, candidates);
  return nearest ? text("; did you mean `{}`?", *nearest) : "";
}

std::string suggest_choice(std::string_view name, std::span<const std::string> candidates) {
  std::string suggestion = did_you_mean(name, candidates);
  if (!suggestion.empty() || candidates.empty()) return suggestion;
  return text("; {} {}", candidates.size() == 1 ? "the only choice is" : "the choices are", quoted_list(candidates));
}

std::string quoted_list(std::span<const std::string> names, std::string_view conjunction) {
  std::string list;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (index == longest_list) return text("{} {} {} more", list, conjunction, names.size() - index);
    if (index > 0) list += index + 1 == names.size() ? text(" {} ", conjunction) : ", ";
    list += text("`{}`", names[index]);
  }
  return list;
}

std::string counted(std::size_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace nnp
