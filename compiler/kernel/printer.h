#pragma once

#include <string>

#include "compiler/kernel/ir.h"

namespace nnp::kernel {

// As `f32`.
const char* name_of(Element element);

// As `%7: f32x8 = add %5, %6`.
std::string print_instruction(const Program& program, ValueId id);

// The buffers, then the instructions indented by region.
std::string print(const Program& program);

}  // namespace nnp::kernel
