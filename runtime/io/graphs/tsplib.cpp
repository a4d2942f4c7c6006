#include "runtime/io/graphs/tsplib.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/base/interrupt.h"
#include "runtime/io/lines.h"

namespace nnp::io {
namespace {

using Point = std::array<double, 3>;

double nearest(double value) { return std::floor(value + 0.5); }

double squared_distance(const Point& a, const Point& b) {
  return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) + (a[2] - b[2]) * (a[2] - b[2]);
}

double euclidean(const Point& a, const Point& b) { return nearest(std::sqrt(squared_distance(a, b))); }
double rounded_up(const Point& a, const Point& b) { return std::ceil(std::sqrt(squared_distance(a, b))); }
double pseudo_euclidean(const Point& a, const Point& b) { return std::ceil(std::sqrt(squared_distance(a, b) / 10)); }

double manhattan(const Point& a, const Point& b) {
  return nearest(std::abs(a[0] - b[0]) + std::abs(a[1] - b[1]) + std::abs(a[2] - b[2]));
}

double maximum(const Point& a, const Point& b) {
  return nearest(std::max({std::abs(a[0] - b[0]), std::abs(a[1] - b[1]), std::abs(a[2] - b[2])}));
}

// From degrees.minutes. The published optima depend on TSPLIB's short pi.
double radians(double coordinate) {
  const double degrees = std::trunc(coordinate);
  return 3.141592 * (degrees + 5 * (coordinate - degrees) / 3) / 180;
}

double geographical(const Point& a, const Point& b) {
  constexpr double earth_radius = 6378.388;
  const double q1 = std::cos(radians(a[1]) - radians(b[1]));
  const double q2 = std::cos(radians(a[0]) - radians(b[0]));
  const double q3 = std::cos(radians(a[0]) + radians(b[0]));
  return std::floor(earth_radius * std::acos(std::clamp(((1 + q1) * q2 - (1 - q1) * q3) / 2, -1.0, 1.0)) + 1);
}

struct Metric {
  std::string_view name;
  std::size_t axes;
  double (*distance)(const Point&, const Point&);
};

constexpr Metric metrics[] = {
    {"EUC_2D", 2, euclidean},   {"EUC_3D", 3, euclidean},     {"MAN_2D", 2, manhattan},
    {"MAN_3D", 3, manhattan},   {"MAX_2D", 2, maximum},       {"MAX_3D", 3, maximum},
    {"CEIL_2D", 2, rounded_up}, {"ATT", 2, pseudo_euclidean}, {"GEO", 2, geographical},
};

// The parts of each row that a list of weights holds. One triangle by columns is the other by rows.
struct Listing {
  std::string_view name;
  bool lower;
  bool diagonal;
  bool upper;
};

constexpr Listing listings[] = {
    {"FULL_MATRIX", true, true, true},     {"UPPER_ROW", false, false, true},     {"LOWER_COL", false, false, true},
    {"LOWER_ROW", true, false, false},     {"UPPER_COL", true, false, false},     {"UPPER_DIAG_ROW", false, true, true},
    {"LOWER_DIAG_COL", false, true, true}, {"LOWER_DIAG_ROW", true, true, false}, {"UPPER_DIAG_COL", true, true, false},
};

struct Keyword {
  std::string_view key;
  std::string_view value;
};

Keyword keyword_of(const Lines& lines) {
  const std::string_view line = lines.whole();
  const std::size_t colon = line.find(':');
  return {trimmed(line.substr(0, colon)), colon == std::string_view::npos ? "" : trimmed(line.substr(colon + 1))};
}

bool is_description(std::string_view key) {
  return key == "NAME" || key == "COMMENT" || key == "NODE_COORD_TYPE" || key == "DISPLAY_DATA_TYPE";
}

bool starts_tsplib(const Lines& lines) {
  const std::string_view key = keyword_of(lines).key;
  return is_description(key) || key == "TYPE" || key == "DIMENSION" || key.starts_with("EDGE_WEIGHT_") ||
         key.ends_with("_SECTION");
}

class TsplibReader {
 public:
  explicit TsplibReader(const File& file) : lines_(file, "", starts_tsplib) {}

  Array read() && {
    for (bool more = lines_.start(); more && lines_.whole() != "EOF"; more = lines_.next())
      read_keyword(keyword_of(lines_));
    if (lines_.next()) lines_.fail("the file goes on after EOF");
    if (metric_ && !points_.empty()) measure();
    if (distances_.empty()) lines_.fail("the file ends without the coordinates or weights of its nodes");
    return {{size_, size_}, std::move(distances_)};
  }

 private:
  void read_keyword(const Keyword& keyword) {
    const auto [key, value] = keyword;
    if (key == "TYPE") {
      if (!value.starts_with("TSP") && value != "ATSP") lines_.fail("nnp reads TSP and ATSP, not {}", excerpt(value));
    } else if (key == "DIMENSION") {
      read_dimension(value);
    } else if (key == "EDGE_WEIGHT_TYPE") {
      metric_ = value == "EXPLICIT" ? nullptr : named<Metric>(metrics, keyword);
    } else if (key == "EDGE_WEIGHT_FORMAT") {
      listing_ = value == "FUNCTION" ? nullptr : named<Listing>(listings, keyword);
    } else if (key == "NODE_COORD_SECTION") {
      if (!points_.empty()) lines_.fail("{} is given twice", key);
      points_ = read_points(metric_ ? metric_->axes : 2);
    } else if (key == "DISPLAY_DATA_SECTION") {
      read_points(2);
    } else if (key == "EDGE_WEIGHT_SECTION") {
      if (!distances_.empty()) lines_.fail("{} is given twice", key);
      read_weights();
    } else if (key.starts_with("FIXED_EDGES")) {
      lines_.fail(
          "{} lists edges that every tour must take, which distances cannot say; delete the section, and `require` "
          "those edges",
          excerpt(key));
    } else if (parse_number(lines_.words()[0])) {
      lines_.fail("there are more numbers than DIMENSION {} calls for", size_);
    } else if (!is_description(key)) {
      lines_.fail("{} is no keyword that nnp reads in a TSPLIB file", excerpt(key));
    }
  }

  template <typename T>
  const T* named(std::span<const T> choices, const Keyword& keyword) const {
    const auto found = std::ranges::find(choices, keyword.value, &T::name);
    if (found == choices.end()) lines_.fail("nnp does not know the {} {}", keyword.key, excerpt(keyword.value));
    return &*found;
  }

  void read_dimension(std::string_view value) {
    if (size_ != 0) lines_.fail("DIMENSION is given twice");
    const double size = parse_number(value).value_or(0);
    if (size < 1 || size > UINT32_MAX || size != std::floor(size)) lines_.fail_expected("DIMENSION: nodes");
    size_ = static_cast<std::size_t>(size);
    lines_.file().claimed_elements({size_, size_});
  }

  void next_numbers(std::size_t promised, std::size_t done, std::string_view things) {
    lines_.need_one_of(promised, done, things);
    if (lines_.whole() == "EOF") lines_.fail("EOF comes after {} of the {} {}", done, promised, things);
  }

  std::vector<Point> read_points(std::size_t axes) {
    if (size_ == 0) lines_.fail("DIMENSION must come before this section");
    std::vector<Point> points(size_);
    std::vector<bool> seen(size_);
    for (std::size_t done = 0; done < size_; ++done) {
      next_numbers(size_, done, "nodes");
      lines_.expect(axes == 2 ? "node x y" : "node x y z");
      const std::uint32_t node = lines_.index(0, {1, size_});
      if (seen[node]) lines_.fail("node {} is given twice", node + 1);
      seen[node] = true;
      for (std::size_t axis = 0; axis < axes; ++axis) points[node][axis] = lines_.number(axis + 1);
    }
    return points;
  }

  // They run on from line to line.
  std::vector<double> read_numbers(std::size_t promised) {
    std::vector<double> numbers;
    while (numbers.size() < promised) {
      next_numbers(promised, numbers.size(), "weights");
      for (std::size_t word = 0; word < lines_.words().size(); ++word) numbers.push_back(lines_.number(word));
    }
    if (numbers.size() > promised) lines_.fail("there are more weights than the {} that DIMENSION calls for", promised);
    return numbers;
  }

  void read_weights() {
    if (size_ == 0 || !listing_ || metric_) {
      lines_.fail("DIMENSION, EDGE_WEIGHT_TYPE: EXPLICIT and EDGE_WEIGHT_FORMAT must come before this section");
    }
    const auto [name, lower, diagonal, upper] = *listing_;
    const std::vector<double> weights = read_numbers((lower + upper) * size_ * (size_ - 1) / 2 + diagonal * size_);
    distances_.assign(size_ * size_, 0);
    std::size_t used = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      for (std::size_t j = lower ? 0 : i + !diagonal; j < (upper ? size_ : i + diagonal); ++j, ++used) {
        // Asymmetric files fill the diagonal with a large number that is no distance.
        if (i == j) continue;
        distances_[i * size_ + j] = weights[used];
        if (lower != upper) distances_[j * size_ + i] = weights[used];
      }
    }
  }

  void measure() {
    distances_.clear();
    distances_.reserve(size_ * size_);
    for (std::size_t i = 0; i < size_; ++i) {
      check_interrupt();
      for (std::size_t j = 0; j < size_; ++j) {
        distances_.push_back(i == j ? 0 : metric_->distance(points_[i], points_[j]));
        if (!std::isfinite(distances_.back())) lines_.file().fail("nodes {} and {} are too far apart", i + 1, j + 1);
      }
    }
  }

  Lines lines_;
  std::size_t size_ = 0;
  const Metric* metric_ = nullptr;
  const Listing* listing_ = nullptr;
  std::vector<Point> points_;
  std::vector<double> distances_;
};

}  // namespace

bool is_tsplib(const File& file) {
  Lines lines(file, "", starts_tsplib);
  return lines.peek() && starts_tsplib(lines) && !keyword_of(lines).value.empty();
}

Array read_tsplib(const File& file) { return TsplibReader(file).read(); }

}  // namespace nnp::io
