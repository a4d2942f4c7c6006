#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/methods/inference/scaled_network.h"
#include "runtime/methods/inference/split.h"

namespace nnp::inference {

// A part, laid out to be summed a block of states at a time. The last few listed units are the inner ones: a
// block holds all their states, for one state of the outer ones before them. Rows are numbered by Split::places.
//
// Boltzmann factors are multiplied, which is many times quicker than adding logs and calling exp. A spread bounds
// the magnitude of a factor's log, so it is known beforehand when a product could leave the range of a double.
struct PartTables {
  static constexpr double max_spread = 300;

  PartTables(const ScaledNetwork& scaled, const Split& split, const Part& part);

  // Each of these has a number for each state in a block.
  const double* features(Row inner_row) const { return &features_[(inner_row - first_inner_row) * width]; }
  // What the inner units add to the row's field.
  const double* pulls(Row summed_row) const { return &pulls_[(summed_row - first_summed_row) * width]; }
  // Within max_spread: exp of what they add to the log weight of the row's choice, less that of the first choice.
  const double* ratios(Row summed_row) const { return &ratios_[(summed_row - first_summed_row) * width]; }

  double temperature;
  std::vector<UnitInfo> outer;
  std::vector<UnitInfo> inner;
  std::vector<UnitInfo> summed;
  std::vector<Row> network_rows;
  Row first_inner_row = 0;
  Row first_summed_row = 0;
  std::size_t width = 1;
  std::uint64_t block_count = 1;

  model::Adjacency links;  // to later rows only
  std::vector<std::uint32_t> network_entries;

  // The inner units' weights among themselves, and the pulls that the ratios leave out.
  std::vector<double> base_logs;
  std::vector<double> base_factors;  // exp(base_logs - base_peak)
  double base_peak = 0;
  double base_spread = 0;
  std::vector<double> spreads;  // for each summed unit; infinite if it is gaussian
  std::vector<double> reaches;  // for each summed unit, the largest magnitude of a pull

 private:
  void arrange(const ScaledNetwork& scaled, const Split& split, const Part& part);
  void link(const ScaledNetwork& scaled, const Split& split);
  void tabulate_features();
  void tabulate_pulls();
  double tabulate_ratios(const UnitInfo& info);

  std::vector<double> features_;
  std::vector<double> pulls_;
  std::vector<double> ratios_;
};

}  // namespace nnp::inference
