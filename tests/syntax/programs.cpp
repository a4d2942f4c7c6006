#include "tests/syntax/programs.h"

#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

namespace nnp::test {
namespace {

// Expands a grammar whose alternatives are words between spaces. A word in capitals is a rule, `~` is where the line
// may be broken, and `$` ends a statement. The first alternative of each rule is one that comes to an end.
const std::map<std::string, std::vector<std::string>> grammar{
    {"SCRIPT", {"TOP $ TOP $ TOP $ TOP", "TOP $ TOP $ TOP $"}},
    {"TOP",
     {"PLAIN", "PLAIN", "param NAME = ~ VALUE", "use \"a#b.nnp\"", "fn f ( PARAMETERS ) BODY", "network N { NETWORK }",
      "network N ( PARAMETERS ) { $ NETWORK $ NETWORK $ }", "schedule S { $ STEP $ STEP $ }"}},
    {"PLAIN",
     {"f ( )", "let PATTERN = ~ VALUE", "x [ ~ SUBSCRIPT ] . a += ~ VALUE", "NAME = ~ EXPR CLAUSE",
      "f ( ~ ARGUMENTS ~ )", "if EXPR BLOCK", "if EXPR BLOCK ~ else if EXPR BLOCK ~ else ~ BLOCK",
      "while EXPR { PLAIN $ break }", "for PATTERN in ~ EXPR { $ continue if EXPR $ PLAIN $ }"}},
    {"BLOCK", {"{ }", "{ PLAIN }", "{ $ PLAIN $ PLAIN $ }", "{ $ }"}},
    {"BODY", {"= 1", "= ~ VALUE", "{ $ PLAIN $ return VALUE $ }", "{ return }"}},
    {"PARAMETERS", {"", "a", "~ a , ~ b = ~ VALUE , ~ c = ... ~"}},
    {"PATTERN", {"NAME", "( NAME , ~ PATTERN )"}},
    {"CLAUSE", {"if x", "for PATTERN in EXPR", "for x in EXPR if EXPR"}},
    {"NETWORK",
     {"UNITS", "UNITS $ UNITS $ UNITS", "x , ~ NAME <-> ~ EXPR = ~ VALUE", "x -> EXPR CLAUSE", "x -| EXPR",
      "minimize VALUE", "require NAME : ~ EXPR CLAUSE", "prefer EXPR penalty EXPR", "if x { $ UNITS $ } $ UNITS"}},
    {"UNITS",
     {"input a : binary", "visible NAME [ ~ EXPR , 2 ] , ~ b : ~ spin bias EXPR", "hidden at : integer ( VALUE )",
      "output größe : binary threshold EXPR"}},
    {"STEP",
     {"record", "record NAME = ~ VALUE", "update x , ~ hidden by gibbs at EXPR randomly", "update ( x ) by threshold",
      "repeat ( x ) { STEP } CLAUSE", "until stable { $ STEP $ }", "exchange"}},
    {"VALUE",
     {"ATOM", "EXPR", "EXPR", "if EXPR { ~ VALUE ~ } else if x { VALUE } ~ else { VALUE }", "fn ( PARAMETERS ) BODY"}},
    {"EXPR",
     {"ATOM", "ATOM", "EXPR OPERATOR ~ EXPR", "EXPR OPERATOR ~ EXPR", "- EXPR", "+ ATOM", "not EXPR", "( ~ VALUE ~ )",
      "( VALUE , ~ VALUE )", "[ ]", "[ ~ VALUE , ~ VALUE , ~ ]", "[ VALUE ~ for x in EXPR ~ if EXPR ]", "( { } )",
      "( { ~ a : ~ VALUE , \"b\" : VALUE , ~ in : 1 ~ } )", "f ( ARGUMENTS )", "x [ SUBSCRIPT , ~ SUBSCRIPT ] . record",
      "[ [ 1 , -2 ] , ~ [ ? , ATOM ] ]",
      "[ 1 , 2 , -3 , 4 , ~ 5 , 6 , 7 , 8 , 9 , ~ .1 , 2 , 3 , 4 , 5 , 6 , 7 , 8 ~ ]"}},
    {"ARGUMENTS", {"", "VALUE", "VALUE , ~ maximize = ~ VALUE ,", "EXPR ~ for x in EXPR"}},
    {"SUBSCRIPT", {":", "EXPR", "EXPR : EXPR", ": : - 1", "EXPR :"}},
    {"OPERATOR", {"+", "-", "*", "/", "//", "%", "@", "**", "..", "..", "==", "!=", "<", "<=", ">", "in", "and", "or"}},
    {"ATOM", {"NAME", "NAME", "1_000", ".5", "1.50e-3", "?", "true", "\"#{x[\"#\"]:>3}{{\\\"😀\""}},
    {"NAME", {"x", "温度", "e\u0301", "_long_name", "bias"}},
};

class ProgramWriter {
 public:
  ProgramWriter(unsigned seed, unsigned spacing_seed, bool has_comments)
      : choices_(seed), spacing_(spacing_seed), has_comments_(has_comments) {}

  void expand(const std::string& rule, int depth) {
    const std::vector<std::string>& alternatives = grammar.at(rule);
    const bool must_end = depth > 6 && rule != "OPERATOR" && rule != "ATOM" && rule != "NAME";
    std::istringstream words(alternatives[must_end ? 0 : choices_() % alternatives.size()]);
    for (std::string word; words >> word;) {
      if (grammar.contains(word)) {
        expand(word, depth + 1);
      } else if (word == "$") {
        choices_() % 8 == 0 ? add(";") : break_line();
      } else if (word != "~") {
        add(word);
      } else if (choices_() % 4 == 0) {
        break_line();
      }
    }
  }

  Program program;

 private:
  static bool would_join(unsigned char left, unsigned char right) {
    const auto in_word = [](unsigned char byte) {
      return std::isalnum(byte) || byte > 127 || byte == '_' || byte == '.';
    };
    const auto in_operator = [](char byte) { return std::string_view("+-*/<>=|!").find(byte) != std::string::npos; };
    return (in_word(left) && in_word(right)) || (in_operator(left) && in_operator(right));
  }

  static std::string blanks(std::mt19937& random) {
    return std::array{"", "", "", " ", " ", "   ", "\t", " \t"}[random() % 8];
  }

  void add(const std::string& word) {
    const char last = program.text.empty() ? '\n' : program.text.back();
    // These may line up the columns of a matrix.
    const std::string gap = blanks(last == ',' || last == '[' ? choices_ : spacing_);
    program.text += gap.empty() && would_join(last, word.front()) ? " " : gap;
    program.text += word;
  }

  void break_line() {
    for (bool more = true; more; more = choices_() % 3 == 0) {
      program.text += blanks(spacing_);
      if (has_comments_ && choices_() % 3 == 0) {
        program.comments.push_back("#!" + std::to_string(program.comments.size()) + "  ( \" e\u0301\t{ #");
        program.text += program.comments.back() + blanks(spacing_);
      }
      program.text += '\n';
    }
  }

  std::mt19937 choices_;
  std::mt19937 spacing_;
  bool has_comments_;
};

}  // namespace

Program random_program(unsigned seed, unsigned spacing_seed, bool has_comments) {
  ProgramWriter writer(seed, spacing_seed, has_comments);
  writer.expand("SCRIPT", 0);
  return writer.program;
}

std::vector<std::string> scripts_in(const std::string& folder) {
  std::vector<std::string> scripts;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const bool is_script = entry.path().extension() == ".nnp";
    if (!is_script && entry.path().extension() != ".md") continue;
    std::ifstream file(entry.path());
    bool is_inside = is_script;
    if (is_script) scripts.emplace_back();
    for (std::string line; std::getline(file, line);) {
      if (line == "# ---" || line.starts_with("```")) {
        is_inside = is_script || line == "```nnp";
        if (is_inside) scripts.emplace_back();
      } else if (is_inside) {
        scripts.back() += line + '\n';
      }
    }
  }
  return scripts;
}

}  // namespace nnp::test
