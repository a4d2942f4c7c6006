#include "runtime/language/values/display.h"

#include <fmt/ranges.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/suggest.h"
#include "runtime/array/shape.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/values/states.h"
#include "runtime/language/values/text.h"
#include "runtime/plot/render.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;
using Texts = std::vector<std::string>;

constexpr std::size_t default_width = 100;
constexpr std::size_t max_vector_items = 100;
constexpr std::size_t max_rows = 32;
constexpr std::size_t rows_when_cut = 10;
constexpr std::size_t max_matrices = 4;
constexpr std::size_t max_grids = 12;
constexpr std::size_t max_grid_side = 64;
constexpr std::size_t max_cell_elements = 32;
constexpr std::string_view gap = "...";

std::string indented(const std::string& lines, std::size_t depth) {
  std::string result;
  for (const char character : lines) (result += character).append(character == '\n' ? depth : 0, ' ');
  return result;
}

std::string rounded(double number) {
  const bool whole = number == std::floor(number) && std::abs(number) < 1e15;
  return whole || !std::isfinite(number) ? number_text(number) : text("{:.6g}", number);
}

// Pads a column's cells to one width. Numbers line up at their points, and other things at the left.
void align(Texts& cells, bool numeric, const std::string& heading = "") {
  const auto before_point = [&](const std::string& cell) {
    return !numeric ? 0 : cell == gap ? cell.size() : std::min(cell.find('.'), cell.size());
  };
  std::size_t left = 0;
  std::size_t right = 0;
  for (const std::string& cell : cells) {
    left = std::max(left, before_point(cell));
    right = std::max(right, plot::display_width(cell) - before_point(cell));
  }
  const std::size_t width = std::max(left + right, plot::display_width(heading));
  (numeric ? left : right) += width - left - right;
  for (std::string& cell : cells) {
    const std::size_t after = plot::display_width(cell) - before_point(cell);
    cell = std::string(left - before_point(cell), ' ') + cell + std::string(right - after, ' ');
  }
  if (heading.empty()) return;
  const std::string padding(width - plot::display_width(heading), ' ');
  cells.insert(cells.begin(), numeric ? padding + heading : heading + padding);
}

std::string side_by_side(const std::vector<Texts>& columns) {
  Texts lines(columns.front().size());
  for (std::size_t row = 0; row < lines.size(); ++row) {
    for (const Texts& column : columns) lines[row] += column[row] + "  ";
    lines[row].erase(lines[row].find_last_not_of(' ') + 1);
  }
  return text("{}", fmt::join(lines, "\n"));
}

// What the unset cells hold, if the array is better drawn than listed. Small matrices of 0 and 1 are seldom pictures.
std::optional<double> grid_background(const Value& value, bool from_states) {
  const Shape shape = shape_of(value);
  if (!value.is(Kind::array) || shape.size() < 2 || !axis_labels(value, shape.size() - 1).empty()) return {};
  from_states |= value.notes().pictures;
  const auto [shorter, longer] = std::minmax(shape.back(), shape[shape.size() - 2]);
  const Array& array = value.elements();
  const auto holds_only = [&](double off) {
    bool some_known = false;
    for (std::size_t i = 0; i < array.size(); ++i) {
      if (array[i] != 1 && array[i] != off && !std::isnan(array[i])) return false;
      some_known |= array[i] == off;
    }
    return some_known || (from_states && array.size() > 0);
  };
  if (longer > max_grid_side || array.is_boolean()) return {};
  if ((from_states || shorter >= 3) && holds_only(-1)) return -1;
  if ((from_states || shorter >= 8) && holds_only(0)) return 0;
  return {};
}

class Display {
 public:
  explicit Display(const DisplayOptions& options) : options_(options) {}

  std::string of(const Value& value, std::size_t depth, bool from_states = false) {
    check_interrupt();
    if (value.is(Kind::string) && value.string().find('\n') != std::string::npos)
      return value.string().substr(0, value.string().find_last_not_of('\n') + 1);
    if (value.is(Kind::record)) return depth > max_shown_nesting ? "{...}" : of_record(value.record(), depth);
    if (!value.is(Kind::array) && !value.is(Kind::list)) return literal_text(value);
    if (value.notes().network && shape_of(value).size() == 1) return of_fields(groups_of_state(value), depth, true);
    if (const auto grids = grids_of(value, from_states, options_.whole)) return of_grids(*grids);
    cut_ = false;
    const std::string body = of_array(value);
    return cut_ || element_count(shape_of(value)) == 0 ? text("{}\nshape {}", body, shape_text(shape_of(value))) : body;
  }

 private:
  Positions positions(std::size_t count, std::size_t limit, std::size_t kept) {
    cut_ |= !options_.whole && count > limit;
    return shown_positions(count, options_.whole ? count : limit, kept);
  }

  std::string of_array(const Value& value, std::size_t row_limit = max_rows) {
    const Shape shape = shape_of(value);
    if (element_count(shape) == 0) return "[]";
    if (shape.size() == 1) return of_vector(value);
    if (shape.size() == 2) return of_matrix(value, row_limit);
    Texts parts;
    if (shape[0] * shape[shape.size() - 2] > max_rows) row_limit = rows_when_cut;
    for (const auto at : positions(shape[0], max_matrices, 2))
      parts.push_back(at ? indented(of_array(item_of(value, *at), row_limit), 1) : std::string(gap));
    return text("[{}]", fmt::join(parts, ",\n "));
  }

  std::string of_vector(const Value& value) {
    if (const auto labelled = as_labelled_table(value)) return of_table(*labelled);
    std::string result = "[";
    std::size_t used = 1;
    for (const auto at : positions(length_of(value), max_vector_items, 10)) {
      const std::string item = at ? cell_text(item_of(value, *at)) : std::string(gap);
      const std::size_t width = plot::display_width(item) + 2;
      if (result.size() > 1) result += used + width > options_.width ? (used = 1, ",\n ") : ", ";
      result += item;
      used += width;
    }
    return result + "]";
  }

  // The columns of a matrix, as many as fit the width.
  std::vector<Texts> matrix_columns(const std::vector<std::optional<Value>>& rows, const Texts& headings,
                                    bool numeric) {
    const std::size_t count = length_of(*rows.front());
    const bool cut_before = cut_;
    for (std::size_t kept = std::min(count, options_.width / 2);; --kept) {
      std::vector<Texts> columns;
      std::size_t width = 2;
      cut_ = cut_before;
      for (const auto at : positions(count, kept, kept)) {
        Texts& cells = columns.emplace_back();
        for (const auto& row : rows) cells.push_back(!row ? "" : at ? cell_text(item_of(*row, *at)) : std::string(gap));
        align(cells, numeric, headings.empty() ? "" : at && !headings[*at].empty() ? headings[*at] : " ");
        width += plot::display_width(cells.front()) + 2;
      }
      if (width <= options_.width || kept <= 2 || options_.whole) return columns;
    }
  }

  std::string of_matrix(const Value& value, std::size_t row_limit) {
    const Texts row_labels = axis_labels(value, 0);
    const Texts headings = axis_labels(value, 1);
    std::vector<std::optional<Value>> rows;
    Texts margin;
    for (const auto at : positions(length_of(value), row_limit, rows_when_cut)) {
      rows.push_back(at ? std::optional(item_of(value, *at)) : std::nullopt);
      margin.emplace_back(!at ? gap : row_labels.empty() ? std::string_view() : row_labels[*at]);
    }
    std::vector<Texts> columns = matrix_columns(rows, headings, value.is_numeric());
    if (!row_labels.empty() || !headings.empty()) {
      align(margin, false, headings.empty() ? "" : " ");
      if (!row_labels.empty() || cut_) columns.insert(columns.begin(), margin);
      return side_by_side(columns);
    }
    Texts lines;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      Texts cells;
      for (const Texts& column : columns) cells.push_back(column[row]);
      for (std::string& cell : std::span(cells).first(cells.size() - 1))
        cell.insert(cell.find_last_not_of(' ') + 1, ",");
      lines.push_back(rows[row] ? text("[{}]", fmt::join(cells, " ")) : std::string(gap));
    }
    return text("[{}]", fmt::join(lines, ",\n "));
  }

  std::string of_grids(const Grids& grids) const {
    const plot::Medium medium{true, plot::character_width * static_cast<double>(options_.width)};
    return text("{}{}: █ is 1, · is {}", plot::to_terminal(plot::draw_images(grids.panels, medium), false),
                grids.extent, grids.off);
  }

  std::string of_table(const Record& table) {
    const std::size_t count = length_of(table.fields.front().second);
    const auto rows = shown_rows(count, options_.whole);
    std::vector<Texts> columns;
    for (const auto& [name, column] : table.fields) {
      Texts& cells = columns.emplace_back();
      for (const auto at : rows) {
        const Value item = at ? item_of(column, *at) : Value(std::string(gap));
        cells.push_back(item.is(Kind::string) ? item.string() : cell_text(item));
      }
      align(cells, column.is_numeric() && shape_of(column).size() == 1, name.empty() ? " " : name);
    }
    return side_by_side(columns) + (rows.size() == count && count > 0 ? "" : "\n" + counted(count, "row"));
  }

  // A line for each field, with what does not fit on it below.
  std::string of_fields(const Record& record, std::size_t depth, bool from_states) {
    Texts lines;
    for (const auto& [name, field] : record.fields) {
      const std::string body = of(field, depth + 1, from_states);
      lines.push_back(body.find('\n') == std::string::npos ? text("{}: {}", name, body)
                                                           : text("{}:\n  {}", name, indented(body, 2)));
    }
    const std::string one_line = text("{{{}}}", fmt::join(lines, ", "));
    const bool fits = one_line.find('\n') == std::string::npos && plot::display_width(one_line) <= options_.width;
    return fits ? one_line : text("{}", fmt::join(lines, "\n"));
  }

  std::string of_record(const Record& record, std::size_t depth) {
    return is_table(record) ? of_table(record) : of_fields(record, depth, false);
  }

  const DisplayOptions& options_;
  bool cut_ = false;  // something was left out of the array at hand
};

}  // namespace

std::string display_text(const Value& value, const DisplayOptions& options) { return Display(options).of(value, 0); }

bool is_table(const Record& record) {
  const auto is_column = [&](const auto& field) {
    const Shape shape = shape_of(field.second);
    return !shape.empty() && shape.size() <= 2 && shape[0] == length_of(record.fields.front().second);
  };
  const auto is_vector = [](const auto& field) { return shape_of(field.second).size() == 1; };
  return std::ranges::all_of(record.fields, is_column) && std::ranges::any_of(record.fields, is_vector);
}

std::size_t output_width(bool terminal) {
  winsize size{};
  const bool known = terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return known ? std::max<std::size_t>(size.ws_col, 20) : terminal ? 80 : default_width;
}

std::vector<std::string> axis_labels(const Value& value, std::size_t axis) {
  const auto& labels = value.notes().labels;
  Texts names;
  if (axis < labels.size() && labels[axis])
    for (const model::Label& label : *labels[axis])
      names.push_back(std::visit([](const auto& each) { return to_text(each); }, label));
  return names;
}

std::optional<Value> picture_of_states(const Value& states) {
  if (!states.notes().network) return std::nullopt;
  auto groups = covered_groups(*states.notes().network, states.notes().cover);
  if (groups.size() > 1) std::erase_if(groups, [](const auto* group) { return group->role == model::Role::hidden; });
  if (groups.size() != 1 || groups.front()->dimensions.size() != 2) return std::nullopt;
  return group_of_states(states, groups.front()->name);
}

Positions shown_positions(std::size_t count, std::size_t limit, std::size_t kept) {
  Positions positions;
  for (std::size_t i = 0; i < count; ++i) {
    if (count > limit && i == kept / 2) {
      positions.emplace_back();
      i = count - kept / 2;
    }
    positions.emplace_back(i);
  }
  return positions;
}

Positions shown_rows(std::size_t count, bool whole) {
  return shown_positions(count, whole ? count : max_rows, rows_when_cut);
}

std::string cell_text(const Value& value) {
  check_interrupt();
  if (value.is(Kind::number)) return rounded(value.number());
  if (value.is_scalar() || value.is(Kind::string)) return literal_text(value);
  const Shape shape = shape_of(value);
  if (shape.size() != 1 || shape[0] > max_cell_elements) return value.description();
  Texts items;
  for (const Value& item : to_list(value).items) items.push_back(item.is(Kind::list) ? "[...]" : cell_text(item));
  return text("[{}]", fmt::join(items, ", "));
}

std::optional<Record> as_labelled_table(const Value& value) {
  if (shape_of(value).size() != 1) return std::nullopt;
  const Texts labels = axis_labels(value, 0);
  if (labels.empty()) return std::nullopt;
  return Record{{{" ", List{{labels.size()}, {labels.begin(), labels.end()}}}, {"value", value}}};
}

Record groups_of_state(const Value& state) {
  Record groups;
  for (const model::Group* group : covered_groups(*state.notes().network, state.notes().cover)) {
    const Value part = *group_of_states(state, group->name);
    groups.set(group->name, Value(part.array(), {.labels = part.notes().labels}));
  }
  return groups;
}

std::optional<Grids> grids_of(const Value& value, bool from_states, bool whole) {
  const auto pictures = picture_of_states(value);
  const Value& candidate = pictures ? *pictures : value;
  const auto off = grid_background(candidate, from_states || pictures);
  if (!off) return std::nullopt;
  const Array& array = candidate.elements();
  const std::size_t rows = array.shape()[array.rank() - 2];
  const std::size_t columns = array.shape().back();
  const std::size_t count = array.size() / rows / columns;
  const std::size_t drawn = whole ? count : std::min(count, max_grids);
  return Grids{{array.take({drawn, rows, columns}, std::array<std::size_t, 1>{}, drawn * rows * columns)},
               *off,
               text("{}shape {}", drawn < count ? text("the first {} of ", drawn) : "", shape_text(array.shape()))};
}

}  // namespace nnp::language
