#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <span>
#include <vector>

#include "compiler/model/network.h"

// A network of layers as its kernels hold it: two sides of f32 slots, and the weights between them in tiles. In a
// restricted network the even side is visible and the odd side hidden. A deep one folds into the same shape, as each
// layer is joined only to those just above and below it: the even layers make one side, and the odd layers the other.
//
// A spin s is held as the bit (s + 1) / 2, with its weights and its neighbours' biases changed to match. So,
// gaussian units apart, a field is a bias plus the weights' rows of the slots that are on.
namespace nnp::lower {

// One cache line. A tile of this many columns stays in the first-level cache while every chain reads it.
inline constexpr int tile_lanes = 16;
inline constexpr model::Row no_row = ~model::Row{0};

// Slots hold first the binary units and spins, then the gaussian units, then the categorical units' values. Each
// of these parts is padded to whole tiles with slots that are always zero.
struct Layer {
  std::vector<model::Row> rows;        // in each slot, or no_row
  std::vector<float> scales;           // what a slot's bit or value is worth: 2 for a spin, 0 for padding, else 1
  std::vector<std::uint8_t> is_given;  // 0 for a hidden slot, else 1
  std::uint32_t gaussian_begin = 0;
  std::uint32_t categorical_begin = 0;
  std::vector<std::uint32_t> category_starts;  // of each categorical unit, then the end of the last

  std::size_t width() const { return rows.size(); }
  bool has_gaussian() const { return categorical_begin > gaussian_begin; }
  bool has_categorical() const { return category_starts.size() > 1; }
  bool is_spin(std::size_t slot) const { return scales[slot] == 2; }

  // A matrix of weights from this layer has, for each tile of columns, a row for each slot and then one of zeros.
  std::size_t tile_size() const { return (width() + 1) * tile_lanes; }
  std::size_t cell(std::size_t slot, std::size_t column) const {
    return column / tile_lanes * tile_size() + slot * tile_lanes + column % tile_lanes;
  }
};

// A run of a group's units that lie on one side. Its slots are adjacent.
struct Part {
  model::Group group;
  bool is_odd = false;
  std::size_t column = 0;  // of its first unit in a row of data, if it is visible
};

// Something for each slot of one state.
template <typename T>
struct Sides {
  std::span<T> even;
  std::span<T> odd;
};

struct Layers {
  Layer even;
  Layer odd;
  std::vector<Part> parts;                 // in the order of the units
  std::vector<std::uint32_t> slot_of_row;  // on the row's own side
  std::vector<bool> is_odd;                // for each row
  std::size_t connections = 0;

  // Whether the even units are just the visible ones.
  bool is_restricted() const;
  // Whether enough of the pairs are connected that a full matrix is not much larger than the network.
  bool is_dense() const;

  // Those from the row's own slot on.
  template <typename T>
  std::span<T> from(model::Row row, Sides<T> slots) const {
    return (is_odd[row] ? slots.odd : slots.even).subspan(slot_of_row[row]);
  }
  // Writes a row of data into the visible slots.
  void encode_row(std::span<const double> row, Sides<float> values) const;
  // Marks the hidden slots 0 and the others 1.
  void hold_visible(Sides<std::uint8_t> held) const;

  // Calls visit(even slot, odd slot, weight) in the order of for_each_connection.
  template <typename Visit>
  void for_each_connection(const model::Network& network, const Visit& visit) const {
    model::for_each_connection(network, [&](model::Row from, model::Row to, double weight) {
      visit(slot_of_row[is_odd[from] ? to : from], slot_of_row[is_odd[from] ? from : to], weight);
    });
  }
};

// There are none unless the network has hidden units and connections, and no loop of an odd number of them.
std::optional<Layers> layers_of(const model::Network& network);

template <typename T>
struct CacheLineAllocator {
  using value_type = T;
  static constexpr std::align_val_t line{64};

  CacheLineAllocator() = default;
  template <typename Other>
  CacheLineAllocator(const CacheLineAllocator<Other>& /*other*/) {}
  T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), line)); }
  void deallocate(T* memory, std::size_t /*count*/) { ::operator delete(memory, line); }
  bool operator==(const CacheLineAllocator&) const = default;
};

using Floats = std::vector<float, CacheLineAllocator<float>>;

struct LayerWeights {
  Floats even_biases;
  Floats odd_biases;
  Floats up;    // from the even side
  Floats down;  // the same weights, from the odd side
};

// From a bias for each of the network's rows.
Floats slot_biases(const Layer& layer, std::span<const double> biases);
LayerWeights layer_weights(const model::Network& network, const Layers& layers);
// The way back: the bias of each row, then the weight of each of the network's connections.
std::vector<double> layer_parameters(const model::Network& network, const Layers& layers, const LayerWeights& weights);

// The energy of the state in which every slot is zero, without the offset.
double ground_energy(const model::Network& network);

// Writes a group's units, as a state has them, into a layer's slots, and reads them back.
void encode_units(const model::Group& group, std::span<const double> units, std::span<float> slots);
double decode_unit(const model::Group& group, std::size_t unit, std::span<const float> slots);

}  // namespace nnp::lower
