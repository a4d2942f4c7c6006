#pragma once

#include <span>
#include <string>
#include <vector>

namespace nnp::plot {

struct Tick {
  double value = 0;
  std::string label;
};

// False for `?`, for sizes of 1e300 and more, and on a logarithmic scale for anything not above zero.
bool can_show(double value, bool logarithmic);

// A range of values with round ticks along it.
class Scale {
 public:
  // Takes in every value that it can show, with even ticks at least `least_step` apart.
  Scale(std::span<const double> values, bool logarithmic, double least_step = 0);

  bool can_show(double value) const { return plot::can_show(value, logarithmic_); }
  // From 0 at the low end to 1 at the high end.
  double fraction(double value) const;

  std::vector<Tick> ticks;

 private:
  double position(double value) const;
  void add_even_ticks(double low, double high, double least_step);
  void add_decade_ticks();

  bool logarithmic_;
  double low_;  // these two are positions
  double high_;
};

}  // namespace nnp::plot
