#pragma once

#include "runtime/methods/optimise/blocks/diagram.h"
#include "runtime/methods/optimise/inequalities.h"

namespace nnp::optimise {

// Rows that are tied to each other by many requirements and to the rest by few, as are one person's shifts.
struct Block {
  std::vector<Row> rows;  // by level
  Diagram diagram;
};

struct Blocks {
  std::vector<Block> list;             // with every row that is not fixed
  std::vector<std::uint32_t> linking;  // the inequalities that are in no block
};

// There are none unless the problem falls apart like that, perhaps without one or two families of requirements.
std::optional<Blocks> find_blocks(const model::Analysis& analysis, const model::MoveGroups& groups,
                                  const Inequalities& inequalities, double work);

}  // namespace nnp::optimise
