// In a good state, the rows that the linear relaxation prices clearly are nearly all as it has them. So the others make
// a far smaller problem, the core (Balas and Zemel, 1980), which is searched by itself.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/model/analysis/partial_state.h"
#include "runtime/base/interrupt.h"
#include "runtime/methods/optimise/method.h"
#include "runtime/methods/optimise/restriction.h"

namespace nnp::optimise {
namespace {

// Of the rows. Which suits a problem is not known beforehand, so they compete.
constexpr std::array core_shares{0.36, 0.2, 0.11};
constexpr std::size_t least_core_rows = 24;

struct Core {
  Core(const Landscape& whole, Features held)
      : restriction(whole.energy.analysis.network, std::move(held)),
        analysis(restriction.network(), check_interrupt),
        landscape(analysis, whole.program.context) {}

  Restriction restriction;
  model::Analysis analysis;
  Landscape landscape;
};

class CoreSearch final : public Method {
 public:
  CoreSearch(const Landscape& whole, std::shared_ptr<const Core> core, std::shared_ptr<const Method> inner)
      : whole_(whole), core_(std::move(core)), inner_(std::move(inner)) {}

  double work_per_sweep() const override { return inner_->work_per_sweep(); }
  bool is_partial() const override { return true; }

  Finding run(std::uint64_t seed, Pace& pace) const override {
    pace.set_goal(core_->landscape.energy.amount_of(whole_.energy.energy_of(pace.goal())));
    return whole_.finding_at(core_->restriction.whole_of(inner_->run(seed, pace).features));
  }

 private:
  const Landscape& whole_;
  std::shared_ptr<const Core> core_;
  std::shared_ptr<const Method> inner_;
};

}  // namespace

void add_core_searches(const Landscape& landscape, const Relaxation& relaxation, Methods& methods) {
  // Elsewhere the relaxation is too loose for its prices to say much.
  if (landscape.energy.has_couplings() || !std::ranges::all_of(landscape.energy.forms.list, &Form::is_hard)) return;
  const std::vector<double>& prices = relaxation.prices;
  const model::MoveGroups& groups = landscape.groups();
  // Of the rows in a choice, only their order counts. The cheapest is the likeliest, so it stays free.
  std::vector<double> doubts(prices.size());
  Features likely(prices.size());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const auto price_of = [&](Row row) { return prices[row]; };
    const bool is_choice = groups.rows[group].size() > 1;
    const double least = is_choice ? prices[std::ranges::min(groups.rows[group], {}, price_of)] : 0;
    for (const Row row : groups.rows[group]) {
      doubts[row] = -std::abs(prices[row] - least);
      likely[row] = prices[row] < least ? std::int8_t{1} : landscape.energy.forms.off[row];
      if (groups.list[group].kind != model::MoveGroup::Kind::fixed) continue;
      doubts[row] = -std::numeric_limits<double>::infinity();
      likely[row] = groups.list[group].feature;
    }
  }
  std::vector<Row> order(prices.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Row row) { return doubts[row]; });

  for (const double share : core_shares) {
    const auto size = static_cast<std::size_t>(share * static_cast<double>(order.size()));
    if (size < least_core_rows || doubts[order[size]] == 0) return;
    Features held = likely;
    for (const Row row : std::span(order).first(size)) held[row] = model::undecided;
    const auto core = std::make_shared<const Core>(landscape, std::move(held));
    if (!model::PartialState(core->analysis.forms()).propagate()) return;
    Methods inner{make_guided_annealer(core->landscape)};
    add_weighting_searches(core->landscape, inner);
    for (const auto& method : inner) methods.push_back(std::make_shared<CoreSearch>(landscape, core, method));
  }
}

}  // namespace nnp::optimise
