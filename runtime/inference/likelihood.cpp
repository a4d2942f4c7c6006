#include "runtime/inference/likelihood.h"

#include "runtime/inference/conditional.h"
#include "runtime/inference/listing.h"

namespace nnp::inference {
namespace {

Conditional under_clamp(const Machine& machine, const std::optional<Array>& clamp, const Context& context) {
  Conditional conditional(machine, context);
  conditional.condition_on(clamp ? clamp->to_vector() : std::vector<double>(machine.sites.size(), unknown));
  return conditional;
}

std::vector<double> log_sums(const model::Network& network, const Array& data, double temperature,
                             const Context& context) {
  std::vector<double> sums(data.shape().front());
  for_each_conditional(Machine(network, temperature), data, context,
                       [&](std::size_t row, const Conditional& conditional) { sums[row] = conditional.log_sum(); });
  return sums;
}

}  // namespace

double log_partition_work(const model::Network& network) { return under_clamp(Machine(network, 1), {}, {}).work(); }

double log_partition(const model::Network& network, double temperature, const Context& context,
                     const std::optional<Array>& clamp) {
  const double log_sum = under_clamp(Machine(network, temperature), clamp, context).log_sum();
  check_feasible(network, log_sum);
  return log_sum;
}

std::vector<double> free_energies(const model::Network& network, const Array& data, double temperature,
                                  const Context& context) {
  std::vector<double> energies = log_sums(network, data, temperature, context);
  for (double& energy : energies) energy = energy == 0 ? 0 : -temperature * energy;
  return energies;
}

std::vector<double> log_likelihoods(const model::Network& network, const Array& data, double temperature,
                                    const Context& context, std::optional<double> known_log_partition) {
  const double whole = known_log_partition ? *known_log_partition : log_partition(network, temperature, context);
  std::vector<double> likelihoods = log_sums(network, data, temperature, context);
  for (double& likelihood : likelihoods) likelihood -= whole;
  return likelihoods;
}

}  // namespace nnp::inference
