#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/learning/loss.h"
#include "runtime/methods/learning/terms.h"

namespace nnp::learning {
namespace {

// Of units, in all the listed states.
constexpr double most_listed_values = 5e7;

// Both rules are made of logs of sums of exp(-E) over the ways to fill in a state. Those ways are listed once.
class ListedLoss : public Loss {
 public:
  ListedLoss(const model::Network& network, const Shares& data, const Settings& settings, const Context& context)
      : Loss(network, settings, context),
        scaled_(network, inference::ScaledNetwork::EveryConnection{}),
        terms_(network),
        states_(scaled_.infos) {
    if (network.has_domain(model::Domain::gaussian))
      refuse_sums(network, settings.rule, "it has gaussian units beside higher terms");
    const bool is_exact = settings.rule.method == Method::exact_gradient;
    const double limit = std::floor(most_listed_values / network.unit_count());
    double count = 0;
    for_each_sum(data, is_exact, [&](const std::vector<double>& state, double) {
      double ways = 1;
      for (model::Unit unit = 0; unit < state.size(); ++unit)
        ways *= std::isnan(state[unit]) ? scaled_.infos[unit].choice_count() : 1;
      if (count += ways; count > limit)
        refuse_sums(network, settings.rule, text("with higher terms they list over {} states", limit));
    });
    work = 2 * count * terms_.work();
    for_each_sum(data, is_exact, [&](std::vector<double> state, double share) {
      const std::size_t first = states_.case_count();
      list_ways(state);
      sums_.push_back({first, states_.case_count() - first, share});
    });
    shares_.resize(states_.size() * strip_cases);
  }

 private:
  struct Sum {
    std::size_t first = 0;
    std::size_t count = 0;
    double share = 0;
  };

  void for_each_sum(const Shares& data, bool is_exact, const auto& visit) const {
    if (is_exact) visit(std::vector(scaled_.infos.size(), unknown), -1);
    for (std::size_t row = 0; row < data.shares.size(); ++row) {
      check_interrupt();
      std::vector<double> state = scaled_.state_from(data.rows, row);
      double times = is_exact ? 1 : 0;
      for (const model::Unit unit : scaled_.visible) {
        if (is_exact || std::isnan(state[unit])) continue;
        const double value = std::exchange(state[unit], unknown);
        visit(state, -data.shares[row]);
        state[unit] = value;
        ++times;
      }
      visit(state, times * data.shares[row]);
    }
  }

  void list_ways(std::vector<double>& state) {
    const auto open = std::ranges::find_if(state, [](double value) { return std::isnan(value); });
    if (open == state.end()) return states_.add(state);
    for (const double value : scaled_.infos[open - state.begin()].values) {
      *open = value;
      list_ways(state);
    }
    *open = unknown;
  }

  void for_each_strip(std::span<double> ascent, const auto& visit) const {
    sum_in_blocks(states_.size(), ascent, [&](std::size_t first, std::size_t end, std::span<double> part) {
      std::vector<Across<double>> features(terms_.row_count());
      for (std::size_t strip = first; strip < end; ++strip) {
        check_interrupt();
        states_.copy_features(strip, features);
        visit(strip, features, part);
      }
      return 0.0;
    });
  }

  double add_mean(std::span<const double> parameters, std::span<double> ascent) override {
    for_each_strip({}, [&](std::size_t strip, Terms::Given features, std::span<double>) {
      std::ranges::copy(terms_.log_weights(parameters, features), &shares_[strip * strip_cases]);
    });
    double mean = 0;
    for (const auto& [first, count, share] : sums_) {
      const std::span<double> logs = std::span(shares_).subspan(first, count);
      const double log_sum = inference::log_sum_exp(logs);
      mean += share * log_sum;
      for (double& number : logs) number = share * std::exp(number - log_sum);
    }
    const std::span<const double> shares = std::span(shares_).first(states_.case_count());
    for_each_strip(ascent, [&](std::size_t strip, Terms::Given features, std::span<double> part) {
      terms_.add_moments(features, strip_of<double>(shares, strip), part);
    });
    return mean;
  }

  inference::ScaledNetwork scaled_;
  Terms terms_;
  Strips<double> states_;
  std::vector<Sum> sums_;
  std::vector<double> shares_;  // of each state in the gradient; before that, its log weight
};

}  // namespace

std::unique_ptr<Loss> make_listed_loss(const model::Network& network, const Shares& data, const Settings& settings,
                                       const Context& context) {
  return std::make_unique<ListedLoss>(network, data, settings, context);
}

}  // namespace nnp::learning
