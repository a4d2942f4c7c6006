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
  std::vector<City> near;          // [size, near_count]
  std::vector<std::size_t> lines;  // in the order of the trip
};

// If equal flows join all of them in one ring, or in one path from its first end.
std::vector<std::size_t> lines_in_order(const ArrangementProblem& problem, double flow) {
  std::vector<std::vector<std::size_t>> neighbours(problem.size);
  for (std::size_t cell = 0; cell < problem.flows.size(); ++cell) {
    if (problem.flows[cell] == 0) continue;
    std::vector<std::size_t>& own = neighbours[cell / problem.size];
    if (problem.flows[cell] != flow || own.size() == 2) return {};
    own.push_back(cell % problem.size);
  }
  std::vector<std::size_t> lines;
  std::vector<bool> is_met(problem.size);
  for (std::size_t line = std::ranges::min_element(neighbours, {}, std::ranges::size) - neighbours.begin();;) {
    lines.push_back(line);
    is_met[line] = true;
    const auto next = std::ranges::find_if(neighbours[line], [&](std::size_t other) { return !is_met[other]; });
    if (next == neighbours[line].end()) return lines;
    line = *next;
  }
}

std::optional<Map> map_of(const ArrangementProblem& problem) {
  const std::size_t cities = problem.size;
  const double flow = std::ranges::max(problem.flows, {}, [](double each) { return std::abs(each); });
  Map map{.lines = lines_in_order(problem, flow)};
  if (map.lines.size() != cities) return std::nullopt;
  const bool has_home = problem.flows[map.lines.front() * cities + map.lines.back()] == 0;
  map.size = cities + (has_home ? 1 : 0);
  map.distances.resize(map.size * map.size);
  for (std::size_t step = 0; step < cities; ++step) {
    const bool is_end = has_home && (step == 0 || step + 1 == cities);
    for (City city = 0; city < cities; ++city) {
      const double from_home = is_end ? problem.costs[map.lines.front() * cities + city] : 0;
      if (problem.costs[map.lines[step] * cities + city] != from_home) return std::nullopt;
      map.distances[step * map.size + city] = flow * problem.distances[step * cities + city];
      if (is_end) map.distances[city * map.size + cities] = map.distances[cities * map.size + city] = from_home;
    }
  }
  std::vector<City> others(map.size - 1);
  for (City city = 0; city < map.size; ++city) {
    for (City other = 0; other < others.size(); ++other) others[other] = other + (other >= city ? 1 : 0);
    std::ranges::partial_sort(others, others.begin() + static_cast<std::ptrdiff_t>(std::min(near_count, others.size())),
                              {}, [&](City other) { return std::pair(map.distances[city * map.size + other], other); });
    for (std::size_t rank = 0; rank < near_count; ++rank) map.near.push_back(others[std::min(rank, others.size() - 1)]);
  }
  return map;
}

class Tour {
 public:
  Tour(const Map& map, std::span<const City> start, Random& random)
      : map_(&map), order_(map.size), places_(map.size), is_waiting_(map.size) {
    std::iota(order_.begin(), order_.end(), 0);
    if (start.empty()) random.shuffle(std::span(order_));
    for (std::size_t step = 0; step < start.size(); ++step) order_[step] = start[map.lines[step]];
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
    Tour tour(map_, problem_.start, random);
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
    std::vector<std::uint32_t> columns(problem_.size);
    City city = map_.size - 1;
    for (const std::size_t line : map_.lines) columns[line] = city = tour.next(city, true);
    return problem_.finding_at(columns);
  }

  ArrangementProblem problem_;
  Map map_;
};

}  // namespace

std::shared_ptr<const Method> make_tour_search(const ArrangementProblem& problem) {
  std::optional<Map> map = map_of(problem);
  return map ? std::make_shared<TourSearch>(problem, *std::move(map)) : nullptr;
}

}  // namespace nnp::optimise
