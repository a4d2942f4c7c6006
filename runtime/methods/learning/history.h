#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/methods/learning/settings.h"

namespace nnp::learning {

// Named columns: "epoch", then each measure. It has no rows without measures.
using History = std::vector<std::pair<std::string, std::vector<double>>>;

inline History empty_history(const std::vector<Measure>& measures) {
  History history{{"epoch", {}}};
  for (const Measure& measure : measures) history.push_back({measure.name, {}});
  return history;
}

inline bool has_epoch(const History& history, std::size_t epoch) {
  const std::vector<double>& epochs = history.front().second;
  return !epochs.empty() && epochs.back() >= static_cast<double>(epoch);
}

// Adds a whole row, or nothing if a measure throws.
inline void add_row(History& history, std::size_t epoch, const std::vector<Measure>& measures,
                    const model::Network& network) {
  std::vector<double> row{static_cast<double>(epoch)};
  for (const Measure& measure : measures) row.push_back(measure.of(network));
  for (std::size_t column = 0; column < row.size(); ++column) history[column].second.push_back(row[column]);
}

}  // namespace nnp::learning
