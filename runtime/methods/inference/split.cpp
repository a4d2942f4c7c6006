#include "runtime/methods/inference/split.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "compiler/diagnostics/error.h"

namespace nnp::inference {
namespace {

constexpr double max_work = 0x1p35;
// However many units are summed out, so that an RBM is exact when either layer is this small.
constexpr double always_allowed_log2_states = 25;

class Splitter {
 public:
  Splitter(const ScaledNetwork& scaled, const std::vector<bool>& free)
      : scaled_(scaled), free_(free), sides_(free.size(), unseen), degrees_(free.size()), blocked_(free.size()) {}

  Split split() {
    Split split{.places = std::vector<Row>(scaled_.biases.size(), Split::not_in_a_part)};
    for (Unit unit = 0; unit < free_.size(); ++unit) {
      if (!free_[unit] || sides_[unit] != unseen) continue;
      const std::vector<Unit> units = connected_to(unit);
      if (units.size() == 1) {
        split.lone.push_back(unit);
      } else {
        place_rows(split.parts.emplace_back(cheapest_part(units)), split.places);
      }
    }
    return split;
  }

 private:
  static constexpr int unseen = -1;
  static constexpr int neither_side = 2;

  // Neighbours get opposite sides as far as they can, which finds the layers of a layered network.
  std::vector<Unit> connected_to(Unit first) {
    std::vector<Unit> units{first};
    sides_[first] = 0;
    for (std::size_t next = 0; next < units.size(); ++next) {
      const Unit unit = units[next];
      scaled_.for_each_link(unit, [&](std::uint32_t entry) {
        const Unit other = scaled_.unit_across(entry);
        if (!free_[other]) return;
        ++degrees_[unit];
        if (sides_[other] != unseen) return;
        sides_[other] = 1 - sides_[unit];
        units.push_back(other);
      });
    }
    return units;
  }

  Part cheapest_part(const std::vector<Unit>& units) {
    Part best = part_favouring(0, units);
    for (const int side : {1, neither_side}) {
      Part other = part_favouring(side, units);
      if (std::tie(other.work, other.log2_states) < std::tie(best.work, best.log2_states)) best = std::move(other);
    }
    std::ranges::stable_sort(best.listed, std::greater{},
                             [&](Unit unit) { return scaled_.infos[unit].choice_count(); });
    return best;
  }

  // Sums out units greedily: the gaussian ones, which cannot be listed, then those of the side, then the rest.
  Part part_favouring(int side, std::vector<Unit> units) {
    std::ranges::sort(units, {}, [&](Unit unit) {
      return std::tuple(!scaled_.infos[unit].is_gaussian(), sides_[unit] != side,
                        degrees_[unit] / scaled_.infos[unit].row_count(), unit);
    });
    for (const Unit unit : units) blocked_[unit] = false;
    Part part;
    double summed_rows = 0;
    for (const Unit unit : units) {
      const UnitInfo& info = scaled_.infos[unit];
      if (blocked_[unit]) {
        if (info.is_gaussian()) fail("`{}` is joined to another gaussian unit", scaled_.network.unit_name(unit));
        part.listed.push_back(unit);
        part.log2_states += std::log2(info.choice_count());
      } else {
        part.summed.push_back(unit);
        summed_rows += info.row_count();
        scaled_.for_each_link(unit, [&](std::uint32_t entry) { blocked_[scaled_.unit_across(entry)] = true; });
      }
    }
    part.work = std::exp2(part.log2_states) * (summed_rows + 1);
    return part;
  }

  void place_rows(const Part& part, std::vector<Row>& places) const {
    Row next = 0;
    for (const std::vector<Unit>* units : {&part.listed, &part.summed}) {
      for (const Unit unit : *units) {
        const UnitInfo& info = scaled_.infos[unit];
        for (Row row = info.first_row; row < info.end_row(); ++row) places[row] = next++;
      }
    }
  }

  const ScaledNetwork& scaled_;
  const std::vector<bool>& free_;
  std::vector<int> sides_;
  std::vector<std::uint32_t> degrees_;
  std::vector<bool> blocked_;
};

}  // namespace

double Split::work() const {
  return std::accumulate(parts.begin(), parts.end(), static_cast<double>(lone.size()),
                         [](double total, const Part& part) { return total + part.work; });
}

const Part* Split::oversized_part() const {
  const auto found = std::ranges::find_if(
      parts, [](const Part& part) { return part.work > max_work && part.log2_states > always_allowed_log2_states; });
  return found == parts.end() ? nullptr : &*found;
}

Split split_free_units(const ScaledNetwork& scaled, const std::vector<bool>& free) {
  return Splitter(scaled, free).split();
}

std::string power_of_two_text(double exponent) {
  return exponent == std::floor(exponent) ? text("2^{}", exponent) : text("about 2^{:.1f}", exponent);
}

}  // namespace nnp::inference
