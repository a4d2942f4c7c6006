#pragma once

#include <span>
#include <string>
#include <vector>

namespace nnp::plot {

struct Tick {
  double value = 0;
  std::string label;
};

// A range of values with round ticks along it.
class Scale {
 public:
  // Takes in every value that it can show, with about `tick_count` ticks.
  Scale(std::span<const double> values, bool logarithmic, double tick_count);

  // False for `?`, for infinities, and on a logarithmic scale for anything not above zero.
  bool can_show(double value) const;
  // From 0 at the low end to 1 at the high end.
  double fraction(double value) const;

  std::vector<Tick> ticks;

 private:
  double position(double value) const;
  void add_even_ticks(double low, double high, double tick_count);
  void add_decade_ticks(double tick_count);

  bool logarithmic_;
  double low_;  // these two are positions
  double high_;
};

}  // namespace nnp::plot
