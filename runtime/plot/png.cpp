#include <plutovg.h>
#include <png.h>

#include <cmath>
#include <cstdio>
#include <memory>
#include <numbers>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/plot/render.h"

// The font is part of the program, so a picture is the same on a machine with no fonts.
asm(".pushsection .rodata\n"
    "nnp_font_begin: .incbin \"" NNP_FONT_FILE
    "\"\n"
    "nnp_font_end:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char nnp_font_begin[], nnp_font_end[];

namespace nnp::plot {
namespace {

// Pictures up to this many pixels are drawn at twice the size, to stay sharp on a slide or a dense screen.
constexpr double max_doubled_area = 2e6;
constexpr double max_area = 6e7;
constexpr double max_side = 16000;  // plutovg works in 16-bit coordinates

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

plutovg_font_face_t* font() {
  static const Owned<plutovg_font_face_t> face(
      plutovg_font_face_load_from_data(nnp_font_begin, nnp_font_end - nnp_font_begin, 0, nullptr, nullptr),
      plutovg_font_face_destroy);
  return face.get();
}

struct Painter {
  void operator()(const Path& path) const {
    plutovg_canvas_move_to(canvas, path.points[0].x, path.points[0].y);
    for (const Point point : std::span(path.points).subspan(1)) plutovg_canvas_line_to(canvas, point.x, point.y);
    if (path.style.fill) plutovg_canvas_close_path(canvas);
    paint(path.style);
  }

  void operator()(const Circle& circle) const {
    plutovg_canvas_circle(canvas, circle.centre.x, circle.centre.y, circle.radius);
    paint(circle.style);
  }

  void operator()(const Text& label) const {
    plutovg_canvas_save(canvas);
    plutovg_canvas_translate(canvas, label.at.x, label.at.y);
    if (label.upright) plutovg_canvas_rotate(canvas, -std::numbers::pi / 2);
    use(label.colour);
    plutovg_canvas_fill_text(canvas, label.content.data(), label.content.size(), PLUTOVG_TEXT_ENCODING_UTF8,
                             -lettering_width(label.content) * static_cast<int>(label.anchor) / 2, baseline_drop);
    plutovg_canvas_restore(canvas);
  }

  // Scenes put bitmaps on whole pixels, so they are copied and not blended.
  void operator()(const Bitmap& bitmap) const {
    const plutovg_surface_t* surface = plutovg_canvas_get_surface(canvas);
    auto* const pixels = reinterpret_cast<std::uint32_t*>(plutovg_surface_get_data(surface));
    const auto side = static_cast<std::size_t>(bitmap.scale * zoom);
    const std::size_t width = plutovg_surface_get_width(surface);
    const std::size_t first = std::lround(bitmap.corner.y * zoom) * width + std::lround(bitmap.corner.x * zoom);
    for (std::size_t y = 0; y < bitmap.rows * side; ++y)
      for (std::size_t column = 0; column < bitmap.columns; ++column)
        std::fill_n(pixels + first + y * width + column * side, side,
                    0xff000000 | level_colour(bitmap.levels[y / side * bitmap.columns + column]));
  }

  void use(Colour colour) const {
    plutovg_canvas_set_rgb(canvas, (colour >> 16) / 255.0, ((colour >> 8) & 255) / 255.0, (colour & 255) / 255.0);
  }

  void paint(const Style& style) const {
    if (style.fill) {
      use(*style.fill);
      plutovg_canvas_fill_preserve(canvas);
    }
    if (style.stroke) {
      use(*style.stroke);
      plutovg_canvas_set_line_width(canvas, style.width);
      plutovg_canvas_stroke_preserve(canvas);
    }
    plutovg_canvas_new_path(canvas);
  }

  plutovg_canvas_t* canvas;
  double zoom;
};

// A write that fails is the only way to stop libpng. The string has room, so nothing is thrown through it.
ssize_t append_unless_interrupted(void* bytes, const char* data, std::size_t size) {
  if (interrupt_requested()) return 0;
  static_cast<std::string*>(bytes)->append(data, size);
  return static_cast<ssize_t>(size);
}

std::string encode(plutovg_surface_t* surface) {
  const int width = plutovg_surface_get_width(surface);
  const int height = plutovg_surface_get_height(surface);
  unsigned char* const pixels = plutovg_surface_get_data(surface);
  plutovg_convert_argb_to_rgba(pixels, pixels, width, height, plutovg_surface_get_stride(surface));
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(width),
                  .height = static_cast<png_uint_32>(height),
                  .format = PNG_FORMAT_RGBA,
                  .flags = PNG_IMAGE_FLAG_FAST};
  std::string bytes;
  bytes.reserve(PNG_IMAGE_PNG_SIZE_MAX(image));
  const std::unique_ptr<FILE, int (*)(FILE*)> out(fopencookie(&bytes, "w", {.write = append_unless_interrupted}),
                                                  std::fclose);
  if (!out) throw std::bad_alloc();
  const bool written =
      png_image_write_to_stdio(&image, out.get(), 0, pixels, 0, nullptr) && std::fflush(out.get()) == 0;
  check_interrupt();
  if (!written) fail("the picture could not be encoded as PNG: {}", image.message);
  return bytes;
}

}  // namespace

double lettering_width(std::string_view content) {
  return plutovg_font_face_text_extents(font(), font_size, content.data(), content.size(), PLUTOVG_TEXT_ENCODING_UTF8,
                                        nullptr);
}

Colour level_colour(double level) {
  constexpr Colour unknown_colour = 0x9ecae9;
  return std::isnan(level) ? unknown_colour : 0x010101 * static_cast<Colour>(std::lround(255 * (1 - level)));
}

std::string to_png(const Scene& scene) {
  const Point size{std::ceil(scene.size.x), std::ceil(scene.size.y)};
  const double side = std::max(size.x, size.y);
  if (size.x * size.y > max_area || side > max_side)
    fail("this picture would be {} by {} pixels, which is too large for a PNG; draw a part of it", size.x, size.y);
  const int zoom = size.x * size.y <= max_doubled_area && 2 * side <= max_side ? 2 : 1;
  const Owned<plutovg_surface_t> surface(plutovg_surface_create(size.x * zoom, size.y * zoom), plutovg_surface_destroy);
  if (!surface) throw std::bad_alloc();
  const plutovg_color_t white{1, 1, 1, 1};
  plutovg_surface_clear(surface.get(), &white);
  const Owned<plutovg_canvas_t> canvas(plutovg_canvas_create(surface.get()), plutovg_canvas_destroy);
  plutovg_canvas_scale(canvas.get(), zoom, zoom);
  plutovg_canvas_set_font(canvas.get(), font(), font_size);
  plutovg_canvas_set_line_join(canvas.get(), PLUTOVG_LINE_JOIN_ROUND);
  for (const Element& element : scene.elements) {
    check_interrupt();
    std::visit(Painter{canvas.get(), static_cast<double>(zoom)}, element);
  }
  return encode(surface.get());
}

}  // namespace nnp::plot
