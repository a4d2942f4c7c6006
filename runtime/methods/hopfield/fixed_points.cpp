#include "runtime/methods/hopfield/fixed_points.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/progress.h"
#include "runtime/methods/hopfield/couplings.h"

namespace nnp::hopfield {
namespace {

constexpr std::size_t progress_depth = 12;

// Sets the units in turn, and backs up as soon as the rest cannot give some unit a field that agrees with it.
class Search {
 public:
  Search(const model::Analysis& analysis, const Context& context)
      : progress_(context, "fixed points", 1),
        couplings_(analysis),
        count_(analysis.network.unit_count()),
        weights_(count_, Row(count_)),
        fields_(count_ + 1, couplings_.biases),
        most_(count_ + 1, Row(count_)),
        least_(most_),
        state_(count_) {
    const model::Adjacency& adjacency = couplings_.adjacency;
    for (model::Unit unit = 0; unit < count_; ++unit) {
      double scale = std::abs(couplings_.biases[unit]);
      for (std::uint32_t at = adjacency.starts[unit]; at < adjacency.starts[unit + 1]; ++at)
        scale += std::abs(weights_[unit][adjacency.neighbours[at]] = couplings_.weights[at]);
      // Room for rounding. The field itself has the last word.
      most_[count_][unit] = 1e-12 * scale;
      least_[count_][unit] = -1e-12 * scale;
    }
    for (std::size_t depth = count_; depth-- > 0;) {
      for (model::Unit unit = 0; unit < count_; ++unit) {
        const double on = weights_[depth][unit];
        most_[depth][unit] = most_[depth + 1][unit] + std::max(on, on * couplings_.off[depth]);
        least_[depth][unit] = least_[depth + 1][unit] + std::min(on, on * couplings_.off[depth]);
      }
    }
  }

  Array run() && {
    descend(0);
    return Array::from_int8({found_count_, count_}, std::move(found_));
  }

 private:
  using Row = std::vector<double>;

  void descend(std::size_t depth) {
    if (depth == count_) return keep_if_stable();
    check_interrupt();
    for (const double value : {couplings_.off[depth], 1.0}) {
      state_[depth] = value;
      for (model::Unit unit = 0; unit < count_; ++unit)
        fields_[depth + 1][unit] = fields_[depth][unit] + weights_[depth][unit] * value;
      const bool open = can_agree(depth + 1);
      if (open) descend(depth + 1);
      if (depth == progress_depth || (depth < progress_depth && !open))
        progress_.advance(std::ldexp(0.5, -static_cast<int>(depth)));
    }
  }

  bool can_agree(std::size_t depth) const {
    for (model::Unit unit = 0; unit < depth; ++unit) {
      const double field = fields_[depth][unit];
      if (state_[unit] == 1 ? field + most_[depth][unit] < 0 : field + least_[depth][unit] >= 0) return false;
    }
    return true;
  }

  void keep_if_stable() {
    for (model::Unit unit = 0; unit < count_; ++unit)
      if (couplings_.value_for(unit, couplings_.field(unit, state_)) != state_[unit]) return;
    if (++found_count_ > max_fixed_points) fail("this network has more than {} fixed points", max_fixed_points);
    for (const double value : state_) found_.push_back(static_cast<std::int8_t>(value));
  }

  Progress progress_;
  Couplings couplings_;
  std::size_t count_;
  std::vector<Row> weights_;
  // For each depth: the fields from the units that are set, and the bounds on what the others can add.
  std::vector<Row> fields_;
  std::vector<Row> most_;
  std::vector<Row> least_;
  Row state_;
  std::vector<std::uint8_t> found_;
  std::size_t found_count_ = 0;
};

}  // namespace

Array fixed_points(const model::Analysis& analysis, const Context& context) {
  if (analysis.network.unit_count() > max_fixed_point_units) {
    throw Error(text("all fixed points can be listed for up to {} units, and `{}` has {}", max_fixed_point_units,
                     analysis.network.name, analysis.network.unit_count()))
        .with_note("`unique(recall(net, probes), axis = 0)` gives those that some probes reach");
  }
  return Search(analysis, context).run();
}

}  // namespace nnp::hopfield
