#include "runtime/io/arrays/matrix_market.h"

#include <algorithm>

#include "runtime/array/writer.h"

namespace nnp::io {
namespace {

constexpr std::string_view banner_form = "%%MatrixMarket matrix layout field symmetry";

struct Banner {
  bool coordinate = false;
  bool pattern = false;
  int mirror = 0;  // what an entry is multiplied by across the diagonal, or 0
};

Banner read_banner(const File& file) {
  if (!is_matrix_market(file)) file.fail_at(1, "expected `{}`", banner_form);
  Lines lines(file, "");
  lines.next();
  lines.expect(banner_form);
  const auto choice = [&](std::size_t word, std::initializer_list<std::string_view> choices) {
    const auto* found = std::ranges::find(choices, lower_case(lines.words()[word]));
    if (found == choices.end()) {
      lines.fail("nnp reads Matrix Market files of real matrices, and this one says {}", excerpt(lines.words()[word]));
    }
    return *found;
  };

  choice(1, {"matrix"});
  const std::string_view symmetry = choice(4, {"general", "symmetric", "skew-symmetric", "hermitian"});
  Banner banner{.coordinate = choice(2, {"coordinate", "array"}) == "coordinate",
                .pattern = choice(3, {"real", "double", "integer", "unsigned-integer", "pattern"}) == "pattern"};
  if (symmetry != "general") banner.mirror = symmetry == "skew-symmetric" ? -1 : 1;
  if (banner.pattern && !banner.coordinate) lines.fail("a `pattern` matrix must have the `coordinate` layout");
  return banner;
}

void read_coordinates(Lines& lines, const Banner& banner, SparseMatrix& matrix) {
  const std::size_t promised = lines.count(2, "entries");
  while (matrix.entries.size() < promised) {
    lines.need_one_of(promised, matrix.entries.size(), "entries");
    lines.expect(banner.pattern ? "i j" : "i j value");
    const Entry entry = {lines.index(0, {1, matrix.rows}), lines.index(1, {1, matrix.columns}),
                         banner.pattern ? 1 : lines.number(2), lines.line()};
    if (banner.mirror < 0 && entry.i == entry.j) lines.fail("a skew-symmetric matrix has no diagonal entries");
    matrix.entries.push_back(entry);
  }
  lines.finish(promised, "entries");
}

// Column by column, and with a symmetry from the diagonal down.
void read_columns(Lines& lines, const Banner& banner, SparseMatrix& matrix) {
  std::size_t promised = matrix.rows * matrix.columns;
  if (banner.mirror != 0) promised = matrix.rows * (matrix.rows + banner.mirror) / 2;
  std::size_t done = 0;
  for (std::uint32_t j = 0; done < promised; ++j) {
    for (std::uint32_t i = banner.mirror == 0 ? 0 : j + (banner.mirror < 0); i < matrix.rows; ++i) {
      lines.need_one_of(promised, done++, "entries");
      lines.expect("value");
      if (const double value = lines.number(0); value != 0) matrix.entries.push_back({i, j, value, lines.line()});
    }
  }
  lines.finish(promised, "entries");
}

void add_mirror_images(std::vector<Entry>& entries, int mirror) {
  for (std::size_t at = 0, listed = entries.size(); at < listed; ++at) {
    const Entry entry = entries[at];
    if (entry.i != entry.j) entries.push_back({entry.j, entry.i, mirror * entry.value, entry.line});
  }
}

// Some programs add repeated entries and others keep the last, so they have no one meaning.
void refuse_repeats(const File& file, std::vector<Entry>& entries) {
  sort_entries(entries);
  const auto repeat = std::ranges::adjacent_find(entries, same_pair);
  if (repeat == entries.end()) return;
  file.fail_at(repeat[1].line, "the entry {} {} is already given on line {}", repeat->i + 1, repeat->j + 1,
               repeat->line);
}

SparseMatrix read_matrix(const File& file, bool must_be_square) {
  const Banner banner = read_banner(file);
  const std::string_view header = banner.coordinate ? "rows columns entries" : "rows columns";
  Lines lines(file, "%");
  lines.need(header);
  lines.expect(header);
  SparseMatrix matrix{lines.node_count(0, "rows"), lines.node_count(1, "columns")};
  if ((must_be_square || banner.mirror != 0) && matrix.rows != matrix.columns) {
    lines.fail("the matrix must be square, but it is {} by {}", matrix.rows, matrix.columns);
  }
  (banner.coordinate ? read_coordinates : read_columns)(lines, banner, matrix);
  if (banner.mirror != 0) add_mirror_images(matrix.entries, banner.mirror);
  refuse_repeats(file, matrix.entries);
  return matrix;
}

}  // namespace

bool is_matrix_market(const File& file) {
  // Network Repository writes one `%`.
  const std::string start = lower_case(trimmed(text_of(file)).substr(0, banner_form.size()));
  return start.starts_with("%%matrixmarket") || start.starts_with("%matrixmarket");
}

SparseMatrix read_square_matrix(const File& file) { return read_matrix(file, true); }

Array read_dense_matrix(const File& file) {
  const SparseMatrix matrix = read_matrix(file, false);
  const Shape shape = {matrix.rows, matrix.columns};
  if (!within_expansion_limit(file.claimed_elements(shape), file.bytes.size())) {
    throw file.error(text("a matrix of {} by {} is past the limit for a file of this size", shape[0], shape[1]))
        .with_note("`load_graph` and `load_network` keep a sparse matrix sparse");
  }
  auto entry = matrix.entries.begin();
  std::size_t done = 0;
  return generate_array(shape, true, [&](std::span<double> block) {
    std::ranges::fill(block, 0);
    for (; entry != matrix.entries.end() && entry->i * shape[1] + entry->j < done + block.size(); ++entry) {
      block[entry->i * shape[1] + entry->j - done] = entry->value;
    }
    done += block.size();
  });
}

}  // namespace nnp::io
