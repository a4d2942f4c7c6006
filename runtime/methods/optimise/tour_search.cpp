// Iterated local search for a round trip with symmetric distances (Martin, Otto and Felten, 1991): 2-opt and Or-opt
// moves towards near neighbours, and a double bridge to leave each local minimum.

#include <algorithm>
#include <numeric>

#include "runtime/base/random.h"
#include "runtime/methods/optimise/arrangement_problem.h"

namespace nnp::optimise {
namespace {

using City = std::uint32_t;

constexpr std::size_t near_count = 8;
constexpr std::size_t longest_shift = 3;
constexpr std::size_t longest_bridge = 50;
// A longer tour is kept with the chance that this share of its mean leg, as a temperature, gives it.
constexpr double warmth = 0.1;

// Where the first city is fixed, it is the last of these.
struct Map {
  std::size_t size = 0;
  std::vector<double> distances;
  std::vector<City> near;  // [size, near_count]
  std::size_t first_line = 0;
};

std::optional<Map> map_of(const ArrangementProblem& problem, const model::Permutation& tour, double quantum) {
  const std::size_t lines = problem.size();
  const auto table_at = [&](std::size_t line) -> const std::vector<double>& {
    return tour.tables[tour.table_of[line % lines]];
  };
  const auto is_gap = [&](std::size_t line) {
    return std::ranges::count(table_at(line), 0.0) == std::ssize(table_at(line));
  };
  Map map{lines};
  for (std::size_t line = 0; line < lines; ++line) {
    if (is_gap(line)) map = {.size = lines + 1, .first_line = line + 1};
  }
  const std::vector<double>& weights = table_at(map.first_line);
  const bool has_home = map.size > lines;
  map.distances.resize(map.size * map.size);
  for (std::size_t step = 0; step < lines; ++step) {
    const std::size_t line = (map.first_line + step) % lines;
    const bool is_last = has_home && step + 1 == lines;
    if (!is_last && table_at(line) != weights) return std::nullopt;
    for (City city = 0; city < lines; ++city) {
      const Amount from_home = has_home && (step == 0 || is_last) ? problem.cost_at(map.first_line % lines, city) : 0;
      if (problem.cost_at(line, city) != from_home || weights[step * lines + city] != weights[city * lines + step])
        return std::nullopt;
      map.distances[step * map.size + city] = -weights[step * lines + city];
      if (is_last)
        map.distances[city * map.size + lines] = map.distances[lines * map.size + city] =
            static_cast<double>(from_home) * quantum;
    }
  }
  std::vector<City> others(map.size - 1);
  for (City city = 0; city < map.size; ++city) {
    for (City other = 0; other < others.size(); ++other) others[other] = other + (other >= city ? 1 : 0);
    std::ranges::stable_sort(others, {}, [&](City other) { return map.distances[city * map.size + other]; });
    for (std::size_t rank = 0; rank < near_count; ++rank) map.near.push_back(others[std::min(rank, others.size() - 1)]);
  }
  return map;
}

class Tour {
 public:
  Tour(const Map& map, Random& random) : map_(&map), order_(map.size), places_(map.size), is_waiting_(map.size) {
    std::iota(order_.begin(), order_.end(), 0);
    random.shuffle(std::span(order_));
    for (std::size_t place = 0; place < map.size; ++place) {
      places_[order_[place]] = place;
      wake(order_[place]);
    }
    for (const City city : order_) length_ += distance(city, next(city, true));
    rounding_ = 1e-12 * std::ranges::max(map.distances, {}, [](double each) { return std::abs(each); });
  }

  double length() const { return length_; }
  City next(City city, bool forwards) const { return at(places_[city] + (forwards ? 1 : order_.size() - 1)); }

  void descend() {
    while (!waiting_.empty()) {
      const City city = waiting_.back();
      waiting_.pop_back();
      is_waiting_[city] = 0;
      if (!improve(city, true)) improve(city, false);
    }
  }

  // Two neighbouring stretches trade places.
  void kick(Random& random) {
    const std::size_t most = std::min(longest_bridge, order_.size() / 2 - 1);
    const std::size_t first = random.below(order_.size());
    const std::size_t middle = first + 1 + random.below(most);
    const std::size_t last = middle + 1 + random.below(most);
    const std::array cities{at(first), at(first + 1), at(middle), at(middle + 1), at(last), at(last + 1)};
    const auto [a, b, c, d, e, f] = cities;
    reconnect(a, b, e, f);
    reconnect(a, e, d, c);
    reconnect(e, c, b, f);
  }

 private:
  City at(std::size_t place) const { return order_[place < order_.size() ? place : place - order_.size()]; }
  double distance(City a, City b) const { return map_->distances[a * map_->size + b]; }

  void wake(City city) {
    if (std::exchange(is_waiting_[city], 1) == 0) waiting_.push_back(city);
  }

  // The legs a-b and c-d, which run the same way round, become a-c and b-d.
  void reconnect(City a, City b, City c, City d) {
    length_ += distance(a, c) + distance(b, d) - distance(a, b) - distance(c, d);
    for (const City city : {a, b, c, d}) wake(city);
    if (next(a, true) != b) std::swap(a, b), std::swap(c, d);
    const std::size_t size = order_.size();
    const bool is_long = 2 * ((places_[c] + size - places_[b]) % size) > size;
    std::size_t left = places_[is_long ? d : b];
    std::size_t right = places_[is_long ? a : c];
    for (std::size_t swaps = ((right + size - left) % size + 1) / 2; swaps > 0; --swaps) {
      std::swap(order_[left], order_[right]);
      places_[order_[left]] = left;
      places_[order_[right]] = right;
      left = left + 1 == size ? 0 : left + 1;
      right = (right == 0 ? size : right) - 1;
    }
  }

  bool improve(City a, bool forwards) {
    const City b = next(a, forwards);
    for (const City c : std::span(map_->near).subspan(b * near_count, near_count)) {
      const double gain = distance(a, b) - distance(b, c);
      if (gain <= 0) break;
      const City before = next(c, !forwards);
      if (gain + distance(before, c) - distance(a, before) > std::abs(rounding_))
        return reconnect(a, b, before, c), true;
      // Or the stretch from b to `end` goes in beside c, either way round.
      City end = b;
      for (std::size_t length = 0; length < longest_shift && end != c; ++length, end = next(end, forwards)) {
        const City after = next(end, forwards);
        const double opened = gain + distance(end, after) - distance(a, after);
        const City beyond = next(c, forwards);
        if (beyond != a && opened + distance(c, beyond) - distance(end, beyond) > std::abs(rounding_)) {
          reconnect(a, b, c, beyond);
          reconnect(a, c, after, end);
          return reconnect(c, end, b, beyond), true;
        }
        if (c != after && opened + distance(before, c) - distance(end, before) > std::abs(rounding_)) {
          reconnect(a, b, before, c);
          return reconnect(a, before, after, end), true;
        }
      }
    }
    return false;
  }

  const Map* map_;
  std::vector<City> order_;
  std::vector<std::uint32_t> places_;
  std::vector<City> waiting_;
  std::vector<std::uint8_t> is_waiting_;
  double length_ = 0;
  double rounding_ = 0;
};

class TourSearch final : public Method {
 public:
  TourSearch(ArrangementProblem problem, Map map) : problem_(std::move(problem)), map_(std::move(map)) {}

  double work_per_sweep() const override { return kicks_per_sweep * (2000 + 10.0 * static_cast<double>(map_.size)); }

  Finding run(std::uint64_t seed, Pace& pace) const override {
    Random random(seed);
    Tour tour(map_, random);
    tour.descend();
    Tour trial = tour;
    double shortest = tour.length();
    Finding best = finding_of(tour);
    while (!pace.is_enough(best.score) && pace.next_sweep()) {
      const double temperature = warmth * (1 - pace.share()) * std::abs(shortest) / static_cast<double>(map_.size);
      for (int kick = 0; kick < kicks_per_sweep; ++kick) {
        trial = tour;
        trial.kick(random);
        trial.descend();
        if (trial.length() <= tour.length() - temperature * std::log(1 - random.uniform())) std::swap(tour, trial);
        if (tour.length() >= shortest - 1e-12 * std::abs(shortest)) continue;
        shortest = tour.length();
        best = finding_of(tour);
      }
    }
    return best;
  }

 private:
  static constexpr int kicks_per_sweep = 8;

  Finding finding_of(const Tour& tour) const {
    std::vector<std::uint32_t> columns(problem_.size());
    City city = map_.size - 1;
    for (std::size_t step = 0; step < columns.size(); ++step)
      columns[(map_.first_line + step) % columns.size()] = city = tour.next(city, true);
    return problem_.finding_at(columns);
  }

  ArrangementProblem problem_;
  Map map_;
};

}  // namespace

void add_tour_search(const Landscape& landscape, Methods& methods) {
  std::optional<ArrangementProblem> problem = ArrangementProblem::of(landscape);
  if (!problem || !landscape.groups().permutations.front().is_tour()) return;
  std::optional<Map> map = map_of(*problem, landscape.groups().permutations.front(), landscape.energy.quantum);
  if (map) methods.push_back(std::make_shared<TourSearch>(*std::move(problem), *std::move(map)));
}

}  // namespace nnp::optimise
