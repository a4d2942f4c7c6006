#include "compiler/model/shorthand.h"

#include <cstring>
#include <deque>
#include <map>
#include <mutex>

#include "compiler/diagnostics/error.h"
#include "compiler/model/builder.h"

namespace nnp::model {
namespace {

// It is 1 where the two units have the same value.
Polynomial agreement_of(const Network& network, const Unequal& pair) {
  const Row first = network.group_of_unit(pair.first).first_row(pair.first);
  const Group& group = network.group_of_unit(pair.second);
  const Row second = group.first_row(pair.second);
  Polynomial agreement;
  for (Row place = 0; place < group.rows_per_unit(); ++place)
    agreement.add_term(1, std::array{std::min(first, second) + place, std::max(first, second) + place});
  return agreement;
}

// Those in shorthand, and those that have been written out.
std::vector<Unequal> unequal_pairs(const Network& network, Poll poll) {
  std::vector<Unequal> pairs = network.shorthand.unequal;
  for (std::uint32_t index = 0; index < network.constraints.size(); ++index) {
    const Constraint& constraint = network.constraints[index];
    const Polynomial& terms = constraint.difference.polynomial;
    if (constraint.penalty || constraint.relation != Relation::equal || !constraint.difference.functions.empty() ||
        terms.term_count() == 0 || terms.factors(0).size() != 2) {
      continue;
    }
    poll();
    const Group& first = network.group_of_row(terms.factors(0)[0]);
    const Group& second = network.group_of_row(terms.factors(0)[1]);
    if (first.values.empty() || first.values.size() != second.values.size()) continue;
    const Unequal pair{index, first.unit_of(terms.factors(0)[0]), second.unit_of(terms.factors(0)[1])};
    if (terms == agreement_of(network, pair)) pairs.push_back(pair);
  }
  return pairs;
}

// For each unit that is in one, the permutation's units. Each of them differs from all the others, and from no more.
std::map<Unit, std::vector<Unit>> find_permutations(const Network& network, std::span<const Unequal> pairs) {
  std::map<Unit, std::vector<Unit>> rivals;
  for (const Unequal& pair : pairs) {
    rivals.try_emplace(pair.first, 1, pair.first).first->second.push_back(pair.second);
    rivals.try_emplace(pair.second, 1, pair.second).first->second.push_back(pair.first);
  }
  for (auto& [unit, units] : rivals) {
    std::ranges::sort(units);
    units.erase(std::ranges::unique(units).begin(), units.end());
  }
  std::map<Unit, std::vector<Unit>> permutations;
  for (const auto& [unit, units] : rivals) {
    const auto agrees = [&](Unit other) { return rivals.at(other) == units; };
    if (unit != units.front() || units.size() != network.group_of_unit(unit).rows_per_unit() ||
        !std::ranges::all_of(units, agrees)) {
      continue;
    }
    for (const Unit member : units) permutations[member] = units;
  }
  return permutations;
}

// `name` is that of one of the constraints that these replace, such as differ[0, 1].
void require_each_value_once(Network& network, std::span<const Unit> units, std::string_view name) {
  const std::vector<double>& values = network.group_of_unit(units.front()).values;
  const std::string_view statement = name.ends_with(']') ? name.substr(0, name.rfind('[')) : name;
  for (Row place = 0; place < values.size(); ++place) {
    Polynomial count;
    count.constant = -1;
    for (const Unit unit : units) count.add_term(1, std::array{network.group_of_unit(unit).first_row(unit) + place});
    network.constraints.push_back({text("{} (for the value {})", statement, values[place]), {std::move(count)}});
  }
}

}  // namespace

std::shared_ptr<const std::vector<double>> shared_table(std::span<const double> cells) {
  constexpr std::size_t remembered = 8;
  thread_local std::deque<std::weak_ptr<const std::vector<double>>> recent;
  for (const auto& each : recent) {
    auto table = each.lock();
    if (table && table->size() == cells.size() && std::memcmp(table->data(), cells.data(), cells.size_bytes()) == 0)
      return table;
  }
  auto table = std::make_shared<const std::vector<double>>(cells.begin(), cells.end());
  recent.push_front(table);
  if (recent.size() > remembered) recent.pop_back();
  return table;
}

std::shared_ptr<const Network> written_out(const std::shared_ptr<const Network>& network, Poll poll) {
  if (network->shorthand.empty()) return network;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (network->slot.written_out) return network->slot.written_out;
  Network whole = *network;
  whole.shorthand = {};
  for (const Unequal& pair : network->shorthand.unequal) {
    poll();
    whole.constraints[pair.constraint].difference.polynomial = agreement_of(whole, pair);
  }
  NetworkBuilder builder(std::move(whole), poll);
  builder.add_weights_of(network->shorthand.tables);
  return network->slot.written_out = builder.finish();
}

std::shared_ptr<const Network> with_permutations(const std::shared_ptr<const Network>& network, Poll poll) {
  const std::vector<Unequal> pairs = unequal_pairs(*network, poll);
  std::map<Unit, std::vector<Unit>> permutations = find_permutations(*network, pairs);
  if (permutations.empty()) return network;
  std::vector<const Unequal*> pair_of(network->constraints.size());
  for (const Unequal& pair : pairs) pair_of[pair.constraint] = &pair;

  Network changed = *network;
  changed.constraints.clear();
  changed.shorthand.unequal.clear();
  for (std::size_t index = 0; index < pair_of.size(); ++index) {
    Constraint constraint = network->constraints[index];
    const Unequal* pair = pair_of[index];
    if (pair == nullptr || !permutations.contains(pair->first)) {
      if (pair != nullptr) constraint.difference.polynomial = agreement_of(changed, *pair);
      changed.constraints.push_back(std::move(constraint));
    } else if (const std::vector<Unit> units = permutations[pair->first]; !units.empty()) {
      require_each_value_once(changed, units, constraint.name);
      for (const Unit unit : units) permutations[unit].clear();
    }
  }
  return std::make_shared<const Network>(std::move(changed));
}

}  // namespace nnp::model
