#include "runtime/methods/inference/rhat.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <numeric>
#include <utility>

#include "runtime/base/array.h"
#include "runtime/base/interrupt.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

// The middle record of an odd number is left out.
Series split_in_halves(const Series& series) {
  const std::size_t half = series.records() / 2;
  Series halves{.chains = 2 * series.chains};
  halves.values.reserve(halves.chains * half);
  for (std::size_t chain = 0; chain < series.chains; ++chain) {
    for (const auto part : {series.chain(chain).first(half), series.chain(chain).last(half)})
      halves.values.insert(halves.values.end(), part.begin(), part.end());
  }
  return halves;
}

// Halley's method on the normal distribution function, from a guess that is close.
double normal_quantile(double share, double guess) {
  double step = 1;
  while (std::abs(step) > 1e-4) {
    const double density = std::exp(-guess * guess / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    const double miss = (std::erfc(-guess / std::numbers::sqrt2) / 2 - share) / density;
    step = std::clamp(std::abs(guess * miss) < 1 ? miss / (1 + guess * miss / 2) : miss, -1.0, 1.0);
    guess -= step;
  }
  return guess;
}

struct Placed {
  double value = 0;
  std::size_t place = 0;
};

bool has_less_value(const Placed& first, const Placed& second) { return first.value < second.value; }

// Puts the normal score of its rank in each value's place. Equal values share their mean rank.
void write_normal_scores(std::span<const Placed> sorted, std::span<double> scores) {
  double score = 0;
  for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
    check_interrupt();
    while (end < sorted.size() && sorted[end].value == sorted[first].value) ++end;
    score = normal_quantile(((first + end + 1) / 2.0 - 0.375) / (sorted.size() + 0.25), score);
    for (const Placed& tied : sorted.subspan(first, end - first)) scores[tied.place] = score;
  }
}

// The distances from the median, in order too.
void fold(std::span<Placed> sorted) {
  const auto middle = sorted.begin() + std::ssize(sorted) / 2;
  const double median = (middle[-1].value + middle->value) / 2;
  for (Placed& each : sorted) each.value = each.value == median ? 0 : std::abs(each.value - median);
  std::reverse(sorted.begin(), middle);
  std::inplace_merge(sorted.begin(), middle, sorted.end(), has_less_value);
}

bool has_at_most_two_values(std::span<const double> values) {
  const double first = values.front();
  const auto other = std::ranges::find_if(values, [&](double value) { return value != first; });
  return std::count_if(other, values.end(), [&](double value) { return value != first & value != *other; }) == 0;
}

// Of `chains` half chains of `length` records.
struct Variances {
  double total() const { return within * (length - 1) / length + between; }

  // In both, `noise` is the variance of what is added to each record, as a share of the total.
  double rhat(double noise) const {
    if (total() == 0) return 1;
    return std::sqrt((1 + noise) * total() / (within + noise * total()));
  }
  double effective_size(double tau, double noise) const {
    return chains * length / std::max((tau + noise) / (1 + noise), 1 / std::log10(chains * length));
  }

  double chains = 0;
  double length = 0;
  double within = 0;
  double between = 0;  // among the chains' means
};

class HalfChains : public Variances {
 public:
  explicit HalfChains(Series series) : series_(std::move(series)) {
    chains = static_cast<double>(series_.chains);
    length = static_cast<double>(series_.records());
    std::vector<double> means(series_.chains);
    for (std::size_t chain = 0; chain < means.size(); ++chain)
      means[chain] = length > 1 ? centre(series_.chain(chain)) : series_.values[chain];
    if (length > 1) within = LagProducts(series_)(0) / chains / (length - 1);
    centre(means);
    between = variance(means);
  }

  double tau() const {
    if (total() == 0) return 1;
    return series_.records() < least_summed_records ? length * between / total() : summed_tau();
  }

 private:
  // Over Geyer's initial monotone sequence of pairs of autocorrelations.
  double summed_tau() const {
    LagProducts products(series_);
    const auto correlation = [&](std::size_t lag) {
      return 1 - (within - products(lag) / series_.values.size()) / total();
    };
    double tau = -1;
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t lag = 0;; lag += 2) {
      const double even = lag == 0 ? 1 : correlation(lag);
      const double pair = even + correlation(lag + 1);
      if (!(pair > 0) || lag + 4 >= series_.records()) return tau + (even > 0 || pair >= 0 ? even : 0);
      least = std::min(least, pair);
      tau += 2 * least;
    }
  }

  Series series_;
};

}  // namespace

Agreement agreement_of(const Series& series, double least_variance) {
  if (series.records() < least_judged_records || !std::isfinite(sum(series.values))) return {unknown, unknown};
  Series halves = split_in_halves(series);
  const HalfChains plain(halves);
  if (plain.total() == 0) return {1, static_cast<double>(halves.values.size())};
  const double noise = std::max(0.0, least_variance - plain.within) / plain.total();
  // Ranking or folding two values only shifts and scales them.
  if (has_at_most_two_values(halves.values)) return {plain.rhat(noise), plain.effective_size(plain.tau(), noise)};

  std::vector<Placed> sorted(halves.values.size());
  for (std::size_t place = 0; place < sorted.size(); ++place) sorted[place] = {halves.values[place], place};
  std::uint16_t comparisons = 0;
  std::ranges::sort(sorted, [&](const Placed& first, const Placed& second) {
    if (++comparisons == 0) check_interrupt();
    return has_less_value(first, second);
  });
  write_normal_scores(sorted, halves.values);
  const HalfChains bulk(halves);
  fold(sorted);
  write_normal_scores(sorted, halves.values);
  return {std::max(bulk.rhat(noise), HalfChains(std::move(halves)).rhat(noise)),
          bulk.effective_size(bulk.tau(), noise)};
}

Agreement agreement_of_blocks(Series halves, std::size_t block_length, double squares, double least_variance) {
  const auto size = static_cast<double>(block_length);
  const double in_blocks = std::max(0.0, squares - LagProducts(halves)(0) / size);
  const HalfChains sums(std::move(halves));
  Variances records{sums.chains, sums.length * size, 0, sums.between / (size * size)};
  records.within = (in_blocks / sums.chains + sums.within * (sums.length - 1) / size) / (records.length - 1);
  if (records.total() == 0) return {1, records.chains * records.length};
  const double noise = std::max(0.0, least_variance - records.within) / records.total();
  const double tau = std::max(sums.tau(), 0.0) * sums.total() / size / records.total();
  return {records.rhat(noise), records.effective_size(tau, noise)};
}

}  // namespace nnp::inference
