#include "runtime/methods/recommendation/recommender.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/progress.h"
#include "runtime/methods/inference/dense_layer.h"
#include "runtime/methods/recommendation/baselines.h"

namespace nnp::recommendation {
namespace {

// The position of each of `labels` among `others`, or the number of those if it is not there.
std::vector<std::uint32_t> positions_among(const Ratings::Labels& labels, const Ratings::Labels& others) {
  const LabelIndex index(others);
  std::vector<std::uint32_t> positions;
  for (const model::Label& label : labels) positions.push_back(index.find(label).value_or(others.size()));
  return positions;
}

}  // namespace

Recommender::Recommender(const model::Network& network, const Ratings& known, const Context& context)
    : known_(known),
      context_(context),
      machine_(network),
      items_(item_labels(network)),
      votes_(votes_of(known, items_, machine_)) {}

std::span<const Vote> Recommender::votes_by(std::uint32_t user) const {
  return user < votes_.size() ? std::span(votes_[user]) : std::span<const Vote>();
}

std::vector<std::uint32_t> Recommender::all_items() const {
  std::vector<std::uint32_t> items(machine_.items);
  std::iota(items.begin(), items.end(), 0);
  return items;
}

void Recommender::predict_for(std::uint32_t user, std::span<const std::uint32_t> items, std::span<double> out) const {
  const Taste taste(machine_, votes_by(user));
  std::map<std::uint32_t, double> rated;
  for (const Vote vote : votes_by(user)) rated[vote.item] = machine_.levels[vote.level];
  for (std::size_t at = 0; at < items.size(); ++at) {
    check_interrupt();
    const auto rating = rated.find(items[at]);
    out[at] = rating == rated.end() ? taste.expected_rating(items[at]) : rating->second;
  }
}

std::vector<double> Recommender::predict(std::span<const Pair> pairs) const {
  std::vector<std::vector<std::size_t>> places(votes_.size() + 1);
  for (std::size_t at = 0; at < pairs.size(); ++at) places[pairs[at].user].push_back(at);
  std::vector<double> predictions(pairs.size());
  parallel_for(context_, places.size(), [&](std::size_t user, std::size_t /*worker*/) {
    if (places[user].empty()) return;
    std::vector<std::uint32_t> items;
    for (const std::size_t place : places[user]) items.push_back(pairs[place].item);
    std::vector<double> values(items.size());
    predict_for(user, items, values);
    for (std::size_t at = 0; at < items.size(); ++at) predictions[places[user][at]] = values[at];
  });
  return predictions;
}

Array Recommender::predict_all() const {
  const Shape shape = {votes_.size(), machine_.items};
  std::vector<double> predictions(element_count(shape));
  const std::vector<std::uint32_t> items = all_items();
  Progress progress(context_, "predicting", votes_.size());
  parallel_for(context_, votes_.size(), [&](std::size_t user, std::size_t /*worker*/) {
    predict_for(user, items, std::span(predictions).subspan(user * items.size(), items.size()));
    progress.advance(1);
  });
  return {shape, std::move(predictions)};
}

std::vector<std::uint32_t> Recommender::recommend(std::uint32_t user) const {
  std::vector<std::uint32_t> items = all_items();
  std::vector<double> expected(items.size());
  predict_for(user, items, expected);
  for (const Vote vote : votes_by(user)) expected[vote.item] = unknown;
  std::erase_if(items, [&](std::uint32_t item) { return std::isnan(expected[item]); });
  std::ranges::stable_sort(items, [&](std::uint32_t a, std::uint32_t b) { return expected[a] > expected[b]; });
  return items;
}

Array Recommender::features() const {
  const Shape shape = {votes_.size(), machine_.hidden};
  std::vector<double> means(element_count(shape));
  parallel_for(context_, votes_.size(), [&](std::size_t user, std::size_t /*worker*/) {
    check_interrupt();
    std::ranges::copy(Taste(machine_, votes_[user]).fields(), means.begin() + user * machine_.hidden);
  });
  inference::fields_to_means(means);
  return {shape, std::move(means)};
}

Errors Recommender::errors(const Ratings& held_out) const {
  if (known_.entries.empty()) fail("there are no training ratings");
  if (held_out.entries.empty()) fail("there are no held-out ratings");
  const std::vector<std::uint32_t> users = positions_among(*held_out.users, *known_.users);
  const std::vector<std::uint32_t> items = positions_among(*held_out.items, *known_.items);
  const std::vector<std::uint32_t> units = positions_among(*held_out.items, items_);

  std::vector<Pair> pairs;
  for (const Rating& rating : held_out.entries) {
    if (std::ranges::binary_search(known_.of_user(users[rating.user]), items[rating.item], {}, &Rating::item)) {
      fail("user {}'s rating of item {} is in both sets, so it is not held out",
           label_text((*held_out.users)[rating.user]), label_text((*held_out.items)[rating.item]));
    }
    if (units[rating.item] < machine_.items) pairs.push_back({users[rating.user], units[rating.item]});
  }
  const std::vector<double> predictions = predict(pairs);

  const Baselines baselines(known_);
  Errors errors;
  auto prediction = predictions.begin();
  for (const Rating& rating : held_out.entries) {
    const double plain = baselines.user_plus_item(users[rating.user], items[rating.item]);
    // Of an item that has no unit, the network knows no more than the baseline.
    errors.model += std::pow(rating.value - (units[rating.item] < machine_.items ? *prediction++ : plain), 2);
    errors.user_plus_item += std::pow(rating.value - plain, 2);
    errors.item_mean += std::pow(rating.value - baselines.item_mean(items[rating.item]), 2);
    errors.global_mean += std::pow(rating.value - baselines.global_mean(), 2);
  }
  for (double* sum : {&errors.model, &errors.user_plus_item, &errors.item_mean, &errors.global_mean}) {
    *sum = std::sqrt(*sum / held_out.entries.size());
  }
  return errors;
}

}  // namespace nnp::recommendation
