#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler/model/analysis/interval.h"

namespace nnp::optimise {

// A limit on a sum over choices that are on or off. The choices are numbered by level.
struct LimitedSum {
  std::vector<std::pair<std::uint32_t, double>> terms;  // by rising level
  model::Interval limits;
};

// All the ways to make some choices within their limits, as the paths of a zero-suppressed decision diagram (Minato,
// 1993). So the cheapest way, at any prices, is a shortest path. Long sums that would make the diagram too large stay
// outside it, and are met by Lagrange multipliers and a short enumeration (Carlyle, Royset and Wood, 2008).
class Diagram {
 public:
  // There is none if no way is open, or if even the short sums need more nodes than that.
  static std::optional<Diagram> of(std::uint32_t levels, std::vector<LimitedSum> sums, std::size_t most_nodes);

  std::size_t size() const { return nodes_.size(); }
  std::size_t outside_count() const { return outside_.size(); }

  using Path = std::vector<std::uint32_t>;  // the levels that are on

  // Looks for a path that costs less than the bar. `multipliers` has one for each sum outside, and is kept from call to
  // call. `distances` is scratch.
  std::optional<Path> cheapest(std::span<const float> prices, float bar, std::span<float> multipliers,
                               std::vector<float>& distances) const;

 private:
  friend class DiagramWriter;
  friend class PathSearch;

  struct Node {
    std::uint32_t off = 0;
    std::uint32_t on = 0;
  };
  struct Outside {
    std::vector<float> coefficients;  // for each level
    float low = 0;
    float high = 0;
    std::vector<std::pair<float, float>> reach;  // the least and the most that is still to come at each node
  };

  static constexpr std::uint32_t dead_end = 0;
  static constexpr std::uint32_t finish = 1;

  std::vector<Node> nodes_;  // from the last level to the first
  std::vector<std::uint32_t> level_of_;
  std::vector<std::uint32_t> ends_;  // of each level's nodes
  std::uint32_t root_ = dead_end;
  std::vector<Outside> outside_;
};

}  // namespace nnp::optimise
