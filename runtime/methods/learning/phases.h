#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/engine/chain_batch.h"
#include "runtime/methods/learning/cases.h"
#include "runtime/methods/learning/jumps.h"
#include "runtime/methods/learning/learner.h"

namespace nnp::learning {

// Draws the states of both phases of cd, pcd and two_phase, on any connectivity. Its samplers are lowered once, and
// the chains of pcd stay in theirs.
class Phases {
 public:
  // How the learner's present weights are reached.
  struct Model {
    const model::Network& structure;  // whose weights may be out of date
    std::function<void(engine::ChainBatch&)> give_weights;
    // -E of each of [states, units], up to a constant.
    std::function<std::vector<double>(const Array& states)> log_weights;
  };

  // Each is [..., units].
  struct Drawn {
    Array clamped;
    Array free;
  };

  // The rule's chains must be given. The layout is as in a ChainPlan.
  Phases(const model::Network& network, Cases cases, const LearningRule& rule, std::string layout,
         const Context& context);

  // Whether the clamped phase is just the rows of data.
  bool shows_whole_states() const {
    return hidden_units_.empty() && !cases_.has_unknowns() && !cases_.has_probabilities();
  }

  // When it throws Interrupted, the memory is as it was.
  Drawn draw(const Model& model, const Batch& batch);

  Memory memory() const;
  void restore(const Memory& memory);

 private:
  enum class Purpose : std::uint8_t { clamped, free, near_data };

  Array sample(const Model& model, Purpose purpose, std::size_t chains, std::uint64_t seed,
               std::optional<engine::Starts> starts);
  Array clamped_phase(const Model& model, const Batch& batch);
  void read_case(std::size_t row, std::span<double> state, Random& coins);
  Array free_phase(const Model& model, const Batch& batch, const Array& clamped);
  Array jump(const Model& model, const Batch& batch, const Array& clamped, const Array& free);
  void keep(const Batch& batch, const Array& clamped);

  Cases cases_;
  Method method_;
  std::size_t chains_;
  std::size_t units_;
  std::string layout_;
  Context context_;
  model::Schedule clamped_schedule_;
  model::Schedule free_schedule_;
  // Only a short last batch has another number of chains.
  std::map<std::pair<Purpose, std::size_t>, engine::ChainBatch> samplers_;
  std::vector<model::Unit> hidden_units_;
  std::vector<double> hidden_;  // where each row's clamped chain stopped
  Array free_;                  // the chains of pcd
  bool are_resident_ = false;   // their sampler has them too
  std::optional<Jumps> jumps_;
  std::vector<double> values_;
};

}  // namespace nnp::learning
