#pragma once

#include <string>

#include "runtime/plot/scene.h"

namespace nnp::plot {

// Lines of text. With `coloured` they hold escape codes.
std::string to_terminal(const Scene& scene, bool coloured);
// The bytes of a file. `backdrop` is markup to go behind the scene.
std::string to_svg(const Scene& scene, std::string_view backdrop = "");
std::string to_png(const Scene& scene);
// Text that stays text inside XML or HTML.
std::string escaped(std::string_view content);

inline constexpr double font_size = 13;
// From the middle of the letters down to the line that they stand on.
inline constexpr double baseline_drop = 0.35 * font_size;

// How many of a terminal's columns the text takes.
std::size_t display_width(std::string_view content);
// The same in pixels, in the font of PNG files.
double lettering_width(std::string_view content);

// The colour of a bitmap's pixel in a file.
Colour level_colour(double level);

}  // namespace nnp::plot
