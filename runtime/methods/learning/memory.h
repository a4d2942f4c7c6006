#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/diagnostics/error.h"
#include "runtime/base/array.h"

namespace nnp::learning {

// All that a checkpoint needs to put a learner back as it was.
using Memory = std::map<std::string, Array>;

template <typename Numbers>
Array remembered(const Numbers& numbers) {
  return {{numbers.size()}, std::vector<double>(numbers.begin(), numbers.end())};
}

inline const Array& recalled(const Memory& memory, const std::string& name) {
  const auto found = memory.find(name);
  if (found == memory.end()) fail("it has no `{}`", name);
  return found->second;
}

// Into numbers that already have the right size.
template <typename Numbers>
void recall(const Memory& memory, const std::string& name, Numbers& numbers) {
  const Array& kept = recalled(memory, name);
  if (kept.size() != numbers.size()) fail("its `{}` has {} values, not {}", name, kept.size(), numbers.size());
  for (std::size_t index = 0; index < kept.size(); ++index) numbers[index] = kept[index];
}

}  // namespace nnp::learning
