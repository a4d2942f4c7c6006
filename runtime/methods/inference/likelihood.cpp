#include "runtime/methods/inference/likelihood.h"

#include "runtime/methods/inference/binary_rbm.h"
#include "runtime/methods/inference/conditional.h"
#include "runtime/methods/inference/listing.h"

namespace nnp::inference {
namespace {

Conditional under_clamp(const ScaledNetwork& scaled, const std::optional<Array>& clamp, const Context& context) {
  Conditional conditional(scaled, context);
  conditional.condition_on(clamp ? clamp->to_vector() : std::vector<double>(scaled.infos.size(), unknown));
  return conditional;
}

double log_sum(const ScaledNetwork& scaled, const std::optional<Array>& clamp, const Context& context) {
  const double total = under_clamp(scaled, clamp, context).log_sum();
  check_feasible(scaled.network, total);
  return total;
}

std::vector<double> log_sums(const model::Analysis& analysis, const Array& data, double temperature,
                             const Context& context) {
  if (auto sums = temperature == 1 ? rbm_log_sums(analysis.network, data, context) : std::nullopt)
    return *std::move(sums);
  const ScaledNetwork scaled(analysis, temperature);
  std::vector<double> sums(data.shape().front());
  for_each_conditional(scaled, data, context,
                       [&](std::size_t row, const Conditional& conditional) { sums[row] = conditional.log_sum(); });
  return sums;
}

}  // namespace

double log_partition_work(const model::Analysis& analysis) {
  return under_clamp(ScaledNetwork(analysis, 1), {}, {}).work();
}

double trained_log_partition_work(const model::Network& network) {
  return under_clamp(ScaledNetwork(network, ScaledNetwork::EveryConnection{}), {}, {}).work();
}

double log_partition(const model::Analysis& analysis, double temperature, const Context& context,
                     const std::optional<Array>& clamp) {
  const model::Network& network = analysis.network;
  return log_sum(ScaledNetwork(analysis, temperature), clamp, context) - network.offset / temperature;
}

std::vector<double> free_energies(const model::Analysis& analysis, const Array& data, double temperature,
                                  const Context& context) {
  const model::Network& network = analysis.network;
  std::vector<double> energies = log_sums(analysis, data, temperature, context);
  for (double& energy : energies) energy = network.offset - temperature * energy;
  return energies;
}

std::vector<double> log_likelihoods(const model::Analysis& analysis, const Array& data, double temperature,
                                    const Context& context, std::optional<double> known_log_partition) {
  const model::Network& network = analysis.network;
  const double whole = known_log_partition ? *known_log_partition + network.offset / temperature
                                           : log_sum(ScaledNetwork(analysis, temperature), {}, context);
  std::vector<double> likelihoods = log_sums(analysis, data, temperature, context);
  for (double& likelihood : likelihoods) likelihood -= whole;
  return likelihoods;
}

}  // namespace nnp::inference
