#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/base/array.h"
#include "runtime/base/context.h"
#include "runtime/methods/recommendation/catalogue.h"

namespace nnp::recommendation {

// Root mean square errors.
struct Errors {
  double model = 0;
  double user_plus_item = 0;
  double item_mean = 0;
  double global_mean = 0;
};

// A network with the ratings that it may go by. Users count as in those ratings, and items as in the network.
class Recommender {
 public:
  struct Pair {
    std::uint32_t user = 0;
    std::uint32_t item = 0;
  };

  Recommender(const model::Network& network, const Ratings& known, const Context& context);

  const Ratings::Labels& items() const { return items_; }

  // The rating where it is known, and else its expected value.
  std::vector<double> predict(std::span<const Pair> pairs) const;
  // The same for [users, items].
  Array predict_all() const;
  // The items that the user has not rated, best first.
  std::vector<std::uint32_t> recommend(std::uint32_t user) const;
  // The means of the hidden units, [users, hidden].
  Array features() const;

  // On ratings that are not among those known. Their users and items may be new.
  Errors errors(const Ratings& held_out) const;

 private:
  // A user past the last is one without ratings.
  std::span<const Vote> votes_by(std::uint32_t user) const;
  void predict_for(std::uint32_t user, std::span<const std::uint32_t> items, std::span<double> out) const;
  std::vector<std::uint32_t> all_items() const;

  const Ratings& known_;
  const Context& context_;
  RatingsRbm machine_;
  Ratings::Labels items_;
  std::vector<std::vector<Vote>> votes_;
};

}  // namespace nnp::recommendation
