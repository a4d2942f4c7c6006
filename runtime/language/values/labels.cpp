#include "runtime/language/values/labels.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "compiler/diagnostics/error.h"
#include "compiler/diagnostics/suggest.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/values/text.h"
#include "runtime/language/values/units.h"

namespace nnp::language {
namespace {

struct LabelOrder {
  std::weak_ptr<const void> labels;
  std::vector<std::uint32_t> positions;  // by rising label
  bool has_numbers = false;
};

LabelOrder sort_labels(const AxisLabels& labels) {
  LabelOrder order{labels, std::vector<std::uint32_t>(labels->size())};
  std::iota(order.positions.begin(), order.positions.end(), 0);
  for (const std::uint32_t position : order.positions) {
    const double* number = std::get_if<double>(&(*labels)[position]);
    order.has_numbers = order.has_numbers || (number && *number != position);
  }
  const auto label_at = [&](std::uint32_t position) -> auto& { return check_interrupt(), (*labels)[position]; };
  if (!std::ranges::is_sorted(order.positions, {}, label_at)) std::ranges::sort(order.positions, {}, label_at);
  return order;
}

// Each `state.group` is a new value with its network's labels, so the order is kept for as long as those live.
const LabelOrder& order_of(const AxisLabels& labels) {
  thread_local std::unordered_map<const void*, LabelOrder> orders;
  thread_local std::size_t next_sweep = 0;
  const auto found = orders.find(labels.get());
  if (found != orders.end() && !found->second.labels.expired()) return found->second;
  if (orders.size() >= next_sweep) {
    std::erase_if(orders, [](const auto& entry) { return entry.second.labels.expired(); });
    next_sweep = 2 * orders.size();
  }
  return orders.insert_or_assign(labels.get(), sort_labels(labels)).first->second;
}

}  // namespace

const AxisLabels& labels_along(const Value& value, std::size_t axis) {
  static const AxisLabels none;
  const Units* units = value.as<Units>();
  const std::vector<AxisLabels>& labels = units ? units->labels() : value.notes().labels;
  return axis < labels.size() ? labels[axis] : none;
}

std::vector<AxisLabels> names_of_axes(const Value& value) {
  const Shape shape = shape_of(value);
  std::vector<AxisLabels> names = value.is(Value::Kind::list) ? value.list().names : std::vector<AxisLabels>();
  if (const Units* units = value.as<Units>()) names = units->labels();
  const auto fits = [](const AxisLabels& labels, std::size_t size) { return !labels || labels->size() == size; };
  return std::ranges::equal(names, shape, fits) ? names : std::vector<AxisLabels>(shape.size());
}

bool has_number_labels(const AxisLabels& labels) { return labels && order_of(labels).has_numbers; }

std::size_t position_of_label(const AxisLabels& labels, const Value& label, const std::function<std::string()>& owner) {
  const model::Label wanted = label.is(Value::Kind::string) ? model::Label(label.string()) : label.number();
  const std::vector<std::uint32_t>& positions = order_of(labels).positions;
  const auto found = std::ranges::partition_point(positions, [&](std::uint32_t at) { return (*labels)[at] < wanted; });
  if (found != positions.end() && (*labels)[*found] == wanted) return *found;
  std::vector<std::string> known;
  for (const model::Label& each : *labels) known.push_back(to_text(value_of_label(each)));
  fail("{} has no label {}{}", owner(), literal_text(label), suggest_choice(to_text(label), known));
}

Value value_of_label(const model::Label& label) {
  return std::visit([](const auto& held) { return Value(held); }, label);
}

}  // namespace nnp::language
