#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "compiler/model/analysis/adjacency.h"
#include "compiler/model/analysis/forms.h"
#include "compiler/model/analysis/move_groups.h"
#include "compiler/model/analysis/potts.h"
#include "compiler/model/analysis/weight_step.h"

namespace nnp::model {

// A network, with what lowering, inference, memories and search need to know of it. Each part is worked out when it
// is first asked for, and then kept. Threads may share it.
class Analysis {
 public:
  // The network must outlive it, and must not change.
  explicit Analysis(const Network& given, Poll given_poll = never_stop) : network(given), poll(given_poll) {}
  explicit Analysis(const Network&& given, Poll given_poll = never_stop) = delete;

  // With directed connections, each row's list has those that make up its field.
  const Adjacency& adjacency() const;
  const std::optional<Potts>& potts() const;
  const std::optional<WeightStep>& weight_step() const;
  // For each row, the terms of degree three or more that it is in.
  const Lists<std::uint32_t>& higher_terms_of_rows() const;
  // Whether it has an integer, a function of a sum, or a constraint that some state may break. This and the parts below
  // refuse a gaussian unit in a higher term or a constraint.
  bool needs_forms() const;
  const Forms& forms() const;
  // With every row free to move.
  const std::shared_ptr<const MoveGroups>& move_groups() const;

  const Network& network;
  Poll poll;

 private:
  template <typename Part, typename Make>
  const Part& once(std::optional<Part>& part, const Make& make) const {
    const std::scoped_lock lock(mutex_);
    if (!part) part.emplace(make());
    return *part;
  }

  mutable std::recursive_mutex mutex_;
  mutable std::optional<Adjacency> adjacency_;
  mutable std::optional<std::optional<Potts>> potts_;
  mutable std::optional<std::optional<WeightStep>> weight_step_;
  mutable std::optional<Lists<std::uint32_t>> higher_terms_of_rows_;
  mutable std::optional<bool> needs_forms_;
  mutable std::optional<Forms> forms_;
  mutable std::optional<std::shared_ptr<const MoveGroups>> move_groups_;
};

// The one analysis of a finished network, which lasts as long as the network does.
const Analysis& analysis_of(const std::shared_ptr<const Network>& network, Poll poll);

}  // namespace nnp::model
