#include "runtime/methods/inference/burn_in.h"

#include <algorithm>
#include <set>
#include <utility>

#include "runtime/base/random.h"
#include "runtime/methods/inference/feasibility.h"

namespace nnp::inference {
namespace {

constexpr std::size_t trial_records = 128;
constexpr std::size_t max_values_at_once = 1 << 24;

// In a trial, records that are worth this share of independent ones are far enough apart.
constexpr double enough_efficiency = 0.55;

// In chains that do mix, R-hat squared less one falls in proportion to their length.
double growth_needed(const Convergence& trial) {
  return (trial.rhat * trial.rhat - 1) / (Convergence::max_rhat * Convergence::max_rhat - 1);
}

// 1 if flipping every spin leaves the value as it is, -1 if that negates it, and else 0.
int parity_of(const model::Expression& expression) {
  std::set<int> parities;
  const model::Polynomial& terms = expression.polynomial;
  if (terms.constant != 0) parities.insert(1);
  for (std::size_t term = 0; term < terms.term_count(); ++term)
    parities.insert(terms.factors(term).size() % 2 == 0 ? 1 : -1);
  for (const auto& [coefficient, function] : expression.functions) {
    const int first = parity_of(function->operands.front());
    const int second = function->operands.size() == 1 ? first : parity_of(function->operands.back());
    const auto op = std::get<model::Operator>(function->op);
    const bool is_extreme = op == model::Operator::min || op == model::Operator::max;
    parities.insert(is_extreme ? int{first == 1 && second == 1} : model::apply(op, first, second, function->exponent));
  }
  return parities.size() > 1 ? 0 : parities.empty() ? 1 : *parities.begin();
}

bool holds_for_mirror_image(const model::Constraint& constraint) {
  const bool is_two_sided =
      constraint.relation == model::Relation::equal || constraint.relation == model::Relation::not_equal;
  return (is_two_sided ? std::abs(parity_of(constraint.difference)) : parity_of(constraint.difference)) == 1;
}

Array mirror_at_random(const Array& states, std::uint64_t seed) {
  const std::size_t units = states.shape().back();
  const std::vector<std::int8_t> spins = states.to_int8();
  std::vector<std::uint8_t> bytes(spins.size());
  Random random(seed);
  for (std::size_t first = 0; first < spins.size(); first += units) {
    const int sign = random.below(2) == 0 ? 1 : -1;
    for (std::size_t index = first; index < first + units; ++index) bytes[index] = sign * spins[index];
  }
  return Array::from_int8(states.shape(), std::move(bytes));
}

}  // namespace

bool has_mirror_symmetry(const TargetDistribution& target) {
  const model::Network& network = target.network;
  const auto is_even = [&](const model::Constraint& each) {
    return holds_for_mirror_image(each) || !may_break(network, each);
  };
  return !target.clamp && parity_of(network.higher_terms) == 1 && std::ranges::all_of(network.constraints, is_even) &&
         std::ranges::all_of(network.biases, [](double bias) { return bias == 0; }) &&
         std::ranges::all_of(network.groups, [](const model::Group& group) { return group.domain == Domain::spin; });
}

void BurnIn::identify_mirror_images(std::uint64_t seed) {
  pivot_ = last_trial_.worst_unit;
  mirror_seed_ = seed;
}

Convergence BurnIn::run_trial(Chains& chains, std::uint64_t spacing) {
  const std::size_t values_per_record = chains.count() * (target_.network.unit_count() + 1);
  const std::size_t at_once = std::clamp<std::size_t>(max_values_at_once / values_per_record, 1, trial_records);
  Monitor monitor(target_.network, target_.temperature, chains.count(), trial_records, pivot_);
  for (std::size_t done = 0; done < trial_records; done += at_once) {
    const Records records = record_feasible(chains, std::min(at_once, trial_records - done), spacing);
    monitor.add(records.states, records.energies);
  }
  sweeps_ += trial_records * spacing;
  return monitor.convergence();
}

Drawn BurnIn::draw(Chains& chains, std::size_t records, std::uint64_t every) {
  const Records drawn = record_feasible(chains, records, every);
  Monitor monitor(target_.network, target_.temperature, chains.count(), records, pivot_);
  monitor.add(drawn.states, drawn.energies);
  return {.states = pivot_ ? mirror_at_random(drawn.states, mirror_seed_) : drawn.states,
          .convergence = monitor.convergence(),
          .burn = std::exchange(sweeps_, sweeps_ + records * every),
          .every = every};
}

Drawn BurnIn::draw_after(Chains& chains, std::uint64_t burn, const DrawRequest& draws) {
  chains.advance(burn);
  sweeps_ += burn;
  return draw(chains, draws.records, draws.every.value_or(1));
}

std::optional<Drawn> BurnIn::draw_after_trial(Chains& chains, const DrawRequest& draws, std::uint64_t spacing,
                                              double budget) {
  const std::unique_ptr<Chains> few = draws.chains < chains.count() ? chains.first(draws.chains) : nullptr;
  Chains& drawing = few ? *few : chains;
  const double efficiency = last_trial_.effective_size / (chains.count() * trial_records);
  const double wanted = spacing * (efficiency < enough_efficiency ? 2.0 : 1.0);
  const double affordable = std::max(1.0, budget / (drawing.cost() * draws.records));
  const std::uint64_t every = draws.every.value_or(static_cast<std::uint64_t>(std::min(wanted, affordable)));
  Drawn drawn = draw(drawing, draws.records, every);

  // A run that has seen more than the trial overrules it: a chain may have found a deep state only now.
  const bool outlasts_trial =
      draws.records >= 2 * trial_records && draws.records * every >= 2 * trial_records * spacing;
  if (!outlasts_trial) {
    const double records_worth = draws.records * std::min(1.0, efficiency * every / spacing);
    drawn.convergence = {last_trial_.rhat, draws.chains * std::max(1.0, records_worth)};
  } else if (!drawn.convergence.agrees()) {
    last_trial_ = drawn.convergence;
    return std::nullopt;
  }
  return drawn;
}

std::optional<Drawn> BurnIn::settle_and_draw(Chains& chains, const DrawRequest& draws, const Limits& limits) {
  double spent = 0;
  for (std::uint64_t spacing = limits.first_spacing; spacing <= limits.last_spacing; spacing *= 2) {
    const std::uint64_t lead = spacing == limits.first_spacing ? trial_records * spacing / 2 : 0;
    spent += chains.cost() * (lead + trial_records * spacing);
    const bool hopeful = spent * growth_needed(last_trial_) / 2 <= limits.hopeful_cost;
    if (spent > (hopeful ? limits.hopeful_cost : limits.cost) && spacing > limits.assured_spacing) break;
    if (lead > 0) chains.advance(lead);
    sweeps_ += lead;
    chains.adapt();
    last_trial_ = run_trial(chains, spacing);
    if (!last_trial_.agrees() || !chains.has_explored()) continue;
    if (auto drawn = draw_after_trial(chains, draws, spacing, limits.cost)) return drawn;
  }
  return std::nullopt;
}

}  // namespace nnp::inference
