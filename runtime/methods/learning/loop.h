#pragma once

#include <cstddef>

#include "compiler/model/network.h"
#include "runtime/base/context.h"
#include "runtime/methods/learning/fingerprint.h"
#include "runtime/methods/learning/history.h"
#include "runtime/methods/learning/learner.h"
#include "runtime/methods/learning/settings.h"

namespace nnp::learning {

struct Trained {
  model::Network network;
  History history;
};

// Runs shuffled mini-batches of `case_count` rows through the learner, with a falling rate, a progress bar, the
// history, checkpoints and the check for divergence. The settings' epochs, batch and rate must be given.
// The traits are needed only for a checkpoint.
Trained run_epochs(Learner& learner, std::size_t case_count, const Settings& settings, const Traits& traits,
                   const Context& context);

}  // namespace nnp::learning
