#include "compiler/diagnostics/unicode.h"
#include "compiler/model/builder.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/alignments/fasta.h"
#include "runtime/io/arrays/load.h"
#include "runtime/io/arrays/npy.h"
#include "runtime/io/graphs/graphs.h"
#include "runtime/io/networks/loaded_problem.h"
#include "runtime/io/networks/network_archive.h"
#include "runtime/io/problems/lp.h"
#include "runtime/io/tables/csv_writer.h"
#include "runtime/io/tables/tables.h"
#include "runtime/io/text.h"
#include "runtime/language/builtins/builtin.h"
#include "runtime/language/values/file_values.h"
#include "runtime/language/values/json.h"
#include "runtime/language/values/ratings_value.h"
#include "runtime/language/values/stated_values.h"

namespace nnp::language {
namespace {

// In lower case; empty if it was left out.
std::string optional_word(const Call& call, std::string_view name) {
  return call.has(name) ? io::lower_case(call.string(name)) : "";
}

// Every line end becomes a line feed.
std::string read_text(const io::File& file) {
  std::string whole;
  std::size_t number = 1;
  for (std::string_view rest = io::text_of(file); !rest.empty(); ++number) {
    check_interrupt();
    const std::size_t size = rest.size();
    const std::string_view line = io::take_line(rest);
    const std::optional<std::string> spelled = composed(line);
    if (!spelled) file.fail_at(number, "this is not UTF-8 text");
    whole += *spelled;
    if (line.size() < size) whole += '\n';
  }
  return whole;
}

Value load(Call& call) {
  const io::File file = file_of(call);
  std::string format = optional_word(call, "format");
  if (format.empty() && io::extension_of(file.name) == "json") format = "json";
  // Options for CSV are refused below.
  if (format == "json" && csv_options(call) == io::CsvOptions()) return read_json(file);
  if (format == "text" && csv_options(call) == io::CsvOptions()) return read_text(file);
  auto contents = io::read_arrays(file, format, csv_options(call));
  if (auto* members = std::get_if<io::Members>(&contents)) return record_of(std::move(*members));
  return value_of(std::get<io::Data>(std::move(contents)));
}

Value load_table(Call& call) {
  const io::File file = file_of(call);
  std::vector<std::string> text_columns;
  if (call.has("text")) {
    call.about("text", [&](const Value& names) {
      for (const Value& name : to_list(names).items) text_columns.push_back(name.string());
    });
  }
  const io::CsvOptions options = csv_options(call);
  if (io::is_npz(file) && (call.has("text") || options != io::CsvOptions())) {
    file.fail("the options are for CSV files, and this one is npz");
  }
  Record table;
  for (io::Member& column : io::is_npz(file) ? io::read_npz(file) : io::read_csv_table(file, options, text_columns)) {
    table.fields.emplace_back(std::move(column.name), value_of(std::move(column.data), true));
  }
  return table;
}

Value load_graph(Call& call) { return value_of(io::read_graph(file_of(call), optional_word(call, "format"))); }

// A name, or the letters as one string or as an array.
std::string alphabet_of(const Value& alphabet) {
  if (alphabet.is(Value::Kind::string)) return io::letters_of(alphabet.string());
  std::string letters;
  for (const Value& letter : to_list(alphabet).items) {
    if (letter.string().size() != 1) fail("{} is not one letter of an alphabet", io::excerpt(letter.string()));
    letters += letter.string();
  }
  return io::letters_of(letters);
}

Value load_alignment(Call& call) {
  io::AlignmentOptions options{.format = optional_word(call, "format")};
  if (call.has("alphabet")) options.alphabet = call.about("alphabet", alphabet_of);
  auto [rows, names, alphabet] = io::read_alignment(file_of(call), options);
  io::Texts letters{{alphabet.size()}};
  for (const char letter : alphabet) letters.items.emplace_back(1, letter);
  const Shape sequences{names.size()};
  return record_of(
      {{"rows", std::move(rows)}, {"names", io::Texts{sequences, std::move(names)}}, {"alphabet", std::move(letters)}});
}

std::string encode_alignment(const Value& value) {
  const auto field = [&](std::string_view name) {
    return value.is(Value::Kind::record) ? value.record().find(name) : nullptr;
  };
  if (!field("rows") || !field("alphabet"))
    fail("FASTA holds a record of `rows`, `alphabet` and perhaps `names`, as `load_alignment` gives");
  io::Alignment alignment{.rows = field("rows")->array(), .alphabet = alphabet_of(*field("alphabet"))};
  if (const Value* names = field("names")) {
    for (const Value& name : to_list(*names).items) alignment.names.push_back(name.string());
  }
  return io::encode_fasta(alignment);
}

Value load_network(Call& call) {
  io::ProblemOptions options{.format = optional_word(call, "format"), .vartype = optional_word(call, "vartype")};
  if (call.has("maximize")) options.maximize = call.boolean("maximize");
  if (call.has("instance")) options.instance = call.count("instance", 1);
  io::LoadedProblem problem = io::read_problem(file_of(call), options);
  Record fields;
  fields.set("convention", std::move(problem.convention));
  return {std::make_shared<const model::Network>(std::move(problem.network)), std::move(fields)};
}

Value network_from_tables(Call& call) {
  io::StatedProblem problem;
  call.about("variables", [&](const Value& table) { read_variables(table.record(), problem); });
  if (call.has("constraints")) {
    call.about("constraints", [&](const Value& table) { read_constraints(table.record(), problem); });
  }
  call.about("terms", [&](const Value& table) { read_terms(table.record(), problem); });
  return io::network_of(std::move(problem));
}

Value network_from_edges(Call& call) {
  const Array biases = call.array("biases");
  const Array edges = call.array("edges");
  const Array weights = call.array("weights");
  if (biases.rank() != 1 || biases.size() == 0)
    call.fail_at("biases", "`biases` is a vector with a number for each unit");
  if (weights.rank() != 1) call.fail_at("weights", "`weights` is a vector with a number for each edge");
  if (edges.shape() != Shape{weights.size(), 2} && edges.size() + weights.size() > 0) {
    call.fail_at("edges", "`edges` has two positions for each weight, so its shape must be [{}, 2], but it is {}",
                 weights.size(), shape_text(edges.shape()));
  }
  const auto units = static_cast<std::uint32_t>(biases.size());
  const bool is_spin = call.choice("domain", {"spin", "binary"}) == 0;
  model::NetworkBuilder builder("Edges", check_interrupt);
  builder.add_group(
      {.name = "x", .domain = is_spin ? model::Domain::spin : model::Domain::binary, .dimensions = {{units}}});
  for (model::Row row = 0; row < units; ++row) builder.add_bias(row, biases[row]);
  for (std::size_t edge = 0; edge < weights.size(); ++edge) {
    const double from = edges[2 * edge];
    const double to = edges[2 * edge + 1];
    const auto is_unit = [&](double end) { return 0 <= end && end < units && end == static_cast<model::Row>(end); };
    if (!is_unit(from) || !is_unit(to) || from == to) {
      call.fail_at("edges", "edge {} must join two different positions from 0 to {}, but it is [{}, {}]", edge,
                   units - 1, number_text(from), number_text(to));
    }
    builder.add_edge(static_cast<model::Row>(from), static_cast<model::Row>(to), weights[edge]);
  }
  return builder.finish();
}

std::string encode_network(const NetworkPointer& network, std::string_view format) {
  if (format == "npz") return io::encode_npz(io::members_of(*network));
  const auto pairs = [&] { return model::as_pairs_if_possible(network, check_interrupt); };
  if (format == "coo") return io::encode_coo(*pairs());
  if (format == "qubo" || format == "qbsolv") return io::encode_qbsolv(*pairs());
  if (format == "lp") return io::encode_lp(*network);
  fail("a network is saved as .npz, .lp, .coo or .qubo; end the file's name in one of these, or pass `format`");
}

std::string encode_record(const Record& record, std::string_view format) {
  if (format == "npz") return io::encode_npz(members_of(record));
  if (format == "csv" || format == "tsv") return io::encode_csv(members_of(record), format == "csv" ? ',' : '\t');
  fail(
      "a record is saved as .npz or .json, and a table also as .csv or .tsv; end the file's name in one of these, or "
      "pass "
      "`format`");
}

std::string encode_array(const io::Data& data, std::string_view format) {
  if (format == "npy") return io::encode_npy(data);
  if (format == "npz") return io::encode_npz({{"arr_0", data}});
  if (format == "csv" || format == "tsv") return io::encode_csv(data, format == "csv" ? ',' : '\t');
  if (format == "png" || format == "svg") fail("`image(x, file = ...)` saves an array as a picture");
  fail("an array is saved as .npy, .npz, .json, .csv or .tsv; end the file's name in one of these, or pass `format`");
}

std::string encode(const Value& value, std::string_view format) {
  if (value.is(Value::Kind::network)) return encode_network(value.network(), format);
  if (format == "json") return encode_json(value);
  if (io::names_fasta(format)) return encode_alignment(value);
  if (value.is(Value::Kind::string) && (format == "text" || format == "txt")) return value.string();
  if (value.is(Value::Kind::record)) return encode_record(value.record(), format);
  if (const auto* ratings = value.as<RatingsValue>()) return encode_record(ratings->table(), format);
  if (value.is(Value::Kind::graph)) {
    if (format == "gset" || format == "txt") return io::encode_gset(value.graph());
    fail("a graph is saved in Gset's format; end the file's name in .txt, or pass `format = \"gset\"`");
  }
  if (value.is(Value::Kind::object) && shape_of(value).empty()) {
    fail("cannot save {} whole; save a record of the fields that you need", value.description());
  }
  return encode_array(data_of(value), format);
}

Value save(Call& call) {
  const std::string path = call.string("file");
  const std::string format = call.has("format") ? optional_word(call, "format") : io::extension_of(path);
  io::write_file(path, encode(call.value("x"), format));
  return {};
}

}  // namespace

extern const Topic files_topic{
    "Files",
    {{"load(file, format = ..., header = ..., separator = ..., skip = ..., footer = ...)",
      "The array in a CSV, npy, IDX, PNG, PBM, PGM or Matrix Market file, the distances in a TSPLIB file, or a record "
      "of the arrays in an npz file. Any file may be gzipped. CSV gives [rows, columns] without the header and the "
      "names of rows, with `?` for empty cells and NA. A picture gives its ink, from 0 for white to 1 for black. "
      "`header`, `separator` and `skip` (lines above the table) are worked out from the file unless given. `footer` "
      "leaves out that many rows at the end, such as totals. A .json file, or any with `format = \"json\"`, gives its "
      "value, and `format = \"text\"` gives the whole file as a string.",
      load},
     {"load_table(file, header = ..., separator = ..., skip = ..., footer = ..., text = ...)",
      "A table from a CSV file: a record with a column of numbers or of strings for each name in the header. Without "
      "a header the columns are `column0`, `column1` and so on. Empty cells and NA are `?`. `text` names columns to "
      "keep as they are written.",
      load_table},
     {"load_graph(file, format = ...)",
      "The graph in a Gset, DIMACS, Matrix Market or TSPLIB file, with its nodes counted from 0, or in a bare list of "
      "edges, whose nodes keep their labels. The file's first lines say which it is, unless `format` is \"gset\", "
      "\"dimacs\", \"mtx\", \"tsplib\" or \"edges\".",
      load_graph},
     {"load_alignment(file, alphabet = ..., format = ...)",
      "The aligned sequences in a FASTA, A2M or A3M file, as a record of `rows`, `names` and `alphabet`. Each value in "
      "`rows` is the place of a letter in `alphabet`, where the gap is 0. The letters say whether they are "
      "\"protein\", \"rna\" or \"dna\", unless `alphabet` names one of those or lists its own letters. The "
      "insertions of A2M and A3M are left out.",
      load_alignment},
     {"load_network(file, format = ..., maximize = ..., vartype = ..., instance = ...)",
      "A network that `save` wrote, or an optimisation problem. `format` is \"lp\", \"mps\", \"cnf\", \"wcnf\", "
      "\"opb\", \"matrix\", \"gset\", \"biqmac\", \"orlib\", \"coo\", "
      "\"qbsolv\" or \"mtx\", and is needed where the file does not declare it. Each variable of an LP, MPS or OPB "
      "file becomes a unit of its name. The direction is the file's or its format's, "
      "unless `maximize` is given; the field `convention` says how the file was "
      "read. `vartype` is \"binary\" or \"spin\" for a COO file that does not say, and `instance` picks one of an "
      "OR-Library file's "
      "problems, from 1.",
      load_network},
     {"network_from_tables(variables, terms, constraints = ...)",
      "The network that minimises a polynomial which another program gives as tables. `variables` has `name`, `kind` "
      "(\"binary\", \"spin\", \"integer\" or \"real\") and perhaps `low` and `high`, and is read as an LP file's are. "
      "`terms` has `coefficient`, `degree`, `sum` (0 or left out for the objective, and from 1 for the constraints), "
      "and "
      "in `factors` the positions of all terms' variables in turn. `constraints` has `name`, and `low` or `high`; one "
      "with a "
      "finite `weight` may be broken, for that times the distance to the power `exponent`, which is 0, 1 or 2. "
      "Variables with a number of `cases` in place of `kind` are categorical, and the factors then count all cases in "
      "turn.",
      network_from_tables},
     {"network_from_edges(biases, edges, weights, domain = \"spin\")",
      "A network with one group `x`, from arrays. Each row of `edges` has the positions of two units, and the weight "
      "in "
      "the same place of `weights` joins them. Repeated edges add up. `domain` is \"spin\" or \"binary\". This is "
      "quicker than a `<->` for each of many edges.",
      network_from_edges},
     {"save(x, file, format = ...)",
      "Writes a value in the format that the file's name ends in: an array as .npy, .csv or .tsv; a record as .npz; a "
      "table or ratings also as .csv or .tsv; a graph as .txt; an alignment as .fasta; a network whole as .npz, as a "
      "problem in .lp, or its energy as .coo or .qubo; numbers, strings, arrays and records as .json; a string as "
      ".txt. A further .gz compresses it. The old "
      "file is replaced only once the new one is complete.",
      save, true}}};

}  // namespace nnp::language
