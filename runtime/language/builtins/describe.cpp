#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/suggest.h"
#include "compiler/lower/circuit.h"
#include "compiler/model/analysis/kind.h"
#include "compiler/model/integers.h"
#include "compiler/model/names.h"
#include "compiler/model/rows.h"
#include "runtime/base/interrupt.h"
#include "runtime/engine/chain_program.h"
#include "runtime/language/builtins/builtin.h"
#include "runtime/language/values/states.h"
#include "runtime/methods/inference/likelihood.h"
#include "runtime/methods/recommendation/ratings_rbm.h"

namespace nnp::language {
namespace {

using model::Domain;
using model::Network;
using Lines = std::vector<std::string>;

constexpr std::size_t most_groups_listed = 12;
// The energy is written out term by term when it has no more than this many.
constexpr std::size_t most_terms_written = 12;

std::string section(std::string_view title, const Lines& lines) {
  std::string written;
  for (const std::string& line : lines) written += text("\n  {:<11}{}", written.empty() ? title : "", line);
  return written;
}

std::string_view paradigm(const Network& network) {
  constexpr std::array paradigms{"a feed-forward McCulloch-Pitts circuit", "a recurrent McCulloch-Pitts circuit",
                                 "a Hopfield network: recurrent, with symmetric weights and no hidden units",
                                 "a restricted Boltzmann machine: recurrent, with symmetric weights between two layers",
                                 "a Boltzmann machine: recurrent, with symmetric weights and hidden units"};
  return paradigms[static_cast<std::size_t>(model::kind_of(network))];
}

std::string values_text(const model::Group& group) {
  if (group.domain == Domain::integer)
    return text(" from {:.0f} to {:.0f}", group.digits.lowest, group.digits.highest());
  return group.values.empty() ? "" : text(" with {}", counted(group.values.size(), "value"));
}

Lines group_lines(const Network& network) {
  Lines lines;
  for (const model::Group& group : network.groups) {
    if (lines.size() == most_groups_listed) {
      lines.push_back(text("and {}", counted(network.groups.size() - lines.size(), "more group")));
      break;
    }
    lines.push_back(text("{:<7} {}{} : {}{}", name_of(group.role), group.name,
                         group.dimensions.empty() ? "" : shape_text(declared_shape(group)), name_of(group.domain),
                         values_text(group)));
  }
  return lines;
}

std::string biases_text(std::size_t count) { return text("{} {}", count, count == 1 ? "bias" : "biases"); }

std::size_t connection_count(const Network& network) {
  std::size_t count = 0;
  model::for_each_connection(network, [&](model::Row, model::Row, double) { ++count; });
  return count;
}

std::string describe_circuit(const Network& network) {
  const std::size_t gates = network.unit_count() - covered_unit_count(network, Cover::inputs);
  const bool has_loop = model::kind_of(network) == model::Kind::recurrent;
  return section("size",
                 {text("{}, {}, {}, {}", counted(network.unit_count(), "unit"), counted(network.arcs.size(), "weight"),
                       counted(gates, "threshold"), counted(network.inhibitions.size(), "inhibitory input"))}) +
         section("rule", {"a unit is on when its weighted inputs reach its threshold and no inhibitor is on"}) +
         section("energy", {"none, as its connections are directed"}) +
         section("inference", {has_loop ? "simulate" : "evaluate, truth_table, simulate"}) +
         section("learning", {"none; its weights are fixed"}) +
         section("kernel", {lower::describe_circuit_kernel(network)});
}

// "  = 10 - a - b + 2 a b"
std::optional<std::string> written_out(const Network& network, std::size_t connections) {
  const auto biases =
      static_cast<std::size_t>(std::ranges::count_if(network.biases, [](double bias) { return bias != 0; }));
  if (connections + biases > most_terms_written || !network.is_pairwise() || network.has_domain(Domain::gaussian)) {
    return std::nullopt;
  }
  std::string sum = network.offset != 0 ? text("{:g}", network.offset) : "";
  const auto add = [&](double coefficient, const std::string& product) {
    if (coefficient == 0) return;
    sum += sum.empty() ? (coefficient < 0 ? "-" : "") : (coefficient < 0 ? " - " : " + ");
    sum += (std::abs(coefficient) == 1 ? "" : text("{:g} ", std::abs(coefficient))) + product;
  };
  for (model::Row row = 0; row < network.row_count(); ++row) {
    if (network.biases[row] != 0) add(-network.biases[row], network.row_name(row));
  }
  model::for_each_connection(network, [&](model::Row from, model::Row to, double weight) {
    add(-weight, network.row_name(from) + " " + network.row_name(to));
  });
  return sum.empty() ? std::nullopt : std::optional("  = " + sum);
}

Lines energy_lines(const Network& network, std::size_t connections) {
  const auto soft =
      std::ranges::count_if(network.constraints, [](const auto& each) { return each.penalty.has_value(); });
  Lines lines{text("E = {}-{}sum_i b_i s_i - sum_{{i<j}} w_ij s_i s_j{}{}{}",
                   network.offset != 0 ? text("{:g} ", network.offset) : "", network.offset != 0 ? " " : "",
                   network.has_domain(Domain::gaussian) ? " + sum of s_i^2 / 2 over gaussian units" : "",
                   network.higher_terms.is_constant() ? "" : " + higher terms",
                   soft > 0 ? " + the penalty of each broken prefer" : "")};
  if (auto terms = written_out(network, connections)) lines.push_back(*terms);
  lines.emplace_back("lower is better: p(s) = exp(-E / T) / Z, so a positive weight favours agreement");
  if (network.maximizes) lines.emplace_back("the objective is -E, as it is maximized");
  return lines;
}

Lines size_lines(const Network& network, std::size_t connections) {
  Lines lines{text("{}, {}, {}", counted(network.unit_count(), "unit"), counted(connections, "weight"),
                   biases_text(network.row_count()))};
  if (network.is_pairwise()) return lines;
  if (network.has_domain(Domain::integer))
    lines.emplace_back("the biases and weights of an integer are those of its binary digits");
  lines.push_back(text("{}, {} of degree three or more", counted(network.constraints.size(), "constraint"),
                       counted(network.higher_terms.polynomial.term_count(), "term")));
  if (const std::size_t functions = network.higher_terms.functions.size(); functions > 0) {
    lines.push_back(text("{} of sums, kept as written", counted(functions, "function")));
  }
  return lines;
}

// Weights that wait to be learned are zero, which would make any sum look easy and any kernel an integer one.
bool awaits_training(const Network& network) {
  bool waits = false;
  model::for_each_connection(network, [&](model::Row, model::Row, double weight) { waits = waits || weight == 0; });
  return waits;
}

bool can_be_run(const Network& network) {
  const auto is_gaussian = [&](const model::Constraint& each) { return mentions_gaussian(network, each.difference); };
  return !mentions_gaussian(network, network.higher_terms) && std::ranges::none_of(network.constraints, is_gaussian);
}

Lines inference_lines(const Network& network, bool sums_exactly) {
  if (recommendation::learned_from_ratings(network)) return {"ratings: predict, predict_ratings, recommend, features"};
  Lines lines;
  const bool is_discrete = !network.has_domain(Domain::gaussian);
  if (model::wide_integers_of(network) != nullptr) return {"sampling: run", "search: anneal, solve"};
  lines.emplace_back(sums_exactly ? "exact sums: log_partition, probability, log_likelihood"
                                  : "too large for exact sums");
  if (can_be_run(network)) lines.emplace_back("sampling: run, sample, temper, ais");
  if (is_discrete) lines.emplace_back("search: anneal, solve");
  if (is_discrete && network.is_pairwise())
    lines.emplace_back(network.is_two_valued() ? "memory: recall, trace" : "memory: recall");
  if (covered_unit_count(network, Cover::hidden) > 0)
    lines.emplace_back("hidden units: features, predict, free_energy");
  return lines;
}

Lines learning_lines(const Network& network, bool sums_exactly) {
  if (network.has_domain(Domain::integer)) return {"none, as it has integer units"};
  if (!network.is_pairwise()) return {"none, as it has constraints or higher terms"};
  const bool is_all_visible = model::kind_of(network) == model::Kind::hopfield;
  Lines lines{text("train by cd, pcd, two_phase{}{}", sums_exactly ? ", exact_gradient" : "",
                   is_all_visible ? ", pseudolikelihood" : "")};
  if (is_all_visible && network.is_two_valued() && !network.has_domain(Domain::binary)) {
    lines.emplace_back("store patterns by hebbian, storkey, projection");
  }
  return lines;
}

std::string kernel_line(const model::Analysis& analysis, std::size_t chains, bool will_change, const Context& context) {
  const Network& network = analysis.network;
  if (!can_be_run(network)) return "none, as a gaussian unit is in a higher term or a constraint";
  const bool has_layers = model::kind_of(network) == model::Kind::restricted;
  std::vector<model::Range> layers;
  for (const model::Group& group : network.groups) {
    if (layers.empty() || (has_layers && (&group - 1)->role != group.role)) layers.push_back(group.units);
    layers.back().end = group.units.end;
  }
  model::Schedule sweep;
  for (const model::Range layer : layers) sweep.add(model::Update{{layer}});
  return text(
      "for gibbs on {}: {}", counted(chains, "chain"),
      engine::choose_layout(analysis, sweep, {.chains = chains, .changing_weights = will_change}, context).description);
}

Value describe(Call& call) {
  const NetworkPointer network = call.network("net");
  const std::string heading =
      text("{} is {}", network->name, paradigm(*network)) + section("groups", group_lines(*network));
  if (model::is_circuit(*network)) return heading + describe_circuit(*network);
  const std::size_t connections = connection_count(*network);
  const bool waits = awaits_training(*network);
  const NetworkPointer summed =
      model::wide_integers_of(*network) ? nullptr : model::with_categories(network, check_interrupt);
  const bool sums_exactly = summed && std::isfinite(waits ? inference::trained_log_partition_work(*summed)
                                                          : inference::log_partition_work(analysed(summed)));
  return heading + section("size", size_lines(*network, connections)) +
         section("energy", energy_lines(*network, connections)) +
         section("inference", inference_lines(*network, sums_exactly)) +
         section("learning", learning_lines(*network, sums_exactly)) +
         section("kernel", {(waits ? "once trained, " : "") +
                            kernel_line(analysed(network), call.count("chains", 1), waits, call.context())});
}

}  // namespace

extern const Topic describe_topic{
    "Describing a network",
    {
        {"describe(net, chains = 64)",
         "A text that says what a network is. It gives the kind of model, the groups and parameter counts, the energy "
         "and "
         "its signs, the ways of inference and learning that apply, and the kernel for that many chains.",
         describe},
    }};

}  // namespace nnp::language
