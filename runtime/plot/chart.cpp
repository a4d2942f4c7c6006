#include "runtime/plot/chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "runtime/plot/scale.h"

namespace nnp::plot {
namespace {

// Okabe and Ito's colours, which stay apart for the colour-blind. In a terminal each has its own mark too.
constexpr std::array<Colour, 7> colours{0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x777777};
constexpr std::array<std::string_view, 7> marks{"●", "○", "▲", "△", "■", "□", "×"};
// A line with more points than this marks only a few of them in a terminal, and none in a file.
constexpr std::size_t max_marked_points = 30;
constexpr std::size_t points_per_path = 500;
constexpr std::size_t max_lines_of_names = 4;
constexpr double tick_length = 5;

// How wide a group of bars is, in units of x.
double bar_span(const Chart& chart) {
  if (chart.style != ChartStyle::bars) return 0;
  std::vector<double> sorted = chart.x;
  std::erase_if(sorted, [](double x) { return !std::isfinite(x); });
  std::ranges::sort(sorted);
  std::optional<double> least;
  for (std::size_t i = 1; i < sorted.size(); ++i)
    if (const double gap = sorted[i] - sorted[i - 1]; gap > 0) least = std::min(least.value_or(gap), gap);
  return 0.8 * least.value_or(1);
}

Scale scale_across(const Chart& chart) {
  const double reach = bar_span(chart) / 2;
  std::vector<double> values;
  for (const double x : chart.x) values.insert(values.end(), {x - reach, x + reach});
  const bool whole = std::ranges::all_of(chart.x, [](double x) { return x == std::floor(x); });
  Scale scale(values, chart.across.logarithmic, whole ? 1 : 0);
  if (!chart.categories.empty()) scale.ticks.clear();
  for (std::size_t i = 0; i < chart.categories.size(); ++i) scale.ticks.push_back({chart.x[i], chart.categories[i]});
  return scale;
}

Scale scale_up(const Chart& chart) {
  std::vector<double> values;
  if (chart.style == ChartStyle::bars) values.push_back(0);
  for (const Curve& curve : chart.curves) {
    values.insert(values.end(), curve.y.begin(), curve.y.end());
    for (std::size_t i = 0; i < curve.errors.size(); ++i)
      values.insert(values.end(), {curve.y[i] - curve.errors[i], curve.y[i] + curve.errors[i]});
  }
  return {values, chart.up.logarithmic};
}

// Of the points that follow one another within half a pixel across, only the ends and the extremes can be seen.
std::vector<Point> thinned(std::span<const Point> points) {
  std::vector<Point> kept;
  while (!points.empty()) {
    const auto is_beyond = [&](Point point) { return std::abs(point.x - points.front().x) >= 0.5; };
    const std::span column(points.begin(), std::ranges::find_if(points, is_beyond));
    const auto [top, bottom] = std::ranges::minmax_element(column, {}, &Point::y);
    for (auto each = column.begin(); each != column.end(); ++each)
      if (each == column.begin() || each == top || each == bottom || each + 1 == column.end()) kept.push_back(*each);
    points = points.subspan(column.size());
  }
  return kept;
}

class ChartDrawing {
 public:
  ChartDrawing(const Chart& chart, const Medium& medium)
      : chart_(chart), medium_(medium), across_(scale_across(chart)), up_(scale_up(chart)) {
    double widest = 0;
    for (const Tick& tick : up_.ticks) widest = std::max(widest, medium.text_width(tick.label));
    const bool labelled = !chart.up.label.empty();
    if (medium.terminal) {  // the axes run through the middles of characters
      corner_ = {widest + 1.5 * character_width, labelled ? line_height : 0};
      size_ = {std::clamp(medium.width - widest - 4 * character_width, 160.0, 560.0), 16.5 * line_height};
    } else {
      corner_ = {std::ceil(widest) + (labelled ? 3 : 1.5) * line_height + 0.5, line_height + 0.5};
      const double width = std::min(560.0, medium.width);
      size_ = {std::max(width, std::ceil(medium.text_width(chart.across.label))),
               std::max(std::round(width * 340 / 560), std::ceil(medium.text_width(chart.up.label)))};
    }
    scene_.size =
        corner_ + size_ +
        Point{medium.terminal ? 2.5 * character_width : 1.5 * line_height, (medium.terminal ? 1.5 : 2) * line_height};
  }

  Scene draw() && {
    add_ticks_up();
    add_ticks_across();
    for (std::size_t curve = 0; curve < chart_.curves.size(); ++curve) {
      if (chart_.style == ChartStyle::line) add_line(curve);
      if (chart_.style == ChartStyle::bars) add_bars(curve);
      add_error_bars(curve);
    }
    for (std::size_t curve = 0; chart_.style != ChartStyle::bars && curve < chart_.curves.size(); ++curve)
      add_marks(curve);
    add_rule(
        {corner_ + Point{0, medium_.terminal ? line_height / 2 : 0}, corner_ + Point{0, size_.y}, corner_ + size_});
    add_axis_labels();
    add_legend();
    return std::move(scene_);
  }

 private:
  // Once the colours are used up, they come again lighter and then darker.
  static Colour colour_of(std::size_t curve) {
    const Colour colour = colours[curve % colours.size()];
    const Colour half = colour >> 1 & 0x7f7f7f;
    return std::array{colour, half + 0x808080, half}[curve / colours.size() % 3];
  }

  double x_at(double x) const { return corner_.x + size_.x * std::clamp(across_.fraction(x), 0.0, 1.0); }
  double y_at(double y) const { return corner_.y + size_.y * (up_.can_show(y) ? 1 - up_.fraction(y) : 1); }
  double bottom() const { return corner_.y + size_.y; }

  // Bars of several curves stand side by side.
  std::optional<Point> point(std::size_t curve, std::size_t index) const {
    const double y = chart_.curves[curve].y[index];
    if (!across_.can_show(chart_.x[index]) || !up_.can_show(y)) return std::nullopt;
    return Point{x_at(chart_.x[index] + bar_span_ * ((curve + 0.5) / chart_.curves.size() - 0.5)), y_at(y)};
  }

  void add_rule(std::vector<Point> points) {
    scene_.add(Path{std::move(points), {.stroke = ink, .sketch = Sketch::rules}});
  }

  void add_grid_line(Point from, Point to) {
    scene_.add(Path{{from, to}, {.stroke = faint, .sketch = Sketch::omitted}});
  }

  void add_ticks_up() {
    for (const Tick& tick : up_.ticks) {
      const Point at{corner_.x, y_at(tick.value)};
      add_grid_line(at, at + Point{size_.x, 0});
      add_rule({at - Point{medium_.terminal ? character_width : tick_length, 0}, at});
      scene_.add(
          Text{at - Point{medium_.terminal ? 1.5 * character_width : tick_length + 3, 0}, tick.label, Anchor::end});
    }
  }

  // Names that would overlap go on further lines, and where those are full are left out.
  void add_ticks_across() {
    std::vector<double> free_from(chart_.categories.empty() ? 1 : max_lines_of_names);
    const double height = scene_.size.y;
    for (const Tick& tick : across_.ticks) {
      const Point at{x_at(tick.value), bottom()};
      const double half_width = medium_.text_width(tick.label) / 2;
      const double left = std::max(at.x - half_width, 0.0);
      const auto line = std::ranges::find_if(free_from, [&](double from) { return from <= left; });
      if (line == free_from.end()) continue;
      *line = left + 2 * half_width + character_width;
      const double drop = (line - free_from.begin()) * line_height;
      scene_.size = {std::max(scene_.size.x, *line), std::max(scene_.size.y, height + drop)};
      if (chart_.style != ChartStyle::bars) add_grid_line({at.x, corner_.y}, at);
      // A terminal's tick reaches into the first line, where it would cut the name before it.
      if (drop == 0 || !medium_.terminal) add_rule({at, at + Point{0, medium_.terminal ? line_height : tick_length}});
      scene_.add(Text{{left + half_width, at.y + line_height + drop}, tick.label, Anchor::middle});
    }
  }

  void add_line(std::size_t curve) {
    std::vector<Point> unbroken;
    for (std::size_t i = 0; i <= chart_.x.size(); ++i) {
      if (const auto next = i < chart_.x.size() ? point(curve, i) : std::nullopt) {
        unbroken.push_back(*next);
        continue;
      }
      if (unbroken.size() == 1) scene_.add(Circle{unbroken[0], 1.5, {.fill = colour_of(curve)}});
      const std::vector<Point> line = thinned(unbroken);
      for (std::size_t first = 0; first + 1 < line.size(); first += points_per_path - 1) {
        const auto part = std::span(line).subspan(first, std::min(points_per_path, line.size() - first));
        scene_.add(Path{{part.begin(), part.end()}, {.stroke = colour_of(curve), .width = 1.8}});
      }
      unbroken.clear();
    }
  }

  void add_mark(std::size_t curve, Point at, double radius) {
    scene_.add(
        Circle{at, radius, {.fill = colour_of(curve), .sketch = Sketch::glyph, .glyph = marks[curve % marks.size()]}});
  }

  void add_marks(std::size_t curve) {
    const std::size_t count = chart_.x.size();
    const bool crowded = count > max_marked_points;
    std::size_t step = 1;
    if (crowded && chart_.style == ChartStyle::line) {
      if (!medium_.terminal || chart_.curves.size() == 1) return;
      step = count / 6;
    }
    for (std::size_t i = step * curve / chart_.curves.size(); i < count; i += step)
      if (const auto at = point(curve, i)) add_mark(curve, *at, crowded ? 2 : 3.2);
  }

  void add_bars(std::size_t curve) {
    const double share = bar_span_ / chart_.curves.size();
    for (std::size_t i = 0; i < chart_.x.size(); ++i) {
      const auto top = point(curve, i);
      if (!top) continue;
      double width = x_at(chart_.x[i] + share / 2) - x_at(chart_.x[i] - share / 2);
      if (medium_.terminal) width = std::floor(width / character_width) * character_width;
      scene_.add(rectangle({top->x - width / 2, top->y}, {width, y_at(0) - top->y},
                           {.fill = colour_of(curve),
                            .sketch = Sketch::blocks,
                            .glyph = chart_.curves.size() == 1 ? "█" : marks[curve % marks.size()]}));
    }
  }

  void add_error_bars(std::size_t curve) {
    const Curve& data = chart_.curves[curve];
    const Style style{.stroke = chart_.style == ChartStyle::bars ? ink : colour_of(curve), .width = 1.2};
    const Point cap{4, 0};
    for (std::size_t i = 0; i < data.errors.size(); ++i) {
      const auto at = point(curve, i);
      if (!at || !up_.can_show(data.y[i] + data.errors[i]) || data.errors[i] == 0) continue;
      const Point high{at->x, y_at(data.y[i] + data.errors[i])};
      const Point low{at->x, y_at(data.y[i] - data.errors[i])};
      scene_.add(Path{{high - cap, high + cap, high, low, low - cap, low + cap}, style});
    }
  }

  void add_axis_labels() {
    const Point middle = corner_ + size_ * 0.5;
    if (const std::string& label = chart_.up.label; !label.empty())
      scene_.add(medium_.terminal ? Text{{0, line_height / 2}, label}
                                  : Text{{line_height, middle.y}, label, Anchor::middle, ink, true});
    if (chart_.across.label.empty()) return;
    scene_.add(Text{{middle.x, scene_.size.y + line_height / 2}, chart_.across.label, Anchor::middle});
    scene_.size.y += (medium_.terminal ? 1 : 1.5) * line_height;
  }

  // Below the axes, where it hides no data.
  void add_legend() {
    const double pitch = (medium_.terminal ? 1 : 1.5) * line_height;
    double next = scene_.size.x;
    for (std::size_t curve = 0; curve < chart_.curves.size(); ++curve) {
      const std::string& label = chart_.curves[curve].label;
      if (label.empty()) continue;
      const double width = medium_.text_width(label) + 2 * character_width;
      if (next + width > scene_.size.x) {
        next = corner_.x;
        scene_.size.y += pitch;
      }
      const Point at{next, scene_.size.y - pitch + line_height / 2};
      add_mark(curve, at, 4.5);
      scene_.add(Text{at + Point{1.5 * character_width, 0}, label});
      scene_.size.x = std::max(scene_.size.x, next + width);
      next += width + 3 * character_width;
    }
  }

  const Chart& chart_;
  const Medium& medium_;
  Scale across_;
  Scale up_;
  double bar_span_ = bar_span(chart_);
  Point corner_;  // of the area between the axes
  Point size_;
  Scene scene_;
};

}  // namespace

Scene draw_chart(const Chart& chart, const Medium& medium) { return ChartDrawing(chart, medium).draw(); }

}  // namespace nnp::plot
