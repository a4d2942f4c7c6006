#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/diagnostics/error.h"
#include "compiler/lower/sampling/exchanges.h"
#include "compiler/lower/sampling/tape.h"
#include "runtime/base/progress.h"
#include "runtime/base/ranks.h"
#include "runtime/engine/chain_program.h"

namespace nnp::engine {

// Where chains begin. States are [rows, units], with values that the caller has checked against the units' domains, and
// have one row for all chains or one for each. `start` may also have one for each row of the results. A unit that is
// `?` in `start` starts at random, and one that is `?` in `clamp` is free.
struct Starts {
  std::optional<Array> start;
  std::optional<Array> clamp;
};

// Where the chains are ladders, these have a row for each chain on each rung: rung after rung, and in a batch for one
// network after another.
struct Draws {
  Array states;                          // [chains, records, units]; the final state if none is recorded
  Array final_states;                    // [chains, units]
  std::map<std::string, Array> numbers;  // [chains, records, ...] for each `record NAME = ...`
  std::vector<std::uint32_t> periods;    // from the last `until stable`; empty without one
  Array exchanges;                       // [chains, lower::ExchangeTally], with `exchange`
  std::optional<Error> unmixed;          // why they follow no distribution, though a search may still use them

  double tally(std::size_t row, lower::ExchangeTally which) const {
    return exchanges[row * exchanges.shape().back() + static_cast<std::size_t>(which)];
  }
};

// One way through a schedule: what the chains take in, and room for what they give. Blocks may take it at the same
// time.
class Trip {
 public:
  // Unless it `loads` the starts, the chains go on from where they are. The schedule must outlive the trip.
  Trip(const ChainProgram& program, const model::Schedule& schedule, const Starts& starts, bool loads,
       bool gives_final_states);

  // In units visited, for one block.
  double work() const { return tape_.work; }

  // The penalties, one for each form, must last for as long as the block takes this trip.
  void prepare(Instance& memory, std::span<const double> penalties);

  struct Leg {
    std::size_t block = 0;
    std::uint64_t seed = 0;
    bool has_new_weights = false;
    Progress* progress = nullptr;
    bool heeds_interrupt = true;
    // Once Ctrl-C has come, it skips to the `until stable` that ends the schedule, which must have no other loop.
    bool hurries = false;
  };
  void take(Instance& memory, const Leg& leg) const;

  // What those two are made of, for blocks that run elsewhere.
  struct Argument {
    std::string_view name;
    kernel::Element element;
    std::span<const std::byte> bytes;
    bool is_result = false;

    std::span<std::byte> writable() const { return {const_cast<std::byte*>(bytes.data()), bytes.size()}; }
  };
  std::vector<Argument> arguments(std::span<const double> penalties);
  struct Controls {
    std::array<std::int64_t, static_cast<std::size_t>(lower::Control::size)> fields{};

    std::int64_t& operator[](lower::Control name) { return fields[static_cast<std::size_t>(name)]; }
  };
  Controls controls_for(const Leg& leg) const;
  const std::vector<std::int64_t>& cursors() const { return first_numbers_; }
  // Readies the controls for the next call, and gives the budget that it gets.
  std::int64_t allow(Controls& controls, const Leg& leg, std::int64_t budget) const;

  // Those of the first chains, as they are so far.
  Array final_states(std::size_t chains) const {
    return final_states_.rows(chains * program_.summary.rows_per_chain());
  }
  Draws finish(const WorkSplit& blocks) &&;

 private:
  // States in the element that the kernel reads and writes.
  class StateBuffer {
   public:
    StateBuffer(kernel::Element element, Shape shape);
    // A row of `?` where nothing is given.
    StateBuffer(kernel::Element element, const std::optional<Array>& given, std::size_t units);

    std::size_t stride() const { return stride_; }
    Argument as(std::string_view name, bool is_result) const;
    void exchange(const WorkSplit& split, std::size_t chains_per_task);
    Array rows(std::size_t count) const;
    Array release();

   private:
    kernel::Element element_;
    Shape shape_;
    std::size_t stride_ = 0;
    std::vector<std::uint8_t> bytes_;
    std::vector<double> doubles_;
  };

  std::optional<Array> in_kernel_order(const std::optional<Array>& start) const;
  Array in_given_order(const Array& rows) const;
  std::map<std::string, Array> numbers_by_name();

  const ChainProgram& program_;
  lower::Tape tape_;
  // A kernel keeps the rungs of a chain together. With ladders, this is its row for each row of the results.
  std::vector<std::size_t> kernel_rows_;
  bool starts_each_rung_;
  bool loads_;
  bool stores_;
  StateBuffer start_;
  StateBuffer clamp_;
  StateBuffer records_;
  StateBuffer final_states_;
  // Each chain's numbers lie in one row, name after name.
  std::vector<std::int64_t> first_numbers_;
  std::size_t numbers_per_chain_ = 0;
  std::vector<double> numbers_;
  std::vector<std::uint32_t> periods_;
  std::vector<double> exchanges_;
};

}  // namespace nnp::engine
