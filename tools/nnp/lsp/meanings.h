#pragma once

#include "compiler/syntax/cursor.h"
#include "tools/nnp/lsp/workspace.h"

// What the names at a place in a script stand for, as far as its text tells.
namespace nnp::lsp {

// The protocol's numbers.
enum class ItemKind {
  function = 3,
  field = 5,
  variable = 6,
  type = 7,
  label = 10,
  keyword = 14,
  file = 17,
  folder = 19
};

struct Meaning {
  std::string name;
  ItemKind kind = ItemKind::variable;
  std::string signature;  // as nnp
  std::string text;       // Markdown
  Span place;             // of its declaration, unless it is written in C++
  bool is_callable = false;
};

// Of the word that the cursor touches.
std::optional<Meaning> meaning_at(Workspace& workspace, const Script& script, const syntax::Cursor& cursor);

// What may be written at the cursor, with the likeliest first.
std::vector<Meaning> choices_at(Workspace& workspace, const Script& script, const syntax::Cursor& cursor);

struct CallHelp {
  Meaning callee;
  std::vector<std::string> parameters;  // as the signature writes them
  std::size_t active = 0;               // past the last, if the argument fits none
};

std::optional<CallHelp> call_at(Workspace& workspace, const Script& script, const syntax::Cursor& cursor);

}  // namespace nnp::lsp
