#pragma once

#include <string>
#include <vector>

#include "runtime/plot/scene.h"

// Pictures for a web page, such as a notebook.
namespace nnp::plot {

// A notebook is narrower than a screen, and its pictures stand among text.
inline constexpr Medium notebook{.width = 900, .cell = 20};

// An SVG that a browser can bear: past `max_marks` points and pixels, all but the text is one PNG inside it.
std::string to_light_svg(const Scene& scene, std::size_t max_marks = 20'000);

struct Frame {
  std::vector<Scene> scenes;  // side by side
  std::string caption;
};

// HTML that shows one frame at a time, with a slider and a button that plays them. It loads nothing.
std::string to_player(const std::vector<Frame>& frames);

// Keeps a notebook from typesetting what stands between two `$` in the HTML.
std::string without_mathematics(const std::string& html);

}  // namespace nnp::plot
