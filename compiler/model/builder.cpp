#include "compiler/model/builder.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "compiler/diagnostics/error.h"
#include "compiler/model/shorthand.h"

namespace nnp::model {
namespace {

constexpr double max_edges = 1e8;
constexpr double max_block_cells = 4e8;
// A block with fewer of its cells connected takes less memory as edges.
constexpr double least_block_density = 0.25;
// Relative to a matrix's largest weight. Wide enough for one that was computed in single precision.
constexpr double symmetry_tolerance = 1e-6;
constexpr std::size_t nowhere = ~std::size_t{0};

void check_count(double count, double limit) {
  if (count > limit) fail("this needs {:.0f} connections, and the limit is {:.0f}", count, limit);
}

double pair_count(std::size_t sources, std::size_t targets) {
  return static_cast<double>(sources) * static_cast<double>(targets);
}

[[noreturn]] void refuse_number(double number, const std::string& what) {
  fail("{} is {}, but it must be a finite number", what, std::isnan(number) ? "?" : text("{}", number));
}

void check_weight(const Network& network, Row from, Row to, double weight) {
  if (std::isfinite(weight)) return;
  refuse_number(weight, text("the weight between `{}` and `{}`", network.row_name(from), network.row_name(to)));
}

void check_not_both_gaussian(const Network& network, Row a, Row b) {
  if (network.group_of_row(a).domain != Domain::gaussian || network.group_of_row(b).domain != Domain::gaussian) return;
  if (a == b) fail("`{}` is gaussian, so its square is already in the energy, as x ** 2 / 2", network.row_name(a));
  fail("`{}` and `{}` are both gaussian, and no gaussian unit joins another", network.row_name(a), network.row_name(b));
}

void check_circuit_units(const Network& network) {
  if (!network.is_two_valued()) fail("directed connections need units that are all binary or spins");
  for (const Group& group : network.groups) {
    for (Row row = group.rows.begin; group.role == Role::input && row < group.rows.end; ++row) {
      if (network.biases[row] == 0) continue;
      fail("`{}` is an input of a circuit, so a bias or threshold would do nothing there", network.row_name(row));
    }
  }
}

// For each of `rows`, its first position among `others`.
std::vector<std::size_t> positions_among(std::span<const Row> rows, std::span<const Row> others) {
  std::unordered_map<Row, std::size_t> positions;
  for (std::size_t position = 0; position < others.size(); ++position) positions.emplace(others[position], position);
  std::vector<std::size_t> found;
  for (const Row row : rows) found.push_back(positions.contains(row) ? positions[row] : nowhere);
  return found;
}

// Edges that tie keep their order.
void sort_by_counting(std::vector<Edge>& edges, Row Edge::* end, Row rows, Poll poll) {
  std::vector<std::size_t> places(std::size_t{rows} + 1);
  for (const Edge& edge : edges) ++places[edge.*end + 1];
  std::partial_sum(places.begin(), places.end(), places.begin());
  std::vector<Edge> sorted(edges.size());
  for (std::size_t index = 0; index < edges.size(); ++index) {
    if (index % 4096 == 0) poll();
    sorted[places[edges[index].*end]++] = edges[index];
  }
  edges = std::move(sorted);
}

// Sorts by one end and then the other, and adds up the weights of repeats in the order written.
void merge_repeats(const Network& network, std::vector<Edge>& edges, Row Edge::* first, Row Edge::* second, Poll poll) {
  const auto key = [&](const Edge& edge) { return std::pair(edge.*first, edge.*second); };
  if (!std::ranges::is_sorted(edges, {}, key)) {
    for (const auto end : {second, first}) sort_by_counting(edges, end, network.row_count(), poll);
  }
  std::size_t kept = 0;
  for (const Edge& edge : edges) {
    if (kept > 0 && key(edges[kept - 1]) == key(edge)) {
      edges[kept - 1].weight += edge.weight;
    } else {
      edges[kept++] = edge;
    }
  }
  edges.resize(kept);
  edges.shrink_to_fit();
  for (const Edge& edge : edges) check_weight(network, edge.from, edge.to, edge.weight);
}

void add_to_block(DenseBlock& block, Row low, Row high, double weight) {
  const std::size_t cell = std::size_t{low - block.rows.begin} * block.columns.size() + (high - block.columns.begin);
  block.weights[cell] += weight;
  block.connected[cell] = true;
}

// Calls visit(lower, upper) with the cells of a square matrix. It goes tile by tile, as the reads run down columns.
template <typename Visit>
void for_each_mirror_pair(std::size_t size, Poll poll, const Visit& visit) {
  constexpr std::size_t tile = 8;
  constexpr std::size_t band = 128;
  for (std::size_t top = 0; top < size; top += band) {
    poll();
    for (std::size_t first = 0; first < std::min(top + band, size); first += tile) {
      for (std::size_t row = top; row < std::min(top + band, size); ++row) {
        for (std::size_t column = first; column < std::min(first + tile, row); ++column)
          visit(row * size + column, column * size + row);
      }
    }
  }
}

void mirror_upper_triangle(DenseBlock& block, Poll poll) {
  const std::size_t size = block.rows.size();
  for (std::size_t row = 0; row < size; ++row) std::fill_n(block.connected.begin() + row * size, row, true);
  for_each_mirror_pair(size, poll, [&](std::size_t lower, std::size_t upper) {
    block.weights[lower] = block.weights[upper];
    if (block.weights[upper] == 0) block.connected[lower] = block.connected[upper];
  });
}

// The group, if the rows are all of its own in their order.
const Group* whole_group(const Network& network, std::span<const Row> rows) {
  if (rows.size() < 2) return nullptr;
  const Group& group = network.group_of_row(rows.front());
  return std::ranges::equal(rows, std::views::iota(group.rows.begin, group.rows.end)) ? &group : nullptr;
}

// What joining the pairs one by one would make, but much sooner. There is none if some weight may be at fault.
std::optional<DenseBlock> whole_block(Range sources, Range targets, const Weights& weights, Poll poll) {
  const auto [rows, columns] = std::minmax(sources, targets);
  const std::size_t width = columns.size();
  const bool is_square = rows == columns;
  DenseBlock block{rows, columns, {}, std::vector<bool>(rows.size() * width, true)};
  block.weights.reserve(rows.size() * width);
  double largest = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    poll();
    block.weights.resize((row + 1) * width);
    const auto connected = block.connected.begin() + row * width;
    for (std::size_t column = 0; column < width; ++column) {
      const double weight = sources == rows ? weights.at(row, column) : weights.at(column, row);
      if (!std::isfinite(weight)) return std::nullopt;
      block.weights[row * width + column] = weight + 0.0;  // not -0
      largest = std::max(largest, std::abs(weight));
      if (weight == 0 && weights.form == Weights::Form::matrix) connected[column] = false;
    }
    if (!is_square) continue;
    if (std::exchange(block.weights[row * width + row], 0) != 0 && weights.form == Weights::Form::matrix)
      return std::nullopt;
    std::fill_n(connected, row + 1, false);
  }
  bool is_symmetric = true;
  if (is_square) {
    for_each_mirror_pair(width, poll, [&](std::size_t lower, std::size_t upper) {
      is_symmetric &= std::abs(block.weights[lower] - block.weights[upper]) <= symmetry_tolerance * largest;
    });
  }
  return is_symmetric ? std::optional(std::move(block)) : std::nullopt;
}

}  // namespace

// Neighbouring ends of a connection that lie in one group.
struct NetworkBuilder::Run {
  std::size_t begin = 0;
  std::size_t end = 0;
  const Group* group = nullptr;
  bool is_whole = false;
};

// Decides what each pair of a statement's sources and targets contributes.
class NetworkBuilder::Pairing {
 public:
  Pairing(const Network& network, std::span<const Row> from, std::span<const Row> to, const Weights& weights, Poll poll)
      : sources(from), targets(to), network_(network), weights_(weights) {
    if (sources.size() < 2 || targets.size() < 2) return;
    const auto [lowest_source, highest_source] = std::ranges::minmax(sources);
    const auto [lowest_target, highest_target] = std::ranges::minmax(targets);
    if (highest_source < lowest_target || highest_target < lowest_source) return;
    as_target_ = positions_among(sources, targets);
    as_source_ = positions_among(targets, sources);
    if (weights.form != Weights::Form::matrix) return;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      poll();
      for (std::size_t j = 0; j < targets.size(); ++j) largest_ = std::max(largest_, std::abs(weights.at(i, j)));
    }
  }

  // The weight to add, if the pair is to be joined.
  std::optional<double> weight(std::size_t i, std::size_t j, bool is_one_unit) const {
    const bool has_mirror = !as_target_.empty() && as_target_[i] != nowhere && as_source_[j] != nowhere;
    if (has_mirror && sources[i] > targets[j]) return std::nullopt;
    const double given = weights_.at(i, j);
    check_weight(network_, sources[i], targets[j], given);
    if (weights_.form == Weights::Form::matrix) {
      if (is_one_unit) check_diagonal(i, j, given);
      if (has_mirror) check_mirror(i, j, given);
    }
    if (is_one_unit || (given == 0 && weights_.form != Weights::Form::to_be_learned)) return std::nullopt;
    return given;
  }

  std::span<const Row> sources;
  std::span<const Row> targets;

 private:
  void check_diagonal(std::size_t i, std::size_t j, double given) const {
    if (given == 0) return;
    fail("cell [{}, {}] is {}, but it must be 0, as it would join `{}` to itself", i, j, given,
         network_.row_name(sources[i]));
  }

  void check_mirror(std::size_t i, std::size_t j, double given) const {
    const double mirrored = weights_.at(as_source_[j], as_target_[i]);
    check_weight(network_, targets[j], sources[i], mirrored);
    if (std::abs(given - mirrored) <= symmetry_tolerance * largest_) return;
    throw Error(text("these weights must be symmetric, but cell [{}, {}] is {} and cell [{}, {}] is {}", i, j, given,
                     as_source_[j], as_target_[i], mirrored))
        .with_note(text("`{}` and `{}` are at both ends, so both cells are their weight; to join units in pairs, write "
                        "`s[i] <-> s[i + 1] = w for i in ...`",
                        network_.row_name(sources[i]), network_.row_name(targets[j])));
  }

  const Network& network_;
  const Weights& weights_;
  // Where each source is among the targets, and each target among the sources. Empty if none is both.
  std::vector<std::size_t> as_target_;
  std::vector<std::size_t> as_source_;
  double largest_ = 0;
};

NetworkBuilder::NetworkBuilder(std::string name, Poll poll)
    : network_(std::make_shared<Network>(Network{std::move(name)})), poll_(poll) {}

NetworkBuilder::NetworkBuilder(Network network, Poll poll)
    : network_(std::make_shared<Network>(std::move(network))), poll_(poll), has_objective_(true) {
  for (DenseBlock& block : std::exchange(network_->blocks, {})) {
    block.connected.resize(block.weights.size(), true);
    blocks_[{block.rows.begin, block.columns.begin}] = std::move(block);
  }
}

void NetworkBuilder::add_bias(Row row, double bias) {
  const double total = network_->biases[row] += bias;
  if (!std::isfinite(total)) refuse_number(total, text("the bias of `{}`", network_->row_name(row)));
}

void NetworkBuilder::use_symmetric() {
  is_symmetric_ = true;
  if (!is_directed_) return;
  throw Error("a network with directed connections cannot also have `<->`, an objective or a constraint")
      .with_note("those make up an energy, which needs each weight to be the same both ways");
}

std::vector<NetworkBuilder::Run> NetworkBuilder::runs_of(std::span<const Row> rows) const {
  std::vector<Run> runs;
  for (std::size_t begin = 0; begin < rows.size(); begin = runs.back().end) {
    const Group& group = network_->group_of_row(rows[begin]);
    std::size_t end = begin + 1;
    while (end < rows.size() && group.rows.contains(rows[end])) ++end;
    runs.push_back({begin, end, &group, end - begin >= group.rows.size()});
  }
  return runs;
}

void NetworkBuilder::connect(std::span<const Row> sources, std::span<const Row> targets, const Weights& weights) {
  use_symmetric();
  if (weights.form == Weights::Form::to_be_learned) network_->training = Training::awaited;
  if (weights.form == Weights::Form::uniform && weights.uniform == 0) return;
  check_count(pair_count(sources.size(), targets.size()), max_block_cells);
  const Group* from = whole_group(*network_, sources);
  const Group* to = whole_group(*network_, targets);
  const bool is_plain = from && to && (from->domain != Domain::gaussian || to->domain != Domain::gaussian) &&
                        (from != to || from->rows_per_unit() == 1);
  if (is_plain && !blocks_.contains(std::minmax(from->rows.begin, to->rows.begin))) {
    if (std::optional<DenseBlock> block = whole_block(from->rows, to->rows, weights, poll_)) {
      blocks_[std::minmax(from->rows.begin, to->rows.begin)] = *std::move(block);
      return;
    }
  }
  const Pairing pairing(*network_, sources, targets, weights, poll_);
  const std::vector<Run> target_runs = runs_of(targets);
  for (const Run& source_run : runs_of(sources)) {
    for (const Run& target_run : target_runs) connect_runs(source_run, target_run, pairing);
  }
}

void NetworkBuilder::connect_runs(const Run& sources, const Run& targets, const Pairing& pairing) {
  const double pairs = pair_count(sources.end - sources.begin, targets.end - targets.begin);
  const bool is_dense = sources.is_whole && targets.is_whole && pairs > 1;
  if (!is_dense) check_count(static_cast<double>(network_->edges.size()) + pairs, max_edges);
  DenseBlock* block = is_dense ? &block_between(*sources.group, *targets.group) : nullptr;
  const Group& group = *sources.group;
  const bool both_gaussian = group.domain == Domain::gaussian && targets.group->domain == Domain::gaussian;
  for (std::size_t i = sources.begin; i < sources.end; ++i) {
    poll_();
    const Row a = pairing.sources[i];
    const Row first = group.first_row(group.unit_of(a));
    const Range own_rows{first, first + group.rows_per_unit()};
    for (std::size_t j = targets.begin; j < targets.end; ++j) {
      const Row b = pairing.targets[j];
      const std::optional<double> weight = pairing.weight(i, j, own_rows.contains(b));
      if (!weight) continue;
      if (both_gaussian) check_not_both_gaussian(*network_, a, b);
      if (block) add_to_block(*block, std::min(a, b), std::max(a, b), *weight);
      if (!block) add_edge(a, b, *weight);
    }
  }
}

// Until the network is finished, a block within one group has only its upper triangle.
DenseBlock& NetworkBuilder::block_between(const Group& first, const Group& second) {
  const auto [rows, columns] = std::minmax(first.rows, second.rows);
  DenseBlock& block = blocks_[{rows.begin, columns.begin}];
  const std::size_t cells = std::size_t{rows.size()} * columns.size();
  if (block.weights.empty()) block = {rows, columns, std::vector<double>(cells), std::vector<bool>(cells)};
  return block;
}

void NetworkBuilder::add_edge(Row a, Row b, double weight) {
  network_->edges.push_back({std::min(a, b), std::max(a, b), weight});
}

void NetworkBuilder::check_ends_of_arcs(std::span<const Row> sources, std::span<const Row> targets) {
  is_directed_ = true;
  if (is_symmetric_) use_symmetric();
  check_count(static_cast<double>(network_->arcs.size() + network_->inhibitions.size()) +
                  pair_count(sources.size(), targets.size()),
              max_edges);
  for (const Row target : targets) {
    if (network_->group_of_row(target).role != Role::input) continue;
    fail("`{}` is an input, so no connection can lead into it", network_->row_name(target));
  }
}

void NetworkBuilder::add_arcs(std::span<const Row> sources, std::span<const Row> targets, const Weights& weights) {
  check_ends_of_arcs(sources, targets);
  const bool is_awaited = weights.form == Weights::Form::to_be_learned;
  if (is_awaited) network_->training = Training::awaited;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    poll_();
    for (std::size_t j = 0; j < targets.size(); ++j) {
      const double weight = weights.at(i, j);
      check_weight(*network_, sources[i], targets[j], weight);
      if (weight != 0 || is_awaited) network_->arcs.push_back({sources[i], targets[j], weight});
    }
  }
}

void NetworkBuilder::inhibit(std::span<const Row> sources, std::span<const Row> targets) {
  check_ends_of_arcs(sources, targets);
  for (const Row source : sources) {
    poll_();
    for (const Row target : targets) network_->inhibitions.push_back({source, target});
  }
}

void NetworkBuilder::check_finite(const Expression& expression) const {
  for (const auto& [coefficient, function] : expression.functions) {
    if (!std::isfinite(coefficient)) refuse_number(coefficient, "the coefficient of a function of units");
    for (const Expression& operand : function->operands) check_finite(operand);
  }
  const Polynomial& polynomial = expression.polynomial;
  for (std::size_t term = 0; term < polynomial.term_count(); ++term) {
    if (std::isfinite(polynomial.coefficient(term))) continue;
    std::string product;
    for (const Row row : polynomial.factors(term)) product += (product.empty() ? "" : " * ") + network_->row_name(row);
    refuse_number(polynomial.coefficient(term), text("the coefficient of `{}`", product));
  }
  if (!std::isfinite(polynomial.constant)) refuse_number(polynomial.constant, "the constant term");
  if (!expression.functions.empty() && !std::isfinite(magnitude_of(expression).largest)) {
    fail("this expression can be too large for a number; scale its sums down");
  }
}

void NetworkBuilder::add_objective(const Sum& objective, bool maximizes) {
  use_symmetric();
  if (!std::exchange(has_objective_, true)) network_->maximizes = maximizes;
  const Expression whole = objective.without_tables(poll_);
  check_finite(whole);
  const Polynomial& terms = whole.polynomial;
  check_count(static_cast<double>(network_->edges.size() + terms.term_count()), max_edges);
  const double sign = maximizes ? -1 : 1;
  network_->offset += sign * terms.constant;
  for (std::size_t term = 0; term < terms.term_count(); ++term) {
    const double energy = sign * terms.coefficient(term);
    const std::span<const Row> rows = terms.factors(term);
    if (rows.size() == 1) {
      add_bias(rows[0], -energy);
    } else if (rows.size() == 2) {
      check_not_both_gaussian(*network_, rows[0], rows[1]);
      add_edge(rows[0], rows[1], -energy);
    } else {
      network_->higher_terms.polynomial.add_term(energy, rows);
    }
  }
  for (const auto& [coefficient, function] : whole.functions) {
    network_->higher_terms.functions.push_back({sign * coefficient, function});
  }
  for (const TableTerm& term : objective.tables()) {
    if (!std::isfinite(term.coefficient)) refuse_number(term.coefficient, "the coefficient of a product of units");
    network_->shorthand.tables.emplace_back(term).coefficient *= sign;
  }
}

void NetworkBuilder::require_unequal(std::string name, Unit first, Unit second) {
  network_->shorthand.unequal.push_back({static_cast<std::uint32_t>(network_->constraints.size()), first, second});
  add_constraint({std::move(name)});
}

void NetworkBuilder::add_weights_of(std::span<const TableTerm> tables) {
  std::size_t count = network_->edges.size();
  for (const TableTerm& term : tables) {
    count += weight_count(term);
    check_count(static_cast<double>(count), max_edges);
  }
  // Sorted by their first row as they are placed, which leaves only short runs to be sorted.
  std::vector<std::size_t> next(network_->row_count() + 1);
  const std::vector<Edge> given = std::exchange(network_->edges, std::vector<Edge>(count));
  const auto for_each_edge = [&](const auto& visit) {
    for (const Edge& edge : given) visit(edge);
    for (const TableTerm& term : tables) {
      poll_();
      for_each_product(term, [&](Row low, Row high, double energy) { visit(Edge{low, high, -energy}); });
    }
  };
  for_each_edge([&](const Edge& edge) { ++next[edge.from + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  for_each_edge([&](const Edge& edge) { network_->edges[next[edge.from]++] = edge; });
  for (std::size_t row = 0, begin = 0; row < network_->row_count(); begin = next[row++]) {
    poll_();
    const std::span run = std::span(network_->edges).subspan(begin, next[row] - begin);
    if (!std::ranges::is_sorted(run, {}, &Edge::to)) std::ranges::stable_sort(run, {}, &Edge::to);
  }
}

void NetworkBuilder::add_constraint(Constraint constraint) {
  use_symmetric();
  check_finite(constraint.difference);
  network_->constraints.push_back(std::move(constraint));
}

void NetworkBuilder::finish_blocks() {
  if (blocks_.empty()) return;
  std::erase_if(network_->edges, [&](const Edge& edge) {
    const auto found =
        blocks_.find({network_->group_of_row(edge.from).rows.begin, network_->group_of_row(edge.to).rows.begin});
    if (found != blocks_.end()) add_to_block(found->second, edge.from, edge.to, edge.weight);
    return found != blocks_.end();
  });
  for (auto& [corner, block] : blocks_) {
    const bool is_square = block.rows == block.columns;
    const auto connected = static_cast<std::size_t>(std::count(block.connected.begin(), block.connected.end(), true));
    Network alone;
    alone.blocks.push_back(std::move(block));
    DenseBlock& held = alone.blocks.front();
    const bool is_sparse =
        pair_count(connected, is_square ? 2 : 1) < least_block_density * static_cast<double>(held.weights.size());
    for_each_connection(alone, [&](Row from, Row to, double weight) {
      if (to % 1024 == 0) poll_();
      if (!std::isfinite(weight)) check_weight(*network_, from, to, weight);
      if (is_sparse) add_edge(from, to, weight);
    });
    if (is_sparse) continue;
    if (is_square) mirror_upper_triangle(held, poll_);
    if (connected == held.weights.size()) held.connected = {};
    network_->blocks.push_back(std::move(held));
  }
  blocks_.clear();
}

std::shared_ptr<const Network> NetworkBuilder::finish() {
  Network& network = *network_;
  if (is_directed_) check_circuit_units(network);
  if (!std::isfinite(network.offset)) refuse_number(network.offset, "the constant term");
  finish_blocks();
  merge_repeats(network, network.edges, &Edge::from, &Edge::to, poll_);
  merge_repeats(network, network.arcs, &Edge::to, &Edge::from, poll_);
  merge_repeats(network, network.inhibitions, &Edge::to, &Edge::from, poll_);
  network.higher_terms.polynomial = gathered(network.higher_terms.polynomial, poll_);
  check_finite(network.higher_terms);
  return network_;
}

std::shared_ptr<const Network> multiplied_out(const std::shared_ptr<const Network>& network, Poll poll) {
  const auto has_functions = [](const Constraint& constraint) { return !constraint.difference.functions.empty(); };
  if (network->higher_terms.functions.empty() && std::ranges::none_of(network->constraints, has_functions)) {
    return network;
  }
  Network changed = *network;
  for (Constraint& constraint : changed.constraints) {
    const std::optional<Sum> sum = Sum::multiplied_out(constraint.difference, *network, poll);
    if (sum) constraint.difference = sum->expression(poll);
  }
  const std::optional<Sum> energy = Sum::multiplied_out(changed.higher_terms, *network, poll);
  if (energy) changed.higher_terms = {};
  NetworkBuilder builder(std::move(changed), poll);
  if (energy) builder.add_objective(*energy, false);
  return builder.finish();
}

std::shared_ptr<const Network> as_pairs_if_possible(const std::shared_ptr<const Network>& network, Poll poll) {
  const auto is_linear = [](const Expression& sum) {
    return sum.functions.empty() && sum.polynomial.all_factors().size() == sum.polynomial.term_count();
  };
  const auto is_quadratic = [&](const FunctionTerm& term) {
    const Function& function = *term.function;
    const Operator op = std::get<Operator>(function.op);
    return (op == Operator::product || (op == Operator::power && function.exponent == 2)) &&
           std::ranges::all_of(function.operands, is_linear);
  };
  const auto& [terms, functions] = network->higher_terms;
  const bool is_possible = !network->has_domain(Domain::integer) && network->constraints.empty() &&
                           terms.term_count() == 0 && std::ranges::all_of(functions, is_quadratic);
  double pairs = 0;
  for (const FunctionTerm& term : functions) {
    const std::vector<Expression>& sums = term.function->operands;
    pairs +=
        pair_count(sums.front().polynomial.term_count(), sums.back().polynomial.term_count()) / term.function->exponent;
  }
  return is_possible && pairs <= max_edges ? multiplied_out(network, poll) : network;
}

}  // namespace nnp::model
