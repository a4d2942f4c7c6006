#include "runtime/learning/fingerprint.h"

#include <bit>
#include <cmath>
#include <variant>

#include "runtime/base/random.h"

namespace nnp::learning {
namespace {

struct Hash {
  template <typename... Numbers>
  void add(Numbers... numbers) {
    for (const double number : {static_cast<double>(numbers)...}) {
      value = std::rotl(value, 23) * 0x9e3779b97f4a7c15 + derive_seed(bits_of(number), 0);
    }
  }

  void add_steps(const model::Steps& steps) {
    for (const model::Step& step : steps) {
      add(step.action.index());
      if (const auto* update = std::get_if<model::Update>(&step.action)) {
        add(update->rule, update->order, update->temperature);
        for (const model::Range& range : update->who) add(range.begin, range.end);
      } else if (const auto* repeat = std::get_if<model::Repeat>(&step.action)) {
        add(repeat->count, repeat->body.size());
        add_steps(repeat->body);
      } else if (const auto* until = std::get_if<model::UntilStable>(&step.action)) {
        add_steps(until->body);
      }
    }
  }

  static std::uint64_t bits_of(double number) {
    return std::bit_cast<std::uint64_t>(std::isnan(number) ? unknown : number);
  }

  std::uint64_t value = 0;
};

}  // namespace

std::uint64_t fingerprint_of(const model::Network& network, const Array& data) {
  Hash hash;
  for (const model::Group& group : network.groups) {
    hash.add(group.role, group.domain, group.units.size());
    for (const double value : group.values) hash.add(value);
  }
  for (const double bias : network.biases) hash.add(bias);
  model::for_each_connection(network,
                             [&](model::Row from, model::Row to, double weight) { hash.add(from, to, weight); });
  for (std::size_t index = 0; index < data.size(); ++index) hash.add(data[index]);
  return hash.value;
}

std::uint64_t fingerprint_of(const Settings& settings) {
  Hash hash{settings.checkpoint_key};
  hash.add(settings.rule.method, settings.rule.sweeps, settings.rule.chains.value_or(0));
  hash.add_steps(settings.rule.schedule.steps);
  hash.add(*settings.epochs, *settings.batch, *settings.rate, settings.final_rate, settings.momentum,
           settings.weight_decay, settings.centre, settings.restarts.value_or(1), settings.measure_every.value_or(0));
  for (const Measure& measure : settings.measures) {
    for (const char letter : measure.name + ",") hash.add(letter);
  }
  return hash.value;
}

}  // namespace nnp::learning
