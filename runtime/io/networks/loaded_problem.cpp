#include "runtime/io/networks/loaded_problem.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/suggest.h"
#include "runtime/array/shape.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/arrays/load.h"
#include "runtime/io/arrays/matrix_market.h"
#include "runtime/io/arrays/npy.h"
#include "runtime/io/graphs/graphs.h"
#include "runtime/io/networks/annotations.h"
#include "runtime/io/networks/network_archive.h"
#include "runtime/io/networks/quadratic.h"
#include "runtime/io/problems/stated_formats.h"
#include "runtime/io/tables/cells.h"

namespace nnp::io {
namespace {

using model::Domain;

// An objective as a file states it.
struct Statement {
  Quadratic objective;
  Domain domain = Domain::binary;  // of the file's variables
  bool maximize = false;
  model::Network units;  // the groups, if the file names them
  std::string remark;    // for the convention
};

void refuse_repeats(const File& file, std::vector<Entry>& entries, std::size_t first_index) {
  sort_as_pairs(entries);
  const auto repeat = std::ranges::adjacent_find(entries, same_pair);
  if (repeat == entries.end()) return;
  file.fail_at(repeat[1].line, "the entry {} {} is already given on line {}, and this format lists each pair once",
               repeat->i + first_index, repeat->j + first_index, repeat->line);
}

Statement read_gset(const File& file, const ProblemOptions& /*options*/) {
  const Graph graph = read_graph(file, "gset");
  std::vector<Entry> terms;
  double offset = 0;
  for (std::size_t at = 0; at < graph.edges.size(); at += 3) {
    const auto i = static_cast<std::uint32_t>(graph.edges[at]);
    const auto j = static_cast<std::uint32_t>(graph.edges[at + 1]);
    if (i == j) continue;  // a loop is never cut
    terms.push_back({i, j, -graph.edges[at + 2] / 2});
    offset += graph.edges[at + 2] / 2;
  }
  Statement statement{Quadratic::of_entries(graph.node_count, std::move(terms)), Domain::spin, true};
  statement.objective.offset = offset;
  statement.units.add_group(
      {"side", model::Role::visible, Domain::spin, {{static_cast<std::uint32_t>(graph.node_count)}}});
  return statement;
}

// One triangle of a symmetric matrix.
struct Triangle {
  std::size_t size = 0;
  std::vector<Entry> entries;

  Quadratic objective() && { return Quadratic::of_entries(size, std::move(entries), 2); }
};

Triangle read_triangle(Lines& lines) {
  lines.expect("variables entries");
  const std::size_t size = lines.node_count(0, "variables");
  std::vector<Entry> entries = lines.entries(lines.count(1, "entries"), "entries", {1, size});
  refuse_repeats(lines.file(), entries, 1);
  return {size, std::move(entries)};
}

Quadratic read_whole_matrix(Lines& lines) {
  const std::size_t size = lines.node_count(0, "variables");
  std::vector<Entry> entries;
  for (std::uint32_t i = 0; i < size; ++i) {
    lines.need_one_of(size, i, "rows");
    if (lines.words().size() != size)
      lines.fail("expected a row of {}, found {}", counted(size, "number"), excerpt(lines.whole()));
    for (std::uint32_t j = 0; j < size; ++j) {
      if (const double value = lines.number(j); value != 0) entries.push_back({i, j, value});
    }
  }
  return Quadratic::of_entries(size, std::move(entries));
}

Statement read_biqmac(const File& file, const ProblemOptions& /*options*/) {
  Lines lines(file, "#%");
  lines.need("variables entries");
  const std::size_t header_line = lines.line();
  Statement statement{lines.words().size() == 1 ? read_whole_matrix(lines) : read_triangle(lines).objective()};
  if (lines.next()) lines.fail("the file goes on after the entries that its header on line {} promises", header_line);
  return statement;
}

Statement read_orlib(const File& file, const ProblemOptions& options) {
  Lines lines(file, "#%");
  lines.need("problems");
  if (lines.words().size() != 1) lines.fail("expected the number of problems, found {}", excerpt(lines.whole()));
  const std::size_t problems = lines.count(0, "problems");
  const std::size_t chosen = options.instance.value_or(problems == 1);
  if (chosen < 1 || chosen > problems) {
    lines.fail("the file holds {}; choose one with `instance`, counting from 1", counted(problems, "problem"));
  }
  Statement statement{.maximize = true, .remark = text("; problem {} of {}", chosen, problems)};
  for (std::size_t done = 0; done < problems; ++done) {
    lines.need_one_of(problems, done, "problems");
    Triangle triangle = read_triangle(lines);
    if (done + 1 == chosen) statement.objective = std::move(triangle).objective();
  }
  if (lines.next()) lines.fail("the file goes on after the entries that its headers promise");
  return statement;
}

Statement read_mtx(const File& file, const ProblemOptions& /*options*/) {
  SparseMatrix matrix = read_square_matrix(file);
  return {Quadratic::of_entries(matrix.rows, std::move(matrix.entries))};
}

Statement read_matrix(const File& file, const ProblemOptions& /*options*/) {
  const std::variant<Data, Members> contents = read_arrays(file, "", {});
  const auto* matrix = std::get_if<Array>(std::get_if<Data>(&contents));
  if (!matrix) file.fail("it holds no matrix of numbers");
  if (matrix->rank() != 2 || matrix->shape()[0] != matrix->shape()[1]) {
    file.fail("the matrix must be square, but it has shape {}", shape_text(matrix->shape()));
  }
  const auto size = static_cast<std::uint32_t>(matrix->shape()[0]);
  std::vector<Entry> entries;
  for (std::uint32_t i = 0; i < size; ++i) {
    check_interrupt();
    for (std::uint32_t j = i; j < size; ++j) {
      const double value = (*matrix)[std::size_t{i} * size + j];
      const double mirrored = i == j ? 0 : (*matrix)[std::size_t{j} * size + i];
      if (!std::isfinite(value) || !std::isfinite(mirrored)) {
        const auto [row, column] = std::isfinite(value) ? std::pair(j, i) : std::pair(i, j);
        file.fail("row {} of the matrix has no finite number in column {}", row + 1, column + 1);
      }
      if (value + mirrored != 0) entries.push_back({i, j, value + mirrored});
    }
  }
  return {Quadratic::of_entries(size, std::move(entries))};
}

Statement annotated(const File& file, std::size_t size, std::vector<Entry> entries, Domain domain, Annotations notes) {
  const std::size_t named = notes.units.unit_count();
  if (named > 0 && size > named) file.fail("it has {}, but names only {}", counted(size, "variable"), named);
  if (domain == Domain::spin && notes.units.has_domain(Domain::binary))
    file.fail("it has spins, but names binary units");
  Statement statement{Quadratic::of_entries(std::max(size, named), std::move(entries)), domain, notes.negated};
  statement.objective.offset = notes.offset;
  if (notes.offset != 0) statement.remark += text("; with the offset {} from its comments", notes.offset);
  if (notes.scale.value_or(1) != 1) {
    statement.objective.scale(*notes.scale);
    statement.remark += text("; all times the scale {} from its comments", *notes.scale);
  }
  if (notes.negated) {
    statement.objective.scale(-1);
    statement.remark += "; negated, as its comments say";
  }
  if (domain == Domain::binary && notes.units.has_domain(Domain::spin)) {
    statement.objective.substitute_spins(notes.units, 0.5, 0.5);
    statement.remark += "; x = (s + 1) / 2 for the units that its comments call spins";
  }
  statement.units = std::move(notes.units);
  return statement;
}

Statement read_qbsolv(const File& file, const ProblemOptions& /*options*/) {
  constexpr std::string_view header = "p qubo topology variables nodes couplers";
  Lines lines(file, "cC#");
  lines.need(header);
  lines.expect(header);
  if (lower_case(lines.words()[0]) != "p" || lines.words()[1] != "qubo") lines.fail_expected(header);
  const std::size_t size = lines.node_count(3, "variables");
  const std::size_t nodes = lines.count(4, "nodes");
  const std::size_t couplers = lines.count(5, "couplers");
  const std::size_t header_line = lines.line();
  std::vector<Entry> entries = lines.entries(nodes + couplers, "nodes and couplers", {0, size});
  lines.finish(nodes + couplers, "nodes and couplers");
  const std::size_t found = std::ranges::count_if(entries, [](const Entry& entry) { return entry.i == entry.j; });
  if (found != nodes)
    file.fail_at(header_line, "the header promises {}, but the file has {}", counted(nodes, "node"), found);
  refuse_repeats(file, entries, 0);
  Annotations notes = read_annotations(lines, true);
  if (notes.vartype == Domain::spin)
    file.fail("its comments give the vartype SPIN, but this format has binary variables");
  return annotated(file, size, std::move(entries), Domain::binary, std::move(notes));
}

// To dimod an index is only a label. Where few are used, a unit for each number up to the highest would be waste.
Statement with_scattered_labels(const File& file, std::vector<Entry> entries, Domain domain, Annotations notes) {
  std::vector<std::uint32_t> used;
  for (const Entry& entry : entries) used.insert(used.end(), {entry.i, entry.j});
  std::ranges::sort(used, InterruptibleLess());
  used.erase(std::ranges::unique(used).begin(), used.end());
  model::Dimension dimension{static_cast<std::uint32_t>(used.size())};
  for (const std::uint32_t label : used) dimension.labels.emplace_back(1.0 * label);
  for (Entry& entry : entries) {
    check_interrupt();
    entry.i = std::ranges::lower_bound(used, entry.i) - used.begin();
    entry.j = std::ranges::lower_bound(used, entry.j) - used.begin();
  }
  notes.units.add_group({domain == Domain::spin ? "s" : "x", model::Role::visible, domain, {std::move(dimension)}});
  Statement statement = annotated(file, used.size(), std::move(entries), domain, std::move(notes));
  statement.remark += "; only the indices that occur are units, in rising order";
  return statement;
}

// No count would miss a first term that was taken for a title, as one with names or a slip in an index might be.
bool may_be_term(const Lines& lines) {
  const std::vector<std::string_view>& words = lines.words();
  return std::ranges::count_if(words, is_number) >= 2 || (words.size() == 3 && is_number(words[2]));
}

Statement read_coo(const File& file, const ProblemOptions& options) {
  Lines lines(file, "#", may_be_term);
  std::vector<Entry> entries;
  std::size_t size = 0;
  for (bool more = lines.start(); more; more = lines.next()) {
    entries.push_back(lines.entry({0, UINT32_MAX}));
    size = std::max<std::size_t>({size, entries.back().i + 1, entries.back().j + 1});
  }
  Annotations notes = read_annotations(lines, false);
  if (entries.empty() && !notes.terms) file.fail("the file has no terms");
  if (notes.terms && *notes.terms != entries.size()) {
    file.fail_at(notes.terms_line, "the header promises {} terms, but the file has {}", *notes.terms, entries.size());
  }
  const std::string vartype = lower_case(options.vartype);
  if (!vartype.empty() && vartype != "binary" && vartype != "spin") fail("the vartype must be binary or spin");
  if (vartype.empty() && !notes.vartype) {
    file.fail(
        "the file does not say whether its variables are binary or spins, so give `vartype`, or start it with `# "
        "vartype=BINARY` or `# vartype=SPIN`");
  }
  const Domain asked = vartype == "spin" ? Domain::spin : Domain::binary;
  const Domain domain = notes.vartype.value_or(asked);
  if (!vartype.empty() && domain != asked) file.fail("the vartype in its header is not {}", vartype);
  if (notes.units.groups.empty() && size > 10'000 + 10 * entries.size()) {
    return with_scattered_labels(file, std::move(entries), domain, std::move(notes));
  }
  return annotated(file, size, std::move(entries), domain, std::move(notes));
}

struct Format {
  std::string_view name;
  Statement (*read)(const File&, const ProblemOptions&);
  std::string_view objective;
  std::string_view entries;
};

constexpr Format formats[] = {
    {"gset", read_gset, "the weight of the cut", "nodes count from 1"},
    {"biqmac", read_biqmac, "x'Qx", "an entry off the diagonal counts twice"},
    {"orlib", read_orlib, "x'Qx", "an entry off the diagonal counts twice"},
    {"coo", read_coo, "the sum of the terms", "each entry counts once, and `i i` is linear"},
    {"qbsolv", read_qbsolv, "the sum of the terms", "each entry counts once"},
    {"mtx", read_mtx, "x'Qx", "a symmetric file's entry off the diagonal counts twice"},
    {"matrix", read_matrix, "x'Qx", "each cell counts once"},
};

[[noreturn]] void ask_for_format(const File& file) {
  Lines lines(file, "#%c");
  lines.need("i j weight");
  const std::size_t words = lines.words().size();
  if (lines.words()[0] == "p") {
    lines.fail("{} starts a graph and not a problem; read it with `load_graph`", excerpt(lines.whole()));
  }
  std::string candidates = "matrix or wcnf";
  if (words == 1) candidates = "orlib or biqmac";
  if (words == 2) candidates = "gset or biqmac";
  if (words == 3) candidates = "coo or matrix";
  throw file.error(text("the file does not declare its format, so give `format`; it may be {}", candidates))
      .with_note(
          "gset maximises a cut; biqmac minimises and orlib maximises x'Qx, with entries off the diagonal "
          "counted twice; coo and qbsolv minimise, with each entry counted once; mtx and matrix minimise x'Qx");
}

std::string declared_format(const File& file) {
  if (is_npz(file) || extension_of(file.name) == "npz") return "npz";
  if (is_matrix_market(file)) return "mtx";
  if (is_npy(file)) file.fail("an npy file does not declare a problem, so give `format`; it may be matrix");
  Lines lines(file, "#%cC");
  if (lines.peek() && lines.words().size() > 1 && lines.words()[1] == "qubo") return "qbsolv";
  const auto names_vartype = [](const Lines::Comment& comment) { return !vartype_in(comment.text).empty(); };
  if (std::ranges::any_of(lines.comments(), names_vartype)) return "coo";
  if (const std::string_view stated = apparent_stated_format(file); !stated.empty()) return std::string(stated);
  ask_for_format(file);
}

LoadedProblem read_saved(const File& file, const ProblemOptions& options) {
  model::Network network = network_of(read_npz(file), file);
  if (options.maximize && *options.maximize != network.maximizes) {
    file.fail("a saved network keeps its own objective, so its direction cannot be chosen");
  }
  std::string convention = text("{} the objective of the saved network", network.maximizes ? "maximise" : "minimise");
  return {std::move(network), "npz", std::move(convention)};
}

LoadedProblem read_stated(const File& file, const StatedFormat& format, const ProblemOptions& options) {
  StatedProblem problem = format.read(file);
  if (problem.is_numbered && options.maximize == true) file.fail("a file of clauses has no objective to maximise");
  if (problem.doubtful_direction > 0 && !options.maximize) {
    problem.fail_at(problem.doubtful_direction, "this comment leaves the direction in doubt, so give `maximize`",
                    "PuLP 4 negates such an objective, which is then to be minimised, and earlier versions do not; "
                    "the file from `writeLP` leaves no doubt");
  }
  problem.maximize = options.maximize.value_or(problem.maximize);
  std::string convention = text("{} {}", problem.maximize ? "maximise" : "minimise", format.objective);
  const bool has_names = !problem.is_numbered;
  return {network_of(std::move(problem)), std::string(format.name), std::move(convention), has_names};
}

LoadedProblem problem_of(const File& file, const Format& format, Statement statement, bool maximize) {
  if (!statement.objective.is_finite()) file.fail("its weights add up to more than a number can hold");
  model::Network network = std::move(statement.units);
  network.name = "Problem";
  network.maximizes = maximize;
  const bool spins = statement.domain == Domain::spin;
  if (network.groups.empty()) {
    const auto size = static_cast<std::uint32_t>(statement.objective.linear.size());
    network.add_group({spins ? "s" : "x", model::Role::visible, statement.domain, {{size}}});
  }
  if (maximize) statement.objective.scale(-1);
  statement.objective.set_as_energy(network);
  return {std::move(network), std::string(format.name),
          text("{} {} over {}; {}{}", maximize ? "maximise" : "minimise", format.objective,
               spins ? "spins in {-1, +1}" : "x in {0, 1}", format.entries, statement.remark)};
}

}  // namespace

LoadedProblem read_problem(const File& file, const ProblemOptions& options) {
  std::string name = lower_case(options.format);
  if (name.empty()) name = declared_format(file);
  if (name == "qubo") name = "qbsolv";  // as `save` calls it
  const Format* format = std::ranges::find(formats, name, &Format::name);
  const StatedFormat* stated = find_stated_format(name);
  if (format == std::end(formats) && !stated && name != "npz") {
    fail(
        "{} is no format for a network; there are lp, mps, cnf, wcnf, opb, matrix, gset, biqmac, orlib, coo, qbsolv, "
        "mtx and npz",
        excerpt(name));
  }
  if (!options.vartype.empty() && name != "coo") fail("`vartype` is only for the format coo");
  if (options.instance && name != "orlib") fail("`instance` is only for the format orlib");
  if (name == "npz") return read_saved(file, options);
  if (stated) return read_stated(file, *stated, options);
  Statement statement = format->read(file, options);
  const bool maximize = options.maximize.value_or(statement.maximize);
  return problem_of(file, *format, std::move(statement), maximize);
}

}  // namespace nnp::io
