#pragma once

#include <functional>
#include <optional>
#include <string>

#include "compiler/kernel/ir.h"

// The instructions that are not control, as C. A vector is an array, and `l` counts its lanes.
namespace nnp::source {

// As the preludes define it.
std::string type_name(kernel::Element element);

struct Access {
  std::uint32_t buffer = 0;
  std::string index;
  bool is_run = false;            // of a lane each, from that index on
  std::size_t aligned_bytes = 0;  // of the run, if it is loaded and is known to start at a multiple of its length
};
using ElementOf = std::function<std::string(const Access&)>;

class Operations {
 public:
  Operations(const kernel::Program& program, ElementOf element_of)
      : program_(program), element_of_(std::move(element_of)) {}

  // An expression for one lane of a value or a variable.
  std::string lane(kernel::ValueId id, const std::string& index = "l") const;
  // Empty for a value that `lane` spells out wherever it is used.
  std::string statement(kernel::ValueId id) const;
  // Does the assignment in each lane of the type.
  static std::string in_each_lane(kernel::Type type, const std::string& assignment);

 private:
  std::string declaration(kernel::ValueId id) const;
  std::string expression(const kernel::Instruction& instruction) const;
  std::string element(const kernel::Instruction& instruction, kernel::Type accessed) const;
  // The immediate of a constant.
  std::optional<std::uint64_t> bits_of(kernel::ValueId id) const;
  std::string bitcast(kernel::ValueId id) const;

  const kernel::Program& program_;
  ElementOf element_of_;
};

}  // namespace nnp::source
