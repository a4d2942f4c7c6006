#include "compiler/lower/sampling/sampling_spec.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/diagnostics/error.h"

namespace nnp::lower {
namespace {

using kernel::Element;

bool values_fit_bytes(const model::Group& group) {
  const auto fits = [](double value) { return value == std::rint(value) && std::abs(value) < 128; };
  return group.domain != model::Domain::gaussian && fits(group.digits.lowest) && fits(group.digits.highest()) &&
         std::ranges::all_of(group.values, fits);
}

void check_clusters(const model::Analysis& analysis) {
  const model::Network& network = analysis.network;
  const auto refuse = [&](std::string_view trouble) {
    throw Error(text("`cluster` cannot update `{}`, which has {}", network.name, trouble))
        .with_note("`gibbs` and `metropolis` can");
  };
  if (network.is_directed()) refuse("directed connections");
  if (network.has_domain(model::Domain::gaussian)) refuse("gaussian units");
  if (network.has_domain(model::Domain::integer)) refuse("integer units");
  if (analysis.needs_forms() || network.higher_terms.polynomial.term_count() > 0) refuse("constraints or higher terms");
  if (!analysis.potts()) {
    refuse(
        "categorical units but is no Potts model: there all the units have as many values, and a connection adds "
        "one weight whenever its two units agree");
  }
}

}  // namespace

Element state_element(const model::Network& network) {
  return std::ranges::all_of(network.groups, values_fit_bytes) ? Element::i8 : Element::f64;
}

SamplingSpec::SamplingSpec(const model::Analysis& given_analysis, const ScheduleSummary& given_summary,
                           const ChainPlan& given_plan)
    : analysis(given_analysis),
      network(analysis.network),
      summary(given_summary),
      plan(given_plan),
      poll(analysis.poll),
      is_general(plan.search && plan.layout == "tracked"),
      value(is_general ? Element::f64 : state_element(network)) {
  if (!network.has_domain(model::Domain::gaussian) && !plan.changing_weights) step = analysis.weight_step();
  if (step && !is_general) {
    field = step->largest_field <= INT16_MAX ? Element::i16 : Element::i32;
    weight = step->largest_weight <= INT16_MAX ? Element::i16 : Element::i32;
    if (step->largest_weight <= INT8_MAX) weight = Element::i8;
  }
  double connections = 0;
  for_each_connection(
      network, [&](model::Row, model::Row, double strength) { connections += strength != 0 || plan.changing_weights; });
  mean_degree = (2 * connections + static_cast<double>(network.arcs.size())) / std::max(network.row_count(), 1U);
  if (summary.has(model::UpdateOrder::synchronously) && network.has_domain(model::Domain::integer))
    fail("`{}` has integer units, which cannot be updated `synchronously`", network.name);
  if (summary.has_clusters) check_clusters(analysis);
}

const model::Adjacency& SamplingSpec::adjacency() const {
  if (!plan.changing_weights) return analysis.adjacency();
  if (!adjacency_with_zeros_) adjacency_with_zeros_ = model::adjacency_of(network, poll, true);
  return *adjacency_with_zeros_;
}

SamplingSpec::Magnitudes SamplingSpec::magnitudes() const {
  poll();
  if (plan.changing_weights) return {1, 1};
  Magnitudes found{std::numeric_limits<double>::infinity(), 0};
  const auto include = [&](double number) {
    if (number != 0) found = {std::min(found.least, std::abs(number)), std::max(found.most, std::abs(number))};
  };
  for (const double bias : network.biases) include(bias);
  const model::Polynomial& terms = network.higher_terms.polynomial;
  for (std::size_t term = 0; term < terms.term_count(); ++term) include(terms.coefficient(term));
  for_each_connection(network, [&](model::Row, model::Row, double strength) { include(strength); });
  for (const model::Edge& arc : network.arcs) include(arc.weight);
  return found;
}

double SamplingSpec::blocks_of(int chains) const {
  return std::ceil(static_cast<double>(std::max<std::size_t>(plan.chains, 1)) / chains);
}

std::string SamplingSpec::arithmetic_name() const {
  return text("{}-bit {}", 8 * size_of(field), step ? "integer" : "floating-point");
}

kernel::BufferInfo table_as(const std::string& name, Element element, std::span<const double> numbers) {
  return with_type_of(
      element, [&]<typename T>(T) { return kernel::table_of(name, std::vector<T>(numbers.begin(), numbers.end())); });
}

kernel::Buffer table_as(kernel::Builder& builder, const std::string& name, Element element,
                        std::span<const double> numbers) {
  return builder.declare(table_as(name, element, numbers));
}

}  // namespace nnp::lower
