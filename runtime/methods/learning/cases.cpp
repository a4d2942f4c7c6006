#include "runtime/methods/learning/cases.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/base/interrupt.h"

namespace nnp::learning {

std::vector<DataGroup> data_groups(const model::Network& network) {
  std::vector<DataGroup> groups;
  std::size_t column = 0;
  for (const model::Group& group : network.groups) {
    if (group.role == model::Role::hidden || group.units.size() == 0) continue;
    groups.push_back({group, column});
    column += group.units.size();
  }
  return groups;
}

Cases::Cases(const model::Network& network, Array data) : data_(std::move(data)), groups_(data_groups(network)) {
  std::vector<double> latest;  // known value in each column
  for (const auto& [group, column] : groups_) {
    latest.resize(column + group.units.size(), group.values.empty() ? 1 : group.values.front());
  }
  bool unknowns = false;
  // A palette can rule either out without a pass over the data.
  const auto may_have = [&](const auto& test) {
    return !data_.palette() || std::ranges::any_of(*data_.palette(), test);
  };
  const bool may_have_unknowns = may_have([](double value) { return std::isnan(value); });
  const bool may_have_probabilities = may_have([](double value) { return value * (1 - value) > 0; });
  std::vector<double> values(width());
  for (std::size_t row = 0; row < count() && (may_have_unknowns || may_have_probabilities != probabilities_); ++row) {
    check_interrupt();
    data_.copy_to(row * width(), values);
    for (std::size_t column = 0; column < values.size(); ++column) {
      const bool known = !std::isnan(values[column]);
      unknowns |= !known;
      if (known) latest[column] = values[column];
    }
    for (const auto& [group, first] : groups_) {
      if (group.domain != model::Domain::binary || probabilities_) continue;
      for (const double value : std::span(values).subspan(first, group.units.size())) {
        probabilities_ |= value * (1 - value) > 0;
      }
    }
  }
  if (unknowns) guess_unknowns(std::move(latest));
}

// The first guess is the column's value in the nearest row above that has one, which favours no value.
void Cases::guess_unknowns(std::vector<double> latest) {
  for (std::size_t row = 0; row < count(); ++row) {
    check_interrupt();
    starts_.push_back(guesses_.size());
    for (std::size_t column = 0; column < latest.size(); ++column) {
      if (const double value = data_[row * latest.size() + column]; !std::isnan(value)) {
        latest[column] = value;
      } else {
        columns_.push_back(column);
        guesses_.push_back(latest[column]);
      }
    }
  }
  starts_.push_back(guesses_.size());
}

void Cases::read(std::size_t row, std::span<double> values) const {
  data_.copy_to(row * width(), values);
  if (!has_unknowns()) return;
  for (std::size_t index = starts_[row]; index < starts_[row + 1]; ++index) values[columns_[index]] = guesses_[index];
}

}  // namespace nnp::learning
