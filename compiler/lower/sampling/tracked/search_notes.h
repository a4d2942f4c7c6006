#pragma once

#include "compiler/lower/sampling/tracked/form_values.h"
#include "compiler/lower/sampling/tracked/search_memory.h"

namespace nnp::lower {

// Writes what search_memory.h describes, for one chain.
class SearchNotes {
 public:
  SearchNotes(const KernelContext& context, const Buffer& features, std::size_t groups);

  void start(const Cost& whole) const;
  // Each row that a move changes is noted, and then the move.
  void note_row(Value row) const;
  void note_move(const Cost& cost) const;

  Value surveys() const { return tally(Tally::surveys) > 0; }
  void survey(Value group, const Cost& cost) const;

 private:
  Value tally(Tally which) const { return tally_.load(static_cast<int>(which)); }
  void set(Tally which, kernel::Operand value) const { tally_.store(static_cast<int>(which), value); }
  void keep_as_best() const;

  const KernelContext& context_;
  kernel::Builder& builder_;
  Buffer features_;
  Value step_;
  Buffer tally_;
  Buffer survey_;
  Buffer best_features_;
  // The rows that may differ from the best state, so that a new best costs only the moves since the last.
  Buffer is_listed_;
  Buffer listed_;
  Buffer listed_count_;
};

}  // namespace nnp::lower
