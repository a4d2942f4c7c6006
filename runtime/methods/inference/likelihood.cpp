#include "runtime/methods/inference/likelihood.h"

#include "runtime/methods/inference/conditional.h"
#include "runtime/methods/inference/listing.h"

namespace nnp::inference {
namespace {

Conditional under_clamp(const Machine& machine, const std::optional<Array>& clamp, const Context& context) {
  Conditional conditional(machine, context);
  conditional.condition_on(clamp ? clamp->to_vector() : std::vector<double>(machine.sites.size(), unknown));
  return conditional;
}

double log_sum(const Machine& machine, const std::optional<Array>& clamp, const Context& context) {
  const double total = under_clamp(machine, clamp, context).log_sum();
  check_feasible(machine.network, total);
  return total;
}

std::vector<double> log_sums(const Machine& machine, const Array& data, const Context& context) {
  std::vector<double> sums(data.shape().front());
  for_each_conditional(machine, data, context,
                       [&](std::size_t row, const Conditional& conditional) { sums[row] = conditional.log_sum(); });
  return sums;
}

}  // namespace

double log_partition_work(const model::Network& network) { return under_clamp(Machine(network, 1), {}, {}).work(); }

double log_partition(const model::Network& network, double temperature, const Context& context,
                     const std::optional<Array>& clamp) {
  return log_sum(Machine(network, temperature), clamp, context) - network.offset / temperature;
}

std::vector<double> free_energies(const model::Network& network, const Array& data, double temperature,
                                  const Context& context) {
  std::vector<double> energies = log_sums(Machine(network, temperature), data, context);
  for (double& energy : energies) energy = network.offset - temperature * energy;
  return energies;
}

std::vector<double> log_likelihoods(const model::Network& network, const Array& data, double temperature,
                                    const Context& context, std::optional<double> known_log_partition) {
  const Machine machine(network, temperature);
  const double whole =
      known_log_partition ? *known_log_partition + network.offset / temperature : log_sum(machine, {}, context);
  std::vector<double> likelihoods = log_sums(machine, data, context);
  for (double& likelihood : likelihoods) likelihood -= whole;
  return likelihoods;
}

}  // namespace nnp::inference
