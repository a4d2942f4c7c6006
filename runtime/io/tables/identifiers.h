#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/model/network.h"

namespace nnp::io {

// Numbers the ids of users, items or nodes as they come, and at the end in the order of their labels.
class Identifiers {
 public:
  std::uint32_t number_of(std::string name) {
    return numbers_.try_emplace(std::move(name), numbers_.size()).first->second;
  }

  // Gives the sorted labels, and in `ranks` where each number went. They are all numbers, or else all text.
  std::vector<model::Label> finish(std::vector<std::uint32_t>& ranks) const;

 private:
  std::unordered_map<std::string, std::uint32_t> numbers_;
};

}  // namespace nnp::io
