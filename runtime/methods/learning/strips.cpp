#include "runtime/methods/learning/strips.h"

#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include "runtime/base/wide.h"
#include "runtime/methods/inference/elementary.h"

namespace nnp::learning {
namespace {

// The library's exp and log take one number at a time, and round differently from one machine to the next.
template <typename Real>
struct Elementary {
  static constexpr bool is_short = sizeof(Real) == 4;
  using Bits = std::conditional_t<is_short, std::int32_t, std::int64_t>;
  static constexpr int fraction_width = std::numeric_limits<Real>::digits - 1;
  static constexpr Real ln2 = std::numbers::ln2_v<Real>;

  // exp(-x), for x of at least 0. It stops falling well before a product with it could be denormal.
  [[gnu::always_inline]] static Real decay(Real x) {
    Real held = x < 50 ? x : 50;
    inference::decay<Real>(held);
    return held;
  }

  // For x of at least 1. With x = 2^n m, log m is 2 atanh((m - 1) / (m + 1)).
  [[gnu::always_inline]] static Real log(Real x) {
    const Bits twos = (std::bit_cast<Bits>(x) - std::bit_cast<Bits>(std::numbers::sqrt2_v<Real> / 2)) >> fraction_width;
    const Real m = std::bit_cast<Real>(std::bit_cast<Bits>(x) - (twos << fraction_width));
    const Real ratio = (m - 1) / (m + 1);
    Real sum = 0;
#pragma GCC unroll 16
    for (int odd = is_short ? 9 : 19; odd > 0; odd -= 2) sum = Real{2} / odd + sum * (ratio * ratio);
    return static_cast<Real>(static_cast<std::int32_t>(twos)) * ln2 + sum * ratio;
  }
};

template <typename Real>
[[gnu::always_inline]] inline void fit_two_valued(Real off, const Across<Real>& codes, const Across<Real>& shares,
                                                  Real* __restrict fields, Real* __restrict logs,
                                                  Real* __restrict divisors) {
  const Real span = 1 - off;
  for (std::size_t lane = 0; lane < strip_cases; ++lane) {
    const Real gain = span * fields[lane];
    const Real on = (codes[lane] - off) * (1 / span);
    const Real lesser = Elementary<Real>::decay(std::abs(gain));
    logs[lane] += on * gain - (gain > 0 ? gain : 0);
    divisors[lane] *= 1 + lesser;
    fields[lane] = shares[lane] * span * (on - (gain > 0 ? 1 : lesser) / (1 + lesser));
  }
}

template <typename Real>
[[gnu::always_inline]] inline void fit_categorical(std::int32_t size, const Across<Real>& codes,
                                                   const Across<Real>& shares, Across<Real>* __restrict fields,
                                                   Real* __restrict logs, Real* __restrict divisors) {
  Across<Real> peaks = fields[0];
  for (std::int32_t place = 1; place < size; ++place) {
    for (std::size_t lane = 0; lane < strip_cases; ++lane) {
      const Real field = fields[place][lane];
      const Real peak = peaks[lane];
      peaks[lane] = field > peak ? field : peak;
    }
  }
  Across<Real> totals{};
  for (std::int32_t place = 0; place < size; ++place) {
    for (std::size_t lane = 0; lane < strip_cases; ++lane) {
      const Real lag = peaks[lane] - fields[place][lane];
      logs[lane] -= codes[lane] == static_cast<Real>(place) ? lag : 0;
      totals[lane] += fields[place][lane] = Elementary<Real>::decay(lag);
    }
  }
  for (std::size_t lane = 0; lane < strip_cases; ++lane) {
    divisors[lane] *= totals[lane];
    totals[lane] = 1 / totals[lane];
  }
  for (std::int32_t place = 0; place < size; ++place) {
    for (std::size_t lane = 0; lane < strip_cases; ++lane) {
      const Real on = codes[lane] == static_cast<Real>(place) ? 1 : 0;
      fields[place][lane] = shares[lane] * (on - fields[place][lane] * totals[lane]);
    }
  }
}

template <typename Real>
[[gnu::always_inline]] inline void fit_any(const inference::UnitInfo& unit, const Across<Real>& codes,
                                           const Across<Real>& shares, Across<Real>* fields, PendingLogs<Real>& logs) {
  switch (model::unit_kind(unit.domain)) {
    case model::UnitKind::two_valued:
      return fit_two_valued<Real>(unit.values.front(), codes, shares, fields->data(), logs.sums.data(),
                                  logs.divisors.data());
    case model::UnitKind::categorical:
      return fit_categorical(static_cast<std::int32_t>(unit.row_count()), codes, shares, fields, logs.sums.data(),
                             logs.divisors.data());
    case model::UnitKind::integer:  // `train` refuses these
      return;
    case model::UnitKind::gaussian:
      for (std::size_t lane = 0; lane < strip_cases; ++lane) {
        const Real gap = codes[lane] - (*fields)[lane];
        logs.sums[lane] -= gap * gap / 2;
        (*fields)[lane] = shares[lane] * gap;
      }
  }
}

NNP_WIDE void fit_floats(const inference::UnitInfo& unit, const Across<float>& codes, const Across<float>& shares,
                         Across<float>* fields, PendingLogs<float>& logs) {
  fit_any(unit, codes, shares, fields, logs);
}

NNP_WIDE void fit_doubles(const inference::UnitInfo& unit, const Across<double>& codes, const Across<double>& shares,
                          Across<double>* fields, PendingLogs<double>& logs) {
  fit_any(unit, codes, shares, fields, logs);
}

template <typename Real>
[[gnu::always_inline]] inline void settle_any(PendingLogs<Real>& logs) {
  for (std::size_t lane = 0; lane < strip_cases; ++lane) {
    logs.sums[lane] -= Elementary<Real>::log(logs.divisors[lane]);
    logs.divisors[lane] = 1;
  }
}

NNP_WIDE void settle_floats(PendingLogs<float>& logs) { settle_any(logs); }
NNP_WIDE void settle_doubles(PendingLogs<double>& logs) { settle_any(logs); }

}  // namespace

void settle(PendingLogs<float>& logs) { settle_floats(logs); }
void settle(PendingLogs<double>& logs) { settle_doubles(logs); }

void fit_unit(const inference::UnitInfo& unit, const Across<float>& codes, const Across<float>& shares,
              Across<float>* fields, PendingLogs<float>& logs) {
  fit_floats(unit, codes, shares, fields, logs);
}

void fit_unit(const inference::UnitInfo& unit, const Across<double>& codes, const Across<double>& shares,
              Across<double>* fields, PendingLogs<double>& logs) {
  fit_doubles(unit, codes, shares, fields, logs);
}

}  // namespace nnp::learning
