#pragma once

#include <string>
#include <utility>

#include "runtime/language/builtins/builtin.h"
#include "runtime/methods/learning/loop.h"
#include "runtime/methods/learning/settings.h"

// What the builtins that train share.
namespace nnp::language {

struct RuleValue : Object {
  RuleValue(std::string as_written, learning::LearningRule meaning, Value its_schedule)
      : spelling(std::move(as_written)), rule(std::move(meaning)), schedule(std::move(its_schedule)) {}

  std::string description() const override { return "a learning rule"; }
  std::string to_text() const override { return spelling; }

  std::string spelling;
  learning::LearningRule rule;
  Value schedule;  // of two_phase, which waits for the network
};

// Reads the arguments of `train` from `rule` on, but for `measures` and `validation`.
learning::Settings read_settings(const Call& call, const NetworkPointer& network);

// `log_likelihood` of a directed network.
Array series_log_likelihoods(const Call& call);

// The network, with its history as a field.
Value trained_value(learning::Trained trained);

}  // namespace nnp::language
