// Searches that look only at what is broken, for problems where an annealer would have nearly all its moves refused.
// They take linear objectives, and requirements that can be written as inequalities.

#include <array>
#include <limits>

#include "runtime/methods/optimise/walk.h"

namespace nnp::optimise {
namespace walks {
namespace {

// Balint and Schöning's probSAT (2012), with their constants: a row of a broken inequality is flipped, with odds that
// fall with what that would break.
class RandomWalk final : public Walk {
 public:
  using Walk::Walk;

  bool step() {
    if (broken_.items().empty()) return false;
    const std::span<const Inequalities::Entry> terms = all_.terms[broken_.draw(random_)];
    double total = 0;
    odds_.clear();
    for (const auto [row, coefficient] : terms)
      odds_.push_back(total += turns_[row] * coefficient < 0 ? odds_of(row, terms.size()) : 0);
    if (total == 0) return false;
    flip(terms[std::ranges::upper_bound(odds_, random_.uniform() * total) - odds_.begin()].index);
    return true;
  }

 private:
  double odds_of(Row row, std::size_t length) {
    static const auto tables = [] {
      std::array<std::array<double, 32>, 5> made{};
      for (int breaks = 0; breaks < 32; ++breaks) {
        made[0][breaks] = std::pow(0.9 + breaks, -2.06);
        for (int longer = 1; longer < 5; ++longer)
          made[longer][breaks] = std::pow(std::array{3.0, 3.7, 5.1, 5.4}[longer - 1], -breaks);
      }
      return made;
    }();
    std::size_t breaks = 0;
    for (const auto [index, coefficient] : all_.mentions[row]) {
      const double change = turns_[row] * coefficient;
      breaks += static_cast<std::size_t>(std::min(change, excesses_[index] + change) > 0);
    }
    terms_visited_ += all_.mentions[row].size();
    return tables[std::clamp<std::size_t>(length, 3, 7) - 3][std::min<std::size_t>(breaks, 31)];
  }

  std::vector<double> odds_;
};

// Each step mends a broken inequality by its best move, and those that stay broken gain weight. The objective is a
// budget: the rows that are missed least are given up until it beats the best so far. This is the scheme of Cai and
// others' NuMVC (2013) and of Gao and others' row weighting (2015), for any coefficients.
class WeightedWalk final : public ScoredWalk {
 public:
  using ScoredWalk::ScoredWalk;

  bool step() {
    ++steps_;
    if (broken_.items().empty()) return give_up_one();
    while (best_score_.broken == 0 && !is_better({0, energy_ + last_cost_}, best_score_) && give_up_one()) continue;
    if (broken_.items().empty()) return true;
    Move best;
    for_each_mending_move(broken_.draw(random_), [&](Row row, Row partner) {
      if (const Move move = move_of(row, partner); move.beats(best)) best = move;
    });
    if (best.row != model::no_index) last_cost_ = std::max<Amount>(cost_of_flip(best.row), 0);
    make(best, 1);
    for (const std::uint32_t index : broken_.items()) {
      weights_[index] += problem_.scales[index];
      add_gains(index, problem_.scales[index]);
    }
    return true;
  }

 private:
  static constexpr std::size_t most_compared = 1000;

  bool give_up_one() {
    const std::span<const Row> dear = dear_.items();
    if (dear.empty()) return false;
    const std::size_t first = dear.size() > most_compared ? random_.below(dear.size() - most_compared + 1) : 0;
    Move best;
    for (const Row row : dear.subspan(first, std::min(dear.size(), most_compared))) {
      // Most lose at a glance.
      if (best.is_allowed && gains_[row] < best.merit * problem_.prices[row] && gains_[row] <= 0) continue;
      if (const Move move = move_of(row); move.beats(best)) best = move;
    }
    terms_visited_ += std::min(dear.size(), most_compared) / 2;
    make(best, 1);
    return true;
  }

  Amount last_cost_ = 0;  // of mending, which the budget leaves room for
};

// Each step makes the best move that helps any broken inequality, with the tenure of Galinier and Hao's TabuCol (1999).
class TabuWalk final : public ScoredWalk {
 public:
  using ScoredWalk::ScoredWalk;

  bool step() {
    ++steps_;
    const std::span<const std::uint32_t> broken = broken_.items();
    if (broken.empty()) return false;
    const double for_record = static_cast<double>(broken.size()) - best_score_.broken;
    Move best{.merit = -std::numeric_limits<double>::infinity()};
    std::uint64_t ties = 0;
    const auto consider = [&](Row row, Row partner) {
      const double gain = gains_[row] + (partner == model::no_index ? 0 : gains_[partner]);
      if (gain < best.merit || (tabu_until_[row] >= steps_ && gain <= for_record)) return;
      ties = gain > best.merit ? 1 : ties + 1;
      if ((random_.bits() >> 32) * ties >> 32 == 0) best = {.row = row, .partner = partner, .merit = gain};
    };
    const std::size_t first = broken.size() > most_examined ? random_.below(broken.size() - most_examined + 1) : 0;
    for (const std::uint32_t index : broken.subspan(first, std::min(broken.size(), most_examined)))
      for_each_mending_move(index, consider);
    make(best, static_cast<std::int64_t>(1 + random_.below(10) + std::min(broken.size(), most_examined) * 6 / 5));
    return true;
  }

 private:
  static constexpr std::size_t most_examined = 64;
};

template <typename Walker>
class WalkSearch final : public Method {
 public:
  explicit WalkSearch(std::shared_ptr<const Problem> problem) : problem_(std::move(problem)) {}

  double work_per_sweep() const override { return work_per_term * terms_per_sweep; }
  Finding run(std::uint64_t seed, Pace& pace) const override {
    Walker walker(*problem_, seed);
    return walker.run(pace, [&] { return walker.step(); });
  }

 private:
  std::shared_ptr<const Problem> problem_;
};

}  // namespace
}  // namespace walks

void add_weighting_searches(const Landscape& landscape, Methods& methods) {
  using namespace walks;
  const QuantisedEnergy& energy = landscape.energy;
  const model::MoveGroups& groups = landscape.groups();
  const auto is_in_energy = [](const Form& form) {
    return form.use == Form::Use::summand || form.use == Form::Use::preference;
  };
  const bool has_objective = std::ranges::any_of(energy.linear, [](Amount amount) { return amount != 0; });
  const bool has_choices = std::ranges::find(groups.list, Kind::choice, &model::MoveGroup::kind) != groups.list.end();
  if (energy.has_couplings() || std::ranges::any_of(energy.forms.list, is_in_energy) || !groups.permutations.empty() ||
      (has_objective && has_choices)) {
    return;
  }
  std::optional<Inequalities> inequalities = inequalities_of(energy.forms, groups);
  if (!inequalities || inequalities->size() == 0) return;
  const auto problem = std::make_shared<const Problem>(landscape, *std::move(inequalities));
  methods.push_back(std::make_shared<WalkSearch<WeightedWalk>>(problem));
  if (!has_objective) methods.push_back(std::make_shared<WalkSearch<TabuWalk>>(problem));
  if (!has_objective && !has_choices) methods.push_back(std::make_shared<WalkSearch<RandomWalk>>(problem));
}

}  // namespace nnp::optimise
