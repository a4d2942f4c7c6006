#include "compiler/model/analysis/analysis.h"

#include <algorithm>

#include "compiler/diagnostics/error.h"
#include "compiler/model/rows.h"

namespace nnp::model {
namespace {

void check_gaussians_are_paired(const Network& network) {
  const auto refuse = [&](const std::string& place) {
    throw Error(text("`{}` has a gaussian unit in {}, so no chain can update it", network.name, place))
        .with_note("a gaussian unit may have a bias and weights, beside other units that have anything");
  };
  if (mentions_gaussian(network, network.higher_terms)) refuse("a term above the second degree or a function");
  for (const Constraint& constraint : network.constraints) {
    if (mentions_gaussian(network, constraint.difference)) refuse(text("the constraint `{}`", constraint.name));
  }
}

}  // namespace

const Adjacency& Analysis::adjacency() const {
  return once(adjacency_,
              [&] { return network.is_directed() ? arcs_by_target(network) : adjacency_of(network, poll); });
}

const std::optional<Potts>& Analysis::potts() const {
  return once(potts_, [&] { return find_potts(network, poll); });
}

const std::optional<WeightStep>& Analysis::weight_step() const {
  return once(weight_step_, [&] { return find_weight_step(network, poll); });
}

const Lists<std::uint32_t>& Analysis::higher_terms_of_rows() const {
  return once(higher_terms_of_rows_, [&] {
    const Polynomial& terms = network.higher_terms.polynomial;
    return Lists<std::uint32_t>::gathered(network.row_count(), [&](const auto& add) {
      for (std::uint32_t term = 0; term < terms.term_count(); ++term) {
        for (const Row row : terms.factors(term)) add(row, term);
      }
    });
  });
}

bool Analysis::needs_forms() const {
  return once(needs_forms_, [&] {
    check_gaussians_are_paired(network);
    const auto binds = [&](const Constraint& constraint) { return poll(), may_break(network, constraint); };
    return network.has_domain(Domain::integer) || !network.higher_terms.functions.empty() ||
           std::ranges::any_of(network.constraints, binds);
  });
}

const Forms& Analysis::forms() const {
  return once(forms_, [&] {
    check_gaussians_are_paired(network);
    return forms_of(network, poll);
  });
}

const std::shared_ptr<const MoveGroups>& Analysis::move_groups() const {
  return once(move_groups_, [&] { return std::make_shared<const MoveGroups>(find_move_groups(*this)); });
}

const Analysis& analysis_of(const std::shared_ptr<const Network>& network, Poll poll) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (!network->slot.analysis) network->slot.analysis = std::make_shared<const Analysis>(*network, poll);
  return *network->slot.analysis;
}

}  // namespace nnp::model
