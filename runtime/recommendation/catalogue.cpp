#include "runtime/recommendation/catalogue.h"

#include <algorithm>

#include "compiler/diagnostics/error.h"
#include "compiler/diagnostics/suggest.h"

namespace nnp::recommendation {

std::string label_text(const model::Label& label) {
  const auto* word = std::get_if<std::string>(&label);
  return word ? text("\"{}\"", *word) : text("{}", std::get<double>(label));
}

LabelIndex::LabelIndex(const Ratings::Labels& labels) {
  for (std::uint32_t at = 0; at < labels.size(); ++at) positions_.emplace_hint(positions_.end(), labels[at], at);
}

std::optional<std::uint32_t> LabelIndex::find(const model::Label& label) const {
  const auto found = positions_.find(label);
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

Ratings::Labels item_labels(const model::Network& network, const Ratings& ratings) {
  const model::Dimension& items = item_group_of(network).dimensions[0];
  if (!items.labels.empty()) return items.labels;
  Ratings::Labels positions;
  for (std::uint32_t at = 0; at < items.size; ++at) positions.emplace_back(1.0 * at);
  const auto is_position = [&](const model::Label& label) { return std::ranges::binary_search(positions, label); };
  if (std::ranges::all_of(*ratings.items, is_position)) return positions;
  if (items.size != ratings.items->size()) {
    fail("the network has {}, but the ratings have {}", counted(items.size, "visible unit"),
         counted(ratings.items->size(), "item"));
  }
  return *ratings.items;
}

std::vector<std::vector<Vote>> votes_of(const Ratings& ratings, const Ratings::Labels& items, const Machine& machine) {
  const LabelIndex index(items);
  std::vector<std::optional<std::uint32_t>> units;
  for (const model::Label& label : *ratings.items) units.push_back(index.find(label));

  std::vector<std::vector<Vote>> votes(ratings.users->size());
  for (const Rating& rating : ratings.entries) {
    const model::Label& item = (*ratings.items)[rating.item];
    if (!units[rating.item]) fail("the network has no unit for item {}", label_text(item));
    const auto level = std::ranges::find(machine.levels, rating.value);
    if (level == machine.levels.end()) {
      throw Error(text("user {} gave item {} the rating {}, which is no value of the network's visible units",
                       label_text((*ratings.users)[rating.user]), label_text(item), rating.value))
          .with_note("`categorical(ratings.levels)` has a value for each rating");
    }
    votes[rating.user].push_back({*units[rating.item], static_cast<std::uint32_t>(level - machine.levels.begin())});
  }
  return votes;
}

}  // namespace nnp::recommendation
