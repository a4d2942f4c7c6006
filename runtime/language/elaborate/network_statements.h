#pragma once

#include <set>
#include <unordered_set>

#include "compiler/model/builder.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/values/units.h"

namespace nnp::language {

// A network whose body is being evaluated.
class NetworkDraft {
 public:
  // Groups are bound in `scope`, from whichever block declares them.
  NetworkDraft(Evaluator& evaluator, std::string name, ScopePointer scope)
      : evaluator_(evaluator), builder_(std::move(name), check_interrupt), scope_(std::move(scope)) {}

  void add(const syntax::Units& node, Frame& frame);
  void add(const syntax::Connect& node, Frame& frame);
  void add(const syntax::Objective& node, Frame& frame);
  void add(const syntax::Constrain& node, Frame& frame);  // in constraints.cpp

  model::NetworkBuilder& builder() { return builder_; }
  Space space() const { return {builder_.network()}; }
  // A number for each use of another network as a part.
  std::size_t next_part() { return ++parts_; }
  // Makes the unit an output of a part. False if it is one already.
  bool claim_output(model::Unit unit) { return part_outputs_.insert(unit).second; }

 private:
  // One side of a connection.
  struct End {
    std::vector<model::Row> rows;
    Shape shape;  // of the rows
    bool is_one_unit = false;
    std::optional<model::Unit> categorical;  // one that has several values
  };

  void add_biases(const syntax::Units& node, const std::vector<model::Group>& groups, Frame& frame);
  End read_end(const syntax::Expressions& items, Frame& frame);

  Evaluator& evaluator_;
  model::NetworkBuilder builder_;
  ScopePointer scope_;
  std::set<std::string> group_names_;
  std::size_t parts_ = 0;
  std::unordered_set<model::Unit> part_outputs_;
};

// Evaluates a network's body in a frame that holds its arguments.
Value build_network(Evaluator& evaluator, const Function& function, Frame& frame);

// The value of an expression in a place where `all`, `visible` and `hidden` stand for units.
Value evaluate_units(Evaluator& evaluator, const syntax::Expression& expression, const Space& space, Frame& frame);

// The position of a word among the choices, or an Error that says what the word was meant to be.
std::size_t choose(const syntax::Word& word, std::string_view what, std::span<const std::string_view> choices);

}  // namespace nnp::language
