#include "runtime/methods/recommendation/baselines.h"

#include <algorithm>

#include "runtime/base/interrupt.h"

namespace nnp::recommendation {
namespace {

// As if each user and item had so many more ratings that are just average.
constexpr double ridge = 4;
constexpr int alternations = 20;

// For each user or each item, the sum of `residual` over its ratings, divided by their number plus `extra`.
template <typename Residual>
std::vector<double> shrunk_means(const Ratings& ratings, std::uint32_t Rating::* owner, std::size_t owners,
                                 double extra, const Residual& residual) {
  check_interrupt();
  std::vector<double> sums(owners);
  std::vector<double> counts(owners, extra);
  for (const Rating& rating : ratings.entries) {
    sums[rating.*owner] += residual(rating);
    ++counts[rating.*owner];
  }
  for (std::size_t at = 0; at < owners; ++at) sums[at] /= std::max(counts[at], 1.0);
  return sums;
}

}  // namespace

Baselines::Baselines(const Ratings& ratings)
    : lowest_(ratings.entries[0].value), highest_(lowest_), user_biases_(ratings.users->size() + 1) {
  for (const Rating& rating : ratings.entries) {
    mean_ += rating.value;
    lowest_ = std::min(lowest_, rating.value);
    highest_ = std::max(highest_, rating.value);
  }
  mean_ /= ratings.entries.size();

  const std::size_t items = ratings.items->size() + 1;
  item_means_ =
      shrunk_means(ratings, &Rating::item, items, 0, [&](const Rating& rating) { return rating.value - mean_; });
  for (double& item_mean : item_means_) item_mean += mean_;

  for (int round = 0; round < alternations; ++round) {
    item_biases_ = shrunk_means(ratings, &Rating::item, items, ridge,
                                [&](const Rating& rating) { return rating.value - mean_ - user_biases_[rating.user]; });
    user_biases_ = shrunk_means(ratings, &Rating::user, user_biases_.size(), ridge,
                                [&](const Rating& rating) { return rating.value - mean_ - item_biases_[rating.item]; });
  }
}

double Baselines::user_plus_item(std::uint32_t user, std::uint32_t item) const {
  return std::clamp(mean_ + user_biases_[user] + item_biases_[item], lowest_, highest_);
}

}  // namespace nnp::recommendation
