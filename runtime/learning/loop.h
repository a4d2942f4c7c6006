#pragma once

#include <cstddef>
#include <cstdint>

#include "compiler/model/network.h"
#include "runtime/base/context.h"
#include "runtime/learning/history.h"
#include "runtime/learning/learner.h"
#include "runtime/learning/settings.h"

namespace nnp::learning {

struct Trained {
  model::Network network;
  History history;
};

// Runs shuffled mini-batches of `case_count` rows through the learner, with a falling rate, a progress bar, the
// history, checkpoints and the check for divergence. The settings' epochs, batch and rate must be given.
// `fingerprint` stands for the data and the starting network, so that another run's checkpoint is refused.
Trained run_epochs(Learner& learner, std::size_t case_count, const Settings& settings, std::uint64_t fingerprint,
                   const Context& context);

}  // namespace nnp::learning
