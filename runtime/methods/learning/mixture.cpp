#include "runtime/methods/learning/mixture.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "runtime/base/wide.h"

namespace nnp::learning {
namespace {

// Components are added, and scored, this many at a time.
constexpr std::size_t component_block = 32;
constexpr std::size_t most_components = 256;
constexpr std::size_t most_cells = 1 << 22;
// A new component has a count of 1. One that has won no case since soon falls under this, and gives up its place.
constexpr float idle_count = 0.75;
constexpr std::size_t cases_for_a_start = 32;
constexpr double remembered_cases = 1024;
// Of each value, in every component, so that no state has a density of zero.
constexpr float prior_cases = 0.05;

using BlockRow = float __attribute__((vector_size(component_block * sizeof(float))));

NNP_WIDE void add_block_rows(const float* factors, const float* rows, std::size_t count, float* totals) {
  BlockRow sums;
  std::memcpy(&sums, totals, sizeof sums);
  for (std::size_t row = 0; row < count; ++row) {
    BlockRow terms;
    std::memcpy(&terms, rows + row * component_block, sizeof terms);
    sums += factors[row] * terms;
  }
  std::memcpy(totals, &sums, sizeof sums);
}

// The index whose weight covers the point, when the weights are laid end to end.
std::size_t covering(std::span<const float> weights, double point) {
  std::size_t index = 0;
  for (; index + 1 < weights.size() && point >= weights[index]; ++index) point -= weights[index];
  return index;
}

}  // namespace

Mixture::Mixture(std::span<const GroupSlots> groups, std::size_t width, std::size_t inputs, Follows follows)
    : width_(width),
      // A network holds few more clusters than either of its layers has units.
      room_(std::min({most_components, 2 * width, inputs, most_cells / width})),
      follows_(follows),
      squares_(width),
      deviations_(width) {
  for (const auto& [group, first] : groups) {
    switch (group->domain) {
      case model::Domain::binary:
      case model::Domain::spin:
      case model::Domain::integer:
        bits_.push_back({first, group->rows.size()});
        break;
      case model::Domain::gaussian:
        gaussians_.push_back({first, group->rows.size()});
        break;
      case model::Domain::categorical:
        for (std::size_t row = 0; row < group->rows.size(); row += group->rows_per_unit())
          categories_.push_back({first + row, group->rows_per_unit()});
        break;
    }
  }
}

void Mixture::resize(std::size_t components) {
  for (std::vector<float>* numbers : {&sums_, &means_, &slopes_}) numbers->resize(components * width_);
  counts_.resize(components);
  intercepts_.resize(components, -std::numeric_limits<float>::infinity());
}

void Mixture::add_scores(std::span<const float> features, std::span<float> scores) const {
  for (std::size_t first = 0; first < scores.size(); first += component_block)
    add_block_rows(features.data(), &slopes_[first * width_], width_, &scores[first]);
}

void Mixture::add_case(std::size_t component, std::span<const float> features, float weight) {
  counts_[component] += weight;
  float* sums = &sums_[component * width_];
  for (std::size_t slot = 0; slot < width_; ++slot) sums[slot] += weight * features[slot];
}

// Half way from the parent to the case. If that is of a cluster without a component, the others of it will follow.
void Mixture::start_component(std::span<const float> features, std::size_t parent) {
  if (std::ranges::min(counts_) > idle_count && counts_.size() < room_) resize(counts_.size() + component_block);
  const std::size_t idlest = std::ranges::min_element(counts_) - counts_.begin();
  counts_[idlest] = 0;
  std::fill_n(&sums_[idlest * width_], width_, 0);
  add_case(idlest, features, 0.5);
  add_case(idlest, std::span(means_).subspan(parent * width_, width_), 0.5);
}

void Mixture::follow(std::span<const float> cases) {
  const std::size_t count = std::min(cases.size() / width_, most_cases_at_once);
  const auto case_at = [&](std::size_t item) { return cases.subspan(item * width_, width_); };
  if (counts_.empty()) {
    resize(component_block);
    for (std::size_t item = 0; item < count; ++item) add_case(0, case_at(item), 1.0F / count);
    refit();
  }
  // New components get a head start, or one that straddles two clusters would starve them all.
  std::vector<float> bases = intercepts_;
  const float head_start = std::log(std::ranges::max(counts_)) / 2;
  for (std::size_t component = 0; component < bases.size(); ++component)
    bases[component] += counts_[component] == 1 ? head_start : 0;
  const auto kept = static_cast<float>(std::exp(-(std::max(count, cases_for_a_start) / remembered_cases)));
  for (std::vector<float>* numbers : {&counts_, &sums_, &squares_}) {
    for (float& number : *numbers) number = std::abs(number) < 1e-12F ? 0 : number * kept;  // never denormal
  }

  struct Fit {
    float distance = 0;
    std::size_t item = 0;
    std::size_t component = 0;
  };
  std::vector<Fit> fits;
  std::vector<float> scores;
  for (std::size_t item = 0; item < count; ++item) {
    const std::span<const float> features = case_at(item);
    scores = bases;
    add_scores(features, scores);
    Fit& fit = fits.emplace_back(Fit{.item = item});
    fit.component = std::ranges::max_element(scores) - scores.begin();
    add_case(fit.component, features, 1);
    for (std::size_t slot = 0; slot < width_; ++slot) {
      const float gap = features[slot] - means_[fit.component * width_ + slot];
      squares_[slot] += gap * gap;
      fit.distance += gap * gap;
    }
  }
  for (std::size_t first = 0; first < count; first += cases_for_a_start) {
    const std::span<const Fit> some = std::span(fits).subspan(first, std::min(cases_for_a_start, count - first));
    const Fit worst = std::ranges::max(some, {}, &Fit::distance);
    start_component(case_at(worst.item), worst.component);
  }
  refit();
}

void Mixture::refit() {
  const float total = std::accumulate(counts_.begin(), counts_.end(), 0.0F);
  // A gaussian unit has a variance of 1 about its mean.
  const float unseen_variance = follows_ == Follows::means ? 1 : 0;
  for (const auto [first, size] : gaussians_) {
    for (std::size_t slot = first; slot < first + size; ++slot)
      deviations_[slot] = std::sqrt(std::max(1.0F, squares_[slot] / total + unseen_variance));
  }
  for (std::size_t component = 0; component < counts_.size(); ++component) {
    const float count = counts_[component];
    intercepts_[component] = std::log(count);
    if (count == 0) continue;
    const float* sums = &sums_[component * width_];
    float* means = &means_[component * width_];
    const std::size_t lane = component % component_block;
    const auto slope = [&](std::size_t slot) -> float& {
      return slopes_[(component - lane) * width_ + slot * component_block + lane];
    };
    double intercept = 0;
    double all_off = 1;  // a product, as the logarithms take most of the time
    for (const auto [first, size] : bits_) {
      for (std::size_t slot = first; slot < first + size; ++slot) {
        means[slot] = (sums[slot] + prior_cases) / (count + 2 * prior_cases);
        slope(slot) = std::log(means[slot] / (1 - means[slot]));
        all_off *= 1 - means[slot];
        if (all_off < 1e-200) intercept += std::log(std::exchange(all_off, 1));
      }
    }
    for (const auto [first, size] : gaussians_) {
      for (std::size_t slot = first; slot < first + size; ++slot) {
        means[slot] = sums[slot] / count;
        slope(slot) = means[slot] / (deviations_[slot] * deviations_[slot]);
        intercept -= slope(slot) * means[slot] / 2;
      }
    }
    for (const auto [first, size] : categories_) {
      for (std::size_t slot = first; slot < first + size; ++slot) {
        means[slot] = (sums[slot] + prior_cases) / (count + size * prior_cases);
        slope(slot) = std::log(means[slot]);
      }
    }
    intercepts_[component] += static_cast<float>(intercept + std::log(all_off));
  }
}

void Mixture::draw(std::span<float> states, Random& random) const {
  const double total = std::accumulate(counts_.begin(), counts_.end(), 0.0);
  std::ranges::fill(states, 0);
  for (std::size_t start = 0; start < states.size(); start += width_) {
    float* state = &states[start];
    const float* means = &means_[covering(counts_, random.uniform() * total) * width_];
    for (const auto [first, size] : bits_) {
      // In two loops, so that the second needs no branches.
      for (float& coin : std::span(state + first, size)) coin = static_cast<float>(random.bits() >> 40) * 0x1p-24F;
      for (std::size_t slot = first; slot < first + size; ++slot) state[slot] = state[slot] < means[slot] ? 1 : 0;
    }
    for (const auto [first, size] : gaussians_) {
      for (std::size_t slot = first; slot < first + size; ++slot)
        state[slot] = means[slot] + deviations_[slot] * static_cast<float>(random.normal());
    }
    for (const auto [first, size] : categories_) state[first + covering({means + first, size}, random.uniform())] = 1;
  }
}

std::vector<double> Mixture::log_densities(std::span<const float> states) const {
  std::vector<double> densities;
  std::vector<float> scores;
  for (std::size_t start = 0; start < states.size(); start += width_) {
    const std::span<const float> state = states.subspan(start, width_);
    scores = intercepts_;
    add_scores(state, scores);
    const float peak = std::ranges::max(scores);
    double total = 0;
    for (const float score : scores) total += score > peak - 20 ? std::exp(score - peak) : 0;
    double& density = densities.emplace_back(peak + std::log(total));
    for (const auto [first, size] : gaussians_) {
      for (std::size_t slot = first; slot < first + size; ++slot) {
        const double standard = state[slot] / deviations_[slot];
        density -= standard * standard / 2;
      }
    }
  }
  return densities;
}

void Mixture::remember(Memory& memory) const {
  memory["mixture_counts"] = remembered(counts_);
  memory["mixture_sums"] = remembered(sums_);
  memory["mixture_squares"] = remembered(squares_);
}

void Mixture::restore(const Memory& memory) {
  resize(recalled(memory, "mixture_counts").size() / component_block * component_block);
  recall(memory, "mixture_counts", counts_);
  recall(memory, "mixture_sums", sums_);
  recall(memory, "mixture_squares", squares_);
  refit();
}

}  // namespace nnp::learning
