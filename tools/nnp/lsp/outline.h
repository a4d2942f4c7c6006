#pragma once

#include <string>
#include <vector>

#include "compiler/syntax/ast.h"

namespace nnp::lsp {

struct Heading {
  // The protocol's numbers.
  enum class Kind { network = 5, schedule = 6, constraint = 7, group = 8, function = 12, let = 13, param = 14 };

  Kind kind = Kind::let;
  std::string name;
  Span statement;
  Span word;
  std::vector<Heading> parts;
};

// A script's own names, with the groups, named constraints and inner definitions of each.
std::vector<Heading> outline_of(const syntax::Block& script);

}  // namespace nnp::lsp
