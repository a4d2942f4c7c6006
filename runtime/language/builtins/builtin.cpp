#include "runtime/language/builtins/builtin.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "compiler/diagnostics/suggest.h"
#include "compiler/model/analysis/analysis.h"
#include "compiler/model/builder.h"
#include "compiler/model/integers.h"
#include "compiler/model/shorthand.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/values/trained.h"

namespace nnp::language {

Argument& Call::argument(std::string_view name) const {
  for (Argument& each : named_) {
    // Names are short, so a loop is quicker than memcmp.
    if (each.name.size() == name.size() && std::ranges::mismatch(each.name, name).in2 == name.end()) return each;
  }
  throw std::logic_error(text("a builtin's signature lacks `{}`", name));
}

const Span& Call::span(std::string_view name) const {
  const Span* place = argument(name).span;
  return place ? *place : span_;
}

double Call::number(std::string_view name) const {
  const double given = about(name, std::mem_fn(&Value::number));
  if (std::isnan(given)) fail_at(name, "`{}` cannot be unknown", name);
  return given;
}

double Call::positive(std::string_view name) const {
  const double given = number(name);
  if (given <= 0) fail_at(name, "`{}` must be above 0, but it is {}", name, number_text(given));
  return given;
}

std::int64_t Call::integer(std::string_view name) const { return about(name, std::mem_fn(&Value::integer)); }

std::size_t Call::count(std::string_view name, std::size_t least) const {
  const std::int64_t given = integer(name);
  if (std::cmp_less(given, least)) fail_at(name, "`{}` must be at least {}, but it is {}", name, least, given);
  return given;
}

bool Call::boolean(std::string_view name) const { return about(name, std::mem_fn(&Value::boolean)); }
std::string Call::string(std::string_view name) const { return about(name, std::mem_fn(&Value::string)); }
Array Call::array(std::string_view name) const { return about(name, std::mem_fn(&Value::array)); }
Record Call::record(std::string_view name) const { return about(name, std::mem_fn(&Value::record)); }
Graph Call::graph(std::string_view name) const { return about(name, std::mem_fn(&Value::graph)); }
NetworkPointer Call::network(std::string_view name) const { return about(name, std::mem_fn(&Value::network)); }

std::size_t Call::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  const std::string given = string(name);
  const auto* found = std::ranges::find(choices, given);
  if (found != choices.end()) return found - choices.begin();
  const std::vector<std::string> names(choices.begin(), choices.end());
  fail_at(name, "`{}` cannot be \"{}\"{}", name, given, suggest_choice(given, names));
}

Shape Call::shape(std::string_view name) const {
  return about(name, [](const Value& given) {
    if (!given.is_numeric() || axes_of(given).size() > 1) given.refuse("a shape, such as [2, 3]");
    Shape shape;
    for (std::size_t axis = 0, rank = given.is_scalar() ? 1 : given.elements().size(); axis < rank; ++axis)
      shape.push_back(element_of(given, axis).count());
    element_count(shape);
    return shape;
  });
}

NetworkPointer Call::symmetric_network(std::string_view name) const {
  const NetworkPointer given = energy_as_written(name);
  return about(name, [&](const Value&) {
    return model::with_categories(model::written_out(given, check_interrupt), check_interrupt);
  });
}

NetworkPointer Call::energy_as_written(std::string_view name) const {
  NetworkPointer given = about(name, std::mem_fn(&Value::network_as_written));
  about(name, [&](const Value&) { check_not_ratings_model(*given); });
  if (!given->is_directed()) return given;
  throw Error(text("`{}` has directed connections, so it has no energy", given->name), span(name))
      .with_note(
          "an energy needs each weight to be the same both ways, as with `<->`; "
          "a circuit is run by `evaluate` or `simulate`");
}

NetworkPointer Call::network_as_pairs(std::string_view name) const {
  return model::as_pairs_if_possible(network(name), check_interrupt);
}

NetworkPointer Call::symmetric_network_as_pairs(std::string_view name) const {
  return model::as_pairs_if_possible(symmetric_network(name), check_interrupt);
}

const model::Analysis& analysed(const NetworkPointer& network) { return model::analysis_of(network, check_interrupt); }

}  // namespace nnp::language
