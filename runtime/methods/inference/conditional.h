#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/context.h"
#include "runtime/methods/inference/scaled_network.h"
#include "runtime/methods/inference/split.h"

namespace nnp::inference {

// Weighted totals of expectations, which make up the gradient of a log sum.
struct Moments {
  explicit Moments(const ScaledNetwork& scaled) : rows(scaled.biases.size()), links(scaled.links.weights.size()) {}

  std::vector<double> rows;   // of each feature
  std::vector<double> links;  // of the product across a connection, which is shared between its two entries
};

// Exact sums over the units that a state leaves as `?`. It is quickest on states in a row that leave the same ones.
class Conditional {
 public:
  Conditional(const ScaledNetwork& scaled, const Context& context) : scaled_(scaled), context_(context) {}

  // A binary unit may have a probability for its value.
  void condition_on(std::vector<double> state);

  // Roughly the number of multiplications in a sum; infinite past the limit, where the sums below refuse.
  double work() const;
  // For a message, when the work is infinite.
  std::string size_text() const;
  // The log of the sum of exp(-E / T), without the offset.
  double log_sum() const;
  // The expected feature of each row.
  std::vector<double> expect() const;
  // Gives the log sum. The network is pairwise.
  double add_moments(double weight, Moments& moments) const;

  bool is_free(Unit unit) const { return free_[unit]; }
  const Split& split() const { return split_; }
  // Of the known units; zero for the others.
  std::span<const double> features() const { return features_; }
  // Each row's bias, and what the known units add to it.
  std::span<const double> fields() const { return fields_; }

 private:
  void check_size() const;
  double log_sum_without_parts() const;
  // Fills in the means of the free rows. Gives the log sum of the parts.
  double expect_pairwise(std::span<double> means,
                         const std::function<void(std::uint32_t entry, double covariance)>& visit) const;
  double log_sum_by_listing() const;
  std::vector<double> expect_by_listing() const;

  const ScaledNetwork& scaled_;
  Context context_;
  std::vector<double> state_;
  std::vector<bool> free_;
  Split split_;
  std::vector<double> features_;
  std::vector<double> fields_;
};

// Calls visit(row, conditional) for each row of data, [rows, visible units], on threads.
void for_each_conditional(const ScaledNetwork& scaled, const Array& data, const Context& context,
                          const std::function<void(std::size_t row, const Conditional&)>& visit);

// Adds `weight` times each mean, and times the product of the means across each connection.
void add_independent_moments(const ScaledNetwork& scaled, std::span<const double> means, double weight,
                             Moments& moments);

}  // namespace nnp::inference
