#pragma once

#include <map>
#include <set>

#include "compiler/model/schedule.h"
#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/values/units.h"

namespace nnp::language {

// A schedule whose body is being evaluated for one network.
class ScheduleDraft {
 public:
  ScheduleDraft(Evaluator& evaluator, NetworkPointer network);

  void include(const ScheduleValue& schedule);
  void add(const syntax::Update& node, Frame& frame);
  void add(const syntax::Repeat& node, Frame& frame);
  void add(const syntax::UntilStable& node, Frame& frame);
  void add(const syntax::Keep& node, Frame& frame);
  // Takes the statement `exchange`, unless that name means something else here. False for any other statement.
  bool add_exchange(const syntax::Expression& statement, Frame& frame);

  // For a note on an unknown name.
  std::string groups_text() const;
  model::Schedule finish() &&;

 private:
  struct Body {
    model::Schedule steps;
    bool may_differ = false;  // evaluating it again could give other steps
  };

  void count_step();
  void add_step(model::Step step);
  Body evaluate_body(const syntax::Block& block, Frame& frame);
  bool is_group(Symbol name, const Value& value) const;
  model::UnitRanges shared_target(std::vector<model::Range> ranges);
  model::UnitRanges ranges_of(const syntax::Expression& who, Frame& frame);
  std::size_t choose_word(const syntax::Word& word, std::string_view what, std::span<const std::string_view> choices,
                          Frame& frame);
  void read_temperatures(const Value& given, model::Update& update);
  void check_update(const model::Update& update, const syntax::Update& node) const;
  std::vector<model::RecordNumber> recorded_steps(const syntax::Keep& node, Frame& frame);

  Evaluator& evaluator_;
  NetworkPointer network_;
  Space space_;
  std::vector<std::pair<Symbol, Value>> groups_;
  // For each name, the steps of some earlier statements, so that those which are alike can share their expressions.
  std::map<std::string, std::vector<std::vector<model::RecordNumber>>> recorded_;
  std::size_t rungs_ = 0;
  std::optional<Span> first_exchange_;
  std::set<model::UnitRanges> targets_;
  std::map<std::string, model::UnitRanges, std::less<>> targets_of_words_;
  model::Schedule steps_;
  std::size_t step_count_ = 0;
  std::size_t loop_depth_ = 0;
  bool is_settling_ = false;  // inside `until stable`
};

model::Schedule evaluate_schedule(Evaluator& evaluator, const ScheduleValue& schedule, NetworkPointer network);

}  // namespace nnp::language
