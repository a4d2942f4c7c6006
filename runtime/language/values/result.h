#pragma once

#include <array>
#include <vector>

#include "runtime/language/builtins/builtin.h"

namespace nnp::language {

// What `run`, `sample` and their like give. Fields that take work are computed when first asked for.
class Result : public Object {
 public:
  // `chains` is [chains, records, units]. `extra` adds fields, such as `periods`, or gives `energies` or
  // `feasible` where the caller has them already.
  Result(NetworkPointer network, Array chains, const Context& context, Record extra = {});
  // The chains lie along `axes` and then one more: the networks of a batch if there is one, and the rungs of a ladder.
  Result(std::vector<NetworkPointer> networks, bool is_batch, Shape axes, Array chains, const Context& context,
         Record extra);

  std::string description() const override { return "a result"; }
  std::vector<std::string> field_names() const override;
  std::optional<Value> field(std::string_view name) const override;
  std::string to_text() const override;

  // From now on any field but `best` and `feasible` is that error.
  void withhold(Error reason) { withheld_ = std::move(reason); }

  const NetworkPointer& network() const { return networks_.front(); }
  Array states() const;  // [rows, units]
  // A schedule cannot record a number under such a name.
  static bool has_own_field(std::string_view name);
  static constexpr std::array<std::string_view, 2> fields_of_exchange{"swap_rates", "round_trips"};

 private:
  void assess() const;
  const Array& energies() const;
  const Array& feasible() const;
  Value best() const;

  Array states_of(std::size_t network) const;

  std::vector<NetworkPointer> networks_;
  bool is_batch_ = false;
  Shape axes_;
  std::optional<Error> withheld_;
  Array chains_;
  Context context_;
  mutable Record fields_;
};

// With its first axis split into those axes and one more.
Array along_axes(Shape axes, const Array& rows);

}  // namespace nnp::language
