#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "compiler/diagnostics/unicode.h"
#include "runtime/base/interrupt.h"
#include "runtime/plot/render.h"

namespace nnp::plot {
namespace {

constexpr double dot_size = 4;
constexpr char32_t first_braille = 0x2800;

enum Arm : std::uint8_t { left = 1, right = 2, up = 4, down = 8 };
constexpr std::array<std::string_view, 16> rule_glyphs{" ", "─", "─", "─", "│", "┘", "└", "┴",
                                                       "│", "┐", "┌", "┬", "│", "┤", "├", "┼"};

std::string encode(char32_t character) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  return {bytes.begin(), bytes.begin() + utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes.data())};
}

int width_of(std::string_view character) { return utf8proc_charwidth(first_character(character).code); }

struct Cell {
  std::optional<std::string> glyph;  // empty to the right of a wide character
  std::uint8_t arms = 0;
  std::uint8_t dots = 0;
  Colour colour = ink;

  std::string shown() const {
    if (glyph) return *glyph;
    return dots != 0 && arms == 0 ? encode(first_braille + dots) : std::string(rule_glyphs[arms]);
  }
};

// The character for a cell of a bitmap, from the levels of its upper and lower half.
std::string_view shade(double upper, double lower) {
  constexpr std::array<std::string_view, 5> shades{"·", "░", "▒", "▓", "█"};
  if (std::isunordered(upper, lower)) return "?";
  if (std::abs(upper - lower) > 0.5) return upper > lower ? "▀" : "▄";
  return shades[std::lround((upper + lower) * 2)];
}

// The mean level of the pixels under a square whose side is a character's width.
double mean_level(const Bitmap& bitmap, Point corner) {
  const auto range = [&](double from, std::size_t count) {
    const auto first = static_cast<std::size_t>(from / bitmap.scale);
    const auto last = static_cast<std::size_t>(std::ceil((from + character_width) / bitmap.scale));
    return std::pair(first, std::min(last, count));
  };
  const auto [top, bottom] = range(corner.y, bitmap.rows);
  const auto [first, last] = range(corner.x, bitmap.columns);
  if (top >= bottom || first >= last) return 0;
  double sum = 0;
  for (std::size_t row = top; row < bottom; ++row)
    for (std::size_t column = first; column < last; ++column) sum += bitmap.levels[row * bitmap.columns + column];
  return sum / static_cast<double>((bottom - top) * (last - first));
}

std::pair<Point, Point> bounds(const std::vector<Point>& points) {
  const auto [leftmost, rightmost] = std::ranges::minmax(points, {}, &Point::x);
  const auto [highest, lowest] = std::ranges::minmax(points, {}, &Point::y);
  return {{leftmost.x, highest.y}, {rightmost.x, lowest.y}};
}

class Screen {
 public:
  explicit Screen(Point size)
      : rows_(std::ceil(size.y / line_height), std::vector<Cell>(std::ceil(size.x / character_width))) {}

  void operator()(const Path& path) {
    const Style& style = path.style;
    const auto [low, high] = bounds(path.points);
    if (style.sketch == Sketch::glyph) put((low + high) * 0.5, style.glyph, colour_of(style));
    if (style.sketch == Sketch::blocks) fill(low, high, std::string(style.glyph), colour_of(style));
    if (style.sketch == Sketch::rules && style.fill) fill(low, high, std::nullopt, ink);
    for (std::size_t i = 1; i < path.points.size(); ++i) {
      if (style.sketch == Sketch::dots) draw_dots(path.points[i - 1], path.points[i], colour_of(style));
      if (style.sketch == Sketch::rules) draw_rule(path.points[i - 1], path.points[i]);
    }
  }

  void operator()(const Circle& circle) { (*this)(Path{{circle.centre, circle.centre}, circle.style}); }

  void operator()(const Text& label) {
    const double width = character_width * static_cast<double>(display_width(label.content));
    const double start = label.at.x - width * static_cast<int>(label.anchor) / 2;
    Point at{std::max(start, 0.0) + character_width / 2 - 0.5, label.at.y};
    for (const std::string_view character : characters_of(label.content)) {
      const int columns = width_of(character);
      if (columns == 0) {
        Cell& before = cell(at - Point{character_width, 0});
        before.glyph = before.glyph.value_or("") + std::string(character);
      }
      for (int column = 0; column < columns; ++column, at.x += character_width)
        put(at, column == 0 ? character : "", label.colour);
    }
  }

  void operator()(const Bitmap& bitmap) {
    const auto count = [&](std::size_t pixels, double cell) {
      return std::ceil(static_cast<double>(pixels) * bitmap.scale / cell);
    };
    for (int row = 0; row < count(bitmap.rows, line_height); ++row) {
      for (int column = 0; column < count(bitmap.columns, character_width); ++column) {
        const Point at{column * character_width, row * line_height};
        put(bitmap.corner + at, shade(mean_level(bitmap, at), mean_level(bitmap, at + Point{0, line_height / 2})), ink);
      }
    }
  }

  std::string to_text(bool coloured) const {
    std::string output;
    for (const auto& row : rows_) {
      std::string line;
      for (const Cell& each : row) {
        const Colour colour = each.colour;
        line += !coloured || colour == ink ? each.shown()
                                           : text("\x1b[38;2;{};{};{}m{}\x1b[39m", colour >> 16, (colour >> 8) & 255,
                                                  colour & 255, each.shown());
      }
      output += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
    return output;
  }

 private:
  // Black and white may be the terminal's background, so they take its own colour.
  static Colour colour_of(const Style& style) {
    const Colour colour = style.stroke.value_or(style.fill.value_or(ink));
    return colour == paper ? ink : colour;
  }

  Cell& cell(Point at) {
    if (at.x < 0 || at.y < 0) return outside_;
    const auto row = static_cast<std::size_t>(at.y / line_height);
    const auto column = static_cast<std::size_t>(at.x / character_width);
    return row < rows_.size() && column < rows_[row].size() ? rows_[row][column] : outside_;
  }

  void put(Point at, std::string_view glyph, Colour colour) { cell(at) = {std::string(glyph), 0, 0, colour}; }

  void fill(Point low, Point high, const std::optional<std::string>& glyph, Colour colour) {
    const Point step{character_width, line_height};
    for (auto row = std::lround(low.y / step.y); row < std::lround(high.y / step.y); ++row) {
      const auto first = std::lround(low.x / step.x);
      for (auto column = first; column < std::max(first + 1, std::lround(high.x / step.x)); ++column)
        cell({static_cast<double>(column) * step.x, static_cast<double>(row) * step.y}) = {glyph, 0, 0, colour};
    }
  }

  void draw_dots(Point from, Point to, Colour colour) {
    constexpr std::array<std::array<std::uint8_t, 2>, 4> bits{{{1, 8}, {2, 16}, {4, 32}, {64, 128}}};
    const Point span = to - from;
    const double steps = std::max(1.0, std::ceil(std::max(std::abs(span.x), std::abs(span.y)) / dot_size));
    for (int step = 0; step <= steps; ++step) {
      const Point at = from + span * (step / steps) + Point{1e-6, 1e-6};  // rounding must not pick the dot
      Cell& target = cell(at);
      if (&target == &outside_ || target.glyph || target.arms != 0) continue;
      target.dots |= bits[static_cast<int>(at.y / dot_size) % 4][static_cast<int>(at.x / dot_size) % 2];
      target.colour = colour;
    }
  }

  void draw_rule(Point from, Point to) {
    const bool level = from.y == to.y;
    const Point step = level ? Point{character_width, 0} : Point{0, line_height};
    const auto [low, high] = bounds({from, to});
    const auto steps = std::lround(level ? (high.x - low.x) / step.x : (high.y - low.y) / step.y);
    for (int i = 0; i <= steps; ++i) {
      Cell& target = cell(low + step * i);
      target = {std::nullopt, target.arms};
      if (i > 0) target.arms |= level ? left : up;
      if (i < steps) target.arms |= level ? right : down;
    }
  }

  std::vector<std::vector<Cell>> rows_;
  Cell outside_;
};

}  // namespace

std::size_t display_width(std::string_view content) {
  std::size_t width = 0;
  for (const std::string_view character : characters_of(content)) width += width_of(character);
  return width;
}

std::string to_terminal(const Scene& scene, bool coloured) {
  Screen screen(scene.size);
  for (const Element& element : scene.elements) {
    check_interrupt();
    std::visit(screen, element);
  }
  return screen.to_text(coloured);
}

}  // namespace nnp::plot
