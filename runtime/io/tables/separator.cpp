#include "runtime/io/tables/separator.h"

#include <algorithm>
#include <map>

#include "runtime/io/tables/cells.h"
#include "runtime/io/tables/csv_rows.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

// How well a separator suits the first rows.
struct Fit {
  double share = 0;             // of the rows that have the usual number of cells; 0 if that is one
  std::size_t quoted = 0;       // bytes in quoted cells, which the wrong separator would cut apart
  bool explains_commas = true;  // each is a decimal comma beside another cell
  auto operator<=>(const Fit&) const = default;
};

bool has_decimal_comma(std::string_view cell) {
  const std::size_t comma = cell.find(',');
  return comma > 0 && comma + 1 < cell.size() && is_number(cell);
}

Fit fit_of(const File& file, std::string_view text, std::string_view separator) {
  Fit fit{.explains_commas = separator != ","};
  std::vector<std::size_t> widths;
  try {
    std::size_t top_width = 0;
    for (CsvRows row(file, text, 0, separator); widths.size() < sampled_rows && row.next();) {
      const std::vector<std::string_view>& cells = row.cells();
      if (widths.empty()) top_width = cells.size();
      // Blanks also part the words of one cell, so between them a row counts only if it has values or quotes.
      const std::size_t values = row.quoted_count() + cells.size() - std::ranges::count_if(cells, is_text);
      const bool counts = separator != " " || values >= (!widths.empty() && cells.size() == top_width ? 1 : 2);
      widths.push_back(counts ? cells.size() : 1);
      for (const std::string& cell : row.quoted_cells()) fit.quoted += cell.size();
      for (const std::string_view cell : cells) {
        if (cell.find(',') == std::string_view::npos) continue;
        fit.explains_commas &= has_decimal_comma(cell) && row.filled_width() > 1;
      }
    }
  } catch (const Error&) {
    widths.push_back(1);  // quotes that do not fit count against the separator
  }
  const std::size_t width = usual_width(widths);
  if (width < 2) return {};
  fit.share = 1.0 * std::ranges::count(widths, width) / widths.size();
  return fit;
}

}  // namespace

std::string_view likeliest_separator(const File& file, std::string_view text) {
  std::multimap<Fit, std::string_view, std::greater<>> ranked;
  for (const std::string_view separator : {"\t", "::", ";", ","})
    ranked.emplace(fit_of(file, text, separator), separator);
  const Fit best = ranked.begin()->first;
  // Blanks are also padding, so they lose a tie.
  if (fit_of(file, text, " ").share > best.share) return " ";
  if (best.share == 0) return ",";
  std::vector<std::string_view> tied;
  for (const auto& [fit, separator] : ranked) {
    if (fit == best) tied.push_back(separator);
  }
  if (tied.size() == 1) return tied[0];
  // Spreadsheets write a .csv file with commas in some countries, and with semicolons in others.
  const std::string extension = extension_of(file.name);
  const auto is_named = [&](std::string_view separator) {
    return extension == "tsv" ? separator == "\t" : extension == "csv" && (separator == "," || separator == ";");
  };
  if (std::ranges::count_if(tied, is_named) == 1) return *std::ranges::find_if(tied, is_named);
  file.fail("{0:?} and {1:?} part its rows equally well; pass `separator = {0:?}` or `separator = {1:?}`", tied[0],
            tied[1]);
}

}  // namespace nnp::io
