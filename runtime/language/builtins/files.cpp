#include "compiler/model/builder.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/arrays/load.h"
#include "runtime/io/arrays/npy.h"
#include "runtime/io/graphs/graphs.h"
#include "runtime/io/networks/loaded_problem.h"
#include "runtime/io/networks/network_archive.h"
#include "runtime/io/tables/csv_writer.h"
#include "runtime/io/tables/tables.h"
#include "runtime/io/text.h"
#include "runtime/language/builtins/builtin.h"
#include "runtime/language/values/file_values.h"
#include "runtime/language/values/ratings_value.h"

namespace nnp::language {
namespace {

// In lower case; empty if it was left out.
std::string optional_word(const Call& call, std::string_view name) {
  return call.has(name) ? io::lower_case(call.string(name)) : "";
}

Value load(Call& call) {
  auto contents = io::read_arrays(file_of(call), optional_word(call, "format"), csv_options(call));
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

Value load_network(Call& call) {
  io::ProblemOptions options{.format = optional_word(call, "format"), .vartype = optional_word(call, "vartype")};
  if (call.has("maximize")) options.maximize = call.boolean("maximize");
  if (call.has("instance")) options.instance = call.count("instance", 1);
  io::LoadedProblem problem = io::read_problem(file_of(call), options);
  Record fields;
  fields.set("convention", std::move(problem.convention));
  return {std::make_shared<const model::Network>(std::move(problem.network)), std::move(fields)};
}

std::string encode_network(const NetworkPointer& network, std::string_view format) {
  if (format == "npz") return io::encode_npz(io::members_of(*network));
  const auto pairs = [&] { return model::as_pairs_if_possible(network, check_interrupt); };
  if (format == "coo") return io::encode_coo(*pairs());
  if (format == "qubo" || format == "qbsolv") return io::encode_qbsolv(*pairs());
  fail("a network is saved as .npz, .coo or .qubo; end the file's name in one of these, or pass `format`");
}

std::string encode_record(const Record& record, std::string_view format) {
  if (format == "npz") return io::encode_npz(members_of(record));
  if (format == "csv" || format == "tsv") return io::encode_csv(members_of(record), format == "csv" ? ',' : '\t');
  fail(
      "a record is saved as .npz, and a table also as .csv or .tsv; end the file's name in one of these, or pass "
      "`format`");
}

std::string encode_array(const io::Data& data, std::string_view format) {
  if (format == "npy") return io::encode_npy(data);
  if (format == "npz") return io::encode_npz({{"arr_0", data}});
  if (format == "csv" || format == "tsv") return io::encode_csv(data, format == "csv" ? ',' : '\t');
  if (format == "png" || format == "svg") fail("`image(x, file = ...)` saves an array as a picture");
  fail("an array is saved as .npy, .npz, .csv or .tsv; end the file's name in one of these, or pass `format`");
}

std::string encode(const Value& value, std::string_view format) {
  if (value.is(Value::Kind::network)) return encode_network(value.network(), format);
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
      "leaves out that many rows at the end, such as totals.",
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
     {"load_network(file, format = ..., maximize = ..., vartype = ..., instance = ...)",
      "A network that `save` wrote, or an optimisation problem. `format` is \"gset\", \"biqmac\", \"orlib\", \"coo\", "
      "\"qbsolv\" or \"mtx\", and is needed where the file does not declare it. Gset and OR-Library problems are "
      "maximised and the others minimised, unless `maximize` is given; the field `convention` says how the file was "
      "read. `vartype` is \"binary\" or \"spin\" for a COO file that does not say, and `instance` picks one of an "
      "OR-Library file's "
      "problems, from 1.",
      load_network},
     {"save(x, file, format = ...)",
      "Writes a value in the format that the file's name ends in: an array as .npy, .csv or .tsv; a record as .npz; a "
      "table or ratings also as .csv or .tsv; a graph as .txt; a network whole as .npz, or its energy as .coo or "
      ".qubo. A further .gz compresses it. The old file is replaced only once the new one is complete.",
      save, true}}};

}  // namespace nnp::language
