#include "runtime/methods/inference/exact.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/random.h"
#include "runtime/methods/inference/listing.h"
#include "runtime/methods/inference/split.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

constexpr double max_log2_states = 24;
constexpr double max_bytes = 1e9;

Listing listing_under(const ScaledNetwork& scaled, const std::optional<Array>& clamp) {
  return {scaled, clamp ? clamp->to_vector() : std::vector<double>(scaled.infos.size(), unknown)};
}

void check_size(const model::Network& network, const Listing& listing) {
  const double bytes_each = network.unit_count() * (network.has_domain(Domain::gaussian) ? sizeof(double) : 1);
  const double limit = std::min(max_log2_states, std::floor(std::log2(max_bytes / bytes_each)));
  if (listing.log2_count() <= limit) return;
  throw Error(text("`{}` has {} states here, which is too many to list; the limit is {}", network.name,
                   power_of_two_text(listing.log2_count()), power_of_two_text(limit)))
      .with_note(
          "`sample` draws states; `log_partition` sums larger networks without a list, and `ais` estimates "
          "that sum at any size");
}

void normalise(const model::Network& network, std::vector<double>& log_factors) {
  check_feasible(network, std::ranges::max(log_factors));
  softmax(log_factors, log_factors.data());
}

void append(std::vector<double>& whole, const std::vector<double>& more) {
  whole.insert(whole.end(), more.begin(), more.end());
}

}  // namespace

Distribution exact(const model::Analysis& analysis, double temperature, const std::optional<Array>& clamp,
                   const Context& context) {
  const model::Network& network = analysis.network;
  const ScaledNetwork scaled(analysis, temperature);
  const Listing listing = listing_under(scaled, clamp);
  check_size(network, listing);

  Distribution distribution;
  ArrayWriter states({listing.count(), network.unit_count()}, !network.has_domain(Domain::gaussian));
  listing.for_each_batch(context, [&](const Listing::Batch& batch) {
    states.append(batch.states.values());
    append(distribution.probabilities, batch.log_factors);
  });
  distribution.states = std::move(states).finish();
  normalise(network, distribution.probabilities);
  return distribution;
}

bool can_draw_exactly(const model::Network& network, const std::optional<Array>& clamp) {
  const std::vector<UnitInfo> infos = unit_infos(network);
  double log2_count = 0;
  for (Unit unit = 0; unit < infos.size(); ++unit) {
    if (clamp && !std::isnan((*clamp)[unit])) continue;
    if (infos[unit].is_gaussian()) return false;
    log2_count += std::log2(infos[unit].choice_count());
  }
  return log2_count <= max_log2_states;
}

Array draw_exactly(const model::Analysis& analysis, double temperature, const std::optional<Array>& clamp,
                   std::size_t rows, std::uint64_t seed, const Context& context) {
  const model::Network& network = analysis.network;
  const ScaledNetwork scaled(analysis, temperature);
  const Listing listing = listing_under(scaled, clamp);
  std::vector<double> cumulative;
  listing.for_each_batch(context, [&](const Listing::Batch& batch) { append(cumulative, batch.log_factors); });
  normalise(network, cumulative);
  std::partial_sum(cumulative.begin(), cumulative.end(), cumulative.begin());

  Random random(seed);
  ArrayWriter states({rows, network.unit_count()}, !network.has_domain(Domain::gaussian));
  std::vector<double> state(network.unit_count());
  for (std::size_t row = 0; row < rows; ++row) {
    check_interrupt();
    const double point = (1 - random.uniform()) * cumulative.back();
    listing.fill(std::ranges::lower_bound(cumulative, point) - cumulative.begin(), state);
    states.append(state);
  }
  return std::move(states).finish();
}

}  // namespace nnp::inference
