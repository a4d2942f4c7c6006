#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "compiler/model/expression.h"
#include "compiler/model/network.h"

namespace nnp::model {

enum class UpdateRule { threshold, descent, gibbs, metropolis };
enum class UpdateOrder { by_index, randomly, synchronously, with_replacement };

inline bool is_stochastic(UpdateRule rule) { return rule == UpdateRule::gibbs || rule == UpdateRule::metropolis; }

struct Step;
using Steps = std::vector<Step>;

// Rising and disjoint ranges of units. Copies share them, as a long schedule names the same units again and again.
class UnitRanges {
 public:
  UnitRanges(std::vector<Range> ranges = {}) : ranges_(std::make_shared<const std::vector<Range>>(std::move(ranges))) {}
  UnitRanges(std::initializer_list<Range> ranges) : UnitRanges(std::vector(ranges)) {}

  const std::vector<Range>& ranges() const { return *ranges_; }
  auto begin() const { return ranges_->begin(); }
  auto end() const { return ranges_->end(); }
  bool operator<(const UnitRanges& other) const { return ranges() < other.ranges(); }

 private:
  std::shared_ptr<const std::vector<Range>> ranges_;
};

// update WHO by RULE at TEMPERATURE ORDER
struct Update {
  UnitRanges who;
  UpdateRule rule = UpdateRule::gibbs;
  double temperature = 1;  // above zero, and may be infinite
  UpdateOrder order = UpdateOrder::by_index;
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
