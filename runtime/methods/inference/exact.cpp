#include "runtime/methods/inference/exact.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "runtime/array/writer.h"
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

}  // namespace nnp::inference
