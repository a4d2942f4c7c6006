#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/language/builtins/builtin.h"

namespace nnp::syntax {
struct Definition;
}

namespace nnp::language {

struct Scope;
class Routine;

struct Parameter {
  std::string_view name;
  bool is_optional = false;
  // Of a builtin: the default as its signature writes it, and its value once that has been needed.
  std::string_view default_text;
  mutable Value default_value;
};

// Something to call: a builtin, or an `fn`, `network` or `schedule` with the scope that it was written in.
struct Function {
  explicit Function(const Builtin& written_in_cpp);
  Function(std::shared_ptr<const syntax::Definition> written_in_nnp, std::shared_ptr<Scope> surroundings);

  // Puts each argument at its parameter's position, and those that `values...` takes after them all.
  // A parameter without an argument has no value yet. Throws an Error where the arguments do not fit.
  void match(std::vector<Argument>& arguments) const;

  std::string name;
  std::vector<Parameter> parameters;
  std::optional<std::size_t> rest_position;  // how many parameters come before `values...`
  const Builtin* builtin = nullptr;
  std::shared_ptr<const syntax::Definition> definition;
  std::shared_ptr<Scope> scope;
  std::uint32_t maker = 0;              // the number of the evaluator that made it, which alone may give it a routine
  mutable std::optional<bool> may_act;  // see evaluate/actions.h; worked out at the first call
  mutable std::optional<const Function*> for_units;  // see elaborate/unit_functions.h; likewise
  mutable std::shared_ptr<Routine> routine;          // see evaluate/routine.h
  mutable std::size_t calls_without_routine = 0;
};

// A schedule with its arguments. Its body waits for a network, in which the names of groups are looked up.
struct ScheduleValue {
  Value function;
  std::shared_ptr<Scope> arguments;
};

// "near", from "near(a, b, tolerance = 1e-9)".
std::string_view name_of(const Builtin& builtin);

}  // namespace nnp::language
