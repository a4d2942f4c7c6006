#include "compiler/model/schedule.h"

#include <utility>

namespace nnp::model {
namespace {

// Puts a value into the step, and gives the one that it had.
double exchange_value(Step& step, double value) {
  if (auto* update = std::get_if<Update>(&step)) return std::exchange(update->temperature, value);
  auto* repeat = std::get_if<BeginRepeat>(&step);
  return repeat ? static_cast<double>(std::exchange(repeat->count, static_cast<std::uint64_t>(value))) : 0;
}

}  // namespace

Schedule::Schedule(std::initializer_list<Schedule> parts) {
  for (const Schedule& part : parts) append(part);
}

std::uint32_t Schedule::number_of(const Step& shape) {
  const auto [found, is_new] = numbers_.try_emplace(shape, shapes_.size());
  if (is_new) shapes_.push_back(shape);
  return found->second;
}

void Schedule::add(Step step) {
  values_.push_back(exchange_value(step, 1));
  shape_numbers_.push_back(number_of(step));
}

void Schedule::append(const Schedule& later) {
  std::vector<std::uint32_t> renumbered;
  renumbered.reserve(later.shapes_.size());
  for (const Step& shape : later.shapes_) renumbered.push_back(number_of(shape));
  for (const std::uint32_t number : later.shape_numbers_) shape_numbers_.push_back(renumbered[number]);
  values_.insert(values_.end(), later.values_.begin(), later.values_.end());
}

// Shapes are numbered as they first come, so those that are left come first.
void Schedule::truncate(std::size_t size) {
  shape_numbers_.resize(size);
  values_.resize(size);
  shapes_.resize(size == 0 ? 0 : std::ranges::max(shape_numbers_) + 1);
  std::erase_if(numbers_, [&](const auto& numbered) { return numbered.second >= shapes_.size(); });
}

Step Schedule::operator[](std::size_t index) const {
  Step step = shapes_[shape_numbers_[index]];
  exchange_value(step, values_[index]);
  return step;
}

std::size_t Schedule::after(std::size_t index) const {
  int depth = 0;
  do {
    depth += nesting_of(shapes_[shape_numbers_[index++]]);
  } while (depth > 0);
  return index;
}

Schedule repeated(std::uint64_t count, const Schedule& body) {
  return count == 0 || body.size() == 0 ? Schedule() : Schedule{BeginRepeat{count}, body, EndRepeat{}};
}

Schedule until_stable(const Schedule& body) { return {BeginStable{}, body, EndStable{}}; }

int nesting_of(const Step& step) {
  return match(
      step, [](const Update&) { return 0; }, [](Exchange) { return 0; }, [](BeginRepeat) { return 1; },
      [](EndRepeat) { return -1; }, [](BeginStable) { return 1; }, [](EndStable) { return -1; },
      [](RecordState) { return 0; }, [](const RecordNumber&) { return 0; });
}

}  // namespace nnp::model
