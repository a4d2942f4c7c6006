#include "runtime/methods/optimise/blocks/diagram.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "runtime/base/interrupt.h"

namespace nnp::optimise {
namespace {

using model::Interval;

constexpr std::size_t most_outside = 16;
constexpr std::size_t most_tried_singly = 100;
// By a long sum, before equal nodes are merged.
constexpr std::size_t least_growth = 2;
constexpr std::size_t room_for_short_sums = 16;
constexpr float out_of_reach = std::numeric_limits<float>::infinity();

// Numbers 64-bit keys in the order in which they first come.
class Numbering {
 public:
  void restart(std::size_t most) {
    slots_.assign(std::bit_ceil(2 * most + 2), {});
    count_ = 0;
  }
  // With whether it is new.
  std::pair<std::int32_t, bool> number_of(std::uint64_t key) {
    for (std::size_t at = key * 0x9e3779b97f4a7c15 >> 32;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.number >= 0 && slot.key != key) continue;
      const bool is_new = slot.number < 0;
      if (is_new) slot = {key, count_++};
      return {slot.number, is_new};
    }
  }

 private:
  struct Slot {
    std::uint64_t key = 0;
    std::int32_t number = -1;
  };
  std::vector<Slot> slots_;
  std::int32_t count_ = 0;
};

}  // namespace

// While it is built, the diagram has a node at every level of every path.
class DiagramWriter {
 public:
  explicit DiagramWriter(std::uint32_t levels) : layers_(levels, {{0, 0}}) {}

  bool is_empty() const { return layers_.front().empty(); }
  std::size_t size() const {
    return std::transform_reduce(layers_.begin(), layers_.end(), std::size_t{0}, std::plus{}, std::ranges::size);
  }

  // Leaves only the paths within these limits. False, and nothing changes, if that takes too many nodes.
  bool restrict_to(std::span<const LimitedSum> sums, std::size_t most_nodes) {
    std::vector<Tracked> waiting;
    for (const LimitedSum& sum : sums) waiting.push_back(tracked(sum));
    std::ranges::stable_sort(waiting, std::greater{}, &Tracked::first);
    std::vector<Layer> made(layers_.size());
    Frontier frontier{.nodes = {0}};
    std::size_t size = 0;
    for (std::uint32_t level = 0; level < layers_.size(); ++level) {
      check_interrupt();
      const std::size_t carried = frontier.open.size();
      for (; !waiting.empty() && waiting.back().first == level; waiting.pop_back())
        frontier.open.push_back(std::move(waiting.back()));
      made[level] = advance(frontier, level, carried);
      size += made[level].size();
      // The levels to come are likely to be as wide as this one.
      if (size + made[level].size() * (layers_.size() - level - 1) / 4 > most_nodes) return false;
    }
    layers_ = std::move(made);
    merge_equal_nodes();
    return true;
  }

  Diagram finish(std::span<const LimitedSum> outside) const {
    Diagram diagram;
    diagram.nodes_.resize(2);
    diagram.level_of_.resize(2);
    diagram.ends_.resize(layers_.size());
    std::vector<std::uint32_t> below{Diagram::finish};
    for (std::uint32_t level = layers_.size(); level-- > 0;) {
      std::vector<std::uint32_t> here;
      const auto node_of = [&](std::int32_t child) { return child < 0 ? Diagram::dead_end : below[child]; };
      for (const auto [off, on] : layers_[level]) {
        here.push_back(on < 0 ? node_of(off) : diagram.nodes_.size());
        if (on >= 0) diagram.nodes_.push_back({node_of(off), node_of(on)});
      }
      diagram.ends_[level] = diagram.nodes_.size();
      diagram.level_of_.resize(diagram.nodes_.size(), level);
      below = std::move(here);
    }
    diagram.root_ = below.front();
    for (const LimitedSum& sum : outside) diagram.outside_.push_back(outside_of(diagram, sum));
    return diagram;
  }

 private:
  using Layer = std::vector<std::array<std::int32_t, 2>>;  // the next node when off and when on, or -1

  // A sum, with what it can still add at each node of the levels that it spans, and of the next.
  struct Tracked {
    std::uint32_t first = 0;
    Interval limits;
    std::vector<double> coefficients;
    std::vector<std::vector<Interval>> reach;
  };

  // The states at one level: an old node, and the value so far of each open sum.
  struct Frontier {
    std::vector<Tracked> open;
    std::vector<std::int32_t> nodes;
    std::vector<double> values;  // NaN once the rest cannot break the sum
  };

  Tracked tracked(const LimitedSum& sum) const {
    const std::uint32_t first = sum.terms.front().first;
    const std::uint32_t end = sum.terms.back().first + 1;
    Tracked made{first, sum.limits, std::vector<double>(end - first)};
    for (const auto& [level, coefficient] : sum.terms) made.coefficients[level - first] = coefficient;
    made.reach.resize(end - first + 1);
    made.reach.back().resize(end < layers_.size() ? layers_[end].size() : 1);
    for (std::uint32_t at = end - first; at-- > 0;) {
      for (const auto [off, on] : layers_[first + at]) {
        const Interval none{out_of_reach, -out_of_reach};
        const Interval a = off < 0 ? none : made.reach[at + 1][off];
        const Interval b =
            on < 0 ? none : made.reach[at + 1][on] + Interval{made.coefficients[at], made.coefficients[at]};
        made.reach[at].push_back({std::min(a.low, b.low), std::max(a.high, b.high)});
      }
    }
    return made;
  }

  // The first `carried` open sums have values, and the others begin here.
  Layer advance(Frontier& frontier, std::uint32_t level, std::size_t carried) {
    const auto ends_here = [&](const Tracked& sum) { return level + 1 - sum.first == sum.coefficients.size(); };
    Layer layer(frontier.nodes.size(), {-1, -1});
    Frontier next;
    numbering_.restart(2 * layer.size());
    for (std::size_t state = 0; state < layer.size(); ++state) {
      for (const int choice : {0, 1}) {
        const std::int32_t node = layers_[level][frontier.nodes[state]][choice];
        const std::size_t start = next.values.size();
        // States are told apart by a hash. A clash would only spoil a search whose answers are checked.
        auto hash = static_cast<std::uint64_t>(node);
        bool is_alive = node >= 0;
        for (std::size_t index = 0; is_alive && index < frontier.open.size(); ++index) {
          const Tracked& sum = frontier.open[index];
          double value = index < carried ? frontier.values[state * carried + index] : 0;
          value += choice * sum.coefficients[level - sum.first];
          const Interval ends = sum.reach[level + 1 - sum.first][node] + Interval{value, value};
          is_alive = std::isnan(value) || (ends.low <= sum.limits.high && ends.high >= sum.limits.low);
          if (ends_here(sum)) continue;
          if (ends.low >= sum.limits.low && ends.high <= sum.limits.high)
            value = std::numeric_limits<double>::quiet_NaN();
          next.values.push_back(value);
          hash = (std::rotl(hash, 23) ^ std::bit_cast<std::uint64_t>(value) ^ (hash >> 7)) * 0xd6e8feb86659fd93;
          hash ^= hash >> 32;
        }
        const auto [number, is_new] = is_alive ? numbering_.number_of(hash) : std::pair(-1, false);
        layer[state][choice] = number;
        is_new ? next.nodes.push_back(node) : next.values.resize(start);
      }
    }
    std::erase_if(frontier.open, ends_here);
    next.open = std::move(frontier.open);
    frontier = std::move(next);
    return layer;
  }

  void merge_equal_nodes() {
    std::vector<std::int32_t> below{0};
    for (std::size_t level = layers_.size(); level-- > 0;) {
      std::vector<std::int32_t> here;
      Layer merged;
      numbering_.restart(layers_[level].size());
      for (std::array<std::int32_t, 2> node : layers_[level]) {
        for (std::int32_t& child : node) child = child < 0 ? child : below[child];
        const bool is_alive = node[0] >= 0 || node[1] >= 0;
        const auto [number, is_new] =
            is_alive ? numbering_.number_of(std::bit_cast<std::uint64_t>(node)) : std::pair(-1, false);
        here.push_back(number);
        if (is_new) merged.push_back(node);
      }
      layers_[level] = std::move(merged);
      below = std::move(here);
    }
  }

  Diagram::Outside outside_of(const Diagram& diagram, const LimitedSum& sum) const {
    Diagram::Outside made{std::vector<float>(layers_.size()),
                          static_cast<float>(sum.limits.low),
                          static_cast<float>(sum.limits.high),
                          {{out_of_reach, -out_of_reach}, {0, 0}}};
    for (const auto& [level, coefficient] : sum.terms) made.coefficients[level] = static_cast<float>(coefficient);
    for (std::size_t node = 2; node < diagram.size(); ++node) {
      const auto off = made.reach[diagram.nodes_[node].off];
      const auto on = made.reach[diagram.nodes_[node].on];
      const float own = made.coefficients[diagram.level_of_[node]];
      made.reach.emplace_back(std::min(off.first, on.first + own), std::max(off.second, on.second + own));
    }
    return made;
  }

  std::vector<Layer> layers_;
  Numbering numbering_;
};

// Depth first, the side with the shorter way to the finish first.
class PathSearch {
 public:
  PathSearch(const Diagram& diagram, std::span<const float> prices, std::span<float> multipliers,
             std::vector<float>& distances)
      : diagram_(diagram),
        prices_(prices),
        multipliers_(multipliers),
        priced_(prices.begin(), prices.end()),
        distances_(distances) {
    for (std::size_t index = 0; index < multipliers.size(); ++index) {
      const Diagram::Outside& sum = diagram.outside_[index];
      const float multiplier = multipliers[index];
      if (multiplier != 0) refund_ += multiplier * (multiplier > 0 ? sum.high : sum.low);
      for (std::size_t level = 0; level < priced_.size(); ++level)
        priced_[level] += multiplier * sum.coefficients[level];
    }
    measure_distances();
  }

  std::optional<Diagram::Path> run(float bar) && {
    bar_ = bar;
    descend(diagram_.root_, -refund_, 0, {});
    if (!multipliers_.empty()) adjust_multipliers();
    return std::move(best_);
  }

 private:
  using Sums = std::array<float, most_outside>;

  void measure_distances() {
    distances_.resize(std::max(distances_.size(), diagram_.size()));
    float* const distances = distances_.data();
    const Diagram::Node* const nodes = diagram_.nodes_.data();
    distances[Diagram::dead_end] = out_of_reach;
    distances[Diagram::finish] = 0;
    std::uint32_t node = 2;
    for (std::size_t level = priced_.size(); level-- > 0;) {
      const float price = priced_[level];
      for (const std::uint32_t end = diagram_.ends_[level]; node < end; ++node)
        distances[node] = std::min(distances[nodes[node].off], distances[nodes[node].on] + price);
    }
  }

  bool is_on_shorter(std::uint32_t node) const {
    const auto [off, on] = diagram_.nodes_[node];
    return distances_[on] + priced_[diagram_.level_of_[node]] < distances_[off];
  }

  // `bound` is the cost so far with the multipliers' prices, which no path within the limits falls below.
  void descend(std::uint32_t node, float bound, float cost, const Sums& sums) {
    if (bound + distances_[node] >= bar_ || steps_ > steps_for_each_level * prices_.size()) return;
    ++steps_;
    for (std::size_t index = 0; index < multipliers_.size(); ++index) {
      const Diagram::Outside& sum = diagram_.outside_[index];
      if (sums[index] + sum.reach[node].first > sum.high || sums[index] + sum.reach[node].second < sum.low) return;
    }
    if (node == Diagram::finish) {
      if (cost < bar_) best_ = path_;
      bar_ = multipliers_.empty() ? -out_of_reach : std::min(bar_, cost);
      return;
    }
    const std::uint32_t level = diagram_.level_of_[node];
    const bool on_first = is_on_shorter(node);
    if (!on_first) descend(diagram_.nodes_[node].off, bound, cost, sums);
    path_.push_back(level);
    descend(diagram_.nodes_[node].on, bound + priced_[level], cost + prices_[level], with_level(sums, level));
    path_.pop_back();
    if (on_first) descend(diagram_.nodes_[node].off, bound, cost, sums);
  }

  Sums with_level(Sums sums, std::uint32_t level) const {
    for (std::size_t index = 0; index < multipliers_.size(); ++index)
      sums[index] += diagram_.outside_[index].coefficients[level];
    return sums;
  }

  // Polyak's step, along how far the shortest path is from the limits.
  void adjust_multipliers() {
    Sums slopes{};
    for (std::uint32_t node = diagram_.root_; node > Diagram::finish;) {
      const bool is_on = is_on_shorter(node);
      if (is_on) slopes = with_level(slopes, diagram_.level_of_[node]);
      node = is_on ? diagram_.nodes_[node].on : diagram_.nodes_[node].off;
    }
    float square = 0;
    for (std::size_t index = 0; index < multipliers_.size(); ++index) {
      const Diagram::Outside& sum = diagram_.outside_[index];
      float limit = std::clamp(slopes[index], sum.low, sum.high);
      if (multipliers_[index] != 0) limit = multipliers_[index] > 0 ? sum.high : sum.low;
      slopes[index] -= limit;
      square += slopes[index] * slopes[index];
    }
    float gap = bar_ - (distances_[diagram_.root_] - refund_);
    // Until some path is known, the gap is guessed.
    if (std::isinf(gap)) gap = std::ranges::max(prices_) - std::ranges::min(prices_);
    if (square == 0 || gap <= 0) return;
    for (std::size_t index = 0; index < multipliers_.size(); ++index) {
      const float moved = multipliers_[index] + step_share * gap / square * slopes[index];
      multipliers_[index] = moved * multipliers_[index] < 0 ? 0 : moved;
    }
  }

  static constexpr std::size_t steps_for_each_level = 8;
  static constexpr float step_share = 0.5;

  const Diagram& diagram_;
  std::span<const float> prices_;
  std::span<float> multipliers_;
  std::vector<float> priced_;
  std::vector<float>& distances_;
  float refund_ = 0;
  float bar_ = 0;
  std::size_t steps_ = 0;
  Diagram::Path path_;
  std::optional<Diagram::Path> best_;
};

std::optional<Diagram> Diagram::of(std::uint32_t levels, std::vector<LimitedSum> sums, std::size_t most_nodes) {
  const auto span_of = [](const LimitedSum& sum) { return sum.terms.back().first - sum.terms.front().first + 1; };
  std::ranges::stable_sort(sums, {}, span_of);
  std::span left(sums);
  DiagramWriter writer(levels);
  // What the shortest sums rule out lets the next ones be settled sooner, and so with fewer states.
  while (!left.empty() && !writer.is_empty()) {
    const std::uint32_t longest = std::min(2 * span_of(left[0]) + 4, levels / 2);
    const std::span tier(left.begin(), std::ranges::upper_bound(left, longest, {}, span_of));
    if (tier.empty() || !writer.restrict_to(tier, room_for_short_sums * most_nodes)) break;
    left = left.subspan(tier.size());
  }
  if (left.size() > most_tried_singly) return {};
  // Multipliers do worst on sums of few terms, and on those that are limited on both sides.
  std::ranges::stable_sort(left, {}, [](const LimitedSum& sum) {
    return std::pair(std::isinf(sum.limits.high - sum.limits.low), sum.terms.size());
  });
  std::vector<LimitedSum> outside;
  for (const LimitedSum& sum : left) {
    if (!writer.is_empty() && (least_growth * writer.size() > most_nodes || !writer.restrict_to({&sum, 1}, most_nodes)))
      outside.push_back(sum);
    if (outside.size() > most_outside) return {};
  }
  if (writer.is_empty()) return {};
  return writer.finish(outside);
}

std::optional<Diagram::Path> Diagram::cheapest(std::span<const float> prices, float bar, std::span<float> multipliers,
                                               std::vector<float>& distances) const {
  return PathSearch(*this, prices, multipliers, distances).run(bar);
}

}  // namespace nnp::optimise
