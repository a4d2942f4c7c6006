#pragma once

#include <string>

#include "compiler/syntax/ast.h"

namespace nnp::test {

// All of the tree but its places, so that two trees are the same if their texts are.
std::string tree_text(const syntax::Block& block);

}  // namespace nnp::test
