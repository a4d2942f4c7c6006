#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace nnp::plot {

// Lengths are in pixels, from the top left. A terminal's character counts as this many, so one layout serves all.
inline constexpr double character_width = 8;
inline constexpr double line_height = 16;

struct Point {
  double x = 0;
  double y = 0;

  Point operator+(Point other) const { return {x + other.x, y + other.y}; }
  Point operator-(Point other) const { return {x - other.x, y - other.y}; }
  Point operator*(double factor) const { return {x * factor, y * factor}; }
};

using Colour = std::uint32_t;  // 0xRRGGBB
inline constexpr Colour ink = 0x222222;
inline constexpr Colour paper = 0xffffff;
inline constexpr Colour faint = 0xe2e2e2;
inline constexpr Colour grey = 0x999999;

// How a shape appears in a terminal.
enum class Sketch {
  dots,     // its outline, in Braille dots
  rules,    // its outline, which is level or upright, in box-drawing characters
  blocks,   // its bounding box, filled with one character
  glyph,    // one character at its centre
  omitted,  // a background or a grid
};

struct Style {
  std::optional<Colour> stroke;
  std::optional<Colour> fill;
  double width = 1;
  Sketch sketch = Sketch::dots;
  std::string_view glyph;
};

// A line through the points, which is closed if it is filled.
struct Path {
  std::vector<Point> points;
  Style style;
};

struct Circle {
  Point centre;
  double radius = 0;
  Style style;
};

enum class Anchor { start, middle, end };

struct Text {
  Point at;  // halfway up the letters
  std::string content;
  Anchor anchor = Anchor::start;
  Colour colour = ink;
  bool upright = false;  // reads from bottom to top; only in files
};

struct Bitmap {
  Point corner;
  double scale = 1;  // the side of a pixel
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> levels;  // from 0 for paper to 1 for ink, or `?`
};

using Element = std::variant<Path, Circle, Text, Bitmap>;

// A picture, apart from how it is shown. Later elements cover earlier ones.
struct Scene {
  Point size;
  std::vector<Element> elements;

  // Makes text printable.
  void add(Element element);
};

// What a scene is laid out for.
struct Medium {
  bool terminal = false;
  double width = 1200;  // the most that a picture should take
  double cell = 32;     // the most that one value of a matrix should take, outside a terminal

  double text_width(std::string_view content) const;
};

Path rectangle(Point corner, Point size, const Style& style);

// Moves the scene down to make room for a title, unless that is empty.
void add_title(Scene& scene, const std::string& title, const Medium& medium);
// Adds a line of explanation below the scene.
void add_caption(Scene& scene, const std::string& caption, const Medium& medium);

// Three significant digits, for a label.
std::string short_number(double number);

}  // namespace nnp::plot
