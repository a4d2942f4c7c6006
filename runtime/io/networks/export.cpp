#include "runtime/base/interrupt.h"
#include "runtime/io/networks/annotations.h"
#include "runtime/io/networks/loaded_problem.h"
#include "runtime/io/networks/quadratic.h"

namespace nnp::io {
namespace {

using model::Domain;

void require_qubo(const model::Network& network) {
  const bool may_have_qubo = !network.is_directed() && !network.has_domain(Domain::gaussian);
  const auto refuse = [&](std::string_view what) {
    const char* const hint = "; `save(qubo(net), ...)` exports a problem with penalties and helper units";
    throw Error(text("this network has {}, which a COO or qbsolv file cannot hold", what))
        .with_note(text("an .npz file keeps any network whole{}", may_have_qubo ? hint : ""));
  };
  if (network.is_directed()) refuse("directed connections");
  if (!network.is_two_valued()) refuse("categorical, integer or gaussian units");
  if (!network.constraints.empty()) refuse("constraints");
  if (network.higher_terms.polynomial.term_count() > 0) refuse("terms in three or more units");
  if (!network.higher_terms.functions.empty()) refuse("functions of sums");
}

Quadratic energy_over(Domain domain, const model::Network& network) {
  require_qubo(network);
  Quadratic energy = Quadratic::energy_of(network);
  if (domain == Domain::binary) energy.substitute_spins(network, 2, -1);
  if (!energy.is_finite()) fail("the weights are too large to write over binary variables");
  return energy;
}

std::string comments(const model::Network& network, const Quadratic& energy, char mark) {
  std::string out = text("{} offset={}\n", mark, plain_number(energy.offset));
  if (network.maximizes) out += text("{} objective=-energy\n", mark);
  return out + unit_comments(network, mark);
}

// dimod passes over a line with an exponent. Every variable has a line, or a reader would not know of those that have
// no weights.
std::string terms(const Quadratic& energy) {
  std::string out;
  const auto add = [&](std::size_t i, std::size_t j, double value) {
    check_interrupt();
    out += text("{} {} {}\n", i, j, plain_number(value));
  };
  for (std::size_t i = 0; i < energy.linear.size(); ++i) add(i, i, energy.linear[i]);
  for (const Entry& pair : energy.pairs) add(pair.i, pair.j, pair.value);
  return out;
}

}  // namespace

std::string encode_coo(const model::Network& network) {
  const bool spins = !network.has_domain(Domain::binary);
  const Quadratic energy = energy_over(spins ? Domain::spin : Domain::binary, network);
  return text("# vartype={}\n# terms={}\n", spins ? "SPIN" : "BINARY", energy.linear.size() + energy.pairs.size()) +
         comments(network, energy, '#') + terms(energy);
}

std::string encode_qbsolv(const model::Network& network) {
  const Quadratic energy = energy_over(Domain::binary, network);
  return comments(network, energy, 'c') + text("p qubo 0 {0} {0} {1}\n", energy.linear.size(), energy.pairs.size()) +
         terms(energy);
}

}  // namespace nnp::io
