#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/suggest.h"
#include "runtime/array/join.h"
#include "runtime/array/selection.h"
#include "runtime/array/shape.h"
#include "runtime/io/file.h"
#include "runtime/language/builtins/builtin.h"
#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/values/display.h"
#include "runtime/language/values/states.h"
#include "runtime/language/values/text.h"
#include "runtime/plot/chart.h"
#include "runtime/plot/diagram.h"
#include "runtime/plot/grids.h"
#include "runtime/plot/html.h"
#include "runtime/plot/render.h"
#include "runtime/plot/scale.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;
using Texts = std::vector<std::string>;

// Sends what `draw` lays out to the argument `file`, or else to the output. A notebook gets `html`, if there is any.
Value present(const Call& call, const std::function<plot::Scene(const plot::Medium&)>& draw,
              const std::function<std::string()>& html = {}) {
  const auto titled = [&](const plot::Medium& medium) {
    plot::Scene scene = draw(medium);
    plot::add_title(scene, call.string("title"), medium);
    return scene;
  };
  if (!call.has("file")) {
    const bool terminal = call.writes_to_terminal();
    const char* const no_colour = std::getenv("NO_COLOR");
    const plot::Medium medium{true, plot::character_width * static_cast<double>(output_width(terminal))};
    const std::string lines = plot::to_terminal(titled(medium), terminal && !(no_colour && *no_colour));
    if (!call.evaluator().options().show) {
      call.write(lines);
    } else if (html) {
      call.evaluator().show({{{"text/plain", lines}, {"text/html", plot::without_mathematics(html())}}});
    } else {
      call.evaluator().show({{{"text/plain", lines}, {"image/svg+xml", plot::to_light_svg(titled(plot::notebook))}}});
    }
    return {};
  }
  const std::string path = call.string("file");
  const std::string extension = io::extension_of(path);
  if (extension != "png" && extension != "svg") call.fail_at("file", "a picture's file must end in .png or .svg");
  const std::string bytes = extension == "png" ? plot::to_png(titled({})) : plot::to_svg(titled({}));
  call.about("file", [&](const Value&) { io::write_file(path, bytes); });
  return {};
}

Texts texts_of(const Value& value) {
  Texts texts;
  for (const Value& item : to_list(value).items) texts.push_back(to_text(item));
  return texts;
}

Texts read_labels(const Call& call, std::size_t count, std::string_view noun) {
  Texts labels = texts_of(call.value("labels"));
  if (labels.size() != count)
    call.fail_at("labels", "expected a label for each of {}, but got {}", counted(count, noun), labels.size());
  return labels;
}

// The shape of one panel: what the script gives, or else the last two axes. A vector is a square if it can be.
Shape panel_shape(const Call& call, const Shape& shape) {
  if (!call.has("shape")) {
    if (shape.size() >= 2) return {shape.end() - 2, shape.end()};
    const std::size_t count = element_count(shape);
    const auto side = static_cast<std::size_t>(std::sqrt(count));
    return side * side == count ? Shape{side, side} : Shape{1, count};
  }
  Shape given = call.shape("shape");
  if (given.size() != 2) call.fail_at("shape", "expected the rows and columns of one picture, such as [28, 28]");
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    if (element_count(std::span(shape).subspan(axis)) == element_count(given)) return given;
  call.fail_at("shape", "the rows of an array of shape {} are not pictures of shape {}", shape_text(shape),
               shape_text(given));
}

// Anything made of pictures, as [panels, rows, columns].
Array stack_panels(const Call& call, const Value& value) {
  if (value.is(Kind::record) || value.is(Kind::list)) {
    std::vector<Array> parts;
    if (value.is(Kind::list))
      for (const Value& item : value.list().items) parts.push_back(stack_panels(call, item));
    else
      for (const auto& field : value.record().fields) parts.push_back(stack_panels(call, field.second));
    if (parts.empty()) fail("there is nothing to draw");
    for (const Array& part : parts)
      if (without_axis(part.shape(), 0) != without_axis(parts.front().shape(), 0))
        fail("the pictures must have one shape, but there are {} and {}",
             shape_text(without_axis(parts.front().shape(), 0)), shape_text(without_axis(part.shape(), 0)));
    return concatenate(parts);
  }
  const Array array = (call.has("shape") ? value : picture_of_states(value).value_or(value)).array();
  if (array.size() == 0) fail("there is nothing to draw in an array of shape {}", shape_text(array.shape()));
  const Shape panel = panel_shape(call, array.shape());
  return array.reshaped(with_axis(panel, 0, array.size() / element_count(panel)));
}

plot::Panels read_panels(const Call& call, const Value& value) {
  plot::Panels panels{call.about("x", [&](const Value&) { return stack_panels(call, value); })};
  if (const Shape shape = shape_of(value); shape.size() == 4 && !call.has("shape")) panels.per_row = shape[1];
  if (call.has("columns")) panels.per_row = call.count("columns", 1);
  if (value.is(Kind::record) && value.record().fields.size() == panels.values.shape()[0])
    panels.labels = value.record().names();
  return panels;
}

Value image(Call& call) {
  plot::Panels panels = read_panels(call, call.value("x"));
  if (call.has("labels")) panels.labels = read_labels(call, panels.values.shape()[0], "picture");
  return present(call, [&](const plot::Medium& medium) { return plot::draw_images(panels, medium); });
}

Value hinton(Call& call) {
  const Value& given = call.value("x");
  const Value matrix = given.is(Kind::network) ? call.invoke(call.library("weights"), {{given}}) : given;
  plot::Panels panels = read_panels(call, matrix);
  const Shape& shape = panels.values.shape();
  Texts names;
  if (given.is(Kind::network) && given.network()->unit_count() == given.network()->row_count()) {
    for (model::Unit unit = 0; unit < given.network()->unit_count(); ++unit)
      names.push_back(given.network()->unit_name(unit));
  }
  if (call.has("labels"))
    names = shape[0] > 1 ? read_labels(call, shape[0], "map") : read_labels(call, shape[1], "row");

  plot::AxisNames axes;
  if (shape[0] > 1 && names.size() == shape[0]) panels.labels = names;
  if (shape[0] == 1 && names.size() == shape[1]) axes = {names, shape[1] == shape[2] ? names : Texts{}};
  if (names.empty() && shape_of(matrix) == without_axis(shape, 0))
    axes = {axis_labels(matrix, 0), axis_labels(matrix, 1)};
  return present(call, [&](const plot::Medium& medium) { return plot::draw_hinton(panels, axes, medium); });
}

// A vector, the rows or else the columns of a matrix, or the fields of a record.
void add_curves(std::vector<plot::Curve>& curves, const Value& value, std::size_t count,
                const std::string& label = "") {
  if (value.is(Kind::record)) {
    for (const auto& [name, field] : value.record().fields) add_curves(curves, field, count, name);
    return;
  }
  if (value.is(Kind::list)) {
    for (const Value& item : value.list().items) add_curves(curves, item, count);
    return;
  }
  Array array = value.array();
  if (array.rank() == 0) array = gather(array, broadcasting({}, {count}));
  if (array.rank() == 2 && array.shape()[1] != count) array = gather(array, transposing(array.shape()));
  if (array.rank() > 2 || array.shape().back() != count)
    fail("expected a value for each of {} x, but this has the shape {}", count, shape_text(shape_of(value)));
  for (std::size_t first = 0; first < array.size(); first += count) {
    curves.push_back({first == 0 ? label : "", std::vector<double>(count)});
    array.copy_to(first, curves.back().y);
  }
}

void set_x(plot::Chart& chart, const Value& x) {
  if (shape_of(x).size() != 1) x.refuse("a vector");
  if (length_of(x) == 0) fail("there are no points to plot");
  if (!x.is_numeric()) chart.categories = texts_of(x);
  chart.x = (x.is_numeric() ? x : Value(WholeRange{0, length_of(x)})).array().to_vector();
}

// plot(table) draws the other columns against the first, and plot(ys) against 0, 1, 2...
void read_lone_argument(plot::Chart& chart, const Value& value) {
  if (!value.is(Kind::record)) {
    if (shape_of(value).empty()) value.refuse("a vector, rows of curves or a table");
    set_x(chart, WholeRange{0, shape_of(value).back()});
    return add_curves(chart.curves, value, chart.x.size());
  }
  const auto& fields = value.record().fields;
  if (fields.size() < 2) fail("a table needs two columns to be plotted");
  set_x(chart, fields.front().second);
  chart.across.label = fields.front().first;
  for (const auto& [name, field] : std::span(fields).subspan(1))
    if (field.is_numeric() && shape_of(field) == Shape{chart.x.size()})
      add_curves(chart.curves, field, chart.x.size(), name);
  if (chart.curves.size() == 1) std::swap(chart.up.label, chart.curves.front().label);
}

void read_errors(plot::Chart& chart, const Value& value) {
  std::vector<plot::Curve> errors;
  add_curves(errors, value, chart.x.size());
  if (errors.size() != 1 && errors.size() != chart.curves.size())
    fail("there are errors for {}, but the plot has {}", counted(errors.size(), "curve"), chart.curves.size());
  for (std::size_t i = 0; i < chart.curves.size(); ++i) {
    chart.curves[i].errors = errors[errors.size() == 1 ? 0 : i].y;
    if (std::ranges::any_of(chart.curves[i].errors, [](double error) { return error < 0; }))
      fail("an error bar cannot have a negative length");
  }
}

void read_chart_axis(const Call& call, plot::ChartAxis& axis, std::string_view label, std::string_view scale) {
  if (call.has(label)) axis.label = call.string(label);
  axis.logarithmic = call.choice(scale, {"linear", "log"}) == 1;
}

void warn_of_dropped_points(const Call& call, const plot::Chart& chart) {
  std::size_t dropped = 0;
  for (const plot::Curve& curve : chart.curves) {
    for (std::size_t i = 0; i < chart.x.size(); ++i) {
      if (std::isunordered(chart.x[i], curve.y[i])) continue;
      dropped +=
          !plot::can_show(chart.x[i], chart.across.logarithmic) || !plot::can_show(curve.y[i], chart.up.logarithmic);
    }
  }
  if (dropped == 0) return;
  call.warn(text("the plot leaves out {} of size 1e300 or more{}", counted(dropped, "point"),
                 chart.across.logarithmic || chart.up.logarithmic ? ", or not above zero on a logarithmic axis" : ""));
}

Value plot_curves(Call& call) {
  plot::Chart chart;
  if (call.has("ys")) {
    call.about("x", [&](const Value& x) { set_x(chart, x); });
    call.about("ys", [&](const Value& ys) { add_curves(chart.curves, ys, chart.x.size()); });
  } else {
    call.about("x", [&](const Value& x) { read_lone_argument(chart, x); });
  }
  for (const Argument& more : call.rest()) add_curves(chart.curves, more.value, chart.x.size());
  if (chart.curves.empty()) fail("there are no curves to plot");
  if (call.has("errors")) call.about("errors", [&](const Value& errors) { read_errors(chart, errors); });
  if (call.has("labels")) {
    const Texts labels = read_labels(call, chart.curves.size(), "curve");
    for (std::size_t i = 0; i < labels.size(); ++i) chart.curves[i].label = labels[i];
  }
  chart.style = static_cast<plot::ChartStyle>(call.choice("style", {"line", "points", "bars"}));
  read_chart_axis(call, chart.across, "xlabel", "xscale");
  read_chart_axis(call, chart.up, "ylabel", "yscale");
  if (chart.style == plot::ChartStyle::bars && chart.across.logarithmic)
    call.fail_at("xscale", "bars need a linear x axis");
  warn_of_dropped_points(call, chart);
  return present(call, [&](const plot::Medium& medium) { return plot::draw_chart(chart, medium); });
}

Value diagram(Call& call) {
  const NetworkPointer network = call.network_as_pairs("net");
  return present(call, [&](const plot::Medium& medium) { return plot::draw_diagram(*network, medium); });
}

// A recall at some of its steps.
struct Moments {
  std::vector<double> steps;
  std::vector<double> energies;
  std::vector<double> states;  // one after another
  Texts captions;
};

// The start, and the updates that change a unit. Of more than `limit`, evenly spaced ones are kept, with the last.
Moments moments_of(const Record& trace, const model::Network& network, std::vector<double> state, std::size_t limit) {
  const Array fields = trace.find("field")->array();
  const Array values = trace.find("value")->array();
  const Array energies = trace.find("energy")->array();
  const std::size_t units = state.size();
  std::vector<std::size_t> changes;
  for (std::size_t update = 0; update < values.size(); ++update)
    if (values[update] != (update < units ? state[update] : values[update - units])) changes.push_back(update);

  Moments moments;
  const auto keep = [&](std::size_t step, double energy, const std::string& event) {
    moments.steps.push_back(static_cast<double>(step));
    moments.energies.push_back(energy);
    moments.states.insert(moments.states.end(), state.begin(), state.end());
    moments.captions.push_back(text("{} The energy is {}.", event, cell_text(energy)));
  };
  // A trace counts `?` as 0.
  keep(0, energies[0] + (values[0] - (std::isnan(state[0]) ? 0 : state[0])) * fields[0], "The probe.");
  const std::size_t kept = std::min(changes.size(), limit - 1);
  for (std::size_t index = 0; index < changes.size(); ++index) {
    const std::size_t update = changes[index];
    const auto unit = static_cast<model::Unit>(update % units);
    state[unit] = values[update];
    if ((index + 1) * kept / changes.size() == index * kept / changes.size()) continue;
    keep(update + 1, energies[update],
         text("Step {}: {} has the field {}, so it becomes {}.", update + 1, network.unit_name(unit),
              cell_text(fields[update]), values[update]));
  }
  moments.captions.back() += " No unit changes any more.";
  return moments;
}

// Each state with what has just changed in it, beside the energy so far.
std::vector<plot::Frame> frames_of(const Moments& moments, const Array& pictures, const std::string& title) {
  const plot::Medium medium{.width = 380};
  const std::size_t count = moments.steps.size();
  const std::size_t size = pictures.size() / count;
  const std::vector<double> pixels = pictures.to_vector();
  const auto picture = [&](std::size_t index) { return std::span(pixels).subspan(index * size, size); };
  plot::Chart chart{.x = moments.steps,
                    .curves = {{.y = moments.energies}, {.y = std::vector(count, unknown)}},
                    .across = {"step"},
                    .up = {"energy"}};
  std::vector<plot::Frame> frames;
  for (std::size_t index = 0; index < count; ++index) {
    const Shape shape = with_axis(without_axis(pictures.shape(), 0), 0, 1);
    plot::Scene state = plot::draw_images({pictures.take(shape, std::array{index * size}, size)}, medium);
    if (index > 0) plot::mark_changes(state, picture(index - 1), picture(index));
    plot::add_title(state, title, medium);
    chart.curves[1].y[index] = moments.energies[index];
    frames.push_back({{std::move(state), plot::draw_chart(chart, medium)}, moments.captions[index]});
  }
  return frames;
}

Value watch(Call& call) {
  const std::size_t limit = call.count("frames", 2);
  const auto passed_on = [&](std::string_view name) { return Argument{call.value(name), name, &call.span(name)}; };
  const Value trace = call.invoke(call.library("trace"), {passed_on("net"), passed_on("probe")});
  const NetworkPointer network = call.symmetric_network_as_pairs("net");
  if (network->unit_count() == 0) call.fail_at("net", "`{}` has no units to draw", network->name);
  const Array probe = read_states(call, "probe", *network, partial_states).rows;
  const Moments moments = moments_of(trace.record(), *network, probe.to_vector(), limit);
  const Value states = state_value(Array({moments.steps.size(), probe.size()}, moments.states), network);

  List each{{moments.steps.size()}};
  for (std::size_t index = 0; index < moments.steps.size(); ++index) each.items.push_back(item_of(states, index));
  plot::Panels panels{stack_panels(call, each)};
  for (const double energy : moments.energies) panels.labels.push_back("E = " + cell_text(energy));
  return present(
      call, [&](const plot::Medium& medium) { return plot::draw_images(panels, medium); },
      [&] { return plot::to_player(frames_of(moments, panels.values, call.string("title"))); });
}

}  // namespace

extern const Topic pictures_topic{
    "Pictures",
    {
        {R"(image(x, shape = ..., columns = ..., labels = ..., title = "", file = ...))",
         "Draws a matrix, a batch of them or a record of them in shades of grey. On, and high, is dark. States take "
         "the shape of their visible group; `shape` gives it for other flat rows. A `file` that ends in .png or .svg "
         "gets the picture in place of the terminal.",
         image, true},
        {R"(hinton(x, shape = ..., columns = ..., labels = ..., title = "", file = ...))",
         "Draws a matrix or a network's weights as squares whose area is the size: white for positive, black for "
         "negative. With `shape`, each row becomes a map of its own.",
         hinton, true},
        {R"(plot(x, ys = ..., more..., errors = ..., labels = ..., style = "line", xlabel = ..., ylabel = ..., )"
         R"(xscale = "linear", yscale = "linear", title = "", file = ...))",
         "Draws curves against `x`. `ys` is a vector, rows of curves, or a record whose names make the legend. "
         "`errors` gives error bars in the same form. `style` may be \"points\" or \"bars\", and a scale \"log\". "
         "`plot(table)` draws the other columns against the first.",
         plot_curves, true},
        {R"(diagram(net, title = "", file = ...))",
         "Draws a network's units and connections. A dot marks an inhibitory input. A large network is drawn group "
         "by group.",
         diagram, true},
        {R"(watch(net, probe, shape = ..., frames = 60, title = "", file = ...))",
         "Draws a recall step by step: the probe, and the state and its energy after each update that changes a unit. "
         "A notebook shows one at a time, with a slider. Of more than `frames`, evenly spaced ones are drawn.",
         watch, true},
    }};

}  // namespace nnp::language
