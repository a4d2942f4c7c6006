#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "compiler/kernel/ir.h"
#include "compiler/lower/restricted/layers.h"
#include "compiler/lower/sampling/schedule_summary.h"
#include "compiler/model/network.h"

namespace nnp::lower {

// The rows whose fields are summed together, in four cache lines.
inline constexpr int tile_width = 64;

// A dense matrix of f32 weights, cut into tiles of the rows of whole units. A tile has a line of `tile_width` slots for
// each row of the network, with what that row adds to the tile's fields, and then a line of biases. So a categorical
// unit adds just one line, and a tile stays in the cache while many states use it.
struct Tiling {
  std::vector<std::uint32_t> slot_of_row;  // counted through all the tiles
  std::vector<std::uint32_t> first_units;  // of each tile, then the end of the last

  std::size_t tile_count() const { return first_units.size() - 1; }
  model::Row bias_line() const { return slot_of_row.size(); }
  std::size_t tile_size() const { return (slot_of_row.size() + 1) * tile_width; }
  std::size_t cell_count() const { return tile_count() * tile_size(); }
  std::size_t cell(model::Row line, model::Row target) const {
    const std::uint32_t slot = slot_of_row[target];
    return slot / tile_width * tile_size() + std::size_t{line} * tile_width + slot % tile_width;
  }

  // Calls visit(cell, mirror, number) for each bias, then for each connection in the order of for_each_connection, then
  // for each arc. The mirror is the cell for the other end of a connection, and is otherwise the same cell.
  template <typename Visit>
  void for_each_cell(const model::Network& network, const Visit& visit) const {
    for (model::Row row = 0; row < bias_line(); ++row)
      visit(cell(bias_line(), row), cell(bias_line(), row), network.biases[row]);
    model::for_each_connection(
        network, [&](model::Row from, model::Row to, double weight) { visit(cell(from, to), cell(to, from), weight); });
    for (const model::Edge& arc : network.arcs) visit(cell(arc.from, arc.to), cell(arc.from, arc.to), arc.weight);
  }
};

// There is none with a gaussian or integer unit, a unit of more values than a tile holds, or a large matrix that is
// mostly empty. `weight_count` counts a symmetric connection at both ends.
std::optional<Tiling> tiling_of(const model::Network& network, double weight_count);

bool tiles_can_run(const ScheduleSummary& summary);

// The layout `tiles` has one table of weights, and this is it. Whoever shares the cells may change them between runs.
kernel::BufferInfo tile_table(const std::shared_ptr<const Floats>& cells);

}  // namespace nnp::lower
