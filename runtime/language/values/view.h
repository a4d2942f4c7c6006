#pragma once

#include "runtime/language/values/display.h"

namespace nnp::language {

// A view is what a notebook shows: a record of strings, named by their media types. It always has "text/plain".
// A value's has "text/html" too, if that says more than the text does.
Record view_of(const Value& value, const DisplayOptions& options = {.width = output_width(false)});

}  // namespace nnp::language
