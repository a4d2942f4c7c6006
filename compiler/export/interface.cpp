#include "compiler/export/interface.h"

#include <array>

#include "compiler/diagnostics/error.h"
#include "compiler/export/checks.h"
#include "compiler/kernel/splice.h"
#include "compiler/lower/sampling/sampling_spec.h"
#include "compiler/lower/scoring/features_kernel.h"
#include "compiler/model/analysis/kind.h"
#include "compiler/model/names.h"

namespace nnp::exporter {
namespace {

const char* values_text(model::Domain domain) {
  switch (domain) {
    case model::Domain::binary:
      return "0 or 1";
    case model::Domain::spin:
      return "-1 or 1";
    case model::Domain::categorical:
      return "one of";
    case model::Domain::gaussian:
      return "any finite number";
    case model::Domain::integer:
      return "a whole number";
  }
  return "";
}

// As "hidden h[8][8]: -1 or 1".
std::string declaration_of(const model::Group& group) {
  std::string sizes;
  for (const model::Dimension& dimension : group.dimensions) sizes += text("[{}]", dimension.size);
  std::string values = values_text(group.domain);
  for (const double value : group.values) values += text(" {}", value);
  return text("{} {}{}: {}", name_of(group.role), group.name, sizes, values);
}

void define_groups(Interface& interface, const model::Network& network) {
  interface.define("UNITS", network.unit_count(), "values in a state, group after group");
  for (const model::Group& group : network.groups) {
    interface.define("FIRST_" + group.name, group.units.begin, declaration_of(group));
    interface.define("COUNT_" + group.name, group.units.size(), "");
  }
}

void add_features(Interface& interface, const model::Network& network) {
  using kernel::Element;
  const lower::Groups visible = lower::groups_of(network, false);
  interface.define("VISIBLE", lower::count_units(visible), "units that are not hidden");
  interface.define("FEATURES", lower::count_rows(lower::groups_of(network, true)),
                   "one for each hidden unit, or for each value of a categorical one");

  kernel::Builder builder("features");
  const kernel::Buffer rows = builder.argument("rows", Element::i64);
  const kernel::Buffer data = builder.argument("data", Element::f64);
  work_if(are_in_domains(data, rows.load(0), visible, {.probabilities = true}), [&] {
    splice(builder, lower::lower_features(network),
           {{"rows", rows}, {"data", data}, {"features", builder.argument("features", Element::f64)}});
  });
  interface.routines.push_back(
      {"features",
       text("The mean of each hidden unit, given each row of data. {}", status_doc),
       "int",
       {{"size_t ", "rows", "how many"},
        {input_type(Element::f64), "data", "[rows][$VISIBLE]; a binary unit may have a probability"},
        {output_type(Element::f64), "features", "written: [rows][$FEATURES]"}},
       builder.finish()});
}

}  // namespace

std::vector<Parameter> Routine::all_parameters() const {
  std::vector<Parameter> all = parameters;
  if (workspace_bytes() > 0)
    all.push_back({"void *", "workspace", "$WORKSPACE_BYTES bytes, of any alignment and contents"});
  return all;
}

Interface interface_of(const model::Analysis& analysis, const std::optional<Sampling>& sampling, bool plain_weights) {
  const model::Network& network = analysis.network;
  if (network.unit_count() == 0) fail("`{}` has no units, so there is nothing to compile", network.name);
  Interface interface;
  define_groups(interface, network);
  if (is_circuit(network)) {
    add_circuit(interface, network);
    return interface;
  }
  const kernel::Element value = lower::state_element(network);
  interface.constants.push_back({"UNKNOWN", is_float(value) ? "NAN" : "INT8_MIN", "a script's `?`"});
  add_energy(interface, network, value);
  if (sampling) {
    add_run(interface, analysis, *sampling, plain_weights);
  } else if (kind_of(network) == model::Kind::hopfield && network.is_two_valued() && network.is_pairwise()) {
    add_recall(interface, analysis, plain_weights);
  }
  if (lower::has_independent_features(network)) add_features(interface, network);
  return interface;
}

}  // namespace nnp::exporter
