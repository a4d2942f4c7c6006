#include "runtime/plot/html.h"

#include "compiler/diagnostics/error.h"
#include "runtime/plot/render.h"

namespace nnp::plot {
namespace {

constexpr std::size_t max_marks_in_frame = 1000;

// A notebook may hold many players, so these find their parts by place, and not by id.
constexpr std::string_view on_slide =
    "[...this.parentNode.nextSibling.children].forEach((frame, i) => frame.hidden = i != this.value)";
constexpr std::string_view on_press =
    "const slider = this.nextSibling, go = to => { slider.value = to; slider.oninput() };"
    "const stop = () => { this.timer = clearInterval(this.timer); this.textContent = 'Play' };"
    "if (this.timer) return stop();"
    "if (slider.value == slider.max) go(0);"
    "this.textContent = 'Pause';"
    "this.timer = setInterval(() => { go(+slider.value + 1); if (slider.value == slider.max) stop() },"
    " Math.min(900, 8000 / slider.max))";

std::size_t mark_count(const Scene& scene) {
  std::size_t count = scene.elements.size();
  for (const Element& element : scene.elements) {
    if (const auto* path = std::get_if<Path>(&element)) count += path->points.size() / 4;
    if (const auto* bitmap = std::get_if<Bitmap>(&element)) count += bitmap->levels.size();
  }
  return count;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string code;
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view group = bytes.substr(first, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i) bits |= static_cast<unsigned char>(group[i]) << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i) code += i <= group.size() ? digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return code;
}

}  // namespace

std::string to_light_svg(const Scene& scene, std::size_t max_marks) {
  if (mark_count(scene) <= max_marks) return to_svg(scene);
  Scene shapes{scene.size};
  Scene words{scene.size};
  for (const Element& element : scene.elements)
    (std::holds_alternative<Text>(element) ? words : shapes).elements.push_back(element);
  return to_svg(words,
                text(R"(<image width="100%" height="100%" href="data:image/png;base64,{}"/>)", base64(to_png(shapes))));
}

std::string to_player(const std::vector<Frame>& frames) {
  std::string html = text(
      R"(<div style="display:flex;gap:1em;max-width:42em"><button style="width:5em" onclick="{}">Play</button>)"
      R"(<input type="range" aria-label="Frame" style="flex:1" min="0" max="{}" value="0" oninput="{}"></div><div>)",
      escaped(on_press), frames.size() - 1, escaped(on_slide));
  for (const Frame& frame : frames) {
    html += text(R"(<div{}><p style="margin:0.6em 0">{}</p>)", &frame == &frames.front() ? "" : " hidden",
                 escaped(frame.caption));
    html += R"(<div style="display:flex;flex-wrap:wrap;align-items:center;width:fit-content;background:white">)";
    for (const Scene& scene : frame.scenes) html += to_light_svg(scene, max_marks_in_frame);
    html += "</div></div>";
  }
  return html + "</div>";
}

std::string without_mathematics(const std::string& html) {
  return R"(<div class="tex2jax_ignore mathjax_ignore">)" + html + "</div>";
}

}  // namespace nnp::plot
