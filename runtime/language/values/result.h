#pragma once

#include <vector>

#include "runtime/language/builtins/builtin.h"

namespace nnp::language {

// What `run`, `sample` and their like give. Fields that take work are computed when first asked for.
class Result : public Object {
 public:
  // `chains` is [chains, records, units]. `extra` adds fields, such as `periods`, or gives `energies` or
  // `feasible` where the caller has them already.
  Result(NetworkPointer network, Array chains, const Context& context, Record extra = {});

  std::string description() const override { return "a result"; }
  std::vector<std::string> field_names() const override;
  std::optional<Value> field(std::string_view name) const override;
  std::string to_text() const override;

  const NetworkPointer& network() const { return network_; }
  Array states() const;  // [rows, units]
  // A schedule cannot record a number under such a name.
  static bool has_own_field(std::string_view name);

 private:
  void assess() const;
  const Array& energies() const;
  const Array& feasible() const;
  Value best() const;

  NetworkPointer network_;
  Array chains_;
  Context context_;
  mutable Record fields_;
};

}  // namespace nnp::language
