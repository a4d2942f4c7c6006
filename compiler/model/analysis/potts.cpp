#include "compiler/model/analysis/potts.h"

#include <algorithm>

#include "compiler/model/rows.h"

namespace nnp::model {
namespace {

// A feature is its middle, plus or minus half its span.
Potts from_two_valued(const Network& network, Poll poll) {
  const std::vector<double> off = off_values_of(network);
  Potts potts{.couplings = adjacency_of(network, poll)};
  Adjacency& lists = potts.couplings;
  for (Row row = 0; row < off.size(); ++row) {
    double field = network.biases[row];
    for (std::uint32_t entry = lists.starts[row]; entry < lists.starts[row + 1]; ++entry) {
      const double others_off = off[lists.neighbours[entry]];
      field += lists.weights[entry] * ((1 + others_off) / 2);
      lists.weights[entry] *= (1 - off[row]) * (1 - others_off) / 2;
    }
    potts.biases.insert(potts.biases.end(), {0, field * (1 - off[row])});
  }
  return potts;
}

std::optional<Potts> from_categorical(const Network& network, std::uint32_t size, Poll poll) {
  bool joins_equal_places = true;
  for_each_connection(network, [&](Row from, Row to, double weight) {
    joins_equal_places = joins_equal_places && (weight == 0 || from % size == to % size);
  });
  if (!joins_equal_places) return std::nullopt;

  const Adjacency rows = adjacency_of(network, poll);
  Potts potts{size, {{0}}, network.biases};
  for (Row first = 0; first < network.row_count(); first += size) {
    const std::uint32_t degree = rows.degree(first);
    for (Row place = 1; place < size; ++place) {
      if (rows.degree(first + place) != degree) return std::nullopt;
    }
    for (std::uint32_t entry = rows.starts[first]; entry < rows.starts[first + 1]; ++entry) {
      for (Row place = 1; place < size; ++place) {
        const std::uint32_t alike = entry + place * degree;
        if (rows.neighbours[alike] != rows.neighbours[entry] + place || rows.weights[alike] != rows.weights[entry])
          return std::nullopt;
      }
      potts.couplings.neighbours.push_back(rows.neighbours[entry] / size);
      potts.couplings.weights.push_back(rows.weights[entry]);
    }
    potts.couplings.starts.push_back(potts.couplings.neighbours.size());
  }
  return potts;
}

}  // namespace

bool Potts::has_biases() const {
  return std::ranges::any_of(biases, [](double bias) { return bias != 0; });
}

std::optional<Potts> find_potts(const Network& network, Poll poll) {
  if (network.is_directed()) return std::nullopt;
  if (network.is_two_valued()) return from_two_valued(network, poll);
  const std::uint32_t size = network.groups.front().rows_per_unit();
  const auto fits = [&](const Group& group) {
    return group.domain == Domain::categorical && group.values.size() == size;
  };
  // Kernels hold the sum of two places in 16 bits.
  if (size > INT16_MAX / 2 || !std::ranges::all_of(network.groups, fits)) return std::nullopt;
  return from_categorical(network, size, poll);
}

}  // namespace nnp::model
