#pragma once

#include <span>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/methods/learning/strips.h"

namespace nnp::learning {

// Sums over a network's biases and terms, of any degree, for a strip of states. Parameters and gradients are in the
// order of parameters_of, and features and fields are by row.
class Terms {
 public:
  using Rows = std::span<Across<double>>;
  using Given = std::span<const Across<double>>;

  explicit Terms(const model::Network& network);

  std::size_t row_count() const { return rows_; }
  std::size_t parameter_count() const { return rows_ + terms_.term_count(); }
  // Roughly the multiplications for one state.
  double work() const { return static_cast<double>(rows_ + terms_.all_factors().size()); }

  // The sum of each parameter times its product, which is -E but for the offset and the squares of gaussian units.
  Across<double> log_weights(std::span<const double> parameters, Given features) const;
  // Adds the gradient of those, summed over the states by their shares.
  void add_moments(Given features, const Across<double>& shares, std::span<double> gradient) const;

  // An arc adds only to the field of its target.
  void find_fields(std::span<const double> parameters, Given features, Rows fields) const;
  // Adds the gradient of the sum of the fields times their slopes.
  void add_field_gradient(Given features, Given slopes, std::span<double> gradient) const;

 private:
  std::size_t rows_;
  std::size_t first_target_;  // among a term's factors
  model::Polynomial terms_;   // without their coefficients
};

}  // namespace nnp::learning
