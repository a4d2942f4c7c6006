#include "runtime/plot/scene.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "compiler/diagnostics/unicode.h"
#include "runtime/base/interrupt.h"
#include "runtime/plot/render.h"

namespace nnp::plot {
namespace {

struct Shift {
  void operator()(Path& path) const {
    for (Point& point : path.points) point = point + by;
  }
  void operator()(Circle& circle) const { circle.centre = circle.centre + by; }
  void operator()(Text& label) const { label.at = label.at + by; }
  void operator()(Bitmap& bitmap) const { bitmap.corner = bitmap.corner + by; }

  Point by;
};

// Adds a line of text in a band that starts at `top`, and widens the scene if need be.
void add_band(Scene& scene, double top, const std::string& content, const Medium& medium) {
  const double width = medium.text_width(content) + (medium.terminal ? 0 : 2 * line_height);
  if (!medium.terminal && width > scene.size.x)
    for (Element& element : scene.elements) std::visit(Shift{{std::round((width - scene.size.x) / 2), 0}}, element);
  scene.size.x = std::max(scene.size.x, width);
  scene.add(Text{{scene.size.x / 2, top + line_height / 2}, content, Anchor::middle});
}

// Control characters would upset a terminal, and XML cannot hold most of them, nor the last two codes of the first
// plane.
std::string printable(std::string_view content) {
  std::string result;
  for (const std::string_view character : characters_of(content)) {
    const int code = first_character(character).code;
    result += code < ' ' || (0x7f <= code && code < 0xa0) || code == 0xfffe || code == 0xffff ? " " : character;
  }
  return result;
}

double band_height(const Medium& medium) { return medium.terminal ? line_height : 1.5 * line_height; }

}  // namespace

void Scene::add(Element element) {
  check_interrupt();
  if (auto* label = std::get_if<Text>(&element)) label->content = printable(label->content);
  elements.push_back(std::move(element));
}

double Medium::text_width(std::string_view content) const {
  const std::string shown = printable(content);
  return terminal ? character_width * static_cast<double>(display_width(shown)) : lettering_width(shown);
}

Path rectangle(Point corner, Point size, const Style& style) {
  return {{corner, corner + Point{size.x, 0}, corner + size, corner + Point{0, size.y}, corner}, style};
}

void add_title(Scene& scene, const std::string& title, const Medium& medium) {
  if (title.empty()) return;
  for (Element& element : scene.elements) std::visit(Shift{{0, band_height(medium)}}, element);
  scene.size.y += band_height(medium);
  add_band(scene, band_height(medium) - line_height, title, medium);
}

void add_caption(Scene& scene, const std::string& caption, const Medium& medium) {
  add_band(scene, scene.size.y, caption, medium);
  scene.size.y += band_height(medium);
}

std::string short_number(double number) {
  const double size = std::abs(number);
  return size >= 100 && size < 1e6 ? text("{:.0f}", number) : text("{:.3g}", number + 0.0);
}

}  // namespace nnp::plot
