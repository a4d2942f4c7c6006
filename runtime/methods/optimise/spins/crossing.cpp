// Houdayer and Martin's genetic renormalisation (2001). Neighbouring spins that lie the same way to each other in a few
// good states become one spin. That smaller problem has all those states and all their mixtures, and a flip in it
// turns a whole cluster, so annealing it finds what annealing the whole would not.

#include "runtime/methods/optimise/spins/crossing.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/methods/optimise/spins/lanes.h"
#include "runtime/methods/optimise/spins/spin_core.h"

namespace nnp::optimise {
namespace {

// A spin for each cluster, which is up where the cluster is as in the first parent.
class Contraction {
 public:
  Contraction(const model::Analysis& whole, std::span<const Finding* const> parents)
      : first_(parents.front()->features), cluster_of_(first_.size(), model::no_index) {
    std::vector<std::uint64_t> patterns(first_.size());
    for (const Finding* parent : parents) {
      for (Row row = 0; row < first_.size(); ++row)
        patterns[row] = patterns[row] << 1 | std::uint64_t{parent->features[row] != first_[row]};
    }
    const model::Adjacency& adjacency = whole.adjacency();
    std::vector<Row> members;
    std::vector<double> weights;  // from the latest cluster to each earlier one
    std::vector<Row> touched;
    std::vector<double> biases;
    for (Row seed = 0; seed < first_.size(); ++seed) {
      if (cluster_of_[seed] != model::no_index) continue;
      const Row cluster = cluster_of_[seed] = biases.size();
      biases.push_back(0);
      weights.push_back(0);
      members.assign(1, seed);
      for (std::size_t next = 0; next < members.size(); ++next) {
        const Row row = members[next];
        biases.back() += whole.network.biases[row] * first_[row];
        for (std::uint32_t entry = adjacency.starts[row]; entry < adjacency.starts[row + 1]; ++entry) {
          const Row other = adjacency.neighbours[entry];
          if (cluster_of_[other] < cluster) {
            touched.push_back(cluster_of_[other]);
            weights[touched.back()] += adjacency.weights[entry] * first_[row] * first_[other];
          } else if (cluster_of_[other] == model::no_index && patterns[other] == patterns[row]) {
            cluster_of_[other] = cluster;
            members.push_back(other);
          }
        }
      }
      for (const Row other : touched) {
        if (const double weight = std::exchange(weights[other], 0); weight != 0)
          network_.edges.push_back({other, cluster, weight});
      }
      touched.clear();
    }
    std::ranges::stable_sort(network_.edges, {}, &model::Edge::from);
    network_.add_group({.domain = model::Domain::spin, .dimensions = {{static_cast<std::uint32_t>(biases.size())}}});
    network_.biases = std::move(biases);
  }

  const model::Network& network() const { return network_; }

  Features whole_of(std::span<const double> clusters) const {
    Features spins = first_;
    for (Row row = 0; row < spins.size(); ++row)
      spins[row] = static_cast<std::int8_t>(spins[row] * clusters[cluster_of_[row]]);
    return spins;
  }

 private:
  const Features& first_;
  std::vector<Row> cluster_of_;
  model::Network network_;
};

}  // namespace

Offspring cross(const Landscape& landscape, std::span<const Finding* const> parents, std::uint64_t sweeps,
                std::uint64_t seed, const Stops& stops) {
  const Contraction contraction(landscape.energy.analysis, parents);
  const SpinCore core(contraction.network());
  Offspring offspring{.spins = core.network().row_count()};
  Features found;
  if (offspring.spins > 0) {
    const model::Analysis analysis(core.network(), check_interrupt);
    const Landscape smaller(analysis, landscape.program.context);
    const Lanes lanes(smaller);
    Pace pace(sweeps, stops);
    pace.set_goal(std::numeric_limits<Amount>::min());
    found = lanes.gather(lanes.anneal(seed, pace), stops).features;
    offspring.work = static_cast<double>(sweeps) * lanes.work_per_sweep();
  }
  offspring.finding = landscape.finding_at(contraction.whole_of(core.whole_state(found)));
  return offspring;
}

}  // namespace nnp::optimise
