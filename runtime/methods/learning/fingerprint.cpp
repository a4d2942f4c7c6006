#include "runtime/methods/learning/fingerprint.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <variant>

#include "runtime/base/interrupt.h"
#include "runtime/base/random.h"
#include "runtime/methods/learning/parameters.h"

namespace nnp::learning {
namespace {

class Hash {
 public:
  template <typename... Numbers>
  void add(Numbers... numbers) {
    for (const double number : {static_cast<double>(numbers)...}) {
      const auto bits = std::bit_cast<std::uint64_t>(std::isnan(number) ? unknown : number);
      state_ = std::rotl(state_, 23) * 0x9e3779b97f4a7c15 + derive_seed(bits, 0);
      if (++count_ % (1 << 20) == 0) check_interrupt();
    }
  }

  void add(const std::string& name) {
    add(name.size());
    for (const unsigned char letter : name) add(letter);
  }

  void add_labels(const Ratings::Labels& labels) {
    add(labels.size());
    for (const model::Label& label : labels) std::visit([&](const auto& held) { add(held); }, label);
  }

  // Checkpoints hold this fingerprint, so the numbers that stand for the kinds of step cannot change.
  void add_steps(const model::Schedule& schedule) {
    for (std::size_t index = 0; index < schedule.size(); ++index) {
      match(
          schedule[index],
          [&](const model::Update& update) {
            add(0, update.rule, update.order, update.temperature);
            for (const model::Range& range : update.who) add(range.begin, range.end);
          },
          [&](model::BeginRepeat repeat) {
            std::size_t steps_in_body = 0;
            for (std::size_t step = index + 1, end = schedule.after(index) - 1; step < end; step = schedule.after(step))
              ++steps_in_body;
            add(1, repeat.count, steps_in_body);
          },
          [](model::EndRepeat) {}, [&](model::BeginStable) { add(2); }, [](model::EndStable) {},
          [&](model::RecordState) { add(3); }, [&](model::Exchange) { add(5); },
          [&](const model::RecordNumber&) { add(4); });
    }
  }

  double fingerprint() const { return static_cast<double>(state_ >> 11); }

 private:
  std::uint64_t state_ = 0;
  std::uint64_t count_ = 0;
};

double network_fingerprint(const model::Network& network) {
  Hash hash;
  for (const model::Group& group : network.groups) {
    hash.add(group.role, group.domain, group.units.size());
    for (const double value : group.values) hash.add(value);
    for (const model::Dimension& dimension : group.dimensions) hash.add_labels(dimension.labels);
  }
  for (const double bias : network.biases) hash.add(bias);
  for_each_term(network, [&](std::span<const model::Row> rows, double weight) {
    for (const model::Row row : rows) hash.add(row);
    hash.add(weight);
  });
  return hash.fingerprint();
}

double rule_fingerprint(const LearningRule& rule) {
  Hash hash;
  hash.add(rule.method, rule.sweeps, rule.chains.value_or(0));
  hash.add_steps(rule.schedule);
  if (rule.mean_field == true) hash.add(1);
  return hash.fingerprint();
}

double names_fingerprint(const std::vector<Measure>& measures) {
  Hash hash;
  for (const Measure& measure : measures) hash.add(measure.name);
  return hash.fingerprint();
}

}  // namespace

double fingerprint_of(const Array& data) {
  Hash hash;
  for (std::size_t index = 0; index < data.size(); ++index) hash.add(data[index]);
  return hash.fingerprint();
}

double fingerprint_of(const Ratings& ratings) {
  Hash hash;
  hash.add_labels(*ratings.users);
  hash.add_labels(*ratings.items);
  for (const Rating& rating : ratings.entries) hash.add(rating.user, rating.item, rating.value);
  return hash.fingerprint();
}

double fingerprint_of(const Memory& memory) {
  Hash hash;
  for (const auto& [name, array] : memory) {
    hash.add(name);
    hash.add(fingerprint_of(array));
  }
  return hash.fingerprint();
}

Traits traits_of(const model::Network& start, double data_fingerprint, const Settings& settings) {
  return {{"net", network_fingerprint(start), true},
          {"data", data_fingerprint, true},
          {"weights", fingerprint_of(remembered(settings.weights.values())), true},
          {"seed", static_cast<double>(settings.script_seed)},
          {"batch", static_cast<double>(*settings.batch)},
          {"rule", rule_fingerprint(settings.rule), true},
          {"epochs", static_cast<double>(*settings.epochs)},
          {"momentum", settings.momentum},
          {"weight_decay", settings.weight_decay},
          {"rate", *settings.rate},
          {"final_rate", settings.final_rate},
          {"centre", static_cast<double>(settings.centre), true},
          {"restarts", static_cast<double>(settings.restarts.value_or(1))},
          {"validation", settings.validation_fingerprint, true},
          {"measures", names_fingerprint(settings.measures), true},
          {"measure_every", static_cast<double>(settings.measure_every.value_or(0)), true}};
}

}  // namespace nnp::learning
