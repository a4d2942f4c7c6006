// Where a problem is blocks that are joined by a few sums, such as people's shifts and the demand for them, a flip or
// two nearly always breaks something. So each move here gives one block its best state, at prices that the sums set.
// The prices are those of the alternating direction method of multipliers (Yao and others, 2019, for vehicles).

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "runtime/base/random.h"
#include "runtime/methods/optimise/blocks/blocks.h"
#include "runtime/methods/optimise/method.h"

namespace nnp::optimise {
namespace {

using model::Interval;

// A run starts stiff, so that the multipliers travel fast, spends a while loose, where blocks may overshoot the sums,
// and then stiffens until they are met.
constexpr double loosest_share_of_fine = 0.25;
constexpr double share_spent_loosening = 0.3;
constexpr double multiplier_rate = 0.5;
constexpr double noise_for_stiffness = 0.3;
constexpr double noise_for_fine = 0.1;
constexpr std::uint64_t sweeps_between_descents = 32;
constexpr int sweeps_in_descent = 3;
constexpr double descent_stiffness_for_coarse = 4;

// A sum that blocks share. Its cost has a kink, or else it is priced by what a change would really cost.
struct Link {
  Form form;
  double constant = 0;  // with every row off
  double kink = 0;
  Interval slopes;  // below and above the kink; both zero if it has none

  bool has_kink() const { return slopes.low < slopes.high; }
  double cost_at(double value) const { return form.least_energy({value, value}); }
};

void find_kink(Link& link) {
  const Form& form = link.form;
  const bool has_low = std::isfinite(form.bounds.low);
  const bool has_high = std::isfinite(form.bounds.high);
  link.kink = has_low ? form.bounds.low : has_high ? form.bounds.high : 0;
  if (form.use == Form::Use::preference) {
    const double slope = form.excludes ? 0 : form.coefficient / form.mean_term;
    link.slopes = {has_low ? -slope : 0, has_high ? slope : 0};
  } else if (form.exponent == 1 && form.takes_size != (has_low || has_high)) {
    link.slopes = {has_low ? 0 : has_high ? form.coefficient : -form.coefficient, has_high ? 0 : form.coefficient};
  }
}

struct BlockProblem {
  BlockProblem(const Landscape& given, const Inequalities& inequalities, Blocks found)
      : landscape(given), blocks(std::move(found.list)) {
    const model::Forms& forms = given.energy.forms;
    std::vector<std::vector<Inequalities::Entry>> sums;
    for (std::uint32_t index = 0; index < forms.size(); ++index) {
      if (forms[index].is_hard()) continue;
      Link& link = links.emplace_back(Link{forms[index], forms[index].constant});
      find_kink(link);
      sums.emplace_back();
      for (const model::Term& term : forms.terms[index]) {
        const Row row = forms.factors[term.first];
        link.constant += term.coefficient * forms.off[row];
        sums.back().push_back({row, term.coefficient * (1 - forms.off[row])});
      }
    }
    for (const std::uint32_t index : found.linking) {
      const double limit = inequalities.limits[index];
      const Form form{.use = Form::Use::requirement,
                      .bounds = {-std::numeric_limits<double>::infinity(), limit},
                      .mean_term = forms[inequalities.forms[index]].mean_term};
      links.push_back({form, 0, limit, {0, std::numeric_limits<double>::infinity()}});
      sums.emplace_back(inequalities.terms[index].begin(), inequalities.terms[index].end());
    }
    mentions = model::Lists<Inequalities::Entry>::gathered(forms.row_count(), [&](const auto& add) {
      for (std::uint32_t link = 0; link < sums.size(); ++link) {
        for (const auto [row, coefficient] : sums[link]) add(row, {link, coefficient});
      }
    });
    for (const Link& link : links) {
      const double jump = (link.slopes.high - link.slopes.low) * link.form.mean_term;
      if (std::isfinite(jump)) coarse = std::max(coarse, jump);
    }
    coarse = std::max(coarse, frozen_cost * given.temperatures.hot);
    fine = std::min(frozen_cost * given.temperatures.cold, coarse);
  }

  const Landscape& landscape;
  std::vector<Block> blocks;
  std::vector<Link> links;
  model::Lists<Inequalities::Entry> mentions;  // the links of each row
  double coarse = 0;                           // the dearest and the cheapest of the usual changes in energy
  double fine = 0;
};

class BlockWalk {
 public:
  BlockWalk(const BlockProblem& problem, std::uint64_t seed)
      : problem_(problem),
        energy_(problem.landscape.energy),
        random_(seed),
        features_(energy_.forms.off),
        multipliers_(problem.links.size()),
        order_(problem.blocks.size()),
        is_placed_(problem.blocks.size()),
        unplaced_(problem.blocks.size()),
        cost_(static_cast<double>(energy_.score_of(features_).energy) * energy_.quantum) {
    std::iota(order_.begin(), order_.end(), 0);
    for (std::size_t index = 0; index < problem.links.size(); ++index) {
      const Link& link = problem.links[index];
      values_.push_back(link.constant);
      broken_ += link.form.is_hard() && link.form.is_broken(link.constant) ? 1 : 0;
      multipliers_[index] = std::isfinite(link.slopes.high) ? std::midpoint(link.slopes.low, link.slopes.high) : 0;
    }
    for (const Block& block : problem.blocks) own_multipliers_.emplace_back(block.diagram.outside_count());
    const model::MoveGroups& groups = problem.landscape.groups();
    for (std::size_t group = 0; group < groups.size(); ++group) {
      if (groups.list[group].kind == model::MoveGroup::Kind::fixed && groups.list[group].feature == 1)
        flip(groups.rows[group].front());
    }
    best_ = features_;
  }

  // Stiffness is what being one mean term off a kink adds to the price of another. True if any block moves.
  bool sweep(double stiffness, double noise) {
    random_.shuffle(std::span(order_));
    bool has_moved = false;
    for (const std::size_t block : order_) has_moved = respond(block, stiffness, noise) || has_moved;
    return has_moved;
  }

  void descend() {
    for (int left = sweeps_in_descent; left > 0 && sweep(descent_stiffness_for_coarse * problem_.coarse, 0);) --left;
  }

  void update_multipliers(double stiffness) {
    for (std::size_t index = 0; index < values_.size(); ++index)
      multipliers_[index] = problem_.links[index].has_kink() ? slope_at(index, values_[index], stiffness) : 0;
  }

  const Features& best() const { return best_; }
  bool has_enough(const Pace& pace) const {
    const double goal = static_cast<double>(pace.goal()) * energy_.quantum + 1e-10 * problem_.landscape.magnitude;
    return best_score_.first == 0 && best_score_.second <= goal && pace.is_enough(energy_.score_of(best_));
  }

 private:
  static constexpr int tries_to_place = 16;

  double slope_at(std::size_t index, double value, double stiffness) const {
    const Link& link = problem_.links[index];
    const double pull = stiffness * (value - link.kink) / (link.form.mean_term * link.form.mean_term);
    return std::clamp(multipliers_[index] + pull, link.slopes.low, link.slopes.high);
  }

  double own_cost_of(Row row) const {
    Amount field = energy_.linear[row];
    energy_.for_each_coupling(row, [&](Row other, Amount coupling) { field += coupling * features_[other]; });
    return static_cast<double>(field) * energy_.quantum * (1 - energy_.forms.off[row]);
  }

  // Of having it on, with all the other rows as they are.
  double price_of(Row row, double stiffness) const {
    double price = own_cost_of(row);
    for (const auto [index, coefficient] : problem_.mentions[row]) {
      const Link& link = problem_.links[index];
      const double without = values_[index] - (features_[row] == 1 ? coefficient : 0);
      price += link.has_kink() ? coefficient * slope_at(index, without + coefficient / 2, stiffness)
                               : link.cost_at(without + coefficient) - link.cost_at(without);
    }
    return price;
  }

  void flip(Row row) {
    const double turn = features_[row] == 1 ? -1 : 1;
    cost_ += turn * own_cost_of(row);
    for (const auto [index, coefficient] : problem_.mentions[row]) {
      const Link& link = problem_.links[index];
      const double before = std::exchange(values_[index], values_[index] + turn * coefficient);
      cost_ += link.cost_at(values_[index]) - link.cost_at(before);
      if (link.form.is_hard()) broken_ += int{link.form.is_broken(values_[index])} - int{link.form.is_broken(before)};
    }
    features_[row] = energy_.forms.flipped(row, features_[row]);
  }

  bool respond(std::size_t index, double stiffness, double noise) {
    const Block& block = problem_.blocks[index];
    prices_.clear();
    float present = 0;
    for (const Row row : block.rows) {
      prices_.push_back(
          static_cast<float>((price_of(row, stiffness) + noise * (random_.uniform() - 0.5)) / problem_.fine));
      present += features_[row] == 1 ? prices_.back() : 0;
    }
    const float bar = is_placed_[index] ? present - 1e-3F : std::numeric_limits<float>::infinity();
    std::optional<Diagram::Path> path;
    for (int tries = is_placed_[index] ? 1 : tries_to_place; !path && tries > 0; --tries)
      path = block.diagram.cheapest(prices_, bar, own_multipliers_[index], distances_);
    if (!path) return false;
    auto next = path->begin();
    for (std::uint32_t level = 0; level < block.rows.size(); ++level) {
      const bool is_on = next != path->end() && *next == level;
      next += is_on ? 1 : 0;
      if (is_on != (features_[block.rows[level]] == 1)) flip(block.rows[level]);
    }
    unplaced_ -= is_placed_[index] ? 0 : 1;
    is_placed_[index] = true;
    if (const std::pair score(broken_, cost_); unplaced_ == 0 && score < best_score_) {
      best_score_ = score;
      best_ = features_;
    }
    return true;
  }

  const BlockProblem& problem_;
  const QuantisedEnergy& energy_;
  Random random_;
  Features features_;
  std::vector<double> values_;  // of each link
  std::vector<double> multipliers_;
  std::vector<std::vector<float>> own_multipliers_;  // of each block
  std::vector<std::size_t> order_;
  std::vector<bool> is_placed_;  // whether the block has had a move, and so keeps its own requirements
  std::size_t unplaced_;
  int broken_ = 0;  // links
  double cost_;
  std::pair<int, double> best_score_{std::numeric_limits<int>::max(), 0};
  Features best_;
  std::vector<float> prices_;
  std::vector<float> distances_;
};

class BlockSearch final : public Method {
 public:
  explicit BlockSearch(BlockProblem problem) : problem_(std::move(problem)) {}

  double work_per_sweep() const override {
    double work = 0;
    for (const Block& block : problem_.blocks)
      work += static_cast<double>(block.diagram.size() + block.rows.size() * (20 + 50 * block.diagram.outside_count()));
    return work;
  }

  Finding run(std::uint64_t seed, Pace& pace) const override {
    BlockWalk walk(problem_, seed);
    const double stiffest = std::sqrt(problem_.fine * problem_.coarse);
    const double loosest = loosest_share_of_fine * problem_.fine;
    while (!walk.has_enough(pace) && pace.next_sweep()) {
      const double past = pace.share() - share_spent_loosening;
      const double away = past < 0 ? -past / share_spent_loosening : past / (1 - share_spent_loosening);
      const double stiffness = loosest * std::pow(stiffest / loosest, away);
      walk.sweep(stiffness, noise_for_stiffness * stiffness + noise_for_fine * problem_.fine);
      walk.update_multipliers(multiplier_rate * stiffness);
      if (pace.sweeps_done() % sweeps_between_descents == 0) walk.descend();
    }
    walk.descend();
    return problem_.landscape.finding_at(walk.best());
  }

 private:
  BlockProblem problem_;
};

}  // namespace

void add_block_search(const Landscape& landscape, double work, Methods& methods) {
  const model::Forms& forms = landscape.energy.forms;
  for (std::uint32_t index = 0; index < forms.size(); ++index) {
    if (!forms[index].is_hard() && !is_linear(forms, index)) return;
  }
  const std::optional<Inequalities> inequalities = inequalities_of(forms, landscape.groups());
  if (!inequalities) return;
  std::optional<Blocks> blocks = find_blocks(landscape.energy.analysis, landscape.groups(), *inequalities, work);
  if (blocks)
    methods.push_back(std::make_shared<BlockSearch>(BlockProblem(landscape, *inequalities, *std::move(blocks))));
}

}  // namespace nnp::optimise
