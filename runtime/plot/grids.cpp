#include "runtime/plot/grids.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"

namespace nnp::plot {
namespace {

constexpr std::size_t max_terminal_panels = 64;
constexpr std::size_t max_file_panels = 100'000;
constexpr std::size_t max_file_pixels = 16'000'000;
constexpr double max_file_squares = 1e6;
constexpr std::size_t max_terminal_rows = 64;

double widest(const std::vector<std::string>& labels, const Medium& medium) {
  double width = 0;
  for (const std::string& label : labels) width = std::max(width, std::ceil(medium.text_width(label)));
  return width;
}

double round_up(double length, double unit) { return std::ceil(length / unit) * unit; }

// The least and the greatest finite value, with zero between them.
std::pair<double, double> finite_range(const Array& values) {
  double low = 0;
  double high = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) continue;
    low = std::min(low, values[i]);
    high = std::max(high, values[i]);
  }
  return {low, high};
}

// Puts panels in rows, each with its label above it.
class Sheet {
 public:
  Sheet(const Panels& panels, const Medium& medium)
      : count(medium.terminal ? std::min(panels.values.shape()[0], max_terminal_panels) : panels.values.shape()[0]),
        rows(panels.values.shape()[1]),
        columns(panels.values.shape()[2]),
        panels_(panels),
        medium_(medium) {
    if (count > max_file_panels)
      fail("a file can hold {} pictures, and there are {}; draw a part", max_file_panels, count);
  }

  // How many panels a row should have if nothing limits its width.
  std::size_t wanted_per_row() const {
    if (panels_.per_row > 0) return std::min(panels_.per_row, count);
    return count <= 10 ? count : static_cast<std::size_t>(std::ceil(std::sqrt(count)));
  }

  // Calls draw(panel, corner) for panels of the given size.
  template <typename Draw>
  Scene arrange(Point size, Draw draw) const {
    const double gap = medium_.terminal ? line_height : std::clamp(std::round(size.x / 8), 4.0, line_height);
    const double margin = medium_.terminal ? 0 : line_height;
    const double band = panels_.labels.empty() ? 0 : line_height + margin / 4;
    Point pitch{std::max(size.x, widest(panels_.labels, medium_)) + gap, band + size.y + gap};
    if (medium_.terminal) pitch = {round_up(pitch.x, character_width), round_up(pitch.y, line_height)};
    std::size_t per_row = wanted_per_row();
    if (medium_.terminal) {
      const auto fitting = static_cast<std::size_t>((medium_.width + gap) / pitch.x);
      per_row = std::clamp<std::size_t>(fitting, 1, panels_.per_row > 0 ? per_row : count);
    }

    const std::size_t row_count = (count + per_row - 1) / per_row;
    Scene scene{{per_row * pitch.x - gap + 2 * margin, row_count * pitch.y - gap + 2 * margin}};
    const double indent = medium_.terminal ? 0 : std::round((pitch.x - gap - size.x) / 2);
    for (std::size_t panel = 0; panel < count; ++panel) {
      const std::size_t row = panel / per_row;
      const Point corner{margin + indent + (panel % per_row) * pitch.x, margin + row * pitch.y};
      if (band > 0) add_label(scene, corner, size.x, panels_.labels[panel]);
      draw(scene, panel, corner + Point{0, band});
    }
    if (const std::size_t total = panels_.values.shape()[0]; count < total)
      add_caption(scene, text("the first {} of {}", count, total), medium_);
    return scene;
  }

  std::size_t count;
  std::size_t rows;
  std::size_t columns;

 private:
  void add_label(Scene& scene, Point corner, double width, const std::string& label) const {
    scene.add(Text{corner + Point{medium_.terminal ? 0 : width / 2, line_height / 2}, label,
                   medium_.terminal ? Anchor::start : Anchor::middle});
  }

  const Panels& panels_;
  const Medium& medium_;
};

double pixel_scale(const Sheet& sheet, const Medium& medium) {
  const auto rows = static_cast<double>(sheet.rows);
  const auto columns = static_cast<double>(sheet.columns);
  if (!medium.terminal) {
    const double fitting =
        std::min(0.7 * medium.width / sheet.wanted_per_row() / columns, 400 / std::max(rows, columns));
    return std::clamp(std::floor(fitting), 1.0, medium.cell);
  }
  const bool fits_large = sheet.wanted_per_row() * (columns + 1) * line_height <= medium.width + line_height;
  if (std::max(rows, columns) <= (fits_large ? 16 : 8)) return line_height;
  const double reduction = std::max(columns * character_width / medium.width, rows / (2 * max_terminal_rows));
  return character_width / std::ceil(reduction);
}

// Keeps the value of greatest size in each square of `side` by `side`.
Array pool(const Array& values, std::size_t side) {
  const Shape& from = values.shape();
  const Shape to{from[0], (from[1] + side - 1) / side, (from[2] + side - 1) / side};
  std::vector<double> pooled(element_count(to), unknown);
  for (std::size_t line = 0; line < from[0] * from[1]; ++line) {
    check_interrupt();
    double* const row = &pooled[(line / from[1] * to[1] + line % from[1] / side) * to[2]];
    for (std::size_t column = 0; column < from[2]; ++column) {
      const double value = values[line * from[2] + column];
      double& kept = row[column / side];
      if (std::isnan(kept) || std::abs(value) > std::abs(kept)) kept = value;
    }
  }
  return {to, std::move(pooled)};
}

// `share` is the value over the greatest size.
void add_square(Scene& scene, Point centre, double cell, double share, const Medium& medium) {
  if (std::isnan(share)) return scene.add(Text{centre, "?", Anchor::middle});
  if (share == 0 && !medium.terminal) return;
  constexpr std::array<std::string_view, 7> glyphs{"■", "▪", "-", "·", "+", "▫", "□"};
  const double size = std::min(std::abs(share), 1.0);
  const int grade = (size > 0) + (size > 0.2) + (size > 0.6);
  const double side = 0.9 * cell * std::sqrt(size);
  scene.add(rectangle(
      centre - Point{side, side} * 0.5, {side, side},
      {.fill = share > 0 ? paper : ink, .sketch = Sketch::glyph, .glyph = glyphs[share > 0 ? 3 + grade : 3 - grade]}));
}

// Names go to the left of the rows and above the columns, where a terminal has room only for short ones.
class Margins {
 public:
  Margins(const AxisNames& names, double cell, const Medium& medium) : names_(names), cell_(cell) {
    if (cell < line_height) return;
    if (!names.rows.empty()) size.x = widest(names.rows, medium) + character_width;
    const double width = widest(names.columns, medium);
    upright_ = width > cell - 2;
    if (width > 0 && !(upright_ && medium.terminal)) size.y = upright_ ? width + character_width : line_height;
    if (!medium.terminal && size.y == line_height) size.y += 4;
  }

  void draw(Scene& scene, Point corner) const {
    const Point first = corner + size + Point{cell_ / 2 - 1, cell_ / 2};
    for (std::size_t row = 0; size.x > 0 && row < names_.rows.size(); ++row)
      scene.add(Text{{corner.x + size.x - character_width, first.y + row * cell_}, names_.rows[row], Anchor::end});
    for (std::size_t column = 0; size.y > 0 && column < names_.columns.size(); ++column)
      scene.add(Text{{first.x + column * cell_, corner.y + (upright_ ? size.y - character_width : line_height / 2)},
                     names_.columns[column],
                     upright_ ? Anchor::start : Anchor::middle,
                     ink,
                     upright_});
  }

  Point size;

 private:
  const AxisNames& names_;
  double cell_;
  bool upright_ = false;
};

Scene draw_squares(const Panels& panels, const AxisNames& names, const Medium& medium) {
  const Sheet sheet(panels, medium);
  const double longest = std::max(sheet.rows, sheet.columns) * sheet.wanted_per_row();
  const double cell =
      medium.terminal ? line_height : std::clamp(std::floor(medium.width * 0.7 / longest), 4.0, medium.cell);
  const auto [low, high] = finite_range(panels.values);
  const double greatest = std::max(-low, high);
  const Margins margins(names, cell, medium);
  const Point size{sheet.columns * cell, sheet.rows * cell};

  Scene scene = sheet.arrange(margins.size + size, [&](Scene& target, std::size_t panel, Point corner) {
    margins.draw(target, corner);
    corner = corner + margins.size;
    target.add(rectangle(corner, size, {.fill = grey, .sketch = Sketch::omitted}));
    if (medium.terminal) corner.x -= character_width / 2;
    std::size_t next = panel * sheet.rows * sheet.columns;
    for (std::size_t row = 0; row < sheet.rows; ++row)
      for (std::size_t column = 0; column < sheet.columns; ++column)
        add_square(target, corner + Point{column + 0.5, row + 0.5} * cell, cell,
                   panels.values[next++] / (greatest > 0 ? greatest : 1), medium);
  });
  const char* const key = medium.terminal ? "□ ▫ + positive, ■ ▪ - negative" : "white positive, black negative";
  add_caption(scene, text("{}, up to {}", key, short_number(greatest)), medium);
  return scene;
}

}  // namespace

Scene draw_images(const Panels& panels, const Medium& medium) {
  if (!medium.terminal && panels.values.size() > max_file_pixels)
    fail("a picture can hold {} values, and this has {}; draw a part of it", max_file_pixels, panels.values.size());
  const Sheet sheet(panels, medium);
  const double scale = pixel_scale(sheet, medium);
  const Point size{sheet.columns * scale, sheet.rows * scale};
  // Signed values are centred, so that zero is the middle grey and a spin of -1 is paper.
  const auto [low, high] = finite_range(panels.values);
  const double top = std::max(-low, high);
  const double bottom = low < 0 ? -top : 0;

  return sheet.arrange(size, [&](Scene& scene, std::size_t panel, Point corner) {
    std::vector<double> levels(sheet.rows * sheet.columns);
    panels.values.copy_to(panel * levels.size(), levels);
    for (double& level : levels)
      level = std::clamp((level / 2 - bottom / 2) / (top > 0 ? top / 2 - bottom / 2 : 1), 0.0, 1.0);
    scene.add(rectangle(corner - Point{0.5, 0.5}, size + Point{1, 1}, {.stroke = grey, .sketch = Sketch::omitted}));
    scene.add(Bitmap{corner, scale, sheet.rows, sheet.columns, std::move(levels)});
  });
}

void mark_changes(Scene& image, std::span<const double> before, std::span<const double> after) {
  constexpr Colour mark = 0xd55e00;
  const auto is_bitmap = [](const Element& element) { return std::holds_alternative<Bitmap>(element); };
  const Bitmap bitmap = std::get<Bitmap>(*std::ranges::find_if(image.elements, is_bitmap));
  if (bitmap.scale < 4) return;  // the outline would hide the pixel
  for (std::size_t i = 0; i < after.size(); ++i) {
    if (before[i] == after[i] || std::isnan(after[i])) continue;
    const std::size_t row = i / bitmap.columns;
    const Point place{static_cast<double>(i % bitmap.columns), static_cast<double>(row)};
    image.add(rectangle(bitmap.corner + place * bitmap.scale, {bitmap.scale, bitmap.scale},
                        {.stroke = mark, .width = std::max(1.0, bitmap.scale / 10)}));
  }
}

Scene draw_hinton(const Panels& panels, const AxisNames& names, const Medium& medium) {
  const Shape& shape = panels.values.shape();
  const double excess =
      medium.terminal
          ? std::max(shape[2] * line_height / medium.width, shape[1] / double{max_terminal_rows})
          : std::max(std::sqrt(panels.values.size() / max_file_squares), std::max(shape[1], shape[2]) / 3e3);
  if (excess <= 1) return draw_squares(panels, names, medium);
  const auto side = static_cast<std::size_t>(std::ceil(excess));
  Scene scene = draw_squares({pool(panels.values, side), panels.per_row, panels.labels}, {}, medium);
  add_caption(scene, text("each square is the largest of {0} by {0} values", side), medium);
  return scene;
}

}  // namespace nnp::plot
