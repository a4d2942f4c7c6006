#include "compiler/diagnostics/errors.h"

#include <algorithm>

namespace nnp {

void throw_all(std::vector<Error> errors) {
  if (errors.empty()) return;
  Errors all(std::move(errors.front()));
  errors.erase(errors.begin());
  all.later = std::move(errors);
  throw std::move(all);
}

void sort_by_place(std::vector<Error>& errors) {
  std::ranges::stable_sort(errors, {}, [](const Error& error) { return error.span.begin; });
}

}  // namespace nnp
