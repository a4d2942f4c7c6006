#pragma once

#include <algorithm>
#include <cmath>
#include <tuple>

#include "runtime/base/random.h"
#include "runtime/methods/optimise/inequalities.h"
#include "runtime/methods/optimise/method.h"

// The state of a local search over inequalities. The searches themselves are in weighting.cpp.
namespace nnp::optimise::walks {

using Kind = model::MoveGroup::Kind;

inline constexpr std::uint64_t terms_per_sweep = 10'000;
inline constexpr double work_per_term = 2.5;

// A set of small numbers, from which one can be drawn.
class IndexSet {
 public:
  explicit IndexSet(std::size_t bound) : places_(bound, model::no_index) {}

  std::span<const std::uint32_t> items() const { return items_; }
  std::uint32_t draw(Random& random) const { return items_[(random.bits() >> 32) * items_.size() >> 32]; }
  void set(std::uint32_t item, bool is_in) {
    if (is_in == (places_[item] != model::no_index)) return;
    if (is_in) {
      places_[item] = items_.size();
      return items_.push_back(item);
    }
    items_[places_[item]] = items_.back();
    places_[items_.back()] = places_[item];
    places_[item] = model::no_index;
    items_.pop_back();
  }

 private:
  std::vector<std::uint32_t> items_;
  std::vector<std::uint32_t> places_;
};

struct Problem {
  Problem(const Landscape& given, Inequalities found) : landscape(given), inequalities(std::move(found)) {
    for (Row row = 0; row < given.energy.row_count(); ++row) {
      costs.push_back(given.energy.linear[row] * (1 - given.energy.forms.off[row]));
      prices.push_back(static_cast<double>(std::max<Amount>(std::abs(costs.back()), 1)));
    }
    for (std::size_t index = 0; index < inequalities.size(); ++index) {
      double total = 0;
      double widest = 0;
      for (const auto [row, coefficient] : inequalities.terms[index]) {
        total += std::abs(coefficient);
        widest = std::max(widest, std::abs(coefficient));
      }
      scales.push_back(static_cast<double>(inequalities.terms[index].size()) / total);
      widest_terms.push_back(widest);
    }
  }

  const Landscape& landscape;
  Inequalities inequalities;
  std::vector<Amount> costs;   // of turning each row on
  std::vector<double> prices;  // the size of that, and never zero
  std::vector<double> scales;  // what makes each inequality's mean coefficient 1
  std::vector<double> widest_terms;
};

// A state, with the sums of its inequalities and the best state so far.
class Walk {
 public:
  // It starts where the objective alone would have it.
  Walk(const Problem& problem, std::uint64_t seed)
      : problem_(problem),
        all_(problem.inequalities),
        groups_(problem.landscape.groups()),
        random_(seed),
        turns_(problem.costs.size(), 1),
        excesses_(all_.size()),
        broken_(all_.size()),
        changed_(problem.costs.size()),
        best_(problem.landscape.energy.forms.off) {
    for (Row row = 0; row < best_.size(); ++row) energy_ += problem.landscape.energy.linear[row] * best_[row];
    for (std::uint32_t index = 0; index < all_.size(); ++index) shift(index, -all_.limits[index]);
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      const Row row = groups_.rows[group][random_.below(groups_.rows[group].size())];
      const Kind kind = groups_.list[group].kind;
      const bool is_wanted = problem.costs[row] == 0 ? random_.below(2) == 0 : problem.costs[row] < 0;
      if (kind == Kind::fixed ? groups_.list[group].feature == 1 : kind == Kind::choice || is_wanted) flip(row);
    }
    keep();
  }

  template <typename Step>
  Finding run(Pace& pace, const Step& step) {
    for (bool can_move = true; can_move && !pace.is_enough(best_score_) && pace.next_sweep();) {
      for (const std::uint64_t end = terms_visited_ + terms_per_sweep; can_move && terms_visited_ < end;) {
        can_move = step();
        if (is_better(score(), best_score_)) keep();
      }
    }
    return problem_.landscape.finding_at(best_);
  }

 protected:
  bool is_on(Row row) const { return turns_[row] < 0; }
  Amount cost_of_flip(Row row) const { return is_on(row) ? -problem_.costs[row] : problem_.costs[row]; }
  Score score() const { return {static_cast<std::uint32_t>(broken_.items().size()), energy_}; }

  void flip(Row row) {
    for (const auto [index, coefficient] : all_.mentions[row]) shift(index, turns_[row] * coefficient);
    terms_visited_ += 4 + all_.mentions[row].size();
    energy_ += cost_of_flip(row);
    turns_[row] = -turns_[row];
    changed_.set(row, true);
  }

  const Problem& problem_;
  const Inequalities& all_;
  const model::MoveGroups& groups_;
  Random random_;
  std::vector<double> turns_;     // 1 where a flip turns the row on, and -1 where off
  std::vector<double> excesses_;  // of each sum over its limit
  IndexSet broken_;
  Score best_score_;
  Amount energy_ = 0;
  std::uint64_t terms_visited_ = 0;

 private:
  void shift(std::uint32_t index, double change) {
    const bool was_broken = excesses_[index] > 0;
    excesses_[index] += change;
    if (was_broken != (excesses_[index] > 0)) broken_.set(index, !was_broken);
  }

  void keep() {
    best_score_ = score();
    while (!changed_.items().empty()) {
      const Row row = changed_.items().back();
      best_[row] = is_on(row) ? std::int8_t{1} : problem_.landscape.energy.forms.off[row];
      changed_.set(row, false);
    }
  }

  IndexSet changed_;  // since the best state
  Features best_;
};

// A walk that knows what each flip would gain.
class ScoredWalk : public Walk {
 public:
  ScoredWalk(const Problem& problem, std::uint64_t seed)
      : Walk(problem, seed),
        weights_(problem.scales),
        gains_(turns_.size()),
        flipped_at_(turns_.size()),
        tabu_until_(turns_.size()),
        chosen_(groups_.size()),
        dear_(turns_.size()) {
    for (std::uint32_t index = 0; index < all_.size(); ++index) add_gains(index, weights_[index]);
    for (Row row = 0; row < turns_.size(); ++row) {
      if (is_on(row)) chosen_[groups_.group_of[row]] = row;
    }
  }

 protected:
  struct Move {
    Row row = model::no_index;
    Row partner = model::no_index;  // in a choice
    bool is_allowed = false;
    double merit = 0;
    std::int64_t age = 0;

    bool beats(const Move& other) const {
      return other.row == model::no_index ||
             std::tie(is_allowed, merit, age) > std::tie(other.is_allowed, other.merit, other.age);
    }
  };

  static double overshoot(double excess) { return std::max(excess, 0.0); }

  Move move_of(Row row, Row partner = model::no_index) const {
    const double gain = gains_[row] + (partner == model::no_index ? 0 : gains_[partner]);
    const Amount cost = cost_of_flip(row);
    const double price = problem_.prices[row];
    // For its price, a dear move should gain much, and a saving one lose little.
    const double merit = (gain > 0) == (cost >= 0) ? gain / price : gain * price;
    return {row, partner, tabu_until_[row] < steps_, merit, steps_ - flipped_at_[row]};
  }

  // Those that bring the inequality nearer to holding.
  template <typename Visit>
  void for_each_mending_move(std::uint32_t index, const Visit& visit) {
    for (const auto [row, coefficient] : all_.terms[index]) {
      if (turns_[row] * coefficient > 0) continue;
      const std::uint32_t group = groups_.group_of[row];
      if (groups_.list[group].kind != Kind::choice) {
        visit(row, model::no_index);
      } else if (!is_on(row)) {
        visit(row, chosen_[group]);
      } else {
        for (const Row other : groups_.rows[group]) {
          if (other != row) visit(other, row);
        }
        terms_visited_ += groups_.rows[group].size();
      }
    }
    terms_visited_ += 4 + all_.terms[index].size();
  }

  // It cannot be taken back for so many steps.
  void make(const Move& move, std::int64_t tenure) {
    if (move.row == model::no_index) return;
    chosen_[groups_.group_of[move.row]] = move.row;
    for (const Row row : {move.row, move.partner}) {
      if (row == model::no_index) continue;
      flip_with_gains(row);
      flipped_at_[row] = steps_;
      tabu_until_[row] = steps_ + tenure;
    }
  }

  void add_gains(std::uint32_t index, double weight) {
    const double excess = excesses_[index];
    for (const auto [row, coefficient] : all_.terms[index])
      gains_[row] += weight * (overshoot(excess) - overshoot(excess + turns_[row] * coefficient));
    terms_visited_ += all_.terms[index].size();
  }

  void flip_with_gains(Row row) {
    const double own_gain = gains_[row];
    for (const auto [index, own] : all_.mentions[row]) {
      const double before = excesses_[index];
      const double after = before + turns_[row] * own;
      if (std::max(before, after) + problem_.widest_terms[index] <= 0) continue;
      const double weight = weights_[index];
      const double rise = overshoot(after) - overshoot(before);
      for (const auto [other, coefficient] : all_.terms[index]) {
        const double change = turns_[other] * coefficient;
        gains_[other] += weight * (rise - overshoot(after + change) + overshoot(before + change));
      }
      terms_visited_ += all_.terms[index].size();
    }
    gains_[row] = -own_gain;
    flip(row);
    dear_.set(row, cost_of_flip(row) < 0);
  }

  std::vector<double> weights_;
  std::vector<double> gains_;  // how much of the weighted overshoot a flip of each row would take away
  std::vector<std::int64_t> flipped_at_;
  std::vector<std::int64_t> tabu_until_;
  std::vector<Row> chosen_;  // in each choice
  IndexSet dear_;            // the rows whose flip would lower the objective
  std::int64_t steps_ = 0;
};

}  // namespace nnp::optimise::walks
