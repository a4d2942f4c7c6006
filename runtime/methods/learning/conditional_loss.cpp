#include "runtime/methods/learning/conditional_loss.h"

#include <algorithm>
#include <numeric>

#include "runtime/base/interrupt.h"
#include "runtime/base/wide.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/learning/parameters.h"
#include "runtime/methods/learning/terms.h"
#include "runtime/methods/learning/tile_cases.h"

namespace nnp::learning {
namespace {

using model::Network;
using model::Unit;

// A network of few tiles also splits its cases, to give the threads about so many tasks.
constexpr std::size_t wanted_tile_tasks = 8;
// A two-valued unit is on in so many cases that a block can be short, and stay in the first-level cache.
constexpr std::size_t two_valued_block = 2 * strip_cases;

// The states that the fields come from, or with `wanted` those that they are to predict.
Array states_in(const Network& network, const Array& rows, bool wanted) {
  if (!network.is_directed()) return rows;
  const std::size_t units = network.unit_count();
  std::vector<std::size_t> starts(rows.shape()[0]);
  for (std::size_t row = 0; row < starts.size(); ++row) starts[row] = (2 * row + (wanted ? 1 : 0)) * units;
  return rows.take({starts.size(), units}, starts, units);
}

// The units, and what the cases want of them.
template <typename Real>
class Targets {
 public:
  Targets(const Network& network, const Array& rows)
      : units(inference::unit_infos(network)), wanted(units, states_in(network, rows, true)) {
    for (const model::Group& group : network.groups)
      is_driven_.resize(group.units.end, network.is_directed() && group.role == model::Role::input);
  }

  // As fit_unit, for some units whose rows begin at `fields`. Gives the logs.
  Across<Real> fit(std::size_t strip, model::Range some, const Across<Real>& shares, Across<Real>* fields) const {
    PendingLogs<Real> logs;
    for (Unit unit = some.begin; unit < some.end; fields += units[unit++].row_count()) {
      if (is_driven_[unit]) {
        fields->fill(0);
      } else {
        fit_unit(units[unit], wanted.codes(strip, unit), shares, fields, logs);
      }
      if ((some.end - 1 - unit) % logs.most_units == 0) settle(logs);
    }
    return logs.sums;
  }

  const std::vector<inference::UnitInfo> units;
  const Strips<Real> wanted;

 private:
  std::vector<bool> is_driven_;  // from outside, so that nothing predicts it
};

template <typename Real>
double sum_by_shares(const Across<Real>& logs, const Across<Real>& shares) {
  return std::inner_product(logs.begin(), logs.end(), shares.begin(), 0.0, std::plus{}, std::multiplies<double>{});
}

// For any network, a term at a time.
class TermLoss : public Loss {
 public:
  TermLoss(const Network& network, const Shares& data, const Settings& settings, const Context& context)
      : Loss(network, settings, context), terms_(network), targets_(network, data.rows), shares_(data.shares) {
    if (network.is_directed()) before_.emplace(targets_.units, states_in(network, data.rows, false));
    work = terms_.work() * static_cast<double>(shares_.size());
  }

  // Calls visit(strip, logs, features, slopes, ascent), and sums what it gives.
  double fit_strips(std::span<const double> parameters, std::span<double> ascent, const auto& visit) const {
    return sum_in_blocks(
        targets_.wanted.size(), ascent, [&](std::size_t first, std::size_t end, std::span<double> part) {
          std::vector<Across<double>> features(terms_.row_count());
          std::vector<Across<double>> fields(terms_.row_count());
          double total = 0;
          for (std::size_t strip = first; strip < end; ++strip) {
            check_interrupt();
            (before_ ? *before_ : targets_.wanted).copy_features(strip, features);
            terms_.find_fields(parameters, features, fields);
            const Across<double> shares = strip_of<double>(shares_, strip);
            const Across<double> logs =
                targets_.fit(strip, {0, static_cast<Unit>(targets_.units.size())}, shares, fields.data());
            total += sum_by_shares(logs, shares);
            visit(strip, logs, features, fields, part);
          }
          return total;
        });
  }

 private:
  double add_mean(std::span<const double> parameters, std::span<double> ascent) override {
    return fit_strips(parameters, ascent,
                      [&](std::size_t, const Across<double>&, Terms::Given features, Terms::Given slopes,
                          std::span<double> part) { terms_.add_field_gradient(features, slopes, part); });
  }

  Terms terms_;
  Targets<double> targets_;
  std::optional<Strips<double>> before_;
  std::vector<double> shares_;
};

// From a line for each case of a strip to a strip for each slot of a tile, or back. Weaving the two halves of a
// square's rows together moves one bit of the row's index into the column's.
NNP_WIDE void transpose_lines(const Line* from, Line* to) {
  constexpr std::size_t side = 16;
  using Run [[gnu::may_alias]] = float __attribute__((vector_size(side * sizeof(float))));
  for (std::size_t down = 0; down < strip_cases; down += side) {
    for (std::size_t across = 0; across < strip_cases; across += side) {
      Run runs[2][side];
      for (std::size_t row = 0; row < side; ++row)
        runs[0][row] = reinterpret_cast<const Run&>(from[down + row][across]);
#pragma GCC unroll 32
      for (std::size_t step = 0; step < 2 * side; ++step) {
        const std::size_t row = step % (side / 2);
        const Run* old = runs[step / (side / 2) % 2];
        Run* woven = &runs[1 - step / (side / 2) % 2][2 * row];
        woven[0] =
            __builtin_shufflevector(old[row], old[row + 8], 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        woven[1] = __builtin_shufflevector(old[row], old[row + 8], 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30,
                                           15, 31);
      }
      for (std::size_t row = 0; row < side; ++row) reinterpret_cast<Run&>(to[across + row][down]) = runs[0][row];
    }
  }
}

// For a dense network, a tile at a time.
class TileLoss : public Loss {
 public:
  TileLoss(const Network& network, lower::Tiling tiling, const Shares& data, const Settings& settings,
           const Context& context)
      : Loss(network, settings, context),
        tiling_(std::move(tiling)),
        targets_(network, data.rows),
        block_cases_(network.is_two_valued() ? two_valued_block : TileCases::most),
        blocks_(TileCases::of(targets_.units, states_in(network, data.rows, false), block_cases_)),
        shares_(data.shares),
        weights_(tiling_.cell_count()),
        ascents_(std::clamp<std::size_t>(wanted_tile_tasks / tiling_.tile_count(), 1, blocks_.size()), weights_) {
    tiling_.for_each_cell(network,
                          [&](std::size_t cell, std::size_t mirror, double) { cells_.emplace_back(cell, mirror); });
    resolution = 1e-7;
  }

 private:
  double add_mean(std::span<const double> parameters, std::span<double> ascent) override {
    for (std::size_t place = 0; place < cells_.size(); ++place)
      weights_[cells_[place].first] = weights_[cells_[place].second] = static_cast<float>(parameters[place]);
    std::vector<double> totals(tiling_.tile_count() * ascents_.size());
    parallel_for(context, totals.size(), [&](std::size_t task, std::size_t) {
      const std::size_t tile = task / ascents_.size();
      const std::span<Line> sums = lines_of(tiling_, ascents_[task % ascents_.size()], tile);
      std::ranges::fill(sums, Line{});
      std::vector<Line> slopes(block_cases_);
      for (std::size_t block = task % ascents_.size(); block < blocks_.size(); block += ascents_.size()) {
        check_interrupt();
        totals[task] += fit_block(block, tile, slopes);
        blocks_[block].add_products(slopes, sums);
      }
    });
    for (const lower::Floats& sums : ascents_) {
      for (std::size_t place = 0; place < cells_.size(); ++place) {
        const auto [cell, mirror] = cells_[place];
        ascent[place] += sums[cell] + (cell == mirror ? 0 : sums[mirror]);
      }
    }
    return inference::sum(totals);
  }

  double fit_block(std::size_t block, std::size_t tile, std::span<Line> lines) {
    const TileCases& cases = blocks_[block];
    const std::span<const Line> weights = lines_of(tiling_, weights_, tile);
    std::array<Across<float>, lower::tile_width> fields{};
    double total = 0;
    for (std::size_t first = 0; first < cases.size(); first += strip_cases) {
      cases.find_fields(weights, first, lines.subspan(first, std::min(strip_cases, cases.size() - first)));
      const std::size_t strip = (block * block_cases_ + first) / strip_cases;
      const Across<float> shares = strip_of<float>(shares_, strip);
      transpose_lines(&lines[first], fields.data());
      const model::Range units{tiling_.first_units[tile], tiling_.first_units[tile + 1]};
      total += sum_by_shares(targets_.fit(strip, units, shares, fields.data()), shares);
      transpose_lines(fields.data(), &lines[first]);
    }
    return total;
  }

  lower::Tiling tiling_;
  Targets<float> targets_;
  std::size_t block_cases_;
  std::vector<TileCases> blocks_;
  std::vector<double> shares_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> cells_;  // of each parameter, and its mirror
  lower::Floats weights_;
  std::vector<lower::Floats> ascents_;  // each from its own blocks
};

}  // namespace

std::unique_ptr<Loss> make_conditional_loss(const Network& network, const Shares& data, const Settings& settings,
                                            const Context& context) {
  std::unique_ptr<Loss> loss;
  if (std::optional<lower::Tiling> tiling = tiling_to_learn_in(network)) {
    loss = std::make_unique<TileLoss>(network, *std::move(tiling), data, settings, context);
  } else {
    loss = std::make_unique<TermLoss>(network, data, settings, context);
  }
  loss->whitening = Whitening(network, states_in(network, data.rows, false), data.shares, settings.weight_decay);
  return loss;
}

std::vector<double> conditional_logs(const Network& network, const Array& rows, const Context& context) {
  std::vector<double> found(rows.shape()[0]);
  if (found.empty()) return found;
  const TermLoss loss(network, {rows, found}, {}, context);
  loss.fit_strips(parameters_of(network), {}, [&](std::size_t strip, const Across<double>& logs, const auto&...) {
    const std::size_t first = strip * strip_cases;
    std::copy_n(logs.begin(), std::min(strip_cases, found.size() - first), &found[first]);
  });
  return found;
}

}  // namespace nnp::learning
