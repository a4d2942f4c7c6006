#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/script/builtin.h"

namespace nnp::syntax {
struct Definition;
}

namespace nnp::script {

struct Scope;

// Something to call: a builtin, or an `fn`, `network` or `schedule` with the scope that it was written in.
struct Function {
  std::string name;
  const Builtin* builtin = nullptr;
  std::shared_ptr<const syntax::Definition> definition;
  std::shared_ptr<Scope> scope;
};

// A schedule with its arguments. Its body waits for a network, in which the names of groups are looked up.
struct ScheduleValue {
  Function function;
  std::vector<Value> arguments;  // for each parameter
};

}  // namespace nnp::script
