#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/methods/optimise/problem.h"
#include "runtime/methods/optimise/sites.h"

namespace nnp::optimise {

struct Move {
  std::vector<Row> rows;   // each is flipped
  Amount interaction = 0;  // the change in energy that their fields miss, from the couplings among them
};

struct Change {
  Amount energy = 0;
  double penalty = 0;
};

// A state, with all that is needed to price a move from it quickly. It remembers the best state that it has been in.
class Walker {
 public:
  Walker(const Problem& problem, const Sites& sites, Features start);

  Change change(const Move& move);
  void apply(const Move& move);

  // A broken constraint's penalty is its weight times (1 + its distance from holding) / 2: a step, so that no
  // violation is too small to matter, and a slope that leads back. Requirements start at 1 and preferences at 0.
  double& weight(std::size_t form) { return activities_[form].weight; }
  bool is_broken(std::size_t form) const { return problem_.forms[form].is_broken(activities_[form].value); }

  const Features& features() const { return features_; }
  // What flipping the row adds to its feature.
  Amount step(Row row) const { return 1 + problem_.off[row] - 2 * features_[row]; }
  // Which row of a choice or line is on.
  std::uint32_t chosen(std::size_t site) const { return chosen_[site]; }
  Score score() const { return score_; }
  const Features& best_features() const { return best_features_; }
  Score best_score() const { return best_score_; }

 private:
  struct Activity {
    Amount value = 0;
    Amount pending = 0;  // what the move in hand adds
    double weight = 0;
  };

  Amount product_of(const Term& term) const;
  // Flips the features, and gives the forms that this changes by their `pending`. A form may be given twice.
  std::span<const std::uint32_t> flip_in_forms(std::span<const Row> rows);
  void remember_if_best(std::span<const Row> flipped);

  const Problem& problem_;
  const Sites& sites_;
  Features features_;
  std::vector<std::uint32_t> chosen_;
  std::vector<Amount> fields_;        // what raising each feature by 1 adds through its bias and couplings
  std::vector<Activity> activities_;  // of each form
  std::vector<std::uint32_t> touched_;
  Score score_;

  Features best_features_;
  Score best_score_;
  std::vector<Row> flipped_since_best_;  // cut short once copying the whole state is as cheap
};

}  // namespace nnp::optimise
