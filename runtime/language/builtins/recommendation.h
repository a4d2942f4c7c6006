#pragma once

#include "runtime/language/builtins/builtin.h"
#include "runtime/language/values/ratings_value.h"

// What `train`, `predict` and `features` do when their `data` are ratings.
namespace nnp::language {

inline bool has_ratings(const Call& call) { return call.value("data").as<RatingsValue>() != nullptr; }

Value train_on_ratings(const Call& call);
Value predict_from_ratings(const Call& call);
Value features_from_ratings(const Call& call);

}  // namespace nnp::language
