#include "compiler/diagnostics/render.h"
#include "compiler/syntax/ast.h"
#include "runtime/language/evaluate/library.h"
#include "runtime/language/values/function.h"
#include "runtime/language/values/view.h"
#include "tools/libnnp/boundary.h"
#include "tools/nnp/entries.h"

using namespace nnp;

namespace {

std::vector<std::string> parameter_texts(const language::Function& function) {
  std::vector<std::string> texts;
  if (function.builtin) {
    for (const language::Parameter& parameter : function.parameters) {
      const std::string_view usual = parameter.default_text.empty() ? "..." : parameter.default_text;
      texts.push_back(parameter.is_optional ? text("{} = {}", parameter.name, usual) : std::string(parameter.name));
    }
    if (!function.rest_position) return texts;
    const std::string_view signature = function.builtin->signature;
    std::size_t end = signature.find("...");
    while (signature[end - 1] == ' ') end = signature.find("...", end + 1);
    const std::size_t begin = signature.find_last_of("( ", end) + 1;
    texts.emplace(texts.begin() + static_cast<std::ptrdiff_t>(*function.rest_position),
                  signature.substr(begin, end + 3 - begin));
    return texts;
  }
  for (const syntax::Parameter& parameter : function.definition->parameters) {
    texts.push_back(parameter.word.name.text());
    if (!parameter.is_optional) continue;
    texts.back() += text(" = {}", parameter.default_value ? text_of(parameter.default_value->span) : "...");
  }
  return texts;
}

}  // namespace

nnp_value* nnp_is_whole(const char* text, size_t size) {
  return libnnp::attempt_value([&] { return tool::entries_of({text, size}).is_whole; });
}

nnp_value* nnp_view(const nnp_value* value) {
  return libnnp::attempt_value([&] { return language::view_of(value->value); });
}

nnp_value* nnp_signature(const nnp_value* function) {
  return libnnp::attempt_value([&] {
    const language::Function& callee = function->value.function();
    return language::Record{{{"name", callee.name},
                             {"help", callee.builtin ? std::string(callee.builtin->doc) : document(callee).text},
                             {"parameters", libnnp::list_of(parameter_texts(callee))}}};
  });
}
