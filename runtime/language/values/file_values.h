#pragma once

#include "runtime/io/data.h"
#include "runtime/io/graphs/graphs.h"
#include "runtime/io/tables/csv.h"
#include "runtime/language/builtins/builtin.h"

// Between a script's values and what files hold.
namespace nnp::language {

// An empty string becomes `?` where `empty_is_unknown`.
Value value_of(io::Data data, bool empty_is_unknown = false);
// Nodes with labels make a record of `nodes` and `edges`, as a script would write that graph.
Value value_of(io::LoadedGraph graph);
// A name such as "a/b" becomes a record inside the record.
Record record_of(io::Members members);

// A `?` among strings becomes an empty string.
io::Data data_of(const Value& value);
io::Members members_of(const Record& record);

// Reads the file that the argument `file` names.
io::File file_of(const Call& call);
// Reads the arguments `header`, `separator`, `skip` and `footer`.
io::CsvOptions csv_options(const Call& call);

}  // namespace nnp::language
