#include <array>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/plot/render.h"

namespace nnp::plot {
namespace {

std::string paint(std::optional<Colour> colour) { return colour ? text("#{:06x}", *colour) : "none"; }

std::string attributes(const Style& style) {
  return text(R"(fill="{}")", paint(style.fill)) +
         (style.stroke ? text(R"( stroke="{}" stroke-width="{:.3g}")", paint(style.stroke), style.width) : "");
}

std::string markup(const Path& path) {
  std::string points;
  for (const Point point : path.points) points += text("{:.6g},{:.6g} ", point.x, point.y);
  points.pop_back();
  return text(R"(<{} points="{}" {}/>)", path.style.fill ? "polygon" : "polyline", points, attributes(path.style));
}

std::string markup(const Circle& circle) {
  return text(R"(<circle cx="{:.6g}" cy="{:.6g}" r="{:.3g}" {}/>)", circle.centre.x, circle.centre.y, circle.radius,
              attributes(circle.style));
}

std::string markup(const Text& label) {
  constexpr std::array anchors{"start", "middle", "end"};
  const Point at = label.at;
  return text(R"(<text x="{:.6g}" y="{:.6g}" text-anchor="{}" fill="{}"{}>{}</text>)", at.x, at.y + baseline_drop,
              anchors[static_cast<int>(label.anchor)], paint(label.colour),
              label.upright ? text(" transform=\"rotate(-90 {:.6g} {:.6g})\"", at.x, at.y) : "",
              escaped(label.content));
}

// A rectangle for each run of one colour, so the pixels stay sharp in every viewer.
std::string markup(const Bitmap& bitmap) {
  std::string group =
      text(R"svg(<g transform="translate({:.6g} {:.6g}) scale({:.6g})" shape-rendering="crispEdges">)svg",
           bitmap.corner.x, bitmap.corner.y, bitmap.scale);
  for (std::size_t row = 0; row < bitmap.rows; ++row) {
    check_interrupt();
    const auto colour = [&](std::size_t column) { return level_colour(bitmap.levels[row * bitmap.columns + column]); };
    for (std::size_t first = 0, last = 0; first < bitmap.columns; first = last) {
      while (last < bitmap.columns && colour(last) == colour(first)) ++last;
      if (colour(first) == paper) continue;
      group += text(R"(<rect x="{}" y="{}" width="{}" height="1" fill="{}"/>)", first, row, last - first,
                    paint(colour(first)));
    }
  }
  return group + "</g>";
}

}  // namespace

std::string escaped(std::string_view content) {
  std::string markup;
  for (const char character : content) {
    if (character == '&' || character == '<' || character == '>')
      markup += text("&#{};", static_cast<int>(character));
    else
      markup += character;
  }
  return markup;
}

std::string to_svg(const Scene& scene, std::string_view backdrop) {
  std::string svg =
      text(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
           R"(font-family="DejaVu Sans, Verdana, sans-serif" font-size="{2}" stroke-linejoin="round">)"
           "\n"
           R"(<rect width="100%" height="100%" fill="{3}"/>)"
           "\n",
           scene.size.x, scene.size.y, font_size, paint(paper));
  svg += backdrop;
  for (const Element& element : scene.elements) {
    check_interrupt();
    svg += std::visit([](const auto& each) { return markup(each); }, element) + '\n';
  }
  return svg + "</svg>\n";
}

}  // namespace nnp::plot
