#pragma once

#include "compiler/lower/sampling/tracked/pair_fields.h"
#include "compiler/lower/sampling/tracked/search_notes.h"

namespace nnp::lower {

// Chains in lanes, with all that is needed to price a change to any of their rows. Changes are given for each lane,
// and are zero where a lane has none.
class TrackedChains {
 public:
  // Fields are kept if there are `spans`, and else summed.
  TrackedChains(const KernelContext& context, const model::MoveGroups& groups, kernel::Type number,
                const std::optional<RowSpans>& spans);

  int lanes() const { return lanes_; }
  Element element() const { return features_.element; }
  Value zero() const { return builder_.constant(element(), 0, lanes_); }
  const FormValues& forms() const { return forms_; }
  const std::optional<SearchNotes>& notes() const { return notes_; }

  Value feature(Value row) const { return features_.load(row * lanes_, lanes_); }
  Value pair_field(Value row) const { return pairs_->field(row); }
  // Changes nothing else, so `restart` must follow.
  void overwrite(Value row, Value feature) const { features_.store(row * lanes_, feature); }
  void restart() const;

  void set_free(Value row, Value mask) const { free_->store(row * lanes_, convert(mask, Element::u8)); }
  void set_active(Value mask) const { active_->store(0, convert(mask, Element::u8)); }
  // Where the row is not clamped, and where besides the chain is not frozen by `until stable`.
  Value is_free(Value row) const;
  Value is_movable(Value row) const;

  // A change to one row. After try_move, `follows_move` says whether the row may be connected to the move's rows.
  Cost price(Value row, Value change, Value follows_move = {}) const;
  void commit(Value row, Value change) const;

  // A change to several rows is listed, tried, and then ended. Given `pairs`, where `has_pairs` holds, try_move takes
  // that for the cost of the biases and weights.
  void begin_move() const { move_size_.set(0); }
  void add_to_move(Value row, Value change) const;
  // For an integer unit, with heights and steps as f64: where a step would take it, and whether it may go there.
  Value stepped(Value unit, Value step) const;
  Value can_go(Value unit, Value height) const;
  void add_integer_to_move(Value unit, Value height, Value mask) const;
  // One step, with a sign that is drawn in each lane. So a move by it is as likely as its reverse.
  Value either_way(Value step) const;
  Value has_move() const { return move_size_.get() > 0; }
  Cost try_move(Value has_pairs = {}, Value pairs = {}) const;
  void end_move(Value accepted) const;
  // Without what may be mere rounding, so that a move and its reverse are never both downhill.
  Cost settled(const Cost& cost, Value gross_penalty) const;

  // Rows that are decided on now, and changed together later.
  void set_next(Value row, Value feature) const { next_.store(row * lanes_, feature); }
  Value next(Value row) const { return next_.load(row * lanes_, lanes_); }

  // As f64, without the offset.
  Cost whole() const;

 private:
  Value pair_cost(Value row, Value change, Value earlier_rows) const;

  const KernelContext& context_;
  kernel::Builder& builder_;
  int lanes_;
  Buffer features_;
  Buffer next_;
  std::unique_ptr<PairFields> pairs_;
  FormValues forms_;
  Buffer biases_;
  Value tie_;
  Buffer move_rows_;
  Buffer move_changes_;
  Variable move_size_;
  std::optional<Buffer> free_;
  std::optional<Buffer> active_;
  std::optional<SearchNotes> notes_;
};

}  // namespace nnp::lower
