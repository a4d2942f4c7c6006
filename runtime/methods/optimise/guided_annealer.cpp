#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/methods/optimise/annealer.h"
#include "runtime/methods/optimise/chain.h"

namespace nnp::optimise {
namespace {

// Moves that trade one thing for another are finer than those that the temperatures were measured on.
constexpr double extra_cooling = 0.5;

constexpr double first_pressure = 1.5;
// The logarithm of how far the pressure can move in a run, beyond what keeping up with the cooling takes.
constexpr double pressure_range = 2;

// For each sweep, a broken requirement's weight grows by this share, and one that holds loses half as much of its gain.
constexpr double weight_growth = 0.2;
// With fewer than this, weights change more slowly: the pressure does their job, and they would only fight it.
constexpr double many_requirements = 100;
constexpr double heaviest_weight = 1e9;

// A `prefer` costs the same however badly it is broken, so half of the runs add a slope that leads towards it.
constexpr double weight_towards_preferences = 8;

// Penalties here are in temperatures. Their common factor, the pressure, rises while the chain is infeasible and
// falls while it is feasible, so the chain walks along the boundary, where the best states are. A requirement that
// stays broken also gains weight of its own, which pushes the chain out of where it is stuck.
class GuidedAnnealer final : public Annealer {
 public:
  GuidedAnnealer(const Problem& problem, const Sites& sites, Temperatures temperatures)
      : problem_(problem), sites_(sites), temperatures_(temperatures) {
    for (std::uint32_t form = 0; form < problem.forms.size(); ++form) {
      if (problem.forms[form].kind == Form::Kind::preference) preferences_.push_back(form);
      if (problem.forms[form].is_hard() && !sites.kept[form]) requirements_.push_back(form);
    }
    if (!requirements_.empty() && temperatures_.cold < temperatures_.hot) temperatures_.cold *= extra_cooling;
  }

  double work_per_sweep() const override {
    double work = 50 + 3 * static_cast<double>(problem_.forms.size());
    for (const Row row : sites_.rows.items()) {
      const MoveGroup& site = sites_.list[sites_.places[row].site];
      double rows_in_move = 2;
      if (site.kind == MoveGroup::Kind::line) {
        const Permutation& permutation = sites_.permutations[site.permutation];
        rows_in_move = 4 + (permutation.is_tour() ? permutation.size / 2.0 : 0);
      }
      const auto mentions = static_cast<double>(sites_.any_form_changes ? problem_.mentions[row].size() : 0);
      work += 20 + rows_in_move * (4 + 4 * mentions + 0.04 * static_cast<double>(problem_.couplings[row].size()));
    }
    return work;
  }

  Finding run(std::uint64_t seed, Pace& pace) const override {
    Random random(seed);
    Chain chain(problem_, sites_, sites_.random_state(random), random);
    const double range = pressure_range + 2 * std::log(temperatures_.hot / temperatures_.cold);
    const double leading = random.bits() % 2 == 0 ? weight_towards_preferences : 0;
    double pressure = first_pressure;
    for (double share = 0; !pace.stops().is_enough(chain.walker.best_score()) && pace.next_sweep();) {
      for (const std::uint32_t form : preferences_) chain.walker.weight(form) = leading / pressure;
      chain.sweep({model::UpdateRule::metropolis, 1 / temperatures_.at(pace.share()), pressure});
      const double change = range * (pace.share() - std::exchange(share, pace.share()));
      pressure *= std::exp(chain.walker.score().broken > 0 ? change : -change);
      reweigh(chain.walker);
    }
    Chain last(problem_, sites_, chain.walker.best_features(), random);
    last.descend(pace.stops());
    return {last.walker.best_features(), last.walker.best_score()};
  }

 private:
  void reweigh(Walker& walker) const {
    const double rate = weight_growth * std::min(static_cast<double>(requirements_.size()) / many_requirements, 1.0);
    for (const std::uint32_t form : requirements_) {
      double& weight = walker.weight(form);
      weight =
          walker.is_broken(form) ? std::min(weight * (1 + rate), heaviest_weight) : weight - rate / 2 * (weight - 1);
    }
  }

  const Problem& problem_;
  const Sites& sites_;
  Temperatures temperatures_;
  std::vector<std::uint32_t> requirements_;  // that moves can break
  std::vector<std::uint32_t> preferences_;
};

}  // namespace

std::unique_ptr<Annealer> make_guided_annealer(const Problem& problem, const Sites& sites, Temperatures temperatures) {
  return std::make_unique<GuidedAnnealer>(problem, sites, temperatures);
}

}  // namespace nnp::optimise
