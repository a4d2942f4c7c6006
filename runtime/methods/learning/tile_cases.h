#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler/lower/sampling/layouts/tiling.h"
#include "runtime/methods/learning/strips.h"

namespace nnp::learning {

// A number for each slot of a tile.
using Line = Across<float>;
static_assert(sizeof(Line) == lower::tile_width * sizeof(float));

inline std::span<Line> lines_of(const lower::Tiling& tiling, lower::Floats& cells, std::size_t tile) {
  return {reinterpret_cast<Line*>(&cells[tile * tiling.tile_size()]), tiling.bias_line() + std::size_t{1}};
}

// The tiling of a network that learns in tiles: one of pairs, large and dense enough to gain by them.
std::optional<lower::Tiling> tiling_to_learn_in(const model::Network& network);

// Some whole states, listed both ways: the rows that each case has on, and the cases in which each row is on. Both the
// fields and the gradient are then sums of listed lines, with a line for each unit and not for each of its values.
class TileCases {
 public:
  // A line for each of so many cases stays in the cache beside a tile.
  static constexpr std::size_t most = 16 * strip_cases;

  // All the states, in blocks of that size.
  static std::vector<TileCases> of(std::span<const inference::UnitInfo> units, const Array& states,
                                   std::size_t size = most);

  std::size_t size() const { return by_case_.starts.size() - 1; }

  // With the biases, for some cases from the first one named.
  void find_fields(std::span<const Line> tile, std::size_t first, std::span<Line> fields) const;
  // Each case's own features in a tile, times its share.
  void find_features(const lower::Tiling& tiling, std::size_t tile, std::span<const float> shares,
                     std::span<Line> features) const;
  // To the line of each row, adds the cases' lines times that row's feature. To the biases' line, it adds them all.
  void add_products(std::span<const Line> of_cases, std::span<Line> tile) const;
  // To each row, adds its feature in each case times the case's share.
  void add_features(std::span<const float> shares, std::span<float> rows) const;

 private:
  // A sparse matrix.
  struct Lists {
    std::vector<std::uint32_t> starts{0};
    std::vector<std::uint16_t> indices;
    std::vector<float> factors;  // empty if each is the scale
    float scale = 1;

    float factor(std::size_t entry) const { return factors.empty() ? scale : factors[entry]; }
    // To each sum, adds the lines that a list names, from the list `first` on.
    void add(std::span<const Line> lines, std::size_t first, std::span<Line> sums) const;
    Lists transposed(std::size_t count) const;
  };

  TileCases(std::span<const inference::UnitInfo> units, const Array& states, std::size_t first, std::size_t count);

  // A spin is -1 in all cases, and 2 more where it is listed. That halves the lists.
  Lists spins_;
  Lists by_case_;
  Lists by_row_;
};

}  // namespace nnp::learning
