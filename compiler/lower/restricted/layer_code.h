#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "compiler/kernel/builder.h"
#include "compiler/kernel/random.h"
#include "compiler/lower/restricted/layers.h"
#include "compiler/lower/restricted/row_list.h"

namespace nnp::lower {

// 1 for each slot, or 0 for padding.
std::vector<float> live_slots_of(const Layer& layer);
kernel::Value mean_of_bits(kernel::Value field, kernel::Value live);

// A u8 for each slot, from `first` on.
struct SlotMask {
  kernel::Buffer marks;
  kernel::Value first;

  kernel::Value has(kernel::Value slot, int lanes = 1) const {
    return kernel::not_equal(marks.load(first + slot, lanes), 0);
  }
  kernel::Value touches_tile(kernel::Value slot) const { return any(has(slot, tile_lanes)); }
};

// How a layer is drawn, where not plainly at a temperature of 1.
struct DrawOptions {
  std::optional<kernel::Value> coldness;    // 1 / T, as f32
  std::optional<kernel::Buffer> reference;  // ChainPlan::reference_biases, for each slot
  kernel::Value reference_temperature;      // with those, as f32
  std::optional<kernel::Buffer> held;       // u8, laid out as the values: 1 where a unit keeps its value
  std::optional<SlotMask> chosen;           // the slots to draw, if not all
};

// Emits block Gibbs sampling for one layer of a batch of chains. Chains and slots are counted in i64.
class LayerCode {
 public:
  // `values` is f32 [chains, width], and `chains` is the most that one call will have.
  LayerCode(kernel::Builder& builder, const std::string& name, const Layer& layer, const kernel::Buffer& values,
            std::size_t chains);

  const Layer& layer() const { return *layer_; }
  kernel::Value width() const { return width_; }
  const kernel::Buffer& values() const { return values_; }
  const kernel::Buffer& fields() const { return fields_; }

  // Notes which slots of the first `chains` chains are on. It is due between a change to the values and their use as a
  // source.
  void list(kernel::Value chains) const;
  // Sets the fields of the first `chains` chains from the other layer, through its matrix of weights. If `is_due` is
  // given, it is asked once for the first slot of each tile.
  void gather(const LayerCode& source, const kernel::Buffer& weights, const kernel::Buffer& biases,
              kernel::Value chains, const std::function<kernel::Value(kernel::Value)>& is_due = {}) const;
  // Draws the chain's values given its fields.
  void draw(kernel::Value chain, const kernel::Generator& generator, const DrawOptions& options = {}) const;
  // Turns each probability among the chain's binary values into a bit.
  void toss_coins(kernel::Value chain, const kernel::Generator& generator) const;
  // Calls use(slot, means) for each tile of the chain, with the means that its fields give at a temperature of 1.
  void means(kernel::Value chain, const std::function<void(kernel::Value, kernel::Value)>& use) const;
  // Less the sum of the chain's values times the coefficients from `first` on, plus x^2 / 2 for gaussian units.
  kernel::Value energy(kernel::Value chain, const kernel::Buffer& coefficients, kernel::Value first) const;

 private:
  // Calls body(begin, end) with the slots of each categorical unit.
  void for_each_categorical(const std::function<void(kernel::Value, kernel::Value)>& body) const;
  // The first slot from `begin` to `end` with the largest of the scores.
  kernel::Value best_slot(kernel::Value begin, kernel::Value end) const;

  kernel::Builder* builder_;
  const Layer* layer_;
  kernel::Value width_;
  kernel::Value gaussian_begin_;
  kernel::Value categorical_begin_;
  kernel::Buffer values_;
  kernel::Buffer fields_;
  kernel::Buffer live_;    // 1, or 0 for padding
  kernel::Buffer scores_;  // of one chain's categorical slots
  ChainLists on_;
};

}  // namespace nnp::lower
