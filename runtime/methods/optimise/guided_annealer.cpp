#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/base/random.h"
#include "runtime/methods/optimise/method.h"

namespace nnp::optimise {
namespace {

using lower::Tally;

// Moves that trade one thing for another are finer than those that the temperatures were measured on.
constexpr double extra_cooling = 0.5;
constexpr double share_skipped_from_start = 0.6;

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
class GuidedAnnealer final : public Method {
 public:
  GuidedAnnealer(const Landscape& landscape, std::optional<Features> start)
      : landscape_(landscape),
        groups_(landscape.groups()),
        start_(std::move(start)),
        temperatures_(landscape.temperatures) {
    if (start_) temperatures_.hot = temperatures_.at(share_skipped_from_start);
    const model::Forms& forms = landscape.energy.forms;
    for (std::uint32_t form = 0; form < forms.size(); ++form) {
      if (forms[form].use == Form::Use::preference) preferences_.push_back(form);
      if (forms[form].is_hard() && groups_.is_live[form]) requirements_.push_back(form);
    }
    if (!requirements_.empty() && temperatures_.cold < temperatures_.hot) temperatures_.cold *= extra_cooling;
  }

  double work_per_sweep() const override {
    const model::Forms& forms = landscape_.energy.forms;
    const bool any_form_changes = std::ranges::count(groups_.is_live, true) > 0;
    double work = 50 + 3 * static_cast<double>(forms.size());
    for (const Row row : groups_.rows.items()) {
      const model::MoveGroup& group = groups_.list[groups_.group_of[row]];
      if (group.kind == model::MoveGroup::Kind::fixed) continue;
      double rows_in_move = 2;
      if (group.kind == model::MoveGroup::Kind::line) {
        const model::Permutation& permutation = groups_.permutations[group.permutation];
        rows_in_move = 4 + (permutation.is_tour() ? permutation.size / 2.0 : 0);
      }
      const auto mentions = static_cast<double>(any_form_changes ? forms.mentions[row].size() : 0);
      work += 20 + rows_in_move * (4 + 4 * mentions + 0.04 * static_cast<double>(landscape_.energy.degree(row)));
    }
    return work;
  }

  Finding run(std::uint64_t seed, Pace& pace) const override {
    SearchChain chain(landscape_.program, seed, start_ ? &*start_ : nullptr);
    const std::span<double> penalties = chain.penalties();
    const double range = pressure_range + 2 * std::log(temperatures_.hot / temperatures_.cold);
    const double leading = Random(seed).bits() % 2 == 0 ? weight_towards_preferences : 0;
    std::vector<double> weights(requirements_.size(), 1);
    double pressure = first_pressure;
    for (double share = 0; !has_enough(chain, pace) && pace.next_sweep();) {
      const double temperature = temperatures_.at(pace.share());
      for (const std::uint32_t form : preferences_) penalties[form] = leading * temperature;
      for (std::size_t index = 0; index < weights.size(); ++index) {
        penalties[requirements_[index]] = weights[index] * (pressure * temperature);
      }
      chain.sweep(temperature);
      const double change = range * (pace.share() - std::exchange(share, pace.share()));
      pressure *= std::exp(chain.tally(Tally::broken) > 0 ? change : -change);
      reweigh(chain, weights);
    }
    return landscape_.descended(chain.best_features(), seed, pace.stops());
  }

 private:
  // The kernel's running total may have drifted, so it only says when to look.
  bool has_enough(const SearchChain& chain, const Pace& pace) const {
    const double goal = static_cast<double>(pace.goal()) * landscape_.energy.quantum + 1e-10 * landscape_.magnitude;
    return chain.tally(Tally::best_broken) == 0 && chain.tally(Tally::best_energy) <= goal &&
           pace.is_enough(landscape_.energy.score_of(chain.best_features()));
  }

  void reweigh(const SearchChain& chain, std::vector<double>& weights) const {
    const double rate = weight_growth * std::min(static_cast<double>(requirements_.size()) / many_requirements, 1.0);
    for (std::size_t index = 0; index < weights.size(); ++index) {
      double& weight = weights[index];
      weight = chain.is_broken(requirements_[index]) ? std::min(weight * (1 + rate), heaviest_weight)
                                                     : weight - rate / 2 * (weight - 1);
    }
  }

  const Landscape& landscape_;
  const model::MoveGroups& groups_;
  std::optional<Features> start_;
  Temperatures temperatures_;
  std::vector<std::uint32_t> requirements_;  // that moves can break
  std::vector<std::uint32_t> preferences_;
};

}  // namespace

std::unique_ptr<Method> make_guided_annealer(const Landscape& landscape, std::optional<Features> start) {
  return std::make_unique<GuidedAnnealer>(landscape, std::move(start));
}

}  // namespace nnp::optimise
