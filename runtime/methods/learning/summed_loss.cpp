#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/learning/loss.h"
#include "runtime/methods/learning/pseudolikelihood.h"

namespace nnp::learning {
namespace {

using inference::Conditional;
using inference::Moments;

std::vector<std::size_t> parameters_of_links(const model::Network& network, const model::Adjacency& links) {
  std::vector<std::size_t> parameters(links.neighbours.size());
  std::size_t next = network.row_count();
  const auto link_of = [&](model::Row row, model::Row other) {
    const auto first = links.neighbours.begin();
    return std::lower_bound(first + links.starts[row], first + links.starts[row + 1], other) - first;
  };
  for_each_connection(network, [&](model::Row from, model::Row to, double) {
    parameters[link_of(from, to)] = parameters[link_of(to, from)] = next++;
  });
  return parameters;
}

class SummedLoss : public Loss {
 public:
  SummedLoss(const model::Network& network, Shares data, const Settings& settings, const Context& context)
      : Loss(network, settings, context),
        scaled_(network, inference::ScaledNetwork::EveryConnection{}),
        parameter_of_link_(parameters_of_links(network, scaled_.links)),
        data_(std::move(data)),
        is_exact_(settings.rule.method == Method::exact_gradient) {
    Conditional conditional(scaled_, context);
    const auto count_work = [&](std::vector<double> state, double times) {
      check_interrupt();
      conditional.condition_on(std::move(state));
      work += times * (conditional.work() + parameter_of_link_.size());
      if (std::isinf(work)) refuse_sums(network, settings.rule, conditional.size_text());
    };
    if (is_exact_) count_work(std::vector(scaled_.infos.size(), unknown), 1);
    const double sums_per_case = is_exact_ ? 1 : scaled_.visible.size();
    for (std::size_t row = 0; row < data_.shares.size(); ++row)
      count_work(scaled_.state_from(data_.rows, row), sums_per_case);
    // A gaussian unit that is left out joins all its hidden neighbours into one sum.
    for (const model::Unit unit : scaled_.visible) {
      if (is_exact_ || !scaled_.infos[unit].is_gaussian()) continue;
      std::vector<double> state = scaled_.state_from(data_.rows, 0);
      state[unit] = unknown;
      count_work(std::move(state), data_.shares.size());
    }
  }

 private:
  double add_mean(std::span<const double> parameters, std::span<double> ascent) override {
    std::ranges::copy(parameters.first(scaled_.biases.size()), scaled_.biases.begin());
    std::ranges::transform(parameter_of_link_, scaled_.own_weights().begin(),
                           [&](std::size_t place) { return parameters[place]; });
    const double clamped = sum_in_blocks(data_.shares.size(), ascent, std::bind_front(&SummedLoss::add_cases, this));
    if (!is_exact_) return clamped;
    Conditional free_phase(scaled_, context);
    free_phase.condition_on(std::vector(scaled_.infos.size(), unknown));
    Moments moments(scaled_);
    const double log_partition = free_phase.add_moments(-1, moments);
    add_by_parameter(moments, ascent);
    return clamped - log_partition;
  }

  double add_cases(std::size_t first, std::size_t end, std::span<double> ascent) const {
    Conditional conditional(scaled_, context);
    Pseudolikelihood pseudolikelihood(scaled_, context);
    Moments moments(scaled_);
    double total = 0;
    for (std::size_t row = first; row < end; ++row) {
      check_interrupt();
      const double share = data_.shares[row];
      std::vector<double> state = scaled_.state_from(data_.rows, row);
      if (is_exact_) {
        conditional.condition_on(std::move(state));
        total += share * conditional.add_moments(share, moments);
      } else {
        total += share * pseudolikelihood.add(state, share, moments);
      }
    }
    add_by_parameter(moments, ascent);
    return total;
  }

  void add_by_parameter(const Moments& moments, std::span<double> ascent) const {
    inference::add_scaled(ascent.data(), 1, moments.rows.data(), moments.rows.size());
    for (std::size_t link = 0; link < moments.links.size(); ++link)
      ascent[parameter_of_link_[link]] += moments.links[link];
  }

  inference::ScaledNetwork scaled_;
  std::vector<std::size_t> parameter_of_link_;
  Shares data_;
  bool is_exact_;
};

}  // namespace

void refuse_sums(const model::Network& network, const LearningRule& rule, const std::string& size) {
  throw Error(text("`{}` is too large for the exact sums that `{}` needs: {}", network.name,
                   rule.method == Method::exact_gradient ? "exact_gradient" : "pseudolikelihood", size))
      .with_note("the rules `pcd` and `cd` sample in place of summing, and `ais` estimates the likelihood");
}

std::unique_ptr<Loss> make_summed_loss(const model::Network& network, Shares data, const Settings& settings,
                                       const Context& context) {
  return std::make_unique<SummedLoss>(network, std::move(data), settings, context);
}

}  // namespace nnp::learning
