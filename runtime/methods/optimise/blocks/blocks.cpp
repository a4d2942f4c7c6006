#include "runtime/methods/optimise/blocks/blocks.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <string>

#include "runtime/base/interrupt.h"
#include "runtime/methods/optimise/unlimited.h"

namespace nnp::optimise {
namespace {

using Kind = model::MoveGroup::Kind;
using Entries = std::span<const Inequalities::Entry>;

constexpr std::size_t most_families = 16;
constexpr std::size_t most_rows_in_block = 2000;
constexpr std::size_t most_nodes_for_each_row = 250;
constexpr double most_nodes_in_all = 2e7;
constexpr double work_for_a_node = 100;

// Requirements whose names differ only in their indices or numbers are a family.
std::vector<std::size_t> families_of(const model::Analysis& analysis, const Inequalities& inequalities) {
  std::map<std::string, std::size_t> numbers;
  std::vector<std::size_t> families;
  for (const std::uint32_t form : inequalities.forms) {
    const std::uint32_t constraint = analysis.forms()[form].constraint;
    std::string name = constraint == model::no_index ? "" : analysis.network.constraints[constraint].name;
    name = name.substr(0, name.find_first_of("[(0123456789"));
    families.push_back(std::min(numbers.try_emplace(name, numbers.size()).first->second, most_families));
  }
  return families;
}

// What is left connected without two families. Either may be one that does not exist.
class Parts {
 public:
  Parts(const model::MoveGroups& groups, const Inequalities& inequalities, std::span<const std::size_t> families,
        std::array<std::size_t, 2> left_out)
      : leaders_(groups.group_of.size()), sizes_(leaders_.size(), 1) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
    for (Row row = 0; row < leaders_.size(); ++row) join(row, groups.rows[groups.group_of[row]].front());
    for (const bool is_joining : {true, false}) {
      for (std::uint32_t index = 0; index < inequalities.size(); ++index) {
        if (is_joining == (families[index] == left_out[0] || families[index] == left_out[1])) continue;
        const Entries terms = inequalities.terms[index];
        const auto is_apart = [&](const auto& term) { return leader_of(term.index) != leader_of(terms[0].index); };
        for (std::size_t term = 1; is_joining && term < terms.size(); ++term) join(terms[0].index, terms[term].index);
        if (!is_joining && std::ranges::any_of(terms, is_apart)) linking.push_back(index);
      }
    }
  }

  Row leader_of(Row row) {
    while (leaders_[row] != row) row = leaders_[row] = leaders_[leaders_[row]];
    return row;
  }
  std::size_t largest() const { return std::ranges::max(sizes_); }

  std::vector<std::uint32_t> linking;

 private:
  void join(Row a, Row b) {
    const auto [first, second] = std::minmax({leader_of(a), leader_of(b)});
    if (first == second) return;
    leaders_[second] = first;
    sizes_[first] += sizes_[second];
  }

  std::vector<Row> leaders_;
  std::vector<std::size_t> sizes_;
};

std::optional<Parts> best_parts(const model::Analysis& analysis, const model::MoveGroups& groups,
                                const Inequalities& inequalities) {
  const std::vector<std::size_t> families = families_of(analysis, inequalities);
  const std::size_t free_rows =
      groups.group_of.size() - std::ranges::count(groups.list, Kind::fixed, &model::MoveGroup::kind);
  const std::size_t none = std::ranges::max(families) + 1;
  std::vector<std::size_t> sizes(none + 1);
  for (const std::size_t family : families) ++sizes[family];
  // The blocks must hold most of the requirements.
  std::size_t fewest = inequalities.size() / 3 + 1;
  std::optional<Parts> best;
  for (std::size_t first = none + 1; first-- > 0;) {
    for (std::size_t second = std::min(first + 1, none); second <= none; ++second) {
      if (sizes[first] + sizes[second] >= fewest) continue;
      check_interrupt();
      Parts parts(groups, inequalities, families, {first, second});
      if (parts.largest() > std::min(most_rows_in_block, free_rows / 2) || parts.largest() <= 2) continue;
      fewest = parts.linking.size();
      best = std::move(parts);
    }
  }
  return best;
}

// A diagram is small when each sum spans few levels. So each row moves to the middle of its sums, of which the short
// pull hardest, again and again: the FORCE of Aloul, Markov and Sakallah (2003). Gives each row's level.
std::vector<std::uint32_t> levels_for(std::size_t rows, std::span<const LimitedSum> sums) {
  constexpr int rounds = 20;
  constexpr int even_rounds = 3;
  std::vector<std::uint32_t> levels(rows);
  std::iota(levels.begin(), levels.end(), 0);
  std::vector<std::uint32_t> best;
  double least_strain = unlimited;
  for (int round = 0; round < rounds; ++round) {
    std::vector<double> pulls(rows, 1e-12);
    std::vector<double> places(rows);
    double strain = 0;
    for (const LimitedSum& sum : sums) {
      const auto level_of = [&](const auto& term) { return levels[term.first]; };
      const auto [first, last] = std::ranges::minmax(sum.terms, {}, level_of);
      const double span = 1.0 + level_of(last) - level_of(first);
      double middle = 0;
      for (const auto& term : sum.terms) middle += level_of(term) / static_cast<double>(sum.terms.size());
      // At first a span says more of how the rows were declared than of the sum.
      const double length = round < even_rounds ? 1 : span;
      for (const auto& [row, coefficient] : sum.terms) {
        pulls[row] += 1 / (length * length);
        places[row] += middle / (length * length);
      }
      strain += std::log(span);
    }
    if (strain < least_strain) best = levels;
    least_strain = std::min(least_strain, strain);
    std::vector<std::uint32_t> order(rows);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t row) { return places[row] / pulls[row]; });
    for (std::uint32_t level = 0; level < rows; ++level) levels[order[level]] = level;
  }
  return best;
}

class BlockWriter {
 public:
  std::uint32_t add_row(Row row) {
    rows_.push_back(row);
    return rows_.size() - 1;
  }

  // The two sides of one sum come together.
  void add_sum(LimitedSum sum) {
    std::ranges::sort(sum.terms);
    double widest = 0;
    for (const auto& [row, coefficient] : sum.terms) widest = std::max(widest, std::abs(coefficient));
    const double scale = std::copysign(std::ldexp(1, -std::ilogb(widest)), sum.terms.front().second);
    for (auto& [row, coefficient] : sum.terms) coefficient *= scale;
    const model::Interval limits = sum.limits * scale;
    model::Interval& both = limits_.try_emplace(std::move(sum.terms), limits).first->second;
    both = {std::max(both.low, limits.low), std::min(both.high, limits.high)};
  }

  std::optional<Block> finish(std::size_t nodes_for_each_row) const {
    std::vector<LimitedSum> sums;
    sums.reserve(limits_.size());
    for (const auto& [terms, limits] : limits_) sums.push_back({terms, limits});
    const std::vector<std::uint32_t> levels = levels_for(rows_.size(), sums);
    std::vector<Row> by_level(rows_.size());
    for (std::size_t place = 0; place < rows_.size(); ++place) by_level[levels[place]] = rows_[place];
    for (LimitedSum& sum : sums) {
      for (auto& [place, coefficient] : sum.terms) place = levels[place];
      std::ranges::sort(sum.terms);
    }
    std::optional<Diagram> diagram = Diagram::of(rows_.size(), std::move(sums), nodes_for_each_row * rows_.size());
    if (!diagram) return {};
    return Block{std::move(by_level), *std::move(diagram)};
  }

 private:
  std::vector<Row> rows_;
  std::map<std::vector<std::pair<std::uint32_t, double>>, model::Interval> limits_;
};

}  // namespace

std::optional<Blocks> find_blocks(const model::Analysis& analysis, const model::MoveGroups& groups,
                                  const Inequalities& inequalities, double work) {
  if (inequalities.size() == 0 || !groups.permutations.empty()) return {};
  for (std::size_t index = 0; index < inequalities.size(); ++index) {
    if (inequalities.terms[index].empty()) return {};
  }
  std::optional<Parts> parts = best_parts(analysis, groups, inequalities);
  if (!parts) return {};

  std::map<Row, BlockWriter> writers;
  std::vector<std::uint32_t> places(groups.group_of.size());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    if (groups.list[group].kind == Kind::fixed) continue;
    BlockWriter& writer = writers[parts->leader_of(groups.rows[group].front())];
    LimitedSum count{.limits = {1, 1}};
    for (const Row row : groups.rows[group]) count.terms.emplace_back(places[row] = writer.add_row(row), 1);
    if (groups.list[group].kind == Kind::choice) writer.add_sum(std::move(count));
  }
  for (std::uint32_t index = 0; index < inequalities.size(); ++index) {
    if (std::ranges::binary_search(parts->linking, index)) continue;
    LimitedSum sum{.limits = {-unlimited, inequalities.limits[index]}};
    for (const auto [row, coefficient] : inequalities.terms[index]) sum.terms.emplace_back(places[row], coefficient);
    writers[parts->leader_of(inequalities.terms[index].front().index)].add_sum(std::move(sum));
  }

  const auto affordable = static_cast<std::size_t>(std::clamp(work / work_for_a_node, 0.0, most_nodes_in_all));
  Blocks blocks{.linking = parts->linking};
  for (const auto& [leader, writer] : writers) {
    std::optional<Block> block = writer.finish(std::min(most_nodes_for_each_row, affordable / places.size()));
    if (!block) return {};
    blocks.list.push_back(*std::move(block));
  }
  return blocks;
}

}  // namespace nnp::optimise
