// Tabu search by single flips (Glover, 1989), for an energy of polynomials and squares of them, with no requirements.
// Where each unit is in many squares the minima are narrow, and an annealer has nearly all its moves refused.

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/base/random.h"
#include "runtime/methods/optimise/method.h"

namespace nnp::optimise {
namespace {

// A step looks at each row in each square, in sums that a compiler can keep in vectors.
constexpr std::size_t most_cells = 1 << 16;
constexpr std::size_t sums_at_once = 8;

bool is_plain_power(const Form& form) {
  return form.use == Form::Use::summand && form.combination == model::no_index && std::isinf(form.bounds.low) &&
         std::isinf(form.bounds.high) && (form.exponent == 2 || (form.exponent == 1 && !form.takes_size));
}

// The sums only steer the walk, and any state that it keeps is scored exactly, so single precision will do.
class FlipWalk {
 public:
  FlipWalk(const QuantisedEnergy& energy, std::size_t width, std::uint64_t seed)
      : energy_(energy),
        forms_(energy.forms),
        width_(width),
        random_(seed),
        features_(forms_.off),
        slots_(forms_.size()),
        values_(width),
        scales_(width),
        slopes_(width * features_.size()),
        fields_(features_.size()),
        free_from_(features_.size()) {
    for (std::int8_t& feature : features_) {
      if (random_.below(2) == 0) feature = 1;
    }
    const std::vector<double> values = forms_.values_at(features_);
    for (std::uint32_t form = 0, squares = 0; form < forms_.size(); ++form) {
      if (forms_[form].exponent == 1) continue;
      slots_[form] = squares++;
      values_[slots_[form]] = static_cast<float>(values[form]);
      scales_[slots_[form]] = static_cast<float>(forms_[form].coefficient);
    }
    for (Row row = 0; row < features_.size(); ++row) {
      fields_[row] += static_cast<double>(energy.linear[row]) * energy.quantum;
      add_couplings(row, features_[row]);
      for (const std::uint32_t term : forms_.mentions[row]) add_slope(forms_.term(term), row, model::no_index, 1);
    }
  }

  const Features& features() const { return features_; }

  // True if it seems to lead to the best state so far.
  bool step() {
    ++steps_;
    Row chosen = random_.below(features_.size());
    double least = std::numeric_limits<double>::infinity();
    for (Row row = 0, first = chosen; row < features_.size(); ++row) {
      const Row next = first + row - (first + row < features_.size() ? 0 : features_.size());
      const double cost = cost_of(next);
      if (cost < least && (free_from_[next] <= steps_ || cost < -above_best_)) least = cost, chosen = next;
    }
    above_best_ += cost_of(chosen);
    flip(chosen);
    free_from_[chosen] = steps_ + 3 + random_.below(3 + features_.size() / 8);
    if (above_best_ >= 0) return false;
    above_best_ = 0;
    return true;
  }

 private:
  int change_of(Row row) const { return forms_.flipped(row, features_[row]) - features_[row]; }

  double cost_of(Row row) const {
    const auto change = static_cast<float>(change_of(row));
    const float* const slopes = &slopes_[row * width_];
    std::array<float, sums_at_once> sums{};
    for (std::size_t first = 0; first < width_; first += sums_at_once) {
      for (std::size_t lane = 0; lane < sums_at_once; ++lane) {
        const float shift = change * slopes[first + lane];
        sums[lane] += scales_[first + lane] * shift * (2 * values_[first + lane] + shift);
      }
    }
    return change * fields_[row] +
           (((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7])));
  }

  void add_couplings(Row row, int change) {
    energy_.for_each_coupling(row, [&](Row other, Amount coupling) {
      fields_[other] += static_cast<double>(coupling * change) * energy_.quantum;
    });
  }

  // Adds the term's slope along `row`, with `factor` in place of the feature of `changed`.
  void add_slope(const model::Term& term, Row row, Row changed, int factor) {
    for (const Row other : forms_.factors_of(term)) factor *= other == row || other == changed ? 1 : features_[other];
    const Form& form = forms_[term.form];
    if (form.exponent == 1) fields_[row] += form.coefficient * term.coefficient * factor;
    if (form.exponent == 2) slopes_[row * width_ + slots_[term.form]] += static_cast<float>(term.coefficient * factor);
  }

  void flip(Row row) {
    const int change = change_of(row);
    for (std::size_t slot = 0; slot < width_; ++slot)
      values_[slot] += static_cast<float>(change) * slopes_[row * width_ + slot];
    add_couplings(row, change);
    for (const std::uint32_t index : forms_.mentions[row]) {
      const model::Term& term = forms_.term(index);
      for (const Row other : forms_.factors_of(term)) {
        if (other != row) add_slope(term, other, row, change);
      }
    }
    features_[row] = forms_.flipped(row, features_[row]);
  }

  const QuantisedEnergy& energy_;
  const model::Forms& forms_;
  std::size_t width_;
  Random random_;
  Features features_;
  std::vector<std::uint32_t> slots_;  // of each form that is squared
  std::vector<float> values_;         // by slot
  std::vector<float> scales_;
  std::vector<float> slopes_;   // [rows, slots]
  std::vector<double> fields_;  // the slope of all that is not squared
  std::vector<std::uint64_t> free_from_;
  double above_best_ = 0;
  std::uint64_t steps_ = 0;
};

class FlipSearch final : public Method {
 public:
  FlipSearch(const Landscape& landscape, std::size_t width) : landscape_(landscape), width_(width) {}

  double work_per_sweep() const override {
    const auto rows = static_cast<double>(landscape_.energy.row_count());
    const auto mentions = static_cast<double>(landscape_.energy.forms.mentions.items().size());
    return steps_per_sweep * (rows * (4 + 0.3 * static_cast<double>(width_)) + 12 * mentions / rows);
  }

  Finding run(std::uint64_t seed, Pace& pace) const override {
    std::optional<FlipWalk> walk;
    std::optional<Finding> best;
    const std::uint64_t sweeps_per_walk = 1 + landscape_.energy.row_count() * steps_per_row / steps_per_sweep;
    do {
      if (pace.sweeps_done() % sweeps_per_walk == 0)
        walk.emplace(landscape_.energy, width_, derive_seed(seed, pace.sweeps_done()));
      std::optional<Features> lowest = best ? std::nullopt : std::optional(walk->features());
      for (int step = 0; step < steps_per_sweep; ++step) {
        if (walk->step()) lowest = walk->features();
      }
      if (!lowest) continue;
      Finding found = landscape_.finding_at(*std::move(lowest));
      if (!best || found.score < best->score) best = std::move(found);
    } while (!pace.is_enough(best->score) && pace.next_sweep());
    return *best;
  }

 private:
  static constexpr int steps_per_sweep = 64;
  // Then it starts again, which also clears what rounding has left in the sums.
  static constexpr std::uint64_t steps_per_row = 500;

  const Landscape& landscape_;
  std::size_t width_;
};

}  // namespace

void add_flip_search(const Landscape& landscape, Methods& methods) {
  const model::Forms& forms = landscape.energy.forms;
  if (!std::ranges::all_of(forms.list, is_plain_power)) return;
  const auto squares = static_cast<std::size_t>(std::ranges::count(forms.list, 2, &Form::exponent));
  const std::size_t width = (squares + sums_at_once - 1) / sums_at_once * sums_at_once;
  if (squares > 0 && width * forms.row_count() <= most_cells)
    methods.push_back(std::make_shared<FlipSearch>(landscape, width));
}

}  // namespace nnp::optimise
