#pragma once

#include <optional>
#include <string>

#include "compiler/model/network.h"
#include "runtime/io/lines.h"

// What COO and qbsolv files say in comments, as the formats have no place for it.
namespace nnp::io {

struct Annotations {
  std::optional<model::Domain> vartype;
  double offset = 0;
  std::optional<double> scale;  // of the offset and the terms
  bool negated = false;         // the file lists the negation of an objective that was maximised
  std::optional<double> terms;  // so that a COO file that is cut off is noticed
  std::size_t terms_line = 0;
  model::Network units;  // only groups; none if the file does not name its units
};

// From the comments that `lines` has passed. Other comments mean nothing, nor does a scale unless `has_scale`.
Annotations read_annotations(const Lines& lines, bool has_scale);

// The word after `vartype=` or `vartype:`, which dimod looks for anywhere in a comment. In lower case, or empty.
std::string vartype_in(std::string_view comment);

// A comment for each unit, such as `# unit 3 visible binary work["Ana",3]`.
std::string unit_comments(const model::Network& network, char comment_mark);

}  // namespace nnp::io
