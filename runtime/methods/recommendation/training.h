#pragma once

#include "compiler/model/network.h"
#include "runtime/base/context.h"
#include "runtime/base/ratings.h"
#include "runtime/methods/learning/loop.h"
#include "runtime/methods/learning/settings.h"

namespace nnp::recommendation {

// By pseudolikelihood, cd or pcd, on mini-batches of users. Time goes with the number of ratings.
learning::Trained train(const model::Network& network, const Ratings& ratings, learning::Settings settings,
                        const Context& context);

}  // namespace nnp::recommendation
