#pragma once

#include <optional>
#include <span>

#include "compiler/kernel/builder.h"
#include "compiler/model/network.h"

namespace nnp::lower {

using Groups = std::vector<const model::Group*>;

// The groups whose role is, or is not, `hidden`.
Groups groups_of(const model::Network& network, bool hidden);
std::size_t count_units(const Groups& groups);
std::size_t count_rows(const Groups& groups);

// Reads features straight from the values of some groups' units. Rows and units count within those groups.
class RowFeatures {
 public:
  RowFeatures(kernel::Builder& builder, const Groups& groups);

  // As f64, from the values that start at `first`. Both indices are i64.
  kernel::Value read(const kernel::Buffer& values, kernel::Value first, kernel::Value row) const;

 private:
  struct Categories {
    kernel::Buffer unit;
    kernel::Buffer value;  // NaN for a row of another domain
  };

  std::optional<Categories> categories_;
};

}  // namespace nnp::lower
