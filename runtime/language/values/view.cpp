#include "runtime/language/values/view.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/suggest.h"
#include "compiler/model/names.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/values/result.h"
#include "runtime/language/values/states.h"
#include "runtime/language/values/text.h"
#include "runtime/plot/diagram.h"
#include "runtime/plot/html.h"
#include "runtime/plot/render.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;
using Texts = std::vector<std::string>;
using plot::escaped;

constexpr std::size_t max_table_columns = 24;
constexpr std::size_t columns_when_cut = 10;
constexpr std::size_t max_listed_elements = 8;
constexpr std::size_t max_groups_drawn = 40;
// More would hide one another, so such a network is drawn group by group.
constexpr std::size_t max_links_drawn = 120;

// Notebooks set cells to the right, which suits only numbers.
std::string cell(std::string_view tag, const std::string& html, bool is_number = false) {
  return text(R"(<{0} style="text-align:{1};white-space:pre-wrap;max-width:none">{2}</{0}>)", tag,
              is_number ? "right" : "left", html);
}

std::string item_cell(const Value& item) {
  return cell("td", escaped(item.is(Kind::string) ? item.string() : cell_text(item)), item.is_scalar());
}

std::string table(const std::string& headings, const Texts& rows) {
  std::string html = R"(<table style="margin:0.3em 0;table-layout:auto">)";
  if (!headings.empty()) html += "<thead><tr>" + headings + "</tr></thead>";
  html += "<tbody>";
  for (const std::string& row : rows) html += "<tr>" + row + "</tr>";
  return html + "</tbody></table>";
}

std::string remark(const std::string& words) {
  return text(R"(<div style="opacity:0.75;margin:0.2em 0">{}</div>)", escaped(words));
}

// The names of the units, if the last axis holds states, and else its labels.
Texts column_names(const Value& matrix) {
  const NetworkPointer& network = matrix.notes().network;
  if (!network) return axis_labels(matrix, 1);
  Texts names;
  for (const model::Group* group : covered_groups(*network, matrix.notes().cover))
    for (model::Unit unit = group->units.begin; unit < group->units.end; ++unit)
      names.push_back(network->unit_name(unit));
  return names;
}

// "an array of shape [64], from -3 to 5"
std::string array_summary(const Value& value) {
  if (!value.is(Kind::array) || value.notes().network) return value.description();
  const Array& array = value.elements();
  double low = unknown;
  double high = unknown;
  std::size_t truths = 0;
  for (std::size_t i = 0; i < array.size(); ++i) {
    low = std::fmin(low, array[i]);
    high = std::fmax(high, array[i]);
    truths += array[i] == 1;
  }
  if (array.is_boolean()) return text("{}, with {} true", value.description(), truths);
  if (low == high) return text("{}, all {}", value.description(), cell_text(low));
  return text("{}, from {} to {}", value.description(), cell_text(low), cell_text(high));
}

class Page {
 public:
  explicit Page(const DisplayOptions& options) : options_(options) {}

  // Nothing where plain text says as much.
  std::optional<std::string> of(const Value& value, std::size_t depth = 0, bool from_states = false) {
    check_interrupt();
    if (depth > max_shown_nesting) return std::nullopt;
    if (value.is(Kind::network)) return of_network(value, depth);
    if (const auto* result = value.as<Result>()) return of_result(*result, depth);
    if (value.is(Kind::record) && !value.record().fields.empty())
      return is_table(value.record()) ? of_table(value.record()) : of_fields(value.record(), depth);
    if (!value.is(Kind::array) && !value.is(Kind::list)) return std::nullopt;
    const Shape shape = shape_of(value);
    if (element_count(shape) == 0) return std::nullopt;
    if (value.notes().network && shape.size() == 1) return of_fields(groups_of_state(value), depth, true);
    if (const auto grids = grids_of(value, from_states, options_.whole))
      return plot::to_light_svg(plot::draw_images(grids->panels, plot::notebook)) +
             remark(text("{}: black is 1, white is {}", grids->extent, grids->off));
    if (const auto labelled = as_labelled_table(value)) return of_table(*labelled);
    return shape.size() == 2 ? std::optional(of_matrix(value)) : std::nullopt;
  }

 private:
  Positions rows(std::size_t count) const { return shown_rows(count, options_.whole); }
  Positions columns(std::size_t count) const {
    return shown_positions(count, options_.whole ? count : max_table_columns, columns_when_cut);
  }

  std::string of_part(const Value& value, std::size_t depth, bool from_states = false) {
    if (auto html = of(value, depth + 1, from_states)) return std::move(*html);
    if (value.is(Kind::string)) return escaped(value.string());
    return R"(<span style="font-family:monospace">)" + escaped(display_text(value, options_)) + "</span>";
  }

  std::string of_fields(const Record& record, std::size_t depth, bool from_states = false) {
    Texts lines;
    for (const auto& [name, field] : record.fields)
      lines.push_back(cell("th", escaped(name)) + cell("td", of_part(field, depth, from_states)));
    return table("", lines);
  }

  std::string of_table(const Record& record) const {
    const std::size_t count = length_of(record.fields.front().second);
    const Positions positions = rows(count);
    std::string headings;
    Texts lines(positions.size());
    for (const auto& [name, column] : record.fields) {
      const bool holds_numbers = column.is_numeric() && shape_of(column).size() == 1;
      headings += cell("th", escaped(name), holds_numbers);
      for (std::size_t line = 0; line < lines.size(); ++line) {
        const auto at = positions[line];
        lines[line] += at ? item_cell(item_of(column, *at)) : cell("td", "⋮", holds_numbers);
      }
    }
    return table(headings, lines) + (positions.size() == count && count > 0 ? "" : remark(counted(count, "row")));
  }

  std::string of_matrix(const Value& matrix) const {
    const Shape shape = shape_of(matrix);
    const auto heading = [&](const Texts& labels, std::optional<std::size_t> at, const char* gap) {
      // A position is faint, so that it is not taken for a value.
      constexpr std::string_view position = R"(<span style="font-weight:normal;opacity:0.5">{}</span>)";
      return cell("th", !at ? gap : labels.empty() ? text(position, *at) : escaped(labels[*at]), matrix.is_numeric());
    };
    const Positions across = columns(shape[1]);
    const Texts names = column_names(matrix);
    std::string headings = cell("th", "");
    for (const auto column : across) headings += heading(names, column, "…");
    const Texts labels = axis_labels(matrix, 0);
    Texts lines;
    for (const auto row : rows(shape[0])) {
      std::string& line = lines.emplace_back(heading(labels, row, "⋮"));
      for (const auto column : across)
        line += row && column ? item_cell(element_of(matrix, *row * shape[1] + *column)) : cell("td", "");
    }
    const bool is_cut = lines.size() != shape[0] || across.size() != shape[1];
    return table(headings, lines) + (is_cut ? remark("shape " + shape_text(shape)) : "");
  }

  // The answer comes first. The arrays that have an element for each state are only summed up, at the end.
  std::string of_result(const Result& result, std::size_t depth) {
    Record fields;
    Record summaries;
    for (const std::string& name : result.field_names()) {
      try {
        const Value field = result.field(name).value_or(Value());
        const std::size_t size = element_count(shape_of(field));
        if (name == "best" || shape_of(field).empty()) {
          fields.set(name, field);
        } else {
          const bool is_brief = size <= max_listed_elements && shape_of(field).size() == 1;
          summaries.set(name, is_brief ? cell_text(field) : array_summary(field));
        }
      } catch (const Error& error) {
        fields.set(name, error.message);
      }
    }
    for (const auto& [name, summary] : summaries.fields) fields.set(name, summary);
    return remark(text("result of {} of {}", counted(result.states().shape()[0], "state"), result.network()->name)) +
           of_fields(fields, depth);
  }

  std::string of_network(const Value& value, std::size_t depth) const {
    const model::Network& network = *value.network_as_written();
    std::string html = remark(to_text(value));
    if (depth > 0 || network.unit_count() == 0) return html;
    // Shorthand is not written out just to be looked at, as that may take more room than there is.
    if (network.shorthand.empty() && network.groups.size() <= max_groups_drawn)
      html += plot::to_light_svg(plot::draw_diagram(network, plot::notebook, has_few_links(network)));
    Texts lines;
    for (const auto at : rows(network.groups.size())) {
      if (!at) {
        lines.push_back(cell("td", "⋮"));
        continue;
      }
      const model::Group& group = network.groups[*at];
      lines.push_back(cell("td", escaped(group.name)) + cell("td", std::string(name_of(group.role))) +
                      cell("td", std::string(name_of(group.domain))) +
                      cell("td", group.dimensions.empty() ? "one unit" : shape_text(declared_shape(group))));
    }
    html += table(cell("th", "group") + cell("th", "role") + cell("th", "domain") + cell("th", "shape"), lines);
    const Texts fields = value.network_fields().names();
    return fields.empty() ? html : html + remark(text("fields: {}", fmt::join(fields, ", ")));
  }

  static bool has_few_links(const model::Network& network) {
    std::size_t links = network.edges.size() + network.arcs.size() + network.inhibitions.size();
    for (const model::DenseBlock& block : network.blocks)
      links += block.weights.size() / (block.rows == block.columns ? 2 : 1);
    return links <= max_links_drawn;
  }

  const DisplayOptions& options_;
};

}  // namespace

Record view_of(const Value& value, const DisplayOptions& options) {
  Record view{{{"text/plain", display_text(value, options)}}};
  if (const auto html = Page(options).of(value)) view.set("text/html", plot::without_mathematics(*html));
  return view;
}

}  // namespace nnp::language
