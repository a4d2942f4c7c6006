// Problems with constraints. tests/python holds their energies to dimod's and to brute force.

#include "runtime/io/networks/loaded_problem.h"
#include "tests/io/support.h"

namespace nnp::testing {
namespace {

void expect_stated_faults(const char* format, const std::vector<Fault>& faults) {
  expect_faults([&](const io::File& given) { io::read_problem(given, {format}); }, faults);
}

// The least and the most that each unit of an LP file can be.
Numbers lp_ranges(const std::string& body) {
  Numbers ends;
  for (const model::Group& group : io::read_problem(file("min\nst\n" + body + "\nend"), {}).network.groups) {
    const bool is_integer = group.domain == model::Domain::integer;
    ends.push_back(is_integer ? group.digits.lowest : group.values.empty() ? 0 : group.values.front());
    ends.push_back(is_integer ? group.digits.highest() : group.values.empty() ? 1 : group.values.back());
  }
  return ends;
}

TEST(Stated, ConstraintsBoundIntegers) {
  EXPECT_EQ(lp_ranges("2 a + 3 b <= 7\ngen\na b"), (Numbers{0, 3, 0, 2}));
  EXPECT_EQ(lp_ranges("0.1 a <= 0.3\ngen\na"), (Numbers{0, 3}));
  EXPECT_EQ(lp_ranges("a - b <= 0\nb - c <= -1\nc <= 5\ngen\na b c"), (Numbers{0, 4, 0, 4, 1, 5}));
  EXPECT_EQ(lp_ranges("[ a^2 + b^2 ] <= 10\nbounds\na free\ngen\na b"), (Numbers{-3, 3, 0, 3}));
  EXPECT_EQ(lp_ranges("t - 2 a = -1\nbounds\nt free\nbin\na"), (Numbers{-1, 1, 0, 1}));
  EXPECT_EQ(lp_ranges("a <= 5\nbounds\na <= 9\nc = 0.5\ngen\na"), (Numbers{0, 9, 0.5, 0.5}));
}

TEST(Stated, VariablesThatCannotBeUnitsAreNamed) {
  expect_stated_faults("lp",
                       {{"min\n a\n + y\nbin\n a\nend", "f:3: `y` is continuous"},
                        {"min\nst\n 2 y - a = 0\nbin\n a\nend", "`y` is continuous"},
                        {"min\nst\n y - a <= 0\nbin\n a\nend", "`y` is continuous"},
                        {"min\n n\nst\n n >= 2\ngen\n n\nend", "f:2: `n` has no upper bound"},
                        {"min\nst\n a = 1 -> n <= 2\nbin\n a\ngen\n n\nend", "`n` has no upper bound"},
                        {"min\nbounds\n -inf <= n <= 2\ngen\n n\nend", "`n` has no lower bound"},
                        {"min\nbounds\n n <= 2e15\ngen\n n\nend", "`n` has no upper bound"},
                        {"min\nbounds\n 0.2 <= n <= 0.8\ngen\n n\nend", "`n` can have no value"},
                        {"min\nst\n n = 1 -> n <= 2\nbounds\n n <= 3\ngen\n n\nend", "f:3: `n` switches a constraint"},
                        {"min\nst\n big: a - 1e18 b <= 0\nbin\n a b\nend", "f:3: the coefficients of `big`"}});
}

TEST(Stated, LpFaults) {
  expect_stated_faults("lp", {{"", "the file ends where `Minimize`"},
                              {"max: 3x;", "f:1: expected `Minimize` or `Maximize`"},
                              {"min\n a\nbin\n a\n", "f:4: the file ends where `End`"},
                              {"min\n a b\nend", "f:2: expected `+`, `-` or a section"},
                              {"min\n 2,5 a\nend", "f:2: expected a number with one decimal point"},
                              {"min\n [ a ^ 3 ]\nend", "f:2: expected the exponent 2"},
                              {"min\n a\nmax\n a\nend", "f:3: expected only one objective"},
                              {"min\nst\n a >= 2 b\n c >= 1\nend", "f:3: expected the end of the line"},
                              {"min\nst\n a >= b\nend", "f:3: expected a number"},
                              {"min\nst\n 1 <= a >= 0\nend", "f:3: expected comparisons that point the same way"},
                              {"min\nsos\n s: S1:: a:1\nend", "f:2: expected only linear, quadratic"},
                              {"min\n caf\xE9\nend", "f:2: the name"},
                              {"min\nend\nmin", "f:3: expected nothing after `End`"}});
}

TEST(Stated, MpsFaults) {
  const std::string start = "ROWS\n N cost\n L cap\nCOLUMNS\n a cap 1\n";
  expect_stated_faults("mps", {{start, "f:5: the file ends where `ENDATA`"},
                               {start + " a cup 1\n", "f:6: `cup` is not among the ROWS"},
                               {start + " a cap 2\n", "f:6: this entry for `cap` is already given"},
                               {start + " my b cap 1\n", "f:6: expected `column row value`, with no blank in a name"},
                               {start + " b cap 1,5\n", "f:6: expected a finite number"},
                               {start + "RHS\n one cap 1\n two cost 1\n", "f:8: this section has two sets"},
                               {start + "BOUNDS\n UP bnd b 1\n", "f:7: `b` is not among the COLUMNS"},
                               {start + "BOUNDS\n SC bnd a 1\n", "f:7: expected a bound of type"},
                               {start + "SOS\n", "f:6: `SOS` is no section"},
                               {"*SENSE:Maximize\n" + start + "ENDATA", "f:1: this comment leaves the direction"}});
}

TEST(Stated, ClauseAndOpbFaults) {
  expect_stated_faults("cnf", {{"p cnf 2 2\n1 2 0\n", "f:1: the header promises 2 clauses, but the file has 1"},
                               {"p cnf 2 1\n1 3 0\n", "f:2: the literal 3 is out of range"},
                               {"p cnf 2 1\n1 x 0\n", "f:2: expected a literal"},
                               {"p cnf 2 1\n1 2\n", "f:2: the file ends within a clause"},
                               {"p cnf 2 1\n1 0\n%\n2 0\n", "f:4: the file goes on"},
                               {"p cnf 99999999 0\n", "the header claims"}});
  expect_stated_faults("wcnf", {{"h 1 0\n-2 1 0\n", "f:2: expected a weight"}, {"h 99999999 0\n", "out of range"}});
  expect_stated_faults("opb", {{"min: +1 x1\n+1 x2 >= 1;", "f:2: expected a term such as `+2 x1`, or `;`"},
                               {"+1 x1 > 0;", "f:1: expected a term"},
                               {"+1 x1 >= 1", "the file ends where `;`"},
                               {"+9007199254740993 x1 >= 1;", "below 2^53"},
                               {"* #variable= 1 #constraint= 2\n+1 x1 >= 1;", "the header promises 2 constraints"}});
}

}  // namespace
}  // namespace nnp::testing
