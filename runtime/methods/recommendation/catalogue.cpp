#include "runtime/methods/recommendation/catalogue.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "compiler/diagnostics/error.h"

namespace nnp::recommendation {
namespace {

// A whole number as its digits, and the other way round. Any other label stays as it is.
model::Label other_spelling(const model::Label& label) {
  if (const auto* number = std::get_if<double>(&label)) {
    return *number == std::floor(*number) ? model::Label(text("{:.0f}", *number)) : label;
  }
  const double number = std::strtod(std::get<std::string>(label).c_str(), nullptr);
  return std::isfinite(number) && text("{:.0f}", number) == std::get<std::string>(label) ? model::Label(number) : label;
}

}  // namespace

std::string label_text(const model::Label& label) {
  const auto* word = std::get_if<std::string>(&label);
  return word ? text("\"{}\"", *word) : text("{}", std::get<double>(label));
}

LabelIndex::LabelIndex(const Ratings::Labels& labels) {
  for (std::uint32_t at = 0; at < labels.size(); ++at) positions_.emplace_hint(positions_.end(), labels[at], at);
}

std::optional<std::uint32_t> LabelIndex::find(const model::Label& label) const {
  auto found = positions_.find(label);
  if (found == positions_.end()) found = positions_.find(other_spelling(label));
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

Ratings::Labels item_labels(const model::Network& network) {
  const model::Dimension& items = item_group_of(network).dimensions[0];
  if (!items.labels.empty()) return items.labels;
  Ratings::Labels positions;
  for (std::uint32_t at = 0; at < items.size; ++at) positions.emplace_back(1.0 * at);
  return positions;
}

std::vector<std::uint32_t> units_of(const Ratings& ratings, const Ratings::Labels& items) {
  const LabelIndex index(items);
  std::vector<std::uint32_t> units;
  for (const model::Label& label : *ratings.items) units.push_back(index.find(label).value_or(items.size()));
  for (const Rating& rating : ratings.entries) {
    if (units[rating.item] < items.size()) continue;
    throw Error(text("the network has no unit for item {}", label_text((*ratings.items)[rating.item])))
        .with_note("units are matched to items by label; `Recommender(ratings)` has one for each item");
  }
  return units;
}

std::vector<std::vector<Vote>> votes_of(const Ratings& ratings, const Ratings::Labels& items,
                                        const RatingsRbm& machine) {
  const std::vector<std::uint32_t> units = units_of(ratings, items);
  std::vector<std::vector<Vote>> votes(ratings.users->size());
  for (const Rating& rating : ratings.entries) {
    const model::Label& item = (*ratings.items)[rating.item];
    const auto level = std::ranges::find(machine.levels, rating.value);
    if (level == machine.levels.end()) {
      throw Error(text("user {} gave item {} the rating {}, which is no value of the network's visible units",
                       label_text((*ratings.users)[rating.user]), label_text(item), rating.value))
          .with_note("`categorical(ratings.levels)` has a value for each rating");
    }
    votes[rating.user].push_back({units[rating.item], static_cast<std::uint32_t>(level - machine.levels.begin())});
  }
  return votes;
}

}  // namespace nnp::recommendation
