#pragma once

#include "runtime/language/builtins/builtin.h"
#include "runtime/language/values/ratings_value.h"

// What `train`, `predict` and `features` do when their `data` are ratings.
namespace nnp::language {

// For a network that learned from ratings, rows with `?` are ratings too.
bool has_ratings(const Call& call);

Value train_on_ratings(const Call& call);
Value predict_from_ratings(const Call& call);
Value features_from_ratings(const Call& call);

}  // namespace nnp::language
