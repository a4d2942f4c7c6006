#pragma once

#include <span>

#include "compiler/lower/sampling/tracked/search_memory.h"
#include "runtime/engine/trip.h"
#include "runtime/methods/optimise/pace.h"

namespace nnp::optimise {

// A search's kernels are compiled along with nnp, so it runs them whatever back end was asked for.
Context search_context(Context context);

// One block of a search's program, which takes one sweep at a time and does not stop for Ctrl-C.
class SearchBlock {
 public:
  // From that state, or else at random.
  SearchBlock(const engine::ChainProgram& program, std::uint64_t seed, std::optional<Array> start = {});

  void sweep(model::UpdateRule rule, double temperature);
  // [chains of the block, units]
  Array read();

  // For each form. A search may change them between sweeps.
  std::span<double> penalties() { return penalties_; }

  template <typename T>
  std::span<T> memory(std::string_view name) const {
    return memory_.scratch<T>(name);
  }

 private:
  void take(const engine::Trip& trip);

  const engine::ChainProgram& program_;
  Instance memory_;
  std::vector<double> penalties_;  // for each form
  std::uint64_t seed_;
  std::uint64_t trips_ = 0;
  model::Schedule sweep_;
  std::optional<engine::Trip> sweep_trip_;  // while the memory is prepared for it
  model::UpdateRule rule_ = model::UpdateRule::descent;
};

// One chain of any network, which keeps the best state that it has been in.
class SearchChain {
 public:
  class Program : public engine::ChainProgram {
   public:
    Program(const model::Analysis& analysis, const Context& context);

    const model::Analysis& analysis;
  };

  SearchChain(const Program& program, std::uint64_t seed, const Features* start = nullptr);

  void sweep(double temperature) { block_.sweep(model::UpdateRule::metropolis, temperature); }
  std::span<double> penalties() { return block_.penalties(); }
  bool is_broken(std::size_t form) const { return forms_[form].is_broken(form_values_[form]); }
  double tally(lower::Tally which) const { return tally_[static_cast<std::size_t>(which)]; }
  Features best_features() const;

  // Goes on until no flip, choice or reordering lowers the penalties, or keeps them and lowers the energy. It makes a
  // few sweeps even when a stop is due. No change in energy is above `magnitude`.
  void descend(const Stops& stops, double magnitude);
  // What each group's moves would cost, as search_memory.h lays it out, with a weight of 1 on each requirement.
  std::span<const double> survey();

 private:
  void weigh_requirements(double weight);

  const model::Forms& forms_;
  SearchBlock block_;
  std::span<double> tally_;
  std::span<const double> form_values_;
};

}  // namespace nnp::optimise
