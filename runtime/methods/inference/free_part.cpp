#include "runtime/methods/inference/free_part.h"

#include <algorithm>

namespace nnp::inference {

FreePart::FreePart(const model::Network& whole, const Conditional& conditional) : network{whole.name} {
  std::vector<Row> places{0};  // how many free rows come before each of the whole network's
  for (const model::Group& group : whole.groups) {
    for (Row row = group.rows.begin; row < group.rows.end; ++row) {
      if (conditional.is_free(group.unit_of(row))) whole_rows.push_back(row);
      places.push_back(whole_rows.size());
    }
    const std::uint32_t units = (places.back() - network.row_count()) / group.rows_per_unit();
    if (units > 0) network.add_group({group.name, group.role, group.domain, {{units}}, group.values});
  }
  std::ranges::transform(whole_rows, network.biases.begin(), [&](Row row) { return conditional.fields()[row]; });

  const auto is_free = [&](Row row) { return places[row + 1] > places[row]; };
  for (const auto& [from, to, weight] : whole.edges) {
    if (is_free(from) && is_free(to)) network.edges.push_back({places[from], places[to], weight});
  }
  for (const model::DenseBlock& block : whole.blocks) {
    model::DenseBlock kept{{places[block.rows.begin], places[block.rows.end]},
                           {places[block.columns.begin], places[block.columns.end]}};
    for (Row row = kept.rows.begin; row < kept.rows.end; ++row) {
      const std::size_t first = std::size_t{whole_rows[row] - block.rows.begin} * block.columns.size();
      for (Row column = kept.columns.begin; column < kept.columns.end; ++column) {
        const std::size_t cell = first + (whole_rows[column] - block.columns.begin);
        kept.weights.push_back(block.weights[cell]);
        if (!block.connected.empty()) kept.connected.push_back(block.connected[cell]);
      }
    }
    if (!kept.weights.empty()) network.blocks.push_back(std::move(kept));
  }
}

}  // namespace nnp::inference
