#include "runtime/methods/learning/terms.h"

#include <cstring>

#include "runtime/base/wide.h"
#include "runtime/methods/learning/parameters.h"

namespace nnp::learning {
namespace {

using model::Row;

// A strip is taken in parts that fit the registers.
constexpr std::size_t part_cases = 32;
// On the type after the `=`, these attributes would be ignored.
using Part [[gnu::aligned(64), gnu::may_alias]] = double __attribute__((vector_size(part_cases * sizeof(double))));
constexpr std::size_t no_factor = ~std::size_t{0};

const Part& part_of(const Across<double>& across, std::size_t first) {
  return *reinterpret_cast<const Part*>(&across[first]);
}
Part& part_of(Across<double>& across, std::size_t first) { return *reinterpret_cast<Part*>(&across[first]); }

[[gnu::always_inline]] inline void multiply(Part& product, Terms::Given features, std::span<const Row> factors,
                                            std::size_t first, std::size_t left_out = no_factor) {
  for (std::size_t factor = 0; factor < factors.size(); ++factor) {
    if (factor != left_out) product *= part_of(features[factors[factor]], first);
  }
}

[[gnu::always_inline]] inline double total_of(const Part& part) {
  using Quarter = double __attribute__((vector_size(sizeof(Part) / 4)));
  Quarter quarters[4];
  std::memcpy(&quarters, &part, sizeof part);
  const Quarter sums = (quarters[0] + quarters[1]) + (quarters[2] + quarters[3]);
  return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

NNP_WIDE void sum_terms(const model::Polynomial& terms, std::span<const double> parameters, Terms::Given features,
                        Across<double>& sums) {
  for (std::size_t first = 0; first < strip_cases; first += part_cases) {
    Part sum{};
    for (Row row = 0; row < features.size(); ++row) sum += parameters[row] * part_of(features[row], first);
    for (std::size_t term = 0; term < terms.term_count(); ++term) {
      Part product = parameters[features.size() + term] - Part{};
      multiply(product, features, terms.factors(term), first);
      sum += product;
    }
    part_of(sums, first) = sum;
  }
}

NNP_WIDE void sum_products(const model::Polynomial& terms, Terms::Given features, const Across<double>& shares,
                           std::span<double> gradient) {
  for (Row row = 0; row < features.size(); ++row) {
    for (std::size_t first = 0; first < strip_cases; first += part_cases)
      gradient[row] += total_of(part_of(shares, first) * part_of(features[row], first));
  }
  for (std::size_t term = 0; term < terms.term_count(); ++term) {
    const std::span<const Row> factors = terms.factors(term);
    Part sum{};
    for (std::size_t first = 0; first < strip_cases; first += part_cases) {
      Part product = part_of(shares, first);
      multiply(product, features, factors, first);
      sum += product;
    }
    gradient[features.size() + term] += total_of(sum);
  }
}

NNP_WIDE void sum_into_fields(const model::Polynomial& terms, std::size_t first_target, const double* weights,
                              Terms::Given features, Terms::Rows fields) {
  for (std::size_t term = 0; term < terms.term_count(); ++term) {
    const std::span<const Row> factors = terms.factors(term);
    for (std::size_t target = first_target; target < factors.size(); ++target) {
      for (std::size_t first = 0; first < strip_cases; first += part_cases) {
        Part product = weights[term] - Part{};
        multiply(product, features, factors, first, target);
        part_of(fields[factors[target]], first) += product;
      }
    }
  }
}

NNP_WIDE void sum_slopes(const model::Polynomial& terms, std::size_t first_target, Terms::Given features,
                         Terms::Given slopes, std::span<double> gradient) {
  for (Row row = 0; row < slopes.size(); ++row) {
    for (std::size_t first = 0; first < strip_cases; first += part_cases)
      gradient[row] += total_of(part_of(slopes[row], first));
  }
  for (std::size_t term = 0; term < terms.term_count(); ++term) {
    const std::span<const Row> factors = terms.factors(term);
    Part sum{};
    for (std::size_t target = first_target; target < factors.size(); ++target) {
      for (std::size_t first = 0; first < strip_cases; first += part_cases) {
        Part product = part_of(slopes[factors[target]], first);
        multiply(product, features, factors, first, target);
        sum += product;
      }
    }
    gradient[slopes.size() + term] += total_of(sum);
  }
}

}  // namespace

Terms::Terms(const model::Network& network) : rows_(network.row_count()), first_target_(network.is_directed() ? 1 : 0) {
  for_each_term(network, [&](std::span<const Row> factors, double) { terms_.add_term(0, factors); });
}

Across<double> Terms::log_weights(std::span<const double> parameters, Given features) const {
  Across<double> sums{};
  sum_terms(terms_, parameters, features, sums);
  return sums;
}

void Terms::add_moments(Given features, const Across<double>& shares, std::span<double> gradient) const {
  sum_products(terms_, features, shares, gradient);
}

void Terms::find_fields(std::span<const double> parameters, Given features, Rows fields) const {
  for (Row row = 0; row < rows_; ++row) fields[row].fill(parameters[row]);
  sum_into_fields(terms_, first_target_, parameters.data() + rows_, features, fields);
}

void Terms::add_field_gradient(Given features, Given slopes, std::span<double> gradient) const {
  sum_slopes(terms_, first_target_, features, slopes, gradient);
}

}  // namespace nnp::learning
