#pragma once

#include "runtime/language/evaluate/evaluator.h"

// What loops do the same way, whether they are walked or compiled.
namespace nnp::language {

// The number of turns. Refuses what is not an array.
std::size_t count_turns(const Value& items, const Span& span, bool each_turn_adds_item);
void bind_item(const syntax::Pattern& pattern, const Value& items, std::size_t index, Scope& scope);
void note_variables(Error& error, const Turn& turn);

// Of the value of a condition. Refuses what is neither true nor false.
bool is_met(const Value& condition);

// The items in brackets. While they are all numbers, each takes only its eight bytes.
class Collector {
 public:
  explicit Collector(Gathering gathering) : gathering_(gathering) { numbers_.reserve(16); }

  void add(Value&& item, const Span& span);
  Value finish() &&;

 private:
  Gathering gathering_;
  std::vector<double> numbers_;
  Origin origin_;
  std::vector<Value> items_;
  std::optional<Value> units_total_;
};

}  // namespace nnp::language
