#include "runtime/methods/learning/chain_estimator.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "runtime/base/interrupt.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/learning/phases.h"
#include "runtime/methods/learning/terms.h"

namespace nnp::learning {
namespace {

class ChainEstimator : public Estimator {
 public:
  // Of the layouts that run higher terms, only `lanes` takes new weights for them.
  ChainEstimator(const model::Network& network, Cases cases, const LearningRule& rule, const Context& context)
      : phases_(network, std::move(cases), rule, network.is_pairwise() ? "" : "lanes", context),
        terms_(network),
        features_(network.row_count()),
        context_(context) {}

  void estimate(const model::Network& network, const Batch& batch, std::span<double> gradient,
                std::span<double> means) override {
    const model::Analysis analysis(network, check_interrupt);
    const auto log_weights = [&](const Array& states) {
      std::vector<double> energies = engine::assess(network, states, context_, engine::Offset::left_out).energies;
      std::ranges::transform(energies, energies.begin(), std::negate{});
      return energies;
    };
    const Phases::Drawn drawn =
        phases_.draw({network, [&](engine::ChainBatch& chains) { chains.set_weights(analysis); }, log_weights}, batch);
    const std::vector<inference::UnitInfo> units = inference::unit_infos(network);
    add_means({units, drawn.clamped}, 1, gradient);
    std::ranges::copy(gradient.first(means.size()), means.begin());
    add_means({units, drawn.free}, -1, gradient);
  }

  Memory memory() const override { return phases_.memory(); }
  void restore(const Memory& memory) override { phases_.restore(memory); }

 private:
  void add_means(const Strips<double>& states, double sign, std::span<double> gradient) {
    const std::vector<double> shares(states.case_count(), sign / static_cast<double>(states.case_count()));
    for (std::size_t strip = 0; strip < states.size(); ++strip) {
      states.copy_features(strip, features_);
      terms_.add_moments(features_, strip_of<double>(shares, strip), gradient);
    }
  }

  Phases phases_;
  Terms terms_;
  std::vector<Across<double>> features_;
  Context context_;
};

// A few rows of data, with random values for what they leave open.
Strips<double> filled_sample(const inference::ScaledNetwork& scaled, const Array& data, const RowWeights& weights,
                             Random& random) {
  std::vector<std::uint32_t> rows(4 * strip_cases);
  weights.draw(data.shape()[0], 0.5, rows);
  Strips<double> sample(scaled.infos);
  for (const std::uint32_t row : rows) {
    std::vector<double> state = scaled.state_from(data, row);
    for (model::Unit unit = 0; unit < state.size(); ++unit) {
      const std::span<const double> values = scaled.infos[unit].values;
      if (std::isnan(state[unit])) state[unit] = values.empty() ? 0 : values[random.below(values.size())];
    }
    sample.add(state);
  }
  return sample;
}

}  // namespace

// The curvature of the log-likelihood is the covariance of the products. Power iteration finds its largest eigenvalue.
double stable_rate_of_higher_terms(const model::Network& network, const Array& data, const RowWeights& weights) {
  const inference::ScaledNetwork scaled(network, inference::ScaledNetwork::EveryConnection{});
  Random random(0);
  const Strips<double> sample = filled_sample(scaled, data, weights, random);
  const Terms terms(network);
  std::vector<Across<double>> features(terms.row_count());
  std::vector<double> direction(terms.parameter_count());
  for (double& part : direction) part = random.normal();
  const std::span<double> higher = std::span(direction).last(network.higher_terms.polynomial.term_count());
  double largest = 0;
  for (int turn = 0; turn < 20; ++turn) {
    std::fill_n(direction.begin(), direction.size() - higher.size(), 0);
    largest = std::sqrt(inference::dot(higher.data(), higher.data(), higher.size()));
    if (largest == 0) break;
    std::vector<double> next(direction.size());
    for (std::size_t strip = 0; strip < sample.size(); ++strip) {
      sample.copy_features(strip, features);
      Across<double> along = terms.log_weights(direction, features);
      const double mean = inference::mean(along);
      for (double& share : along) share = (share - mean) / largest / static_cast<double>(sample.case_count());
      terms.add_moments(features, along, next);
    }
    std::ranges::copy(next, direction.begin());
  }
  return 1 / std::max(largest, 1.0);
}

std::unique_ptr<Estimator> make_chain_estimator(const model::Network& network, Cases cases, const LearningRule& rule,
                                                const Context& context) {
  return std::make_unique<ChainEstimator>(network, std::move(cases), rule, context);
}

}  // namespace nnp::learning
