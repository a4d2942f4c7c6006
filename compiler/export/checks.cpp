#include "compiler/export/checks.h"

#include <cmath>
#include <limits>

namespace nnp::exporter {
namespace {

using kernel::Element;
using kernel::Value;
using model::Domain;

Value is_listed(Value value, const std::vector<double>& values) {
  kernel::Builder& builder = *value.builder;
  const kernel::Buffer choices = builder.table("choices", values);
  const kernel::Variable found = builder.variable(builder.constant(Element::boolean, 0));
  builder.loop(0, values.size(), [&](Value choice) {
    found.set(found.get() | equal(convert(value, Element::f64), choices.load(choice)));
  });
  return found.get();
}

Value is_in_domain(Value value, const model::Group& group, Leeway leeway) {
  if (group.domain == Domain::categorical) return is_listed(value, group.values);
  if (group.domain == Domain::gaussian) return abs(value) <= std::numeric_limits<double>::max();
  if (group.domain == Domain::spin) return equal(value, -1) | equal(value, 1);
  return leeway.probabilities ? (value >= 0) & (value <= 1) : equal(value, 0) | equal(value, 1);
}

}  // namespace

lower::Groups all_groups(const model::Network& network) {
  lower::Groups groups;
  for (const model::Group& group : network.groups) groups.push_back(&group);
  return groups;
}

Value unknown_value(kernel::Builder& builder, Element element) {
  return is_float(element) ? builder.constant(element, std::nan("")) : builder.constant(element, INT8_MIN);
}

Value is_unknown(Value value) { return is_float(value.element()) ? not_equal(value, value) : equal(value, INT8_MIN); }

Value are_in_domains(const kernel::Buffer& values, Value rows, const lower::Groups& groups, Leeway leeway) {
  kernel::Builder& builder = *values.builder;
  const kernel::Variable all_are = builder.variable(builder.constant(Element::boolean, 1));
  builder.loop(0, rows, [&](Value row) {
    Value first = row * lower::count_units(groups);
    // Neighbouring groups of one domain share a loop.
    for (auto next = groups.begin(); next != groups.end();) {
      const model::Group& group = **next;
      std::size_t count = 0;
      for (; next != groups.end() && (*next)->domain == group.domain && (*next)->values == group.values; ++next) {
        count += (*next)->units.size();
      }
      const Value end = first + count;
      builder.loop(first, end, [&](Value index) {
        const Value value = values.load(index);
        const Value fits = is_in_domain(value, group, leeway);
        all_are.set(all_are.get() & (leeway.unknowns ? fits | is_unknown(value) : fits));
      });
      first = end;
    }
  });
  return all_are.get();
}

void work_if(Value is_valid, const std::function<void()>& work) {
  kernel::Builder& builder = *is_valid.builder;
  builder.argument("result", Element::i32).store(0, convert(is_valid, Element::i32) - 1);
  builder.when(is_valid, work);
}

}  // namespace nnp::exporter
