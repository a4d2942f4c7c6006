#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/model/analysis/analysis.h"
#include "compiler/model/network.h"
#include "runtime/base/array.h"

namespace nnp::inference {

using model::Domain;
using model::Row;
using model::Unit;

// A unit, in the form that sums need. Each choice of a unit that is not gaussian gives one of its rows a feature.
struct UnitInfo {
  Domain domain = Domain::binary;
  Row first_row = 0;
  std::span<const double> values;  // for each choice

  bool is_gaussian() const { return domain == Domain::gaussian; }
  bool is_categorical() const { return domain == Domain::categorical; }
  std::uint32_t choice_count() const { return values.size(); }
  std::uint32_t row_count() const { return is_categorical() ? values.size() : 1; }
  Row end_row() const { return first_row + row_count(); }

  Row row(std::uint32_t choice) const { return first_row + (is_categorical() ? choice : 0); }
  double feature(std::uint32_t choice) const { return is_categorical() ? 1 : values[choice]; }
  Row row_of_value(double value) const;
  double feature_of_value(double value) const { return is_categorical() ? 1 : value; }

  // In these, `fields` and `means` hold the unit's own rows, and the fields are divided by the temperature.
  // The log of the sum, or integral, of the unit's Boltzmann factor.
  double log_sum(const double* fields, double temperature) const;
  // The expected features.
  void expect(const double* fields, double temperature, double* means) const;
  double expected_value(const double* means) const;
};

// They refer to the network's groups.
std::vector<UnitInfo> unit_infos(const model::Network& network);

// Refuses constraints and higher terms, for a method that knows only biases and weights.
void check_pairwise(const model::Network& network, std::string_view method);
// Refuses a network without an energy, and a temperature at which its distribution does not exist.
void check_distribution(const model::Network& network, double temperature);

// A network at a temperature, which its biases and weights are divided by. Sums over it leave out its offset.
struct ScaledNetwork {
  ScaledNetwork(const model::Analysis& analysis, double at_temperature);
  // At a temperature of 1, and with links for the connections whose weights are still to be learned.
  struct EveryConnection {};
  ScaledNetwork(const model::Network& source, EveryConnection);
  ScaledNetwork(const ScaledNetwork&) = delete;
  ScaledNetwork& operator=(const ScaledNetwork&) = delete;

  // Calls visit(entry) for the links of all the unit's rows.
  template <typename Visit>
  void for_each_link(Unit unit, const Visit& visit) const {
    const std::uint32_t end = links.starts[infos[unit].end_row()];
    for (std::uint32_t entry = links.starts[infos[unit].first_row]; entry < end; ++entry) visit(entry);
  }
  Unit unit_across(std::uint32_t entry) const { return unit_of_row[links.neighbours[entry]]; }

  // A state with the values of one row of data, [rows, visible units], and `?` for the hidden units.
  std::vector<double> state_from(const Array& data, std::size_t row) const;

  // With EveryConnection.
  std::span<double> own_weights() { return own_links_->weights; }

 private:
  ScaledNetwork(const model::Network& source, double at_temperature, std::optional<model::Adjacency> own,
                const model::Analysis* shared);

  std::optional<model::Adjacency> own_links_;

 public:
  const model::Network& network;
  double temperature;
  std::vector<UnitInfo> infos;
  std::vector<Unit> unit_of_row;
  std::vector<Unit> visible;
  std::vector<double> biases;
  const model::Adjacency& links;
};

// Adds `factor` times the row's weights to the fields of its neighbours.
void add_weights(const model::Adjacency& links, Row row, double factor, double* fields);

}  // namespace nnp::inference
