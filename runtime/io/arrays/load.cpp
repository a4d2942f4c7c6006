#include "runtime/io/arrays/load.h"

#include <algorithm>
#include <array>

#include "runtime/io/arrays/images.h"
#include "runtime/io/arrays/matrix_market.h"
#include "runtime/io/arrays/npy.h"
#include "runtime/io/graphs/tsplib.h"
#include "runtime/io/tables/tables.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

std::string apparent_format(const File& file) {
  if (is_npy(file)) return "npy";
  if (is_npz(file)) return "npz";
  if (is_png(file)) return "png";
  if (is_idx(file)) return "idx";
  // The extension decides for text that starts like another format, and gets a damaged file the right message.
  std::string extension = extension_of(file.name);
  if (extension == "csv" || extension == "tsv") return "csv";
  if (is_netpbm(file) || extension == "pgm") return "pbm";
  if (std::ranges::count(std::array{"npy", "npz", "png", "pbm", "mtx"}, extension) > 0) return extension;
  if (file.bytes.find('\0') != std::string::npos) {
    file.fail("this is neither UTF-8 text nor an npy, npz, IDX, PNG, PBM or PGM file");
  }
  if (is_matrix_market(file)) return "mtx";
  return extension == "tsp" || is_tsplib(file) ? "tsplib" : "csv";
}

}  // namespace

std::variant<Data, Members> read_arrays(const File& file, std::string_view format, const CsvOptions& options) {
  if (format.empty()) return read_arrays(file, apparent_format(file), options);
  if (format == "csv" || format == "tsv") return read_csv_array(file, options);
  if (options != CsvOptions()) {
    file.fail("`header`, `separator`, `skip` and `footer` are for CSV files, and this one is {}", format);
  }
  if (format == "npy") return read_npy(file);
  if (format == "npz") return read_npz(file);
  if (format == "idx") return read_idx(file);
  if (format == "png") return read_png(file);
  if (format == "pbm") return read_netpbm(file);
  if (format == "mtx") return read_dense_matrix(file);
  if (format == "tsplib") return read_tsplib(file);
  fail("{} is no format for an array; there are csv, npy, npz, idx, png, pbm, mtx, tsplib, json and text",
       excerpt(format));
}

}  // namespace nnp::io
