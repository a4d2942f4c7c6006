#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/language/builtins/builtin.h"
#include "runtime/language/evaluate/scope.h"

namespace nnp::language {

struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

// The files of stdlib/. The build generates this function.
std::span<const EmbeddedFile> embedded_library();

struct Documentation {
  std::string name;
  std::string signature;
  std::string text;
  std::string topic;  // a builtin's topic, or a file such as "stdlib/gates.nnp"; empty for a user's own
};

// The builtins and the declarations in stdlib/. A declaration is found by the first words of its first line,
// and is parsed only when a script first uses it, so the library's size costs a script nothing.
class Library {
 public:
  Library();

  // Null for an unknown name.
  const Value* find(Symbol name, Evaluator& evaluator);
  bool contains(Symbol name) const { return entries_.contains(name); }
  bool holds(const Span& span) const;

  // These leave out private names.
  std::vector<std::string> names() const;
  std::vector<Documentation> documentation() const;

 private:
  struct Entry {
    std::string_view topic;
    const Builtin* builtin = nullptr;
    Span declaration;
    Value value;
    bool is_loading = false;
  };

  void add(std::string_view name, Entry entry);
  void add_declarations(const EmbeddedFile& file);

  std::unordered_map<Symbol, Entry> entries_;
  std::vector<Symbol> public_names_;
  std::vector<std::shared_ptr<const Source>> sources_;
};

// Of a function that is written in nnp.
Documentation document(const Function& function);

}  // namespace nnp::language
