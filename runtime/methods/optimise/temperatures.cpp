#include "runtime/methods/optimise/temperatures.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/base/interrupt.h"
#include "runtime/base/random.h"
#include "runtime/methods/optimise/coefficients.h"

namespace nnp::optimise {
namespace {

// Spin glasses of any degree start to freeze at about a third of the mean cost of a move out of a local minimum,
// and time above that is wasted.
constexpr double hot_share_of_mean = 0.24;
// Against the upper quartile, costs beyond these belong to stray terms.
constexpr double negligible = 1e-6;
constexpr double outsized = 100;

// In a glass, a flip out of a minimum costs about as much as it does in a random state. Under a penalty such as
// (w @ x - c) ** 2 it costs far less, as the weights cancel. The state is then a number, whose digits freeze one after
// another and all count, so the temperatures must reach from the dearest flip to the cheapest.
constexpr double cancelled_share_of_swing = 1.0 / 3;
constexpr double share_cancelled_by_penalties = 1.0 / 3;
constexpr double hot_share_of_dearest = 0.5;

constexpr std::size_t wanted_samples = 512;
constexpr std::size_t most_minima = 8;
constexpr int descending_sweeps = 4;

// The sizes of one part of the cost of moves.
class Sizes {
 public:
  // What the survey found for one group.
  void add(std::span<const double> found, double swing) {
    const auto part = [&](lower::Surveyed which) { return found[static_cast<std::size_t>(which)]; };
    if (part(lower::Surveyed::count) == 0) return;
    leasts_.push_back(part(lower::Surveyed::least));
    means_.push_back(part(lower::Surveyed::sum) / part(lower::Surveyed::count));
    if (means_.back() < cancelled_share_of_swing * swing) cancelled_.push_back(means_.back());
  }

  std::optional<Temperatures> temperatures(std::size_t minima) {
    if (means_.empty()) return {};
    std::ranges::sort(means_);
    const double quartile = means_[means_.size() * 3 / 4];
    double total = 0;
    for (const double mean : means_) total += std::min(mean, outsized * quartile);
    const double hot = hot_share_of_mean * total / static_cast<double>(means_.size());

    // The tenth percentile of each group's easiest move, and at least past the two groups of one small coupling.
    std::erase_if(leasts_, [&](double least) { return least < negligible * quartile; });
    std::ranges::sort(leasts_);
    const std::size_t rank = std::min(std::max(leasts_.size() / 10, 2 * minima), leasts_.size() / 2);
    const double easiest = leasts_.empty() ? quartile : leasts_[rank];
    const Temperatures usual{hot, std::min(easiest / frozen_cost, hot / 2)};
    std::erase_if(cancelled_, [&](double cost) { return cost < negligible * quartile; });
    if (static_cast<double>(cancelled_.size()) <= share_cancelled_by_penalties * static_cast<double>(means_.size()))
      return usual;
    return Temperatures{std::max(usual.hot, hot_share_of_dearest * std::min(means_.back(), outsized * quartile)),
                        std::min(usual.cold, std::ranges::min(cancelled_) / frozen_cost)};
  }

 private:
  std::vector<double> leasts_;  // for each group
  std::vector<double> means_;
  std::vector<double> cancelled_;
};

// A flip whose bias far outweighs all else has one best value, which it finds at any temperature below that bias. So it
// says nothing of the rest, unless there is no rest.
std::vector<bool> groups_that_matter(const model::Analysis& analysis, const model::MoveGroups& groups) {
  const model::Adjacency& adjacency = analysis.adjacency();
  std::vector<bool> matters(groups.size(), true);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const Row row = groups.rows[group].front();
    if (groups.list[group].kind != model::MoveGroup::Kind::flip || !analysis.forms().mentions[row].empty()) continue;
    double reach = 0;
    for (std::uint32_t entry = adjacency.starts[row]; entry < adjacency.starts[row + 1]; ++entry)
      reach += std::abs(adjacency.weights[entry]);
    matters[group] = std::abs(analysis.network.biases[row]) <= outsized * reach && reach > 0;
  }
  return std::ranges::count(matters, true) > 0 ? matters : std::vector(groups.size(), true);
}

// For each group that is a flip, the standard deviation of its cost over random states.
std::vector<double> swings_of(const model::Analysis& analysis, const model::MoveGroups& groups) {
  const model::Adjacency& adjacency = analysis.adjacency();
  const Features& off = analysis.forms().off;
  std::vector<double> swings(groups.size());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    if (groups.list[group].kind != model::MoveGroup::Kind::flip) continue;
    const Row row = groups.rows[group].front();
    double square = 0;
    for (std::uint32_t entry = adjacency.starts[row]; entry < adjacency.starts[row + 1]; ++entry) {
      const double change = adjacency.weights[entry] * (1 - off[adjacency.neighbours[entry]]) / 2;
      square += change * change;
    }
    swings[group] = (1 - off[row]) * std::sqrt(square);
  }
  return swings;
}

constexpr auto width = static_cast<std::size_t>(lower::Surveyed::size);

// What SearchChain::survey gives after a short descent, where all moves are flips under plain weights. Lowering that
// chain's kernel would take longer than annealing a small network.
std::vector<double> survey_of_flips(const model::Analysis& analysis, std::uint64_t seed) {
  const model::Adjacency& adjacency = analysis.adjacency();
  const std::optional<model::WeightStep>& step = analysis.weight_step();
  const Features& off = analysis.forms().off;
  Random random(seed);
  std::vector<double> state(off.size());
  for (Row row = 0; row < off.size(); ++row) state[row] = random.below(2) == 0 ? off[row] : 1;
  std::vector<double> found(2 * width * off.size());
  for (int sweep = 0; sweep <= descending_sweeps; ++sweep) {
    for (Row row = 0; row < off.size(); ++row) {
      double field = analysis.network.biases[row];
      for (std::uint32_t entry = adjacency.starts[row]; entry < adjacency.starts[row + 1]; ++entry)
        field += adjacency.weights[entry] * state[adjacency.neighbours[entry]];
      if (step) field = step->in_steps(field) * step->step;
      if (field != 0) state[row] = field > 0 ? 1 : off[row];
      const double cost = std::abs(field) * (1 - off[row]);
      const auto part = [&](lower::Surveyed which) -> double& {
        return found[2 * width * row + static_cast<std::size_t>(which)];
      };
      part(lower::Surveyed::count) = cost > 0 ? 1 : 0;
      part(lower::Surveyed::sum) = part(lower::Surveyed::least) = cost;
    }
  }
  return found;
}

// `survey` gives the costs of each group's moves at the local minimum of that number. So the answer belongs to the
// network, and not to the script's seed.
Scales scales_from(const model::Analysis& analysis, const model::MoveGroups& groups,
                   const std::function<std::vector<double>(std::size_t minimum)>& survey) {
  const std::size_t minima = std::min(1 + wanted_samples / (analysis.network.row_count() + 1), most_minima);
  const std::vector<bool> matters = groups_that_matter(analysis, groups);
  const std::vector<double> swings = swings_of(analysis, groups);
  Sizes energies;
  Sizes penalties;
  for (std::size_t minimum = 0; minimum < minima; ++minimum) {
    check_interrupt();
    const std::vector<double> surveyed = survey(minimum);
    const std::span found(surveyed);
    for (std::size_t first = 0; first < found.size(); first += 2 * width) {
      if (!matters[first / (2 * width)]) continue;
      energies.add(found.subspan(first, width), swings[first / (2 * width)]);
      penalties.add(found.subspan(first + width, width), 0);
    }
  }
  return {energies.temperatures(minima), penalties.temperatures(minima)};
}

}  // namespace

Scales measure_scales(const SearchChain::Program& program) {
  const double magnitude = Coefficients(program.analysis.network).total;
  return scales_from(program.analysis, *program.kernel().groups, [&](std::size_t minimum) {
    SearchChain chain(program, minimum);
    // A few sweeps are enough, and a deadline in the past allows no more.
    chain.descend({.deadline = Clock::time_point::min()}, magnitude);
    const std::span<const double> found = chain.survey();
    return std::vector(found.begin(), found.end());
  });
}

double first_penalty(const Scales& scales) { return scales.energy ? frozen_cost * scales.energy->hot : 1; }

Temperatures find_temperatures(const model::Analysis& analysis, const Context& context) {
  const bool has_only_flips = analysis.network.is_pairwise() && analysis.network.is_two_valued();
  const auto survey = [&](std::size_t minimum) { return survey_of_flips(analysis, minimum); };
  const Scales scales = has_only_flips ? scales_from(analysis, *analysis.move_groups(), survey)
                                       : measure_scales(SearchChain::Program(analysis, context));
  std::optional<Temperatures> widest;
  const auto cover = [&](const std::optional<Temperatures>& part, double factor) {
    if (!part) return;
    const Temperatures scaled{part->hot * factor, part->cold * factor};
    widest = widest ? Temperatures{std::max(widest->hot, scaled.hot), std::min(widest->cold, scaled.cold)} : scaled;
  };
  cover(scales.energy, 1);
  cover(scales.penalty, first_penalty(scales));
  return widest.value_or(Temperatures{1, 1 / frozen_cost});
}

}  // namespace nnp::optimise
