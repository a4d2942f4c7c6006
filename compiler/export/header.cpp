#include "compiler/export/header.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "compiler/diagnostics/error.h"

namespace nnp::exporter {
namespace {

constexpr std::size_t line_width = 100;

constexpr const char* promises =
    "Threads may call these functions at once, each with a workspace of its own. Arrays are row-major, and those of "
    "one call must not overlap.";

bool is_letter(char c) { return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z'); }
bool is_word_character(char c) { return is_letter(c) || ('0' <= c && c <= '9') || c == '_'; }

// Each byte that C99 would not take becomes _xHH.
std::string identifier(std::string_view name) {
  std::string spelled;
  for (const char c : name) spelled += is_word_character(c) ? std::string{c} : text("_x{:02X}", std::uint8_t(c));
  return spelled;
}

// Nothing in it can close the comment, open another or make a trigraph.
std::string comment_text(std::string_view words) {
  std::string safe;
  for (const char c : words) {
    const std::string pair{safe.empty() ? ' ' : safe.back(), c};
    if (pair == "*/" || pair == "/*" || pair == "??") safe += ' ';
    safe += static_cast<std::uint8_t>(c) < ' ' ? ' ' : c;
  }
  return safe;
}

// Lines of a block comment. Those after the first are indented as far as the lead.
std::string paragraph(const std::string& words, const std::string& lead = "") {
  std::string lines;
  std::string line = " *" + lead;
  std::istringstream stream(comment_text(words));
  for (std::string word; stream >> word; line += " " + word) {
    if (line.size() + word.size() < line_width || line.size() == 2 + lead.size()) continue;
    lines += line + "\n";
    line = " *" + std::string(lead.size(), ' ');
  }
  return lines + line + "\n";
}

class HeaderWriter {
 public:
  explicit HeaderWriter(const std::string& name) : name_(name), prefix_(name + "_") {
    std::ranges::transform(prefix_, prefix_.begin(), [](char c) { return is_letter(c) ? c & ~0x20 : c; });
  }

  std::string write(const Interface& interface, const std::vector<std::string>& origin) {
    std::string header = text("{} Compile again instead of editing it.\n *\n", header_mark);
    for (const std::string& words : origin) header += paragraph(words);
    header += text(" *\n{} */\n#ifndef NNP_KERNEL_{}\n#define NNP_KERNEL_{}\n\n", paragraph(promises), name_, name_);
    if (std::ranges::find(interface.constants, "NAN", &Constant::value) != interface.constants.end()) {
      header += "#if __STDC_HOSTED__\n#include <math.h>\n#elif !defined(NAN)\n#define NAN (0.0 / 0.0)\n#endif\n";
    }
    header += "#include <stddef.h>\n#include <stdint.h>\n\n";
    for (const Constant& constant : interface.constants) header += definition(constant);
    header += "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n";
    for (const Routine& routine : interface.routines) header += declaration(routine);
    return header + "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
  }

 private:
  std::string definition(const Constant& constant) {
    std::string macro = prefix_ + identifier(constant.name);
    while (!macros_.insert(macro).second) macro += '_';
    const std::string comment = constant.doc.empty() ? "" : text(" /* {} */", comment_text(constant.doc));
    return text("#define {} {}{}\n", macro, constant.value, comment);
  }

  std::string declaration(const Routine& routine) const {
    std::string comment = paragraph(with_prefix(routine.doc));
    comment[0] = '/';
    for (const Parameter& parameter : routine.all_parameters())
      comment += paragraph(with_prefix(parameter.doc), text("   {:<10}", parameter.name));
    return text("\n{} */\n{};\n", comment, signature_of(routine, name_));
  }

  std::string with_prefix(std::string_view doc) const {
    std::string expanded;
    for (const char c : doc) expanded += c == '$' ? prefix_ : std::string{c};
    return expanded;
  }

  std::string name_;
  std::string prefix_;
  std::set<std::string> macros_;
};

}  // namespace

std::string input_type(kernel::Element value) { return "const " + output_type(value); }
std::string output_type(kernel::Element value) { return is_float(value) ? "double *" : "int8_t *"; }

bool is_c_identifier(std::string_view name) {
  return !name.empty() && is_letter(name.front()) && std::ranges::all_of(name, is_word_character);
}

std::string signature_of(const Routine& routine, const std::string& prefix) {
  std::string list;
  for (const Parameter& parameter : routine.all_parameters())
    list += (list.empty() ? "" : ", ") + parameter.type + parameter.name;
  return text("{} {}_{}({})", routine.result_type, prefix, routine.name, list);
}

std::string write_header(const Interface& interface, const std::string& name, const std::vector<std::string>& origin) {
  return HeaderWriter(name).write(interface, origin);
}

}  // namespace nnp::exporter
