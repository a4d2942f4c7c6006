#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "compiler/model/algebra.h"
#include "compiler/model/network.h"

namespace nnp::model {

// The weights of one statement, from each of its sources to each of its targets.
struct Weights {
  enum class Form { to_be_learned, uniform, matrix };

  Form form = Form::to_be_learned;
  double uniform = 0;
  std::function<double(std::size_t source, std::size_t target)> matrix;

  double at(std::size_t source, std::size_t target) const {
    return form == Form::matrix ? matrix(source, target) : uniform;
  }
};

// Collects what a network's statements say, in any order and with repeats, and brings it to the normal form.
// Connections between two whole groups go into a dense block, and all others into the list of edges.
class NetworkBuilder {
 public:
  NetworkBuilder(std::string name, Poll poll);
  // Goes on from a finished symmetric network.
  NetworkBuilder(Network network, Poll poll);

  // The network so far. Only its groups are complete.
  std::shared_ptr<const Network> network() const { return network_; }

  const Group& add_group(Group group) { return network_->add_group(std::move(group)); }
  void add_bias(Row row, double bias);
  // A pair that appears both ways round is joined once, and no unit is joined to itself.
  void connect(std::span<const Row> sources, std::span<const Row> targets, const Weights& weights);
  // Of two different rows of units that are not gaussian.
  void add_edge(Row a, Row b, double weight);
  void add_arcs(std::span<const Row> sources, std::span<const Row> targets, const Weights& weights);
  void inhibit(std::span<const Row> sources, std::span<const Row> targets);
  // The first objective decides whether the network is said to maximize.
  void add_objective(const Sum& objective, bool maximizes);
  // Its like terms must have been gathered.
  void add_constraint(Constraint constraint);
  // Of two categorical units with the same values.
  void require_unequal(std::string name, Unit first, Unit second);
  // Adds them to the energy as a weight for each cell.
  void add_weights_of(std::span<const TableTerm> tables);

  std::shared_ptr<const Network> finish();

 private:
  struct Run;
  class Pairing;

  std::vector<Run> runs_of(std::span<const Row> rows) const;
  void connect_runs(const Run& sources, const Run& targets, const Pairing& pairing);
  DenseBlock& block_between(const Group& first, const Group& second);
  void check_ends_of_arcs(std::span<const Row> sources, std::span<const Row> targets);
  void use_symmetric();
  void check_finite(const Expression& expression) const;
  void finish_blocks();

  std::shared_ptr<Network> network_;
  Poll poll_;
  std::map<std::pair<Row, Row>, DenseBlock> blocks_;  // by their first row and column
  bool is_symmetric_ = false;
  bool is_directed_ = false;
  bool has_objective_ = false;
};

// For the methods that need each weight or term by itself: the same network, with the powers and products that were
// kept as written multiplied out. An `abs`, a minimum or a maximum stays, and so does all of the sum that it is in.
std::shared_ptr<const Network> multiplied_out(const std::shared_ptr<const Network>& network, Poll poll);

// The same, but only if that leaves nothing but biases and weights, and no unit is an integer.
std::shared_ptr<const Network> as_pairs_if_possible(const std::shared_ptr<const Network>& network, Poll poll);

}  // namespace nnp::model
