#pragma once

#include <cstdint>
#include <vector>

#include "runtime/base/ratings.h"

namespace nnp::recommendation {

// Predictions that know nothing of taste, which a model has to beat. There must be at least one rating.
// The user after the last, and the item after the last, stand for any that the ratings do not know.
class Baselines {
 public:
  explicit Baselines(const Ratings& ratings);

  double global_mean() const { return mean_; }
  // The global mean for an item that nobody rated.
  double item_mean(std::uint32_t item) const { return item_means_[item]; }
  // The global mean plus a bias for each, fitted by ridge regression, and kept within the scale.
  double user_plus_item(std::uint32_t user, std::uint32_t item) const;

 private:
  double mean_ = 0;
  double lowest_;
  double highest_;
  std::vector<double> item_means_;
  std::vector<double> user_biases_;
  std::vector<double> item_biases_;
};

}  // namespace nnp::recommendation
