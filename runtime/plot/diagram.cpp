#include "runtime/plot/diagram.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "compiler/diagnostics/error.h"
#include "compiler/model/names.h"
#include "runtime/base/interrupt.h"
#include "runtime/plot/outline.h"

namespace nnp::plot {
namespace {

using Kind = Outline::Kind;
using Link = Outline::Link;
using Route = std::vector<Point>;

constexpr std::size_t max_terminal_units = 12;
constexpr std::size_t max_file_units = 40;
constexpr std::size_t max_labelled_links = 30;
constexpr double row_pitch = 5 * line_height;
constexpr double loop_height = 3.5 * line_height;
constexpr int route_steps = 96;

constexpr Colour negative = 0x0072b2;
constexpr Colour inhibitory = 0xd55e00;
// By model::Role.
constexpr std::array<Colour, 4> role_fills{0xdcefdc, 0xfdf0cf, paper, faint};

double length(Point vector) { return std::hypot(vector.x, vector.y); }

struct Box {
  Point centre;
  Point half;

  bool contains(Point point, double margin) const {
    return std::abs(point.x - centre.x) < half.x + margin && std::abs(point.y - centre.y) < half.y + margin;
  }
};

// A cubic Bézier curve.
Route curve(Point from, Point first, Point second, Point to) {
  Route route;
  for (int step = 0; step <= route_steps; ++step) {
    const double t = step / double{route_steps};
    const double s = 1 - t;
    route.push_back(from * (s * s * s) + first * (3 * s * s * t) + second * (3 * s * t * t) + to * (t * t * t));
  }
  return route;
}

class DiagramDrawing {
 public:
  DiagramDrawing(const Outline& outline, const Medium& medium) : outline_(outline), medium_(medium) {
    for (const Outline::Node& node : outline.nodes) {
      const double padding = medium.terminal ? 1.5 * character_width : 10;
      boxes_.push_back({{}, {medium.text_width(node.label) / 2 + padding, medium.terminal ? line_height : 14}});
      widest_ = std::max(widest_, 2 * boxes_.back().half.x);
    }
    for (const Link& link : outline.links) heaviest_ = std::max(heaviest_, std::abs(link.weight));
    const auto columns = columns_of(outline);
    columns.empty() ? place_in_ring() : place_in_columns(columns);
    if (medium.terminal) snap_to_characters();
    for (const Link& link : outline.links) routes_.push_back(route(link));
    fit_scene();
  }

  Scene draw() && {
    for (std::size_t i = 0; i < routes_.size(); ++i) add_line(outline_.links[i], routes_[i]);
    for (std::size_t node = 0; node < boxes_.size(); ++node) add_node(node);
    for (const Kind kind : {Kind::directed, Kind::inhibitory})  // so that no arrow hides a dot
      for (std::size_t i = 0; i < routes_.size(); ++i)
        if (outline_.links[i].kind == kind) add_head(outline_.links[i], routes_[i]);
    for (std::size_t i = 0; routes_.size() <= max_labelled_links && i < routes_.size(); ++i)
      add_label(outline_.links[i], routes_[i]);
    return std::move(scene_);
  }

 private:
  void place_in_columns(const std::vector<std::vector<std::size_t>>& columns) {
    const double tallest = std::ranges::max(columns, {}, &std::vector<std::size_t>::size).size();
    const double gap = medium_.terminal
                           ? std::clamp((medium_.width - widest_ * columns.size()) / columns.size(), 48.0, 160.0)
                           : std::clamp(40 * tallest, 130.0, 400.0);
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const std::vector<std::size_t>& nodes = columns[column];
      for (std::size_t row = 0; row < nodes.size(); ++row)
        boxes_[nodes[row]].centre = {column * (widest_ + gap), (row - (nodes.size() - 1) / 2.0) * row_pitch};
    }
  }

  void place_in_ring() {
    const double step = 2 * std::numbers::pi / boxes_.size();
    const double spread = std::max(2 * std::sin(step / 2), 1e-3);
    const Point radius{std::max(190.0, (widest_ + 24) / spread), std::max(medium_.terminal ? 120 : 170.0, 72 / spread)};
    for (std::size_t node = 0; node < boxes_.size(); ++node) {
      const double angle = (node - 0.5) * step;
      boxes_[node].centre = {radius.x * std::sin(angle), -radius.y * std::cos(angle)};
    }
  }

  // A box's sides must run through the middles of characters.
  void snap_to_characters() {
    for (Box& box : boxes_) {
      box.centre.x = (std::round((box.centre.x - box.half.x) / character_width) + 0.5) * character_width + box.half.x;
      box.centre.y = (std::floor(box.centre.y / line_height + 0.6) + 0.5) * line_height;
    }
  }

  // The part of a curve between its two boxes.
  Route trimmed(Route whole, const Link& link) const {
    const double room = medium_.terminal ? line_height / 2 : link.kind == Kind::inhibitory ? 4 : 0;
    const double head = link.kind == Kind::symmetric ? -4 : room;
    const Route ends{whole[route_steps / 2], whole[route_steps / 2 + 1]};
    std::erase_if(whole,
                  [&](Point at) { return boxes_[link.from].contains(at, -4) || boxes_[link.to].contains(at, head); });
    return whole.size() < 2 ? ends : whole;
  }

  // Whether the route runs into another box, or along an earlier route between the same two.
  bool is_blocked(const Route& route, const Link& link) const {
    for (std::size_t node = 0; node < boxes_.size(); ++node) {
      if (node == link.from || node == link.to) continue;
      if (std::ranges::any_of(route, [&](Point at) { return boxes_[node].contains(at, 10); })) return true;
    }
    for (std::size_t i = 0; i < routes_.size(); ++i) {
      const Link& other = outline_.links[i];
      if (std::minmax(other.from, other.to) != std::minmax(link.from, link.to)) continue;
      const auto is_near = [&](Point at) { return length(at - route[route.size() / 2]) < line_height; };
      if (std::ranges::any_of(routes_[i], is_near)) return true;
    }
    return false;
  }

  // The least bent way that is free.
  Route route(const Link& link) const {
    check_interrupt();
    const Point from = boxes_[link.from].centre;
    const Point to = boxes_[link.to].centre;
    const Point along = (to - from) * (1.0 / 3);
    const auto bent = [&](double bend) {
      if (link.from == link.to) {
        const double rise = bend < 0 ? loop_height : -loop_height;
        return trimmed(curve(from, from + Point{-64, rise}, to + Point{64, rise}, to), link);
      }
      const Point aside = Point{along.y, -along.x} * (bend / length(along));
      return trimmed(curve(from, from + along + aside, to - along + aside, to), link);
    };
    for (const double bend : {0, 30, -30, 60, -60, 100, -100, 150, -150})
      if (Route candidate = bent(bend); !is_blocked(candidate, link)) return candidate;
    return bent(0);
  }

  // Moves everything by whole characters, so that the top left is near the origin.
  void fit_scene() {
    Route extremes;
    for (const Box& box : boxes_) extremes.insert(extremes.end(), {box.centre - box.half, box.centre + box.half});
    for (const Route& each : routes_) extremes.insert(extremes.end(), each.begin(), each.end());
    const auto [leftmost, rightmost] = std::ranges::minmax(extremes, {}, &Point::x);
    const auto [highest, lowest] = std::ranges::minmax(extremes, {}, &Point::y);
    const Point margin = medium_.terminal ? Point{} : Point{2 * line_height, line_height};
    const Point shift = margin - Point{std::floor(leftmost.x / character_width) * character_width,
                                       std::floor(highest.y / line_height) * line_height};
    for (Box& box : boxes_) box.centre = box.centre + shift;
    for (Route& each : routes_)
      for (Point& point : each) point = point + shift;
    scene_.size = {rightmost.x + shift.x + margin.x + 1,
                   (std::floor((lowest.y + shift.y + margin.y) / line_height) + 1) * line_height};
  }

  Style style_of(const Link& link) const {
    if (link.kind == Kind::inhibitory) return {.stroke = inhibitory, .width = 1.8};
    return {.stroke = link.weight < 0 ? negative : ink,
            .width = link.weight == 0 ? 1 : 0.6 + 1.4 * std::abs(link.weight) / heaviest_};
  }

  // A straight line needs only its ends, and keeps to one row of a terminal's dots better so.
  void add_line(const Link& link, const Route& route) {
    const Point span = route.back() - route.front();
    const Point half = route[route.size() / 2] - route.front();
    const bool straight = std::abs(span.x * half.y - span.y * half.x) < 1e-6 * length(span);
    scene_.add(Path{straight ? Route{route.front(), route.back()} : route, style_of(link)});
  }

  void add_node(std::size_t node) {
    const Box& box = boxes_[node];
    const Colour fill = role_fills[static_cast<int>(outline_.nodes[node].role)];
    scene_.add(rectangle(box.centre - box.half, box.half * 2, {.stroke = ink, .fill = fill, .sketch = Sketch::rules}));
    scene_.add(Text{box.centre, outline_.nodes[node].label, Anchor::middle});
  }

  void add_head(const Link& link, const Route& route) {
    const Point tip = route.back();
    taken_.push_back({tip, {4, 4}});
    Style style{.fill = style_of(link).stroke, .sketch = Sketch::glyph, .glyph = "●"};
    if (link.kind == Kind::inhibitory) return scene_.add(Circle{tip, 5.5, style});
    const Point step = tip - route[route.size() - 2];
    const Point along = step * (1 / length(step));
    const bool level = std::abs(along.x) > std::abs(along.y);
    style.glyph = level ? (along.x > 0 ? "▶" : "◀") : (along.y > 0 ? "▼" : "▲");
    const Point base = tip - along * 9;
    const Point aside = Point{along.y, -along.x} * 4.5;
    scene_.add(medium_.terminal ? Path{{tip}, style} : Path{{tip + along * 2, base + aside, base - aside}, style});
  }

  // At the place along the route where it covers least of anything else.
  void add_label(const Link& link, const Route& route) {
    if (link.label.empty()) return;
    const Point half{medium_.text_width(link.label) / 2 + 2, line_height / 2};
    std::optional<std::pair<std::size_t, Point>> best;
    for (const double share : {0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8}) {
      const Box box{route[static_cast<std::size_t>(share * route.size())], half};
      std::size_t covered = 0;
      for (const Route& other : routes_)
        if (&other != &route) covered += std::ranges::any_of(other, [&](Point at) { return box.contains(at, 4); });
      for (const Box& other : taken_) covered += Box{other.centre, other.half + half}.contains(box.centre, 2) ? 9 : 0;
      if (!best || covered < best->first) best = {covered, box.centre};
    }
    taken_.push_back({best->second, half});
    scene_.add(rectangle(best->second - half, half * 2, {.fill = paper, .sketch = Sketch::omitted}));
    scene_.add(Text{best->second, link.label, Anchor::middle, *style_of(link).stroke});
  }

  const Outline& outline_;
  const Medium& medium_;
  std::vector<Box> boxes_;
  std::vector<Route> routes_;
  std::vector<Box> taken_;  // by heads and labels
  double widest_ = 0;
  double heaviest_ = 0;
  Scene scene_;
};

// For a terminal that is too narrow for the drawing, whose lines would wrap.
Scene list_links(const Outline& outline, const Medium& medium) {
  constexpr std::array heads{"─", "▶", "●"};
  Scene scene;
  const auto add_row = [&](const std::string& row) {
    scene.add(Text{{0, scene.size.y + line_height / 2}, row});
    scene.size = {std::max(scene.size.x, medium.text_width(row)), scene.size.y + line_height};
  };
  for (const Link& link : outline.links)
    add_row(text("{} ─{:─^4}─{} {}", outline.nodes[link.from].label, link.label, heads[static_cast<int>(link.kind)],
                 outline.nodes[link.to].label));
  add_row("(too wide to draw here; give `file` for the picture)");
  return scene;
}

// Which groups have each role, unless all are visible.
std::string roles_caption(const model::Network& network) {
  std::string caption;
  for (const model::Role role : {model::Role::input, model::Role::hidden, model::Role::output}) {
    std::string names;
    for (const model::Group& group : network.groups)
      if (group.role == role) names += (names.empty() ? "" : ", ") + group.name;
    if (names.empty()) continue;
    if (names.size() > 40) names = "…";
    caption += text("{}{}: {}", caption.empty() ? "" : ";  ", name_of(role), names);
  }
  return caption;
}

}  // namespace

Scene draw_diagram(const model::Network& network, const Medium& medium, bool unit_by_unit) {
  if (network.unit_count() == 0) fail("`{}` has no units to draw", network.name);
  const Outline outline = outline_of(network, !unit_by_unit     ? 0
                                              : medium.terminal ? max_terminal_units
                                                                : max_file_units);
  Scene scene = DiagramDrawing(outline, medium).draw();
  if (medium.terminal && scene.size.x > medium.width) scene = list_links(outline, medium);
  if (const std::string roles = roles_caption(network); !roles.empty()) add_caption(scene, roles, medium);
  if (!network.inhibitions.empty()) add_caption(scene, "● marks an inhibitory input", medium);
  if (!network.is_pairwise()) add_caption(scene, "constraints and higher powers are not drawn", medium);
  return scene;
}

}  // namespace nnp::plot
