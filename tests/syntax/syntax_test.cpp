#include <gtest/gtest.h>

#include "compiler/diagnostics/render.h"
#include "compiler/syntax/cursor.h"
#include "compiler/syntax/format.h"
#include "tests/syntax/programs.h"
#include "tests/syntax/tree_text.h"

namespace nnp::test {
namespace {

syntax::Parsed parsed(const std::string& script) {
  return syntax::parse_script(syntax::make_source("a.nnp", script), syntax::Mode::script);
}

std::string formatted(const std::string& script) { return syntax::format_script("a.nnp", script); }

std::string without_blanks(std::string text) {
  std::erase_if(text, [](unsigned char byte) { return std::isspace(byte); });
  return text;
}

// From each mark to the end of its line. The scripts in the tree have pictures in strings, which this passes over.
std::vector<std::string> comments_in(const std::string& script, const std::string& mark) {
  std::vector<std::string> comments;
  std::istringstream lines(script);
  for (std::string line; std::getline(lines, line);) {
    line.erase(line.find_last_not_of(" \t\f\r") + 1);
    std::size_t at = line.find(mark);
    while (at != std::string::npos && mark == "#" && std::count(line.begin(), line.begin() + at, '"') % 2 == 1)
      at = line.find(mark, at + 1);
    if (at != std::string::npos) comments.push_back(line.substr(at));
  }
  return comments;
}

// Gives the result.
std::string expect_only_layout_changes(const std::string& script) {
  const std::string result = formatted(script);
  EXPECT_EQ(tree_text(parsed(result).statements), tree_text(parsed(script).statements));
  EXPECT_EQ(without_blanks(result), without_blanks(script));
  EXPECT_EQ(formatted(result), result);
  return result;
}

std::vector<std::string> sound_scripts_in_tree() {
  std::vector<std::string> scripts;
  for (const char* folder : {"bench", "docs", "examples", "stdlib", "tests", "tools"})
    std::ranges::move(scripts_in(std::string(ROOT "/") + folder), std::back_inserter(scripts));
  std::erase_if(scripts, [](const std::string& script) { return !parsed(script).errors.empty(); });
  return scripts;
}

TEST(Format, KeepsTheTreeAndCommentsOfRandomPrograms) {
  for (unsigned seed = 0; seed < 200 && !HasFailure(); ++seed) {
    const Program program = random_program(seed, seed, true);
    SCOPED_TRACE(program.text);
    const syntax::Parsed read = parsed(program.text);
    ASSERT_TRUE(read.errors.empty()) << render(read.errors.front());
    EXPECT_EQ(comments_in(expect_only_layout_changes(program.text), "#!"), program.comments);
  }
}

TEST(Format, KeepsTheTreeAndCommentsOfEveryScriptInTheTree) {
  const std::vector<std::string> scripts = sound_scripts_in_tree();
  EXPECT_GT(scripts.size(), 500U);
  for (const std::string& script : scripts) {
    SCOPED_TRACE(script);
    EXPECT_EQ(comments_in(expect_only_layout_changes(script), "#"), comments_in(script, "#"));
  }
}

TEST(Format, GivesOneResultHoweverTheSpacesWere) {
  for (unsigned seed = 0; seed < 100 && !HasFailure(); ++seed)
    EXPECT_EQ(formatted(random_program(seed, 1, false).text), formatted(random_program(seed, 2, false).text));
}

TEST(Recovery, ReadsTheStatementsBeforeAFaultAsEver) {
  std::vector<std::string> scripts = scripts_in(ROOT "/stdlib");
  for (unsigned seed = 0; seed < 200; ++seed) scripts.push_back(random_program(seed, seed, true).text);
  for (const std::string& script : scripts) {
    SCOPED_TRACE(script);
    syntax::Parsed broken = parsed(script + "\nlet = 1\n");
    ASSERT_EQ(broken.errors.size(), 1U) << render(broken.errors.front());
    ASSERT_EQ(broken.errors.front().message, "expected a name, but found `=`");
    broken.statements.pop_back();
    ASSERT_EQ(tree_text(broken.statements), tree_text(parsed(script).statements));
  }
}

TEST(Recovery, GivesOneErrorForOneLostBracket) {
  std::mt19937 random(1);
  std::size_t faults = 0;
  for (const std::string& script : scripts_in(ROOT "/examples")) {
    for (int trial = 0; trial < 12; ++trial) {
      const std::size_t lost = script.find_first_of("()[]{}", random() % script.size());
      if (lost == std::string::npos) continue;
      const std::string damaged = std::string(script).replace(lost, 1, " ");
      const std::size_t errors = parsed(damaged).errors.size();
      EXPECT_LE(errors, 1U) << damaged;
      faults += errors;  // the bracket may have been in a comment or a string
    }
  }
  EXPECT_GT(faults, 250U);
}

TEST(Cursor, StaysWithinAnyUnfinishedText) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    const Span whole = syntax::make_source("a.nnp", formatted(random_program(seed, seed, true).text));
    for (std::uint32_t end = 0; end < std::min(whole.end, 400U); ++end) {
      if ((whole.source->text[end] & 0xC0) == 0x80) continue;
      const Span start = syntax::make_source("a.nnp", whole.source->text.substr(0, end));
      EXPECT_LE(syntax::parse_script(start, syntax::Mode::script).errors.size(), 3U) << text_of(start);
      for (const Span& text : {whole, start}) {
        const syntax::Cursor cursor = syntax::cursor_at(text, end);
        EXPECT_TRUE(cursor.word.begin <= end && end <= cursor.word.end + 1 && cursor.word.end <= text.end);
        EXPECT_TRUE(!cursor.call || cursor.call->position < cursor.call->labels.size());
      }
    }
  }
}

}  // namespace
}  // namespace nnp::test
