#pragma once

#include <string>

#include "runtime/script/session.h"

namespace nnp::tool {

// How a name is called and what it does, wrapped to the width. Fails for an unknown name.
std::string help_on(script::Session& session, const std::string& name, std::size_t width);

// The library's names, topic by topic.
std::string library_overview(const script::Session& session, std::size_t width);

// The whole library in Markdown: this is docs/library.md.
std::string library_page(const script::Session& session);

}  // namespace nnp::tool
