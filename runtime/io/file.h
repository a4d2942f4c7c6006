#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/diagnostics/error.h"

namespace nnp::io {

using Warn = std::function<void(const std::string& message)>;

// What every reader takes: the contents, unpacked, and the name that its errors give.
struct File {
  std::string name;
  std::string bytes;
  // Is told of each line that is taken for a title. Without it, a title is an error.
  Warn warn;

  template <typename... Arguments>
  [[noreturn]] void fail(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) const {
    throw error(format_arguments(pattern.str, fmt::make_format_args(arguments...)));
  }

  template <typename... Arguments>
  [[noreturn]] void fail_at(std::size_t line, fmt::format_string<Arguments...> pattern,
                            Arguments&&... arguments) const {
    throw error_at(line, format_arguments(pattern.str, fmt::make_format_args(arguments...)));
  }

  Error error(const std::string& message) const;
  Error error_at(std::size_t line, const std::string& message) const;

  // A warning, if anything listens.
  void mention(std::size_t line, const std::string& message) const;
  void leave_out_title(std::size_t line, std::string_view title) const;

  // element_count, with this file's name on its refusal.
  std::size_t claimed_elements(const std::vector<std::size_t>& shape) const;
  // Refuses `unpacked` bytes from `packed` ones where that is past the limit on expansion.
  void check_expansion(double unpacked, double packed) const;
};

// Whether a file of `packed` bytes may stand for so many more.
bool within_expansion_limit(double unpacked, double packed);

// Unpacks the file if it is gzipped.
File read_file(const std::string& path, Warn warn = {});

// Whatever goes wrong, the path holds either its old contents or all of the new. A path that ends in .gz is gzipped.
void write_file(const std::string& path, std::string_view bytes);
// The same, but by this process even when it is not the first of several ranks.
void write_local_file(const std::string& path, std::string_view bytes);

// In lower case, without the dot, and before any .gz.
std::string extension_of(const std::string& path);

}  // namespace nnp::io
