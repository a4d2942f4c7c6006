#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/methods/inference/part_tables.h"

namespace nnp::inference {

// Steps through the blocks of a part, and weighs the states in each with the summed units summed out.
class BlockWalk {
 public:
  // `fields` is for each of the network's rows: its bias, and what the known units add.
  BlockWalk(const PartTables& tables, std::span<const double> fields, std::uint64_t first_block);

  void next();
  // The choice of each outer unit.
  std::span<const std::uint32_t> choices() const { return choices_; }

  // Whether the block is sure to be lost in rounding beside a sum with this log. That is common at low temperatures,
  // which are also where weighing is slow, and only there is it worth looking.
  bool is_negligible_beside(double log_sum);
  // Fills weights(). A state's Boltzmann factor is its weight times exp of the result.
  double weigh();
  std::span<double> weights() { return weights_; }
  // The expected features of a summed unit in each state of the block, as [its rows, width].
  std::span<double> expect(std::size_t summed_index);

 private:
  // With what the outer units before `level` add.
  double* fields_at(std::size_t level) { return &field_levels_[level * tables_.network_rows.size()]; }
  const double* fields() { return fields_at(choices_.size()); }
  void descend_from(std::size_t level);

  void weigh_inner_units();
  void multiply_by(const UnitInfo& info);
  void add_logs_of(const UnitInfo& info);
  void move_weights_to_logs();
  void move_logs_to_weights();
  // Fills shares_ with the factor of each choice over the largest, and gives the log of the largest.
  double share_out(const UnitInfo& info);
  // Fills shares_ with the unit's fields in one state of the block.
  const double* fields_in(std::size_t state, const UnitInfo& info);

  const PartTables& tables_;
  std::vector<std::uint32_t> choices_;
  std::vector<double> field_levels_;
  std::vector<double> log_levels_;  // the log weight of the outer units before each level

  // While a block is weighed, a state's factor is exp(scale_ + logs_) * weights_, and |log weights_| <= spread_.
  double scale_ = 0;
  double spread_ = 0;
  bool has_logs_ = false;
  std::vector<double> logs_;
  std::vector<double> weights_;

  std::vector<double> shares_;
  std::vector<double> scratch_;
};

}  // namespace nnp::inference
