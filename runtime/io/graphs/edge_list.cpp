#include "runtime/io/graphs/edge_list.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/diagnostics/unicode.h"
#include "runtime/io/tables/cells.h"
#include "runtime/io/tables/csv_rows.h"
#include "runtime/io/tables/identifiers.h"

namespace nnp::io {
namespace {

using Fields = std::vector<std::string>;

constexpr std::array<std::string_view, 4> separators = {" ", "\t", ";", ","};
constexpr std::size_t longest_heading = 6;  // in lines
constexpr std::string_view format_advice = "pass `format = \"edges\"` for an edge";

struct EdgeLine {
  std::size_t number = 0;
  std::string_view cells;
  std::string_view attributes;  // NetworkX's, as `{'weight': 2}`
};

std::vector<EdgeLine> edge_lines(const File& file) {
  std::vector<EdgeLine> lines;
  std::size_t number = 0;
  for (std::string_view rest = text_of(file); !rest.empty();) {
    check_interrupt();
    std::string_view line = trimmed(take_line(rest));
    ++number;
    if (line.find_first_not_of(",; \t") == std::string_view::npos) continue;
    if ((line[0] == '#' || line[0] == '%') && !starts_with_spreadsheet_error(line)) continue;
    const std::size_t brace = std::min({line.find("{'"), line.find("{}"), line.size()});
    const std::size_t comment = std::min({line.find(" # "), line.find("\t# "), brace});
    lines.push_back({number, line.substr(0, comment), comment < brace ? "" : line.substr(brace)});
  }
  return lines;
}

// None if its quotes do not fit.
Fields words_of(const File& file, const EdgeLine& line, std::string_view separator) try {
  // NetworkX writes the nodes of a grid as `(0, 0) (0, 1)`.
  if (const std::size_t gap = line.cells.find(") ("); line.cells.starts_with('(') && gap != std::string_view::npos) {
    const std::size_t end = line.cells.rfind(')') + 1;
    Fields fields = {std::string(line.cells.substr(0, gap + 1)),
                     std::string(line.cells.substr(gap + 2, end - gap - 2))};
    if (const std::string_view rest = trimmed(line.cells.substr(end)); !rest.empty()) fields.emplace_back(rest);
    return fields;
  }
  CsvRows row(file, line.cells, line.number - 1, separator);
  if (!row.next()) return {};
  return {row.cells().begin(), row.cells().begin() + row.filled_width()};
} catch (const Error&) {
  return {};
}

bool is_edge(const Fields& words) { return words.size() == 2 || (words.size() == 3 && is_number(words[2])); }

struct Columns {
  std::size_t from = 0;
  std::size_t to = 1;
  std::optional<std::size_t> weight;
  std::size_t count = 2;
};

// From a header such as `source,target,weight`, in any order and among other columns.
std::optional<Columns> columns_named(Fields names) {
  for (std::string& name : names) name = lower_case(name);
  const auto place = [&](std::string_view name) -> std::size_t {
    return std::ranges::find(names, name) - names.begin();
  };
  constexpr std::string_view ends[][2] = {{"source", "target"}, {"from", "to"}, {"src", "dst"}, {"node1", "node2"}};
  for (const auto& [from, to] : ends) {
    Columns columns{place(from), place(to), place("weight"), names.size()};
    if (columns.weight == names.size()) columns.weight.reset();
    if (std::max(columns.from, columns.to) < names.size()) return columns;
  }
  return std::nullopt;
}

class EdgeListReader {
 public:
  explicit EdgeListReader(const File& file) : file_(file), lines_(edge_lines(file)) {
    if (lines_.empty()) file.fail("the file is empty");
  }

  EdgeList read(bool is_guessed) {
    const bool has_header = find_header();
    if (!has_header) find_first_edge();
    EdgeList list;
    for (const EdgeLine& line : body_) list.edges.push_back(edge_on(line));
    marks_.check(file_);
    std::vector<std::uint32_t> ranks;
    list.labels = nodes_.finish(ranks);
    for (Entry& edge : list.edges) edge = {ranks[edge.i], ranks[edge.j], edge.value, edge.line};
    if (is_guessed) doubt_stray_words();
    if (is_guessed && !has_header && !columns_.weight && body_[0].attributes.empty()) doubt_first_line(list);
    return list;
  }

 private:
  Fields words(const EdgeLine& line) const { return words_of(file_, line, separator_); }

  void start_at(std::size_t first, std::size_t title_lines) {
    for (std::size_t at = 0; at < title_lines; ++at) file_.leave_out_title(lines_[at].number, lines_[at].cells);
    body_ = std::span(lines_).subspan(first);
    if (body_.empty()) file_.fail_at(lines_.back().number, "no edges follow this header");
  }

  bool find_header() {
    for (std::size_t at = 0; at < std::min(longest_heading, lines_.size()); ++at) {
      for (const std::string_view separator : separators | std::views::reverse) {
        const Fields names = words_of(file_, lines_[at], separator);
        const std::optional<Columns> columns = columns_named(names);
        // A title may say `from` and `to` as well.
        if (!columns || !lines_[at].attributes.empty() || (separator == " " && names.size() > 3)) continue;
        separator_ = separator;
        columns_ = *columns;
        start_at(at + 1, at);
        if (!columns_.weight) doubt_other_numbers(lines_[at].number, names);
        return true;
      }
      if (at > 0 && std::ranges::any_of(
                        separators, [&](auto separator) { return is_edge(words_of(file_, lines_[at], separator)); }))
        break;
    }
    return false;
  }

  // They may be weights, or times.
  void doubt_other_numbers(std::size_t line, const Fields& names) const {
    const Fields first = words(body_[0]);
    for (std::size_t column = 0; column < std::min(first.size(), names.size()); ++column) {
      const bool is_index = names[column].empty() || lower_case(names[column]) == "id";
      if (column == columns_.from || column == columns_.to || is_index || !is_number(first[column])) continue;
      file_.fail_at(line, "the column {} may hold the weights; name it `weight`, or else delete it",
                    excerpt(names[column]));
    }
  }

  // The one that makes edges of most of the first lines. Labels may hold blanks where another one parts them.
  void choose_separator() {
    std::ptrdiff_t most = 0;
    for (const std::string_view separator : separators) {
      const auto fits = [&](const EdgeLine& line) {
        const Fields edge = words_of(file_, line, separator);
        return is_edge(edge) && (separator != " " || (edge[0] + edge[1]).find_first_of(",;") == std::string::npos);
      };
      const std::ptrdiff_t count = std::ranges::count_if(lines_ | std::views::take(sampled_rows), fits);
      if (count > most) std::tie(most, separator_) = std::pair(count, separator);
    }
  }

  void find_first_edge() {
    choose_separator();
    const auto joins_numbers = [&](const EdgeLine& line) {
      const Fields edge = words(line);
      return edge.size() > 1 && is_number(edge[0]) && is_number(edge[1]);
    };
    const auto first_numbered = std::ranges::find_if(lines_, joins_numbers);
    const std::size_t most = std::min(longest_heading, lines_.size() - 1);
    const bool numbered = first_numbered <= lines_.begin() + std::min(most, lines_.size() / 2) &&
                          std::all_of(first_numbered, lines_.end(), joins_numbers);
    // Above numbered nodes, two words are no edge.
    const auto is_title = [&](const EdgeLine& line) {
      const Fields top = words(line);
      if (!line.attributes.empty() || top.empty() || is_number(top[0])) return false;
      return !is_edge(top) || (numbered && std::ranges::none_of(top, is_number));
    };
    const std::size_t size = std::find_if_not(lines_.begin(), lines_.begin() + most, is_title) - lines_.begin();
    start_at(size, size);
    if (words(body_[0]).size() > 2) columns_ = {.weight = 2, .count = 3};
  }

  Entry edge_on(const EdgeLine& line) {
    const Fields edge = words(line);
    const auto has = [&](std::size_t column) { return column < edge.size() && !edge[column].empty(); };
    if (edge.size() > columns_.count || !has(columns_.from) || !has(columns_.to) ||
        !has(columns_.weight.value_or(columns_.to))) {
      file_.fail_at(line.number, "expected two nodes{}, found {}", columns_.weight ? " and a weight" : "",
                    excerpt(line.cells));
    }
    return {node(edge[columns_.from], line), node(edge[columns_.to], line),
            columns_.weight ? weight(edge[*columns_.weight], line) : weight_attribute(line), line.number};
  }

  std::uint32_t node(const std::string& word, const EdgeLine& line) {
    std::optional<std::string> label = composed(word);
    if (!label) file_.fail_at(line.number, "{} is not UTF-8 text; save the file again as UTF-8", excerpt(word));
    if (!std::isfinite(parse_number(word).value_or(HUGE_VAL)) && word_count_++ == 0) first_word_ = &line;
    return nodes_.number_of(std::move(*label));
  }

  double weight(std::string_view word, const EdgeLine& line) {
    const double value = parse_number(word).value_or(HUGE_VAL);
    if (!std::isfinite(value)) file_.fail_at(line.number, "expected a finite weight, found {}", excerpt(word));
    marks_.see(word, line.number, separator_ == ";");
    return value;
  }

  double weight_attribute(const EdgeLine& line) {
    std::string_view rest = line.attributes;
    if (!rest.empty() && rest.find('}') == std::string_view::npos) file_.fail_at(line.number, "`{{` is never closed");
    constexpr std::string_view key = "'weight':";
    if (rest.find(key) == std::string_view::npos) return 1;
    rest.remove_prefix(rest.find(key) + key.size());
    rest = trimmed(rest.substr(0, rest.find_first_of(",}")));
    // NumPy's numbers print as np.float64(0.5).
    if (rest.starts_with("np.") && rest.ends_with(')'))
      rest = rest.substr(0, rest.size() - 1).substr(rest.find('(') + 1);
    return weight(rest, line);
  }

  // A few words among numbers are more likely slips than names.
  void doubt_stray_words() const {
    if (word_count_ == 0 || word_count_ * 2 >= body_.size()) return;
    file_.fail_at(first_word_->number, "most nodes are numbers, so {} may not be an edge; {}",
                  excerpt(first_word_->cells), format_advice);
  }

  void doubt_first_line(const EdgeList& list) const {
    const Entry& top = list.edges[0];
    const auto below = list.edges | std::views::drop(1);
    const auto* count = std::get_if<double>(&list.labels[top.j]);
    const auto is_past = [&](const Entry& edge) { return std::max(edge.i, edge.j) > top.i; };
    const auto touches = [&](const Entry& edge) {
      return edge.i == top.i || edge.i == top.j || edge.j == top.i || edge.j == top.j;
    };
    if (count ? *count != below.size() || std::ranges::any_of(below, is_past)
              : separator_ == " " || body_[0].cells.starts_with('(') || std::ranges::any_of(below, touches))
      return;
    file_.fail_at(top.line, "this line may {} or be an edge; {}, or else start it with `#`",
                  count ? "count the nodes and edges" : "name the columns", format_advice);
  }

  const File& file_;
  std::vector<EdgeLine> lines_;
  std::span<const EdgeLine> body_;
  std::string_view separator_ = " ";
  Columns columns_;
  Identifiers nodes_;
  std::size_t word_count_ = 0;  // of the ends of edges that are not numbers
  const EdgeLine* first_word_ = nullptr;
  DecimalMarks marks_;
};

}  // namespace

EdgeList read_edge_list(const File& file, bool is_guessed) { return EdgeListReader(file).read(is_guessed); }

}  // namespace nnp::io
