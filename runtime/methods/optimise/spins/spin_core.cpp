#include "runtime/methods/optimise/spins/spin_core.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "runtime/base/interrupt.h"

namespace nnp::optimise {
namespace {

using model::Edge;
using Removal = SpinCore::Removal;

// Spins and their couplings. The last spin is always up, and is never removed.
class SpinGraph {
 public:
  explicit SpinGraph(std::size_t spins)
      : links_(spins + 1), degrees_(spins + 1), removed_(spins + 1), indexed_(spins + 1) {}

  Row ground() const { return links_.size() - 1; }
  bool is_removed(Row row) const { return removed_[row]; }

  // The two must not be joined yet.
  void join(Row a, Row b, double weight) {
    if (weight == 0) return;
    for (const Row row : {a, b}) {
      links_[row].push_back(edges.size());
      ++degrees_[row];
    }
    if (indexed_[a] || indexed_[b]) index_[key_of(a, b)] = edges.size();
    edges.push_back({std::min(a, b), std::max(a, b), weight});
  }

  // Spins of the lowest degree go first, as they add the least.
  void remove_loose_spins(std::vector<Removal>& removals) {
    for (std::size_t limit = 1; limit <= SpinCore::most_couplings; ++limit) {
      std::vector<Row> waiting;
      for (Row row = ground(); row-- > 0;) waiting.push_back(row);
      while (!waiting.empty()) {
        const Row row = waiting.back();
        waiting.pop_back();
        if (row == ground() || removed_[row] || degrees_[row] > limit) continue;
        check_interrupt();
        const Removal& removal = removals.emplace_back(remove(row));
        waiting.insert(waiting.end(), removal.neighbours.begin(), removal.neighbours.end());
      }
    }
  }

  // A spin follows a coupling that outweighs all its others together, so it becomes one with the spin at the other end.
  // That undoes the chains of an embedded problem, and fixes a spin whose bias decides it.
  void contract_stiff_couplings(std::vector<Removal>& removals) {
    constexpr int most_looks = 8;  // at one spin, as a hub takes long
    std::vector<std::uint8_t> looks(ground());
    std::vector<Row> waiting(ground());
    std::iota(waiting.begin(), waiting.end(), 0);
    for (std::size_t next = 0; next < waiting.size(); ++next) {
      const Row row = waiting[next];
      if (row == ground() || removed_[row] || degrees_[row] == 0 || looks[row] == most_looks) continue;
      check_interrupt();
      ++looks[row];
      const auto size_of = [&](std::uint32_t link) { return std::abs(edges[link].weight); };
      const std::uint32_t stiffest = std::ranges::max(links_[row], {}, size_of);
      double others = 0;
      for (const std::uint32_t link : links_[row]) others += link == stiffest ? 0 : size_of(link);
      if (size_of(stiffest) < others) continue;

      const auto other_end = [&](const Edge& edge) { return edge.from == row ? edge.to : edge.from; };
      const Row leader = other_end(edges[stiffest]);
      const double tie = edges[stiffest].weight;
      removals.push_back({row, {leader, ground(), ground()}, {tie}});
      removed_[row] = true;
      offset -= std::abs(tie);
      for (const std::uint32_t link : std::exchange(links_[row], {})) {
        const Edge edge = edges[link];
        if (edge.weight == 0) continue;
        drop(edges[link]);
        if (link != stiffest) add(leader, other_end(edge), tie > 0 ? edge.weight : -edge.weight);
        waiting.push_back(other_end(edge));
      }
    }
  }

  double offset = 0;
  std::vector<Edge> edges;  // with a weight of zero once they are gone

 private:
  void drop(Edge& edge) {
    edge.weight = 0;
    --degrees_[edge.from];
    --degrees_[edge.to];
  }

  static std::uint64_t key_of(Row a, Row b) { return std::uint64_t{std::min(a, b)} << 32 | std::max(a, b); }

  // A short list is searched. A hub's is indexed, as each of its neighbours may ask for one of its edges.
  Edge* find_edge(Row a, Row b) {
    constexpr std::size_t longest_search = 32;
    const Row row = links_[a].size() < links_[b].size() ? a : b;
    if (!indexed_[row]) {
      indexed_[row] = links_[row].size() > longest_search;
      for (const std::uint32_t link : links_[row]) {
        Edge& edge = edges[link];
        if (edge.weight == 0) continue;
        if (indexed_[row]) {
          index_[key_of(edge.from, edge.to)] = link;
        } else if (key_of(edge.from, edge.to) == key_of(a, b)) {
          return &edge;
        }
      }
    }
    const auto found = index_.find(key_of(a, b));
    return found == index_.end() || edges[found->second].weight == 0 ? nullptr : &edges[found->second];
  }

  void add(Row a, Row b, double weight) {
    if (weight == 0) return;
    Edge* const edge = find_edge(a, b);
    if (!edge) return join(a, b, weight);
    edge->weight += weight;
    if (edge->weight == 0) drop(*edge);
  }

  // At its best the spin adds -|a x + b y + c z|, which is a constant and a coupling for each pair of x, y and z.
  Removal remove(Row row) {
    Removal removal{.row = row, .neighbours = {ground(), ground(), ground()}};
    std::size_t count = 0;
    for (const std::uint32_t link : std::exchange(links_[row], {})) {
      Edge& edge = edges[link];
      if (edge.weight == 0) continue;
      removal.neighbours[count] = edge.from == row ? edge.to : edge.from;
      removal.weights[count++] = edge.weight;
      drop(edge);
    }
    removed_[row] = true;
    const auto [a, b, c] = removal.weights;
    const auto [x, y, z] = removal.neighbours;
    const double alike = std::abs(a + b + c);
    const double x_apart = std::abs(b + c - a);
    const double y_apart = std::abs(a + c - b);
    const double z_apart = std::abs(a + b - c);
    offset -= (alike + x_apart + y_apart + z_apart) / 4;
    if (count >= 2) add(x, y, (alike + z_apart - x_apart - y_apart) / 4);
    if (count == 3) add(x, z, (alike + y_apart - x_apart - z_apart) / 4);
    if (count == 3) add(y, z, (alike + x_apart - y_apart - z_apart) / 4);
    return removal;
  }

  std::vector<std::vector<std::uint32_t>> links_;  // each spin's edges
  std::vector<std::uint32_t> degrees_;
  std::vector<bool> removed_;
  std::vector<bool> indexed_;
  std::unordered_map<std::uint64_t, std::uint32_t> index_;  // the edges of the indexed spins
};

// A binary unit is (1 + spin) / 2.
SpinGraph as_spins(const model::Network& network, const std::vector<bool>& is_binary) {
  const auto slope = [&](Row row) { return is_binary[row] ? 0.5 : 1; };
  const auto middle = [&](Row row) { return 1 - slope(row); };
  SpinGraph graph(network.row_count());
  graph.offset = network.offset;
  std::vector<double> biases = network.biases;
  model::for_each_connection(network, [&](Row from, Row to, double weight) {
    graph.join(from, to, weight * slope(from) * slope(to));
    biases[from] += weight * middle(to);
    biases[to] += weight * middle(from);
    graph.offset -= weight * middle(from) * middle(to);
  });
  for (Row row = 0; row < network.row_count(); ++row) {
    graph.join(row, graph.ground(), biases[row] * slope(row));
    graph.offset -= network.biases[row] * middle(row);
  }
  return graph;
}

}  // namespace

SpinCore::SpinCore(const model::Network& whole, bool removes) {
  for (const model::Group& group : whole.groups)
    is_binary_.resize(group.rows.end, group.domain == model::Domain::binary);
  SpinGraph graph = as_spins(whole, is_binary_);
  if (removes) graph.remove_loose_spins(removals_);
  const std::size_t loose = removals_.size();
  if (removes) graph.contract_stiff_couplings(removals_);
  if (removals_.size() > loose) graph.remove_loose_spins(removals_);

  std::vector<Row> renumbered(whole.row_count());
  for (Row row = 0; row < whole.row_count(); ++row) {
    renumbered[row] = core_rows_.size();
    if (!graph.is_removed(row)) core_rows_.push_back(row);
  }
  core_.add_group(
      {.domain = model::Domain::spin, .dimensions = {{.size = static_cast<std::uint32_t>(core_rows_.size())}}});
  core_.offset = graph.offset;
  for (const Edge& edge : graph.edges) {
    if (edge.weight == 0) continue;
    if (edge.to == graph.ground()) {
      core_.biases[renumbered[edge.from]] = edge.weight;
    } else {
      core_.edges.push_back({renumbered[edge.from], renumbered[edge.to], edge.weight});
    }
  }
  const auto ends = [](const Edge& edge) { return std::pair(edge.from, edge.to); };
  if (!std::ranges::is_sorted(core_.edges, {}, ends)) std::ranges::sort(core_.edges, {}, ends);
}

Features SpinCore::core_spins(const Features& whole) const {
  Features spins;
  for (const Row row : core_rows_) spins.push_back(whole[row] > 0 ? 1 : -1);
  return spins;
}

std::vector<double> SpinCore::whole_state(const Features& core_spins) const {
  std::vector<double> state(is_binary_.size() + 1, 1);
  for (std::size_t index = 0; index < core_rows_.size(); ++index) state[core_rows_[index]] = core_spins[index];
  for (std::size_t left = removals_.size(); left > 0; --left) {
    const Removal& removal = removals_[left - 1];
    double field = 0;
    for (std::size_t at = 0; at < most_couplings; ++at) field += removal.weights[at] * state[removal.neighbours[at]];
    state[removal.row] = field > 0 ? 1 : -1;
  }
  state.pop_back();
  for (std::size_t row = 0; row < state.size(); ++row) {
    if (is_binary_[row]) state[row] = (1 + state[row]) / 2;
  }
  return state;
}

}  // namespace nnp::optimise
