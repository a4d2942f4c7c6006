#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "compiler/model/expression.h"
#include "compiler/model/network.h"

namespace nnp::model {

enum class Rule { threshold, descent, gibbs, metropolis };
enum class Order { by_index, randomly, synchronously };

inline bool is_stochastic(Rule rule) { return rule == Rule::gibbs || rule == Rule::metropolis; }

struct Step;
using Steps = std::vector<Step>;

// update WHO by RULE at TEMPERATURE ORDER
struct Update {
  std::vector<Range> who;  // of units; rising and disjoint
  Rule rule = Rule::gibbs;
  double temperature = 1;  // above zero, and may be infinite
  Order order = Order::by_index;
};

// repeat COUNT { BODY }
struct Repeat {
  std::uint64_t count = 0;
  Steps body;
};

// until stable { BODY }, where the body has no stochastic rule and records nothing.
struct UntilStable {
  Steps body;
};

// record
struct RecordState {};

// record NAME = EXPRESSION. Steps that share the pointer share their tables in the kernel.
struct RecordNumber {
  std::string name;
  std::shared_ptr<const Expression> expression;
};

struct Step {
  std::variant<Update, Repeat, UntilStable, RecordState, RecordNumber> action;
};

// A schedule as evaluated for one network: `for`, `if` and calls are gone, and groups have become units.
struct Schedule {
  Steps steps;
};

}  // namespace nnp::model
