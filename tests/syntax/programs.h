#pragma once

#include <string>
#include <vector>

namespace nnp::test {

struct Program {
  std::string text;
  std::vector<std::string> comments;
};

// Free of syntax errors, with every kind of statement and value, and badly laid out. Two with one `seed` differ only in
// blanks that no style could mean, if they have no comments.
Program random_program(unsigned seed, unsigned spacing_seed, bool has_comments);

// Each script under the folder, with a file of test cases taken apart, and each block of nnp in its Markdown.
std::vector<std::string> scripts_in(const std::string& folder);

}  // namespace nnp::test
