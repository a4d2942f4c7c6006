#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace nnp::inference {

// A number for each record of some chains of one length.
struct Series {
  std::vector<double> values;  // [chains, records]
  std::size_t chains = 1;

  std::size_t records() const { return values.size() / chains; }
  std::span<double> chain(std::size_t index) { return std::span(values).subspan(index * records(), records()); }
  std::span<const double> chain(std::size_t index) const {
    return std::span(values).subspan(index * records(), records());
  }
};

// Subtracts their mean from the values, and gives it.
double centre(std::span<double> values);

// The sum of x[i] * x[i + lag] over all the chains of a series, which must outlive this.
class LagProducts {
 public:
  // Lags under this are summed as they are asked for. A later one brings them all, by Fourier transforms.
  static constexpr std::size_t direct_lags = 128;

  explicit LagProducts(const Series& series) : series_(series) {}
  double operator()(std::size_t lag);

 private:
  const Series& series_;
  std::vector<double> all_;
};

// How far the mean of a series may be from that of its distribution. All is `?` for a single value.
struct Uncertainty {
  double variance = 0;  // of the mean
  double freedom = 1;   // the degrees of freedom with which that is known
  double tau = 1;       // the records that are worth one independent draw: 1 + 2 * the sum of the autocorrelations

  // The deviation, widened by Student's t so that two errors cover 95% even when the variance is poorly known.
  double error() const;
};

// Sums the autocovariances about the mean of all the chains over Geyer's (1992) initial positive sequence. A weak but
// slow drift, or a small gap between chains, is lost there in the noise. So the same is done for ever longer blocks of
// records, up to whole chains, and their answer is taken where it is larger than chance explains.
Uncertainty uncertainty_of_mean(Series series);

}  // namespace nnp::inference
