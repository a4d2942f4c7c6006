#include "runtime/methods/inference/part_tables.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

constexpr std::size_t max_width = 256;
constexpr std::size_t max_inner_rows = 32;
constexpr std::size_t max_table_size = 1 << 20;

}  // namespace

PartTables::PartTables(const ScaledNetwork& scaled, const Split& split, const Part& part)
    : temperature(scaled.temperature) {
  arrange(scaled, split, part);
  link(scaled, split);
  tabulate_features();
  tabulate_pulls();
  for (const UnitInfo& info : summed) {
    spreads.push_back(tabulate_ratios(info));
    const auto [least, most] = std::ranges::minmax(std::span(pulls(info.first_row), info.row_count() * width));
    reaches.push_back(std::max(-least, most));
  }

  const auto [lowest, peak] = std::ranges::minmax(base_logs);
  base_peak = peak;
  base_spread = peak - lowest;
  for (const double base_log : base_logs) base_factors.push_back(std::exp(base_log - peak));
}

void PartTables::arrange(const ScaledNetwork& scaled, const Split& split, const Part& part) {
  const auto place = [&](Unit unit) {
    UnitInfo info = scaled.infos[unit];
    for (Row row = info.first_row; row < info.end_row(); ++row) network_rows.push_back(row);
    info.first_row = split.places[info.first_row];
    return info;
  };
  for (const Unit unit : part.listed) outer.push_back(place(unit));
  first_inner_row = first_summed_row = network_rows.size();
  for (const Unit unit : part.summed) summed.push_back(place(unit));

  const std::size_t widest = std::min(max_width, max_table_size / (network_rows.size() - first_summed_row));
  while (!outer.empty() && width * outer.back().choice_count() <= widest &&
         first_summed_row - outer.back().first_row <= max_inner_rows) {
    width *= outer.back().choice_count();
    first_inner_row = outer.back().first_row;
    inner.insert(inner.begin(), outer.back());
    outer.pop_back();
  }
  for (const UnitInfo& info : outer) block_count *= info.choice_count();
}

void PartTables::link(const ScaledNetwork& scaled, const Split& split) {
  std::vector<std::pair<Row, std::uint32_t>> later;
  links.starts.push_back(0);
  for (Row row = 0; row < first_summed_row; ++row) {
    later.clear();
    const Row source = network_rows[row];
    for (std::uint32_t entry = scaled.links.starts[source]; entry < scaled.links.starts[source + 1]; ++entry) {
      const Row place = split.places[scaled.links.neighbours[entry]];
      if (place != Split::not_in_a_part && place > row) later.emplace_back(place, entry);
    }
    std::ranges::sort(later);
    for (const auto& [place, entry] : later) {
      links.neighbours.push_back(place);
      links.weights.push_back(scaled.links.weights[entry]);
      network_entries.push_back(entry);
    }
    links.starts.push_back(links.neighbours.size());
  }
}

// The first inner unit changes fastest.
void PartTables::tabulate_features() {
  features_.resize((first_summed_row - first_inner_row) * width);
  std::size_t stride = 1;
  for (const UnitInfo& info : inner) {
    for (std::size_t state = 0; state < width; ++state) {
      const std::uint32_t choice = state / stride % info.choice_count();
      features_[(info.row(choice) - first_inner_row) * width + state] = info.feature(choice);
    }
    stride *= info.choice_count();
  }
}

void PartTables::tabulate_pulls() {
  base_logs.resize(width);
  pulls_.resize((network_rows.size() - first_summed_row) * width);
  ratios_.resize(pulls_.size());
  for (Row row = first_inner_row; row < first_summed_row; ++row) {
    for (std::uint32_t entry = links.starts[row]; entry < links.starts[row + 1]; ++entry) {
      const Row other = links.neighbours[entry];
      if (other >= first_summed_row) {
        add_scaled(&pulls_[(other - first_summed_row) * width], links.weights[entry], features(row), width);
        continue;
      }
      for (std::size_t state = 0; state < width; ++state) {
        base_logs[state] += links.weights[entry] * features(row)[state] * features(other)[state];
      }
    }
  }
}

double PartTables::tabulate_ratios(const UnitInfo& info) {
  if (info.is_gaussian()) return std::numeric_limits<double>::infinity();
  double largest = 0;
  for (std::uint32_t choice = 1; choice < info.choice_count(); ++choice) {
    double* choice_ratios = &ratios_[(info.row(choice) - first_summed_row) * width];
    for (std::size_t state = 0; state < width; ++state) {
      const double gain =
          info.feature(choice) * pulls(info.row(choice))[state] - info.feature(0) * pulls(info.row(0))[state];
      choice_ratios[state] = std::exp(gain);
      largest = std::max(largest, std::abs(gain));
    }
  }
  const double spread = largest + std::log(info.choice_count());
  if (spread <= max_spread) add_scaled(base_logs.data(), info.feature(0), pulls(info.row(0)), width);
  return spread;
}

}  // namespace nnp::inference
