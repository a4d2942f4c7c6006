#include "runtime/methods/optimise/enumerate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nnp::optimise {
namespace {

constexpr double steps_between_stops = 1e6;

}  // namespace

Enumeration::Enumeration(const QuantisedEnergy& energy, std::optional<Relaxation> relaxation, Features guide)
    : energy_(energy),
      forms_(energy.forms),
      state_(energy),
      relaxation_(std::move(relaxation)),
      guide_(std::move(guide)),
      order_(energy.row_count()),
      energy_step_(energy_step(energy)) {
  if (relaxation_) relaxed_bounds_.push_back(relaxation_->lower_bound);
  for (std::uint32_t form = 0; form < energy.forms.size(); ++form) {
    if (energy.forms[form].is_one_hot) one_hots_.push_back(form);
  }
  // The rows that matter most come first, so that the lower bound rises early and the close calls are tried most often.
  std::vector<double> influence(energy.row_count());
  for (Row row = 0; row < energy.row_count(); ++row) {
    double own = price_of(row);
    energy.for_each_coupling(row, [&](Row other, Amount coupling) {
      if (guide_.empty()) influence[row] += std::abs(static_cast<double>(coupling));
      if (!guide_.empty()) own += static_cast<double>(coupling) * guide_[other];
    });
    influence[row] += std::abs(own);
  }
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, [&](Row a, Row b) { return influence[a] > influence[b]; });
}

bool Enumeration::advance(Score bar, double steps, const Stops& stops, const std::function<Score(Finding)>& take) {
  const double end = steps_taken() + steps;
  for (double next_stop = 0; steps_taken() < end;) {
    if (steps_taken() >= next_stop) {
      if (stops.are_due() || stops.is_enough(bar)) return false;
      next_stop = steps_taken() + steps_between_stops;
    }
    if (state_.propagate() && may_beat(bar)) {
      if (state_.partial().decided().size() < energy_.row_count()) {
        branch();
        continue;
      }
      bar = take({state_.partial().features(), {0, state_.lower_bound()}});
    }
    if (!take_other_side()) return true;
  }
  return false;
}

bool Enumeration::may_beat(Score best) {
  if (!is_better({0, state_.lower_bound()}, best)) return false;
  if (!relaxation_ || best.broken > 0) return true;
  for (const Row row : state_.partial().decided().subspan(relaxed_bounds_.size() - 1)) {
    relaxed_bounds_.push_back(relaxed_bounds_.back() + relaxation_->regret(row, state_.partial().features()[row]));
  }
  return relaxed_bounds_.back() <= static_cast<double>(best.energy) + 0.5 * QuantisedEnergy::tolerance - energy_step_;
}

double Enumeration::price_of(Row row) const {
  return relaxation_ ? relaxation_->prices[row] : static_cast<double>(state_.field(row));
}

// The cheapest row of the one-hot form that has the fewest left.
std::optional<Row> Enumeration::row_of_narrowest_one_hot() {
  std::optional<std::uint32_t> narrowest;
  std::size_t fewest = energy_.row_count() + 1;
  for (const std::uint32_t form : one_hots_) {
    const std::size_t count = state_.partial().undecided_count(form);
    if (count == 0 || count >= fewest) continue;
    narrowest = form;
    fewest = count;
  }
  own_steps_ += static_cast<double>(one_hots_.size());
  if (!narrowest) return {};
  std::optional<Row> cheapest;
  for (const model::Term& term : forms_.terms[*narrowest]) {
    const Row row = forms_.factors[term.first];
    if (state_.partial().features()[row] != model::undecided) continue;
    if (!guide_.empty() && guide_[row] == 1) return row;
    if (!cheapest || price_of(row) < price_of(*cheapest)) cheapest = row;
  }
  return cheapest;
}

void Enumeration::branch() {
  Branch next{.feature = 1, .decided_before = state_.partial().decided().size(), .place_in_order = place_in_order_};
  if (const std::optional<Row> row = row_of_narrowest_one_hot()) {
    next.row = *row;
  } else {
    while (state_.partial().features()[order_[place_in_order_]] != model::undecided) ++place_in_order_;
    next.row = order_[place_in_order_];
    if (price_of(next.row) >= 0) next.feature = forms_.off[next.row];
    if (!guide_.empty()) next.feature = guide_[next.row];
  }
  state_.decide(next.row, next.feature);
  open_.push_back(next);
}

bool Enumeration::take_other_side() {
  if (open_.empty()) return false;
  const Branch last = open_.back();
  open_.pop_back();
  state_.undo_to(last.decided_before);
  relaxed_bounds_.resize(std::min(relaxed_bounds_.size(), last.decided_before + 1));
  place_in_order_ = last.place_in_order;
  state_.decide(last.row, forms_.flipped(last.row, last.feature));
  return true;
}

}  // namespace nnp::optimise
