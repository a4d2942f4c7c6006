#pragma once

#include "compiler/lower/sampling/rules.h"
#include "compiler/lower/sampling/tracked/reorderings.h"
#include "compiler/lower/sampling/tracked/trades.h"

namespace nnp::lower {

// One update of the `tracked` layout. Pricing a move takes most of the code, so that stands once, and only the verdict
// has a case for each rule.
class Moves {
 public:
  // `kind` is an index among the summary's updates.
  Moves(const KernelContext& context, const GroupTables& groups, const TrackedChains& chains,
        const std::optional<Trades>& trades, Value kind, Value beta);

  void update(Value target) const;

 private:
  Value kind_is(const std::function<bool(UpdateKind)>& test) const;
  Value is_in_order(model::UpdateOrder order) const;
  // What `verdict` gives under the present rule, which `as` may replace by another.
  Value by_rule(Value otherwise, const std::function<Value(const Rules&)>& verdict,
                model::UpdateRule (*as)(model::UpdateRule) = nullptr) const;

  void visit(Value group) const;
  void assign(Value row, Value feature) const;
  void update_flip(Value group) const;
  void update_gaussian(Value group) const;
  void decide_choice(Value group) const;
  void propose_step(Value digit, Value turn) const;
  void try_moves(Value group) const;

  const KernelContext& context_;
  kernel::Builder& builder_;
  const GroupTables& groups_;
  const TrackedChains& chains_;
  const std::optional<Trades>& trades_;
  std::optional<Reorderings> reorderings_;
  Value kind_;
  std::map<model::UpdateRule, Rules> rules_;
  Value is_stochastic_;
  Value is_synchronous_;
  Value surveys_;
};

}  // namespace nnp::lower
