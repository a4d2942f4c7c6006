#include "compiler/diagnostics/error.h"

#include <fmt/format.h>

namespace nnp {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace nnp
