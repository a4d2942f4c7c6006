// The readers of text: tables, ratings, graphs, distances and optimisation problems.

#include <cmath>

#include "runtime/io/graphs.h"
#include "runtime/io/matrix_market.h"
#include "runtime/io/problem.h"
#include "runtime/io/ratings.h"
#include "runtime/io/tables.h"
#include "runtime/io/tsplib.h"
#include "tests/io/support.h"
#include "tests/support/networks.h"

namespace nnp::testing {
namespace {

using namespace io;
using model::Domain;
using Numbers = std::vector<double>;
using Strings = std::vector<std::string>;

Numbers numbers(const Member& column) { return std::get<Array>(column.data).to_vector(); }
Strings strings(const Member& column) { return std::get<Texts>(column.data).items; }

TEST(Csv, ReadsAnArrayHoweverItWasSaved) {
  for (const char* saved : {
           "1,2.5,3\n4,5,-6\n",
           "\uFEFF1,2.5,3\r\n4,5,-6",
           "1,2.5,3\r4,5,-6\r",
           "a\tb\tc\n1\t2.5\t3\n4\t5\t-6\n",
           "a;b;c\n1;2,5;3\n4;5;-6\n",
           "1;2,500;3\n4;5;-6\n",
           "\"1\",\"2,5\",\"3\"\n\"4\",\"5\",\"-6\"\n",
           "\n1, 2.5 ,+3,\n,,,\n  \n4,5e0,-6,\n\n",
           "My data\n1,2.5,3\n4,5,-6\n",
           "My data,,\n,,\na,b,c\n1,2.5,3\n4,5,-6\n",
           "Exported,today\n\na,b,c\n1,2.5,3\n4,5,-6\n",
           "# a b c\n1 2.5  3\n 4 5 -6 \n",
           "sep=|\n1|2.5|3\n4|5|-6\n",
       }) {
    const Array array = read_csv_array(file(saved));
    EXPECT_EQ(array.shape(), (Shape{2, 3})) << saved;
    EXPECT_EQ(array.to_vector(), (Numbers{1, 2.5, 3, 4, 5, -6})) << saved;
  }
}

TEST(Csv, MissingCellsAreUnknown) {
  const Array array = read_csv_array(file(",NA,?,NaN,7\n1,2,3,4,5\n"));
  ASSERT_EQ(array.shape(), (Shape{2, 5}));
  for (std::size_t at = 0; at < 10; ++at) EXPECT_EQ(std::isnan(array[at]), at < 4);
}

TEST(Csv, SmallNumbersTakeAByteEach) {
  std::string rows;
  for (int row = 0; row < 1000; ++row) rows += text("{},255\n", row % 200);
  EXPECT_NE(read_csv_array(file(rows)).palette(), nullptr);
}

TEST(Csv, TellsOfDoubtfulLines) {
  Strings warnings;
  const Warn warn = [&](const std::string& line) { warnings.push_back(line); };
  read_csv_table({"f", "Results\na,b\nx,2\nTotal,2\n", warn});
  read_graph({"g", "\nMy graph\n2 0\n", warn});
  EXPECT_EQ(warnings, (Strings{"f:1: `Results` is taken for a title, and left out",
                               "f:4: this row looks like totals, but it is read as data",
                               "g:2: `My graph` is taken for a title, and left out"}));
  EXPECT_TRUE(refuses([] { read_graph({"g", "My graph\n2 0\n"}); }, "g:1: "));
}

TEST(Csv, NamesTheLineOfAFault) {
  expect_faults([](const File& saved) { read_csv_array(saved); },
                {{"", "f: the file is empty"},
                 {"a,b\n", "f:1: no numbers follow"},
                 {"1,2,3\n4,5,6\n7,8", "f:3: this row has 2 cells, but line 1 has 3"},
                 {"5\n1,2,3\n4,5,6\n", "f:2: this row has 3 cells, but line 1 has 1"},
                 {"a,b\n1,2,3\n4,5,6\n", "f:2: this row has 3 cells"},
                 {"x\n1,5\n2,5\n", "f:2: this row has 2 cells"},
                 {"1,2\n3,x\n", "f:2: `x` in column 2 is not a number"},
                 {"x,2\n3,4\n", "f:1: `x` in column 1"},
                 {"1,2\n3,\"4\n5,6\n", "f:2: a quote opens here"},
                 {"1\t1,234\n2\t3\n", "f:1: the comma in `1,234` may mark"},
                 {"1;2,5\n1.234;3\n", "`1.234` on line 2 has a point"},
                 {std::string("\xFF\xFE"
                              "1\0,\0",
                              6),
                  "not UTF-8"}});
}

TEST(Table, HoldsTextAndNumbers) {
  const Members table = read_csv_table(
      file("name, age ,ok\n\"Lee, \"\"Bo\"\"\",31,TRUE\n\"a\r\nb\",4,false\nZoe\xCC\x88,5,true\nNA,6,true\n"));
  ASSERT_EQ(table.size(), 3);
  EXPECT_EQ(strings(table[0]), (Strings{"Lee, \"Bo\"", "a\nb", "Zo\xC3\xAB", ""}));
  EXPECT_EQ(table[1].name, "age");
  EXPECT_EQ(numbers(table[1]), (Numbers{31, 4, 5, 6}));
  EXPECT_TRUE(std::get<Array>(table[2].data).is_boolean());
}

TEST(Table, KnowsDataFromAHeader) {
  EXPECT_EQ(strings(read_csv_table(file("left,y\nright,y\nleft,n\n"))[1]), (Strings{"y", "y", "n"}));
  EXPECT_EQ(read_csv_table(file("1,2\n3,4\n"))[1].name, "column1");
  EXPECT_EQ(read_csv_table(file("id,2020\n1,4\n"))[1].name, "2020");
  EXPECT_EQ(strings(read_csv_table(file("id\n007\n"), {}, Strings{"id"})[0]), Strings{"007"});
  EXPECT_EQ(strings(read_csv_table(file("id\n9007199254740993\n"))[0]), Strings{"9007199254740993"});
  expect_faults([](const File& saved) { read_csv_table(saved); },
                {{"Ana,31\nBo,22\n", "f:1: this row has both text and numbers"},
                 {"a,b\n1,2\na,b\n3,4\n", "f:3: `a` is not a number"},
                 {"a,a\n1,2\n", "f:1: two columns are named `a`"},
                 {"n,x\n\"a\nb\",1\nb,2\nc,#DIV/0!\n", "f:5: `#DIV/0!` is not a number"},
                 {"n,x\nZo\xEB,1\n", "f:2: `Zo\\xeb` is not UTF-8"}});
}

TEST(Table, TextStaysText) {
  const Strings awkward = {"=1+1", "-2",  "@a",  "+x", "'=q", "'tis", "007", "NA",
                           "true", "a,b", "a;b", "\"", " x ", "a\nb", " "};
  for (const char separator : {',', '\t'}) {
    const std::string saved = encode_csv(Members{{"=name", Texts{{awkward.size()}, awkward}}}, separator);
    EXPECT_TRUE(saved.starts_with("'=name\n'=1+1\n'-2\n'@a\n'+x\n"));
    const Members table = read_csv_table(file(saved));
    EXPECT_EQ(table[0].name, "=name");
    EXPECT_EQ(strings(table[0]), awkward);
  }
}

Numbers triples(const Ratings& ratings) {
  Numbers flat;
  for (const Rating& rating : ratings.entries) {
    flat.insert(flat.end(), {std::get<double>((*ratings.users)[rating.user]),
                             std::get<double>((*ratings.items)[rating.item]), rating.value});
  }
  return flat;
}

TEST(Ratings, ComeInManyLayouts) {
  for (const char* saved : {
           "userId,movieId,rating,timestamp\n10,900,4.5,1\n2,7,3,2\n2,900,1,3\n",
           "10::900::4.5::1\n2::7::3::2\n2::900::1::3\n",
           "10\t900\t4.5\t1\n2\t7\t3\t2\n2\t900\t1\t3\n",
           "Time;Stars;Film ID;User\r\n1;4,5;900;10\r\n2;3;7;2\r\n3;1;900;2\r\n4;;7;10",
           "who,what,how\n10.0,900,4.5\n2,7,3\n2.0,900,1\n",
       }) {
    EXPECT_EQ(triples(read_ratings(file(saved))), (Numbers{2, 7, 3, 2, 900, 1, 10, 900, 4.5})) << saved;
  }
  const Ratings likes = read_ratings(file("Ana,7,like\nBo,007,dislike\n"));
  EXPECT_EQ(*likes.items, (Ratings::Labels{"007", "7"}));
  EXPECT_EQ(levels_of(likes), (Numbers{0, 1}));
  expect_faults([](const File& saved) { read_ratings(saved); },
                {{"1,2,3\n4,5,3\n1,2,4\n", "f:3: this user has already rated this item, on line 1"},
                 {"1,2,3\n1,3,good\n", "f:2: `good` is no rating"},
                 {"1,2,inf\n", "f:1: `inf` is no rating"},
                 {"1,2,3\n,3,4\n", "f:2: the user is missing"},
                 {"user,Up,Heat,Jaws\nAna,1,2,3\n", "f:1: which of"},
                 {"user,item,rating\n", "no ratings"}});
}

TEST(Graphs, ComeInManyFormats) {
  for (const char* saved : {
           "4 2\n1 2 1\n2 3 1\n",
           "\uFEFF4\t2 \r\n\r\n1\t2\t1.0\r\n2 3 1e0",
           "My own graph\n4;2;\n1;2;1,0\n2;3;1\n",
           "\"4\",\"2\"\n1,2,1\n2, 3, 1\n",
           "c both ways\np edge 4 4\nn 1 5\ne 1 2\ne 2 1\ne 3 2\ne 2 3\n",
           "%%MatrixMarket matrix coordinate pattern symmetric\n% note\n4 4 2\n2 1\n3 2\n",
           "%%MatrixMarket matrix array real symmetric\n4 4\n0\n1\n0\n0\n0\n1\n0\n0\n0\n0\n",
       }) {
    const Graph graph = read_graph(file(saved));
    EXPECT_EQ(graph.node_count, 4) << saved;
    EXPECT_EQ(graph.edges.to_vector(), (Numbers{0, 1, 1, 1, 2, 1})) << saved;
  }
}

TEST(Graphs, NameTheLineOfAFault) {
  expect_faults([](const File& saved) { read_graph(saved); },
                {{"", "f: the file is empty"},
                 {"1 2 1\n", "f:1: expected `nodes edges`, found `1 2 1`"},
                 {"3 2\n1 2 1\n", "f:2: the file ends after 1 of the 2 edges"},
                 {"3 1\n1 2 1\n2 3 1\n", "f:3: the header promises 1 edges"},
                 {"3 2\n1 2 1\n2 3", "f:3: expected `i j weight`"},
                 {"3 1\n0 2 1\n", "f:2: found the index 0"},
                 {"3 1\n1 4 1\n", "f:2: the index 4 is out of range"},
                 {"3 1\n1 1.5 1\n", "f:2: expected an index"},
                 {"3 1\n1 2 nan\n", "f:2: expected a finite number"},
                 {"3 1\n1 2 1e999\n", "f:2: expected a finite number"},
                 {"3 1\n1 2 1,000\n", "f:2: the comma"},
                 {"1152921504606846976 1\n", "f:1: the header claims"},
                 {"p edge 3 2\ne 1 2\n", "f:1: the header promises 2 edges, but the file has 1"},
                 {"p edge 3 1\nx 1 2\n", "f:2: expected `e i j`"},
                 {"%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n2 1 3\n", "f:4: the edge 1 2"},
                 {"%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n", "f:4: the entry"},
                 {"%%MatrixMarket matrix coordinate complex general\n", "f:1: nnp reads"},
                 {"%%MatrixMarket matrix coordinate real general\n2 3 0\n", "f:2: the matrix must be square"}});
}

TEST(MatrixMarket, ArraysGoByColumn) {
  EXPECT_EQ(read_dense_matrix(file("%%MatrixMarket matrix array real general\n2 3\n1\n2\n3\n4\n5\n6\n")).to_vector(),
            (Numbers{1, 3, 5, 2, 4, 6}));
  EXPECT_EQ(read_dense_matrix(file("%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n2\n3\n")).to_vector(),
            (Numbers{0, -1, -2, 1, 0, -3, 2, 3, 0}));
}

TEST(Tsplib, ListsWeightsInNineWays) {
  const std::pair<const char*, const char*> listings[] = {{"FULL_MATRIX", "9 1 2 3 1 9 4 5\n2 4 9 6 3 5 6 9"},
                                                          {"UPPER_ROW", "1 2 3\n4 5\n6"},
                                                          {"LOWER_COL", "1 2 3 4 5 6"},
                                                          {"LOWER_ROW", "1 2 4 3 5 6"},
                                                          {"UPPER_COL", "1 2 4 3 5 6"},
                                                          {"UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"},
                                                          {"LOWER_DIAG_COL", "0 1 2 3 0 4 5 0 6 0"},
                                                          {"LOWER_DIAG_ROW", "0 1 0 2 4 0 3 5 6 0"},
                                                          {"UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"}};
  for (const auto& [name, weights] : listings) {
    const std::string saved =
        text("DIMENSION : 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {}\nEDGE_WEIGHT_SECTION\n{}\nEOF\n", name,
             weights);
    EXPECT_EQ(read_tsplib(file(saved)).to_vector(), (Numbers{0, 1, 2, 3, 1, 0, 4, 5, 2, 4, 0, 6, 3, 5, 6, 0})) << name;
  }
}

TEST(Tsplib, RoundsAsItsMetricsSay) {
  const auto distance = [](const char* metric, const char* point) {
    return read_tsplib(
        file(text("DIMENSION: 2\nEDGE_WEIGHT_TYPE: {}\nNODE_COORD_SECTION\n2 {}\n1 0 0\n", metric, point)))[1];
  };
  EXPECT_EQ(distance("EUC_2D", "10 10"), 14);
  EXPECT_EQ(distance("CEIL_2D", "10 10"), 15);
  EXPECT_EQ(distance("ATT", "10 10"), 5);
  EXPECT_EQ(distance("MAN_2D", "1.3 -2.3"), 4);
  EXPECT_EQ(distance("MAX_2D", "1.3 -2.3"), 2);
  EXPECT_EQ(distance("GEO", "0 1.30"), 167);  // a degree and a half of the equator is 166.99 km
  const std::string head = "DIMENSION: 2\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n";
  expect_faults(read_tsplib, {{head + "EOF\n", "f:5: EOF comes after 1 of the 2"},
                              {head + "1 1 1\n", "f:5: node 1 is given twice"},
                              {head + "2 1 1\n3 1 1\n", "f:6: there are more numbers"},
                              {head + "2 1 1\nFIXED_EDGES_SECTION\n", "f:6: `FIXED_EDGES_SECTION` is no keyword"},
                              {"DIMENSION: 90000\n", "the limit"}});
}

// Of each state, counting up.
Numbers objectives(const std::string& saved, const ProblemOptions& options) {
  const model::Network network = read_problem(file(saved), options).network;
  Numbers values;
  for (const State& state : all_states(network))
    values.push_back((network.maximizes ? -1 : 1) * naive_energy(network, state));
  return values;
}

TEST(Problems, EachFormatHasItsConvention) {
  const std::string entries = "1 1 -1\n2 2 -2\n1 2 -4\n";
  EXPECT_EQ(objectives("2 3\n" + entries, {"biqmac"}), (Numbers{0, -2, -1, -11}));
  EXPECT_EQ(objectives("2\n-1 -4\n-4 -2\n", {"biqmac"}), (Numbers{0, -2, -1, -11}));
  EXPECT_EQ(objectives("2\n1 0\n2 3\n" + entries, {.format = "orlib", .instance = 2}), (Numbers{0, -2, -1, -11}));
  EXPECT_EQ(objectives("2 3\n" + entries, {"gset"}), (Numbers{0, -4, -4, 0}));
  EXPECT_EQ(objectives("%%MatrixMarket matrix coordinate real general\n2 2 3\n" + entries, {}),
            (Numbers{0, -2, -1, -7}));
  EXPECT_EQ(objectives("%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n" + entries, {}),
            (Numbers{0, -2, -1, -11}));
  EXPECT_EQ(objectives("c x\np qubo 0 2 2 1\n0 0 -1\n1 1 -2\n0 1 -4\n", {.maximize = true}), (Numbers{0, -2, -1, -7}));
  EXPECT_EQ(objectives("0 1 5e-1\n1 0 2\n0 0 1\n", {"coo"}), (Numbers{0, 0, 1, 3.5}));
  EXPECT_EQ(objectives("4000000000 7 2\n7 7 1\n", {"coo"}), (Numbers{0, 0, 1, 3}));
  EXPECT_EQ(objectives("# vartype=SPIN\n0 1 2\n0 0 1\n", {}), (Numbers{1, -3, -1, 3}));

  EXPECT_TRUE(read_problem(file("1\n2 3\n" + entries), {"orlib"}).network.maximizes);
  EXPECT_EQ(read_problem(file("2 3\n" + entries), {"biqmac"}).convention,
            "minimise x'Qx over x in {0, 1}; an entry off the diagonal counts twice");
}

TEST(Problems, NameTheLineOfAFault) {
  expect_faults([](const File& saved) { read_problem(saved, {}); },
                {{"2 1\n1 2 1\n", "it may be gset or biqmac"},
                 {"p qubo 0 2 1 1\n0 1 1\n1 0 1\n", "f:1: the header promises 1 node, but the file has 0"},
                 {"p qubo 0 2 0 2\n0 1 1\n1 0 1\n", "f:3: the entry 0 1 is already given on line 2"},
                 {"p qubo 0 2 0 1\n0 2 1\n", "f:2: the index 2 is out of range"},
                 {"# vartype=BINARY\n0 1 x\n", "f:2: expected a finite number"},
                 {"# vartype=BINARY\n# terms=2\n0 1 1\n", "f:2: the header promises 2 terms"},
                 {"# vartype=BINARY\n0 1 1e308\n1 0 1e308\n", "add up"},
                 {"# vartype=BINARY\n# unit 0 visible binary a[1]\n0 0 1\n", "f:2: the names"}});
  EXPECT_TRUE(refuses([] { read_problem(file("2\n1 0\n1 0\n"), {"orlib"}); }, "f:1: the file holds 2 problems"));
}

TEST(Export, EveryEnergySurvives) {
  std::mt19937 random(5);
  for (int trial = 0; trial < 24; ++trial) {
    std::vector<Domain> domains(4);
    for (int unit = 0; unit < 4; ++unit) domains[unit] = trial >> unit & 1 ? Domain::spin : Domain::binary;
    model::Network network = random_network({domains}, random);
    network.offset = 1e-7 * trial;
    network.maximizes = trial % 3 == 0;
    for (const std::string& saved : {encode_coo(network), encode_qbsolv(network)}) {
      EXPECT_EQ(saved.find("e-0"), std::string::npos);
      const model::Network loaded = read_problem(file(saved), {}).network;
      EXPECT_EQ(loaded.maximizes, network.maximizes);
      ASSERT_EQ(all_states(loaded), all_states(network));
      for (const State& state : all_states(network))
        EXPECT_NEAR(naive_energy(loaded, state), naive_energy(network, state), 1e-13);
    }
  }
}

TEST(Export, KeepsTheNamesOfUnits) {
  model::Network network;
  network.add_group(
      {"work", model::Role::visible, Domain::binary, {{2, {"A\n\"1\"]", "vartype=SPIN"}}, {2}, {2, {1.0, 0.0}}}});
  network.add_group({"größe", model::Role::hidden, Domain::spin});
  const std::string saved = encode_coo(network);
  EXPECT_EQ(saved.find("vartype=SPIN"), std::string::npos);
  const model::Network loaded = read_problem(file(saved), {}).network;
  ASSERT_EQ(loaded.unit_count(), 9);
  for (model::Unit unit = 0; unit < 9; ++unit) EXPECT_EQ(loaded.unit_name(unit), network.unit_name(unit));
  EXPECT_EQ(loaded.groups[1].role, model::Role::hidden);
}

}  // namespace
}  // namespace nnp::testing
