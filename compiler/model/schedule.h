#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "compiler/model/expression.h"
#include "compiler/model/network.h"

namespace nnp::model {

enum class UpdateRule { threshold, descent, gibbs, metropolis, cluster };
enum class UpdateOrder { by_index, randomly, synchronously, with_replacement };

inline bool is_stochastic(UpdateRule rule) {
  switch (rule) {
    case UpdateRule::threshold:
    case UpdateRule::descent:
      return false;
    case UpdateRule::gibbs:
    case UpdateRule::metropolis:
    case UpdateRule::cluster:
      return true;
  }
  throw std::logic_error("no such rule");
}

// Rising and disjoint ranges of units. Copies share them, as a long schedule names the same units again and again.
class UnitRanges {
 public:
  UnitRanges(std::vector<Range> ranges = {}) : ranges_(std::make_shared<const std::vector<Range>>(std::move(ranges))) {}
  UnitRanges(std::initializer_list<Range> ranges) : UnitRanges(std::vector(ranges)) {}

  const std::vector<Range>& ranges() const { return *ranges_; }
  auto begin() const { return ranges_->begin(); }
  auto end() const { return ranges_->end(); }
  std::strong_ordering operator<=>(const UnitRanges& other) const {
    return ranges_ == other.ranges_ ? std::strong_ordering::equal : ranges() <=> other.ranges();
  }

 private:
  std::shared_ptr<const std::vector<Range>> ranges_;
};

// update WHO by RULE at TEMPERATURE ORDER
struct Update {
  UnitRanges who;
  UpdateRule rule = UpdateRule::gibbs;
  double temperature = 1;  // above zero, and may be infinite
  UpdateOrder order = UpdateOrder::by_index;
  // A temperature for each rung, where the chains are ladders. `temperature` is then the lowest of them.
  std::vector<double> ladder;
  auto operator<=>(const Update&) const = default;
};

// exchange: neighbouring rungs offer to swap states, at the temperatures of the last update that had a ladder.
struct Exchange {
  auto operator<=>(const Exchange&) const = default;
};

// repeat COUNT {
struct BeginRepeat {
  std::uint64_t count = 1;  // from 1 to 2^53
  auto operator<=>(const BeginRepeat&) const = default;
};
struct EndRepeat {
  auto operator<=>(const EndRepeat&) const = default;
};

// until stable {, where the body has no stochastic rule and records nothing.
struct BeginStable {
  auto operator<=>(const BeginStable&) const = default;
};
struct EndStable {
  auto operator<=>(const EndStable&) const = default;
};

// record
struct RecordState {
  auto operator<=>(const RecordState&) const = default;
};

// record NAME = EXPRESSION. Steps that share the pointer share their tables in the kernel. An array takes a step for
// each element.
struct RecordNumber {
  std::string name;
  std::shared_ptr<const Expression> expression;
  std::vector<std::size_t> shape;  // of that array
  bool has_twin = false;           // the expression has rows past the network's, which are those of the chain's twin
  auto operator<=>(const RecordNumber&) const = default;
};

using Step = std::variant<Update, Exchange, BeginRepeat, EndRepeat, BeginStable, EndStable, RecordState, RecordNumber>;

// Calls the case that takes the step. Each kind of step needs one, so a new kind is noticed everywhere.
template <typename... Cases>
decltype(auto) match(const Step& step, const Cases&... cases) {
  struct All : Cases... {
    using Cases::operator()...;
  };
  return std::visit(All{cases...}, step);
}

// A schedule as evaluated for one network: `for`, `if` and calls are gone, and groups have become units.
// A long one has few shapes of step, so a step is held as the number of its shape and one value: a temperature or a
// count. Kernels read those two arrays as they are.
class Schedule {
 public:
  Schedule() = default;
  template <std::convertible_to<Step> Kind>
  Schedule(Kind step) {
    add(std::move(step));
  }
  // One after another.
  Schedule(std::initializer_list<Schedule> parts);

  void add(Step step);
  void append(const Schedule& later);
  void truncate(std::size_t size);
  void set_temperature(std::size_t index, double temperature) { values_[index] = temperature; }

  std::size_t size() const { return values_.size(); }
  Step operator[](std::size_t index) const;
  // The index after the step or, if it begins a loop, after the whole loop.
  std::size_t after(std::size_t index) const;

  // With a temperature or a count of 1.
  std::span<const Step> shapes() const { return shapes_; }
  std::span<const std::uint32_t> shape_numbers() const { return shape_numbers_; }
  std::span<const double> values() const { return values_; }

 private:
  std::uint32_t number_of(const Step& shape);

  std::vector<Step> shapes_;
  std::map<Step, std::uint32_t> numbers_;
  std::vector<std::uint32_t> shape_numbers_;
  std::vector<double> values_;
};

Schedule repeated(std::uint64_t count, const Schedule& body);
Schedule until_stable(const Schedule& body);

// 1 where a loop begins, -1 where one ends, and else 0.
int nesting_of(const Step& step);

}  // namespace nnp::model
