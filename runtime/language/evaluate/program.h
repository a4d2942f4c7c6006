#pragma once

#include <string>

#include "compiler/syntax/parse.h"
#include "runtime/language/evaluate/name_check.h"

namespace nnp::language {

std::string read_script(const std::string& path);

// The path as seen from the folder of the file that the span is in.
std::string beside(const Span& span, const std::string& path);

// Parses a text and the files that it uses, checks their names, and runs it in the evaluator's globals.
// At a prompt, gives the value of the last statement.
Value run_program(Evaluator& evaluator, const Span& source, syntax::Mode mode);

// What an editor is told of a script.
struct Inspection {
  struct UsedFile {
    Span statement;
    std::string path;
    std::optional<Error> fault;  // the first in it, or in a file that it uses
  };

  syntax::Block statements;
  std::vector<Error> errors;  // in the script itself
  std::vector<UsedFile> used_files;
  std::vector<Declaration> declarations;  // those of the files that it uses, and then its own
};

using ScriptReader = std::function<std::string(const std::string& path)>;

// Parses and checks as `run_program` does, with `read` giving the files that are used. It runs nothing of the script.
// `known` are the names bound before it.
Inspection inspect_program(Evaluator& evaluator, const Span& source, std::span<const Symbol> known,
                           const ScriptReader& read);

}  // namespace nnp::language
