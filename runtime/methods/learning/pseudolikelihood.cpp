#include "runtime/methods/learning/pseudolikelihood.h"

#include <algorithm>
#include <cmath>

#include "runtime/base/interrupt.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::learning {

using inference::Moments;
using inference::UnitInfo;
using model::Row;
using model::Unit;

// Each term is the difference of two sums over the free units. When the unit's free neighbours are independent, as in
// an RBM, it depends on them alone, and the gradients of all such terms take one pass over the connections.
double Pseudolikelihood::add(const std::vector<double>& state, double weight, Moments& gradient) {
  given_all_.condition_on(state);
  means_ = given_all_.expect();
  shifts_.assign(scaled_.biases.size(), 0);
  log_sums_.resize(state.size());
  for (const Unit unit : given_all_.split().lone) {
    log_sums_[unit] = scaled_.infos[unit].log_sum(&given_all_.fields()[scaled_.infos[unit].first_row], 1);
  }

  double total = 0;
  double differences = 0;
  for (const Unit unit : scaled_.visible) {
    if (std::isnan(state[unit])) continue;
    find_free_neighbours(state, unit);
    const auto needs_whole_sum = [&](Unit other) {
      return scaled_.infos[unit].is_gaussian() ||
             given_all_.split().places[scaled_.infos[other].first_row] != inference::Split::not_in_a_part;
    };
    if (std::ranges::any_of(free_neighbours_, needs_whole_sum)) {
      total -= add_with_unit_free(state, unit, -weight, gradient);
      ++differences;
    } else {
      total +=
          free_neighbours_.empty() ? shift_alone(unit, state[unit]) : shift_with_neighbours(unit, weight, gradient);
    }
  }
  if (differences > 0) total += differences * given_all_.add_moments(differences * weight, gradient);
  add_shifts(weight, gradient);
  return total;
}

void Pseudolikelihood::find_free_neighbours(const std::vector<double>& state, Unit unit) {
  free_neighbours_.clear();
  if (given_all_.split().lone.empty() && given_all_.split().parts.empty()) return;
  scaled_.for_each_link(unit, [&](std::uint32_t entry) {
    if (std::isnan(state[scaled_.unit_across(entry)])) free_neighbours_.push_back(scaled_.unit_across(entry));
  });
  if (scaled_.infos[unit].is_categorical()) std::ranges::sort(free_neighbours_);
  free_neighbours_.erase(std::unique(free_neighbours_.begin(), free_neighbours_.end()), free_neighbours_.end());
}

double Pseudolikelihood::add_with_unit_free(std::vector<double> state, Unit unit, double weight, Moments& gradient) {
  check_interrupt();
  state[unit] = unknown;
  given_others_.condition_on(std::move(state));
  return given_others_.add_moments(weight, gradient);
}

double Pseudolikelihood::shift_alone(Unit unit, double value) {
  const UnitInfo& info = scaled_.infos[unit];
  const double* fields = &given_all_.fields()[info.first_row];
  info.expect(fields, 1, &shifts_[info.first_row]);
  for (Row row = info.first_row; row < info.end_row(); ++row) shifts_[row] = means_[row] - shifts_[row];
  const double own_energy = info.is_gaussian() ? value * value / 2 : 0;
  return inference::dot(&means_[info.first_row], fields, info.row_count()) - own_energy - info.log_sum(fields, 1);
}

// Sets the changes in the means of the unit and its free neighbours, and gives the change in the log sum.
double Pseudolikelihood::try_choice(Unit unit, std::uint32_t choice, double* changes) {
  const UnitInfo& info = scaled_.infos[unit];
  const std::span<const double> fields = given_all_.fields();
  const bool is_as_given = means_[info.row(choice)] == info.feature(choice);
  fields_.resize(fields.size());
  for (const Unit other : free_neighbours_) {
    const UnitInfo& neighbour = scaled_.infos[other];
    std::copy_n(&fields[neighbour.first_row], neighbour.row_count(), &fields_[neighbour.first_row]);
  }
  double gain = 0;
  for (Row row = info.first_row; row < info.end_row(); ++row) {
    changes[row] = (row == info.row(choice) ? info.feature(choice) : 0) - means_[row];
    gain += changes[row] * fields[row];
    inference::add_weights(scaled_.links, row, changes[row], fields_.data());
  }
  for (const Unit other : free_neighbours_) {
    const UnitInfo& neighbour = scaled_.infos[other];
    if (!is_as_given) {
      gain += neighbour.log_sum(&fields_[neighbour.first_row], 1) - log_sums_[other];
      neighbour.expect(&fields_[neighbour.first_row], 1, &changes[neighbour.first_row]);
    }
    for (Row row = neighbour.first_row; row < neighbour.end_row(); ++row) {
      changes[row] = is_as_given ? 0 : changes[row] - means_[row];
    }
  }
  return gain;
}

double Pseudolikelihood::shift_with_neighbours(Unit unit, double weight, Moments& gradient) {
  const UnitInfo& info = scaled_.infos[unit];
  const model::Adjacency& links = scaled_.links;
  changes_.resize(info.choice_count() * means_.size());
  std::vector<double> gains(info.choice_count());
  for (std::uint32_t choice = 0; choice < gains.size(); ++choice) {
    gains[choice] = try_choice(unit, choice, &changes_[choice * means_.size()]);
  }
  const double log_sum = inference::log_sum_exp(gains);
  for (std::uint32_t choice = 0; choice < gains.size(); ++choice) {
    const double probability = std::exp(gains[choice] - log_sum);
    const double* changes = &changes_[choice * means_.size()];
    for (const Unit other : free_neighbours_) {
      const UnitInfo& neighbour = scaled_.infos[other];
      for (Row row = neighbour.first_row; row < neighbour.end_row(); ++row) shifts_[row] -= probability * changes[row];
    }
    for (Row row = info.first_row; row < info.end_row(); ++row) {
      shifts_[row] -= probability * changes[row];
      for (std::uint32_t entry = links.starts[row]; changes[row] != 0 && entry < links.starts[row + 1]; ++entry) {
        if (!given_all_.is_free(scaled_.unit_across(entry))) continue;
        gradient.links[entry] -= weight * probability * changes[row] * changes[links.neighbours[entry]];
      }
    }
  }
  return -log_sum;
}

void Pseudolikelihood::add_shifts(double weight, Moments& gradient) const {
  const model::Adjacency& links = scaled_.links;
  for (Row row = 0; row < shifts_.size(); ++row) {
    gradient.rows[row] += weight * shifts_[row];
    const double factor = weight * means_[row];
    for (std::uint32_t entry = links.starts[row]; factor != 0 && entry < links.starts[row + 1]; ++entry) {
      gradient.links[entry] += factor * shifts_[links.neighbours[entry]];
    }
  }
}

}  // namespace nnp::learning
