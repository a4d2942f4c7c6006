#include "compiler/lower/sampling/layouts/tiling.h"

namespace nnp::lower {
namespace {

constexpr double most_cells_for_a_weight = 8;
constexpr double few_cells = 1 << 16;
// So that an index of a line fits 16 bits.
constexpr model::Row most_tiled_rows = UINT16_MAX;

}  // namespace

std::optional<Tiling> tiling_of(const model::Network& network, double weight_count) {
  if (network.has_domain(model::Domain::gaussian) || network.has_domain(model::Domain::integer) ||
      network.row_count() > most_tiled_rows)
    return std::nullopt;
  Tiling tiling;
  std::uint32_t slot = 0;
  for (const model::Group& group : network.groups) {
    if (group.rows_per_unit() > tile_width) return std::nullopt;
    for (model::Unit unit = group.units.begin; unit < group.units.end; ++unit) {
      if (const std::uint32_t end = tiling.first_units.size() * tile_width; slot + group.rows_per_unit() > end) {
        slot = end;
        tiling.first_units.push_back(unit);
      }
      for (std::uint32_t place = 0; place < group.rows_per_unit(); ++place) tiling.slot_of_row.push_back(slot++);
    }
  }
  tiling.first_units.push_back(network.unit_count());
  if (static_cast<double>(tiling.cell_count()) > few_cells + most_cells_for_a_weight * weight_count)
    return std::nullopt;
  return tiling;
}

kernel::BufferInfo tile_table(const std::shared_ptr<const Floats>& cells) {
  return {"tiles", kernel::Element::f32, kernel::Storage::table, cells->size(), {cells, cells->data()}};
}

}  // namespace nnp::lower
