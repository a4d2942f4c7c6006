#pragma once

#include "compiler/model/network.h"

// The questions that a network cannot answer, for want of training or because of it.
namespace nnp::language {

// Refuses connections that were declared without weights, and still have none.
void check_weights_learned(const model::Network& network);

// Refuses a network that learned from ratings. Its energy is not the model that was fitted.
void check_not_ratings_model(const model::Network& network);

}  // namespace nnp::language
