#pragma once

#include <string>
#include <vector>

#include "runtime/language/session.h"

namespace nnp::tool {

// The longer words of the language itself.
extern const std::vector<std::string> keywords;

// The columns that standard output has.
std::size_t output_width();

// How a name is called and what it does. Fails for an unknown name.
std::string help_on(language::Session& session, const std::string& name, std::size_t width = output_width());

// The library's names, topic by topic.
std::string library_overview(const language::Session& session);

}  // namespace nnp::tool
