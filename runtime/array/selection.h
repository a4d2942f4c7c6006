#pragma once

#include "runtime/base/array.h"

namespace nnp {

// Which elements of a row-major source make up a result. It depends on shapes alone, so it serves for arrays and
// for lists of any other values. Indexing, broadcasting, transposing and tiling are all selections.
struct Selection {
  // One of the nested loops that walk the source, outermost first. Its steps are even, unless it has offsets.
  struct Loop {
    std::size_t count = 1;
    std::ptrdiff_t stride = 0;
    std::vector<std::size_t> offsets;

    std::size_t offset(std::size_t step) const { return offsets.empty() ? step * stride : offsets[step]; }
  };

  Shape shape;  // of the result; empty for a single element
  std::size_t origin = 0;
  std::vector<Loop> loops;

  // The source position of each element of the result.
  std::vector<std::size_t> positions() const;
};

// Fails unless `from` stretches to `to`.
Selection broadcasting(const Shape& from, const Shape& to);
// Axis i of the result is axis order[i] of the source. An empty order reverses the axes.
Selection transposing(const Shape& shape, std::span<const std::size_t> order = {});
// The result's rows are the runs along `axis` that a reduction combines.
Selection moving_axis_last(const Shape& shape, std::size_t axis);
// The given slices along one axis, which must be in range.
Selection taking(const Shape& shape, std::size_t axis, std::vector<std::size_t> slices);
Selection tiling(Shape shape, Shape repeats);
// Each slice along the axis, so many times over.
Selection repeating(const Shape& shape, std::size_t axis, std::size_t times);

// An array of bytes stays one.
Array gather(const Array& source, Selection selection);

// Goes through a selection piece by piece, without listing it whole.
class SelectionCursor {
 public:
  explicit SelectionCursor(Selection selection);

  // Each call takes the next out.size() elements.
  void read_positions(std::span<std::size_t> out);
  void read(const Array& source, std::span<double> out);
  void read(std::span<const std::uint8_t> source, std::span<std::uint8_t> out);
  // As `read`, but doubles that lie side by side are shown where they are.
  std::span<const double> view(const Array& source, std::span<double> buffer);
  // Puts the values at the next places.
  void write(std::span<const double> values, std::span<double> target);

 private:
  // Calls visit(i, position) for the next `count` elements.
  template <typename Visit>
  void walk(std::size_t count, Visit visit);
  void start_next_row();

  std::vector<Selection::Loop> outer_;
  Selection::Loop row_;
  std::vector<std::size_t> steps_;
  std::size_t origin_;
  std::size_t row_origin_ = 0;
  std::size_t column_ = 0;
};

}  // namespace nnp
