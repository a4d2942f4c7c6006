#pragma once

#include <span>
#include <string>

#include "runtime/io/data.h"
#include "runtime/io/tables/csv.h"

// Arrays and tables as delimited text.
namespace nnp::io {

inline constexpr std::size_t max_table_columns = 1'000'000;
// An array without elements. An empty file would not do, as that is more often a copy that failed.
inline constexpr std::string_view empty_array_csv = "# no rows\n";

// [rows, columns], without the header, nor the names of the rows if it has an empty corner above them.
Array read_csv_array(const File& file, const CsvOptions& options = {});

// Columns of numbers, or of text in which an empty string is unknown. Those in `text_columns` are always text.
Members read_csv_table(const File& file, const CsvOptions& options = {},
                       std::span<const std::string> text_columns = {});

}  // namespace nnp::io
