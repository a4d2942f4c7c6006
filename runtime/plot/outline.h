#pragma once

#include <string>
#include <vector>

#include "compiler/model/network.h"

namespace nnp::plot {

// What a diagram shows of a network: its units, or its groups when the units are too many.
struct Outline {
  struct Node {
    std::string label;
    model::Role role = model::Role::visible;
  };

  enum class Kind { symmetric, directed, inhibitory };

  struct Link {
    std::size_t from = 0;
    std::size_t to = 0;
    Kind kind = Kind::symmetric;
    double weight = 0;  // zero where the link stands for several connections
    std::string label;
  };

  std::vector<Node> nodes;
  std::vector<Link> links;
  bool by_group = false;
};

Outline outline_of(const model::Network& network, std::size_t max_units);

// The nodes from left to right: a circuit by depth, and a restricted or deep network by layer. There are no
// columns when some symmetric link would lie within one.
std::vector<std::vector<std::size_t>> columns_of(const Outline& outline);

}  // namespace nnp::plot
