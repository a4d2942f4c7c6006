#pragma once

#include <span>
#include <string_view>

#include "runtime/io/file.h"

namespace nnp::fuzz {

// Code that takes untrusted bytes. It may throw an Error, and must do nothing worse.
struct Target {
  std::string_view name;  // also that of its folder in inputs/
  void (*read)(const io::File& file);
};

std::span<const Target> targets();

}  // namespace nnp::fuzz
