#include "runtime/io/problems/stated_formats.h"

#include <algorithm>

#include "runtime/io/lines.h"
#include "runtime/io/problems/lp.h"

namespace nnp::io {
namespace {

constexpr StatedFormat stated_formats[] = {
    {"lp", read_lp, "the file's objective, subject to its constraints"},
    {"mps", read_mps, "the file's objective, subject to its constraints"},
    {"opb", read_opb, "the file's objective over variables in {0, 1}, subject to its constraints"},
    {"cnf", read_cnf, "the constant 0, as every clause must hold; variables count from 1"},
    {"wcnf", read_wcnf, "the weight of the soft clauses that are broken; variables count from 1"},
};

}  // namespace

const StatedFormat* find_stated_format(std::string_view name) {
  const StatedFormat* found = std::ranges::find(stated_formats, name, &StatedFormat::name);
  return found == std::end(stated_formats) ? nullptr : found;
}

std::string_view apparent_stated_format(const File& file) {
  if (const StatedFormat* named = find_stated_format(extension_of(file.name))) return named->name;
  Lines lines(file, "cC*\\");
  if (!lines.next()) return "";
  const std::string first = lower_case(lines.words()[0]);
  const std::string second = lines.words().size() > 1 ? lower_case(lines.words()[1]) : "";
  if (first == "p" && (second == "cnf" || second == "wcnf")) return find_stated_format(second)->name;
  if (first == "name" || first == "rows" || first == "objsense") return "mps";
  if (is_lp_keyword(first)) return "lp";
  if (first.starts_with("min:") || first.starts_with("max:")) return "opb";
  if (lines.whole().ends_with(';') && lines.whole().find('=') != std::string_view::npos) return "opb";
  // Without a header, only a hard clause tells WCNF from other rows of numbers.
  for (bool more = true; more && lines.words().back() == "0"; more = lines.next()) {
    if (lines.words()[0] == "h") return "wcnf";
  }
  return "";
}

}  // namespace nnp::io
