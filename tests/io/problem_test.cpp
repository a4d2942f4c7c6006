// Graphs, distances and optimisation problems.

#include "runtime/io/arrays/matrix_market.h"
#include "runtime/io/graphs/graphs.h"
#include "runtime/io/graphs/tsplib.h"
#include "runtime/io/networks/loaded_problem.h"
#include "tests/io/support.h"
#include "tests/support/networks.h"

namespace nnp::testing {
namespace {

using namespace io;
using model::Domain;

TEST(Graphs, ComeInManyFormats) {
  for (const char* saved : {
           "4 2\n1 2 1\n2 3 1\n",
           "\uFEFF4\t2 \r\n\r\n1\t2\t1.0\r\n2 3 1e0",
           "3-cycle\nG1 test 5\n4;2;\n1;2;1,0\n2;3;1\n",
           "\"4\",\"2\"\n1,2,1\n2, 3, 1\n",
           "c both ways\np edge 4 4\nn 1 5\ne 1 2\ne 2 1\ne 3 2\ne 2 3\n",
           "%%MatrixMarket matrix coordinate pattern symmetric\n% note\n4 4 2\n2 1\n3 2\n",
           "%MatrixMarket matrix coordinate pattern symmetric\n4 4 2\n2 1\n3 2\n",
           "p edge 4 4\nd 2 L2\nv 1 0.5 0.5\nx MAXLENGTH 1\ne 1 2\ne 2 3\n",
           "%%MatrixMarket matrix array real symmetric\n4 4\n0\n1\n0\n0\n0\n1\n0\n0\n0\n0\n",
       }) {
    const Graph graph = read_graph(file(saved));
    EXPECT_EQ(graph.node_count, 4) << saved;
    EXPECT_EQ(graph.edges.to_vector(), (Numbers{0, 1, 1, 1, 2, 1})) << saved;
  }
}

TEST(Graphs, AListOfEdgesKeepsItsLabels) {
  using Labels = std::vector<model::Label>;
  const std::pair<const char*, Labels> lists[] = {
      {"# Nodes: 3 Edges: 4\n# FromNodeId\tToNodeId\n0\t1\n1\t0\n1\t2\n2\t1\n", {}},
      {"0 1 {}\n1 2 {'colour': 'a, b', 'weight': np.float64(1.0)}\n", {}},
      {"1 2 1\r\n\r\n2 3 1.0 # last\r\n", {1.0, 2.0, 3.0}},
      {"id_a,id_b\n-5,10\n10,200\n", {-5.0, 10.0, 200.0}},
      {"My own graph\n7;8;1,0\n8;9;1\n", {7.0, 8.0, 9.0}},
      {"Id,Target,Type,Source,Weight\n7,a,Undirected,b,1\n8,c,,b,1\n", {"a", "b", "c"}},
      {"Roads from here to there\n;to;from\n0;a;b\n1;b;c\n", {"a", "b", "c"}},
      {"(0, 0) (0, 1) 1\n(0, 1) (1, 1) 1\n", {"(0, 0)", "(0, 1)", "(1, 1)"}},
      {"c e\ne p\n", {"c", "e", "p"}},
      {"p q {'weight': 1}\nq r {}\n", {"p", "q", "r"}},
      {"Source,Target,Weight\nLos Angeles,New York,1\nNew York,\"Paris, TX\",1\n",
       {"Los Angeles", "New York", "Paris, TX"}},
      {"Room 1\tRoom 2\nRoom 2\tRoom 3\n", {"Room 1", "Room 2", "Room 3"}},
      {"9007199254740992 9007199254740993\n9007199254740993 9007199254740994\n",
       {"9007199254740992", "9007199254740993", "9007199254740994"}}};
  for (const auto& [saved, labels] : lists) {
    const LoadedGraph graph = read_graph(file(saved));
    EXPECT_EQ(graph.labels, labels) << saved;
    EXPECT_EQ(graph.edges.to_vector(), (Numbers{0, 1, 1, 1, 2, 1})) << saved;
  }
  // No line is taken for a title, which would be an error here.
  EXPECT_EQ(read_graph({"f", "a b\nb c\n1 2\n# end\n"}).edges.shape()[0], 3);
  EXPECT_EQ(read_graph(file("a b {'weight': -2.5}\n")).edges[2], -2.5);
  EXPECT_EQ(read_graph(file("3 2\n1 2\n1 3\n"), "edges").edges.shape()[0], 3);
}

TEST(Graphs, NameTheLineOfAFault) {
  expect_faults([](const File& saved) { read_graph(saved); },
                {{"", "f: the file is empty"},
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
                 {"100000000 0\n", "f:1: the header claims 100000000 nodes"},
                 {"3 2\n1 2\n2 3\n", "f:1: this line may count"},
                 {"0 1 5\n1 2\n", "f:2: expected two nodes and a weight"},
                 {"0 1\n1 2\n2\n", "f:3: expected two nodes,"},
                 {"0 1 1 99\n1 2 1 99\n", "f:1: expected two nodes and a weight"},
                 {"0 1\n1 NaN\n2 3\n", "f:2: most nodes are numbers"},
                 {"#DIV/0! 1\n1 2\n2 3\n", "f:1: most nodes are numbers"},
                 {"who,whom\nAna,Bo\n", "f:1: this line may name the columns"},
                 {"from,to,km,hours\n1,2,3,4\n", "f:1: the column `km` may hold the weights"},
                 {"from,to\n", "f:1: no edges follow"},
                 {"a b 1\nb a 2\n", "f:2: this edge has the weight 2 here and 1 on line 1"},
                 {"a b {'weight': 'x'}\n", "f:1: expected a finite weight"},
                 {"a b {'weight': 2\n", "f:1: `{` is never closed"},
                 {"p edge 3 3\ne 1 2\n", "f:1: the header promises 3 edges, but the file has 1"},
                 {"p edge 3\ne 1 2\n", "f:1: expected `p edge nodes edges`"},
                 {"p edge 3 1\nq 1 2\n", "f:2: expected `e i j`"},
                 {"%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n2 1 3\n", "f:4: this edge has"},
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

TEST(MatrixMarket, AShortFileCannotFillMemory) {
  const std::string banner = "%%MatrixMarket matrix coordinate unsigned-integer general\n";
  EXPECT_TRUE(refuses([&] { read_dense_matrix(file(banner + "40000 40000 0\n")); }, "past the limit"));
  Numbers cells(50 * 70);
  cells[69] = 1;
  cells[14 * 70 + 44] = 2;
  cells.back() = 3;
  EXPECT_EQ(read_dense_matrix(file(banner + "50 70 3\n50 70 3\n1 70 1\n15 45 2\n")).to_vector(), cells);
}

TEST(Tsplib, MayHaveATitle) {
  const File saved =
      file("Two towns\nNAME: a\nDIMENSION: 2\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 3 4\n");
  EXPECT_EQ(read_graph(saved).edges.to_vector(), (Numbers{0, 1, 5}));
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
  expect_faults(read_tsplib,
                {{head + "EOF\n", "f:5: EOF comes after 1 of the 2"},
                 {head + "1 1 1\n", "f:5: node 1 is given twice"},
                 {head + "2 1 1\n3 1 1\n", "f:6: there are more numbers"},
                 {head + "2 1 1\nNODE_COORD_SECTION\n", "f:6: NODE_COORD_SECTION is given twice"},
                 {head + "2 1 1\nFIXED_EDGES_SECTION\n", "f:6: `FIXED_EDGES_SECTION` lists edges that every tour"},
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
  EXPECT_EQ(objectives("0 1 5e-1\n1 0 2\n0 0 1\n", {.format = "coo", .vartype = "binary"}), (Numbers{0, 0, 1, 3.5}));
  EXPECT_EQ(objectives("4000000000 7 2\n7 7 1\n", {.format = "coo", .vartype = "binary"}), (Numbers{0, 0, 1, 3}));
  EXPECT_EQ(objectives("# vartype=SPIN\n0 1 2\n0 0 1\n", {}), (Numbers{1, -3, -1, 3}));
  EXPECT_EQ(objectives("# vartype is below\n# offset: none\n# scale: 2\n# a pair (vartype: SPIN)\n0 1 2 # the term\n# "
                       "vartype=SPIN\n",
                       {}),
            (Numbers{2, -2, -2, 2}));
  EXPECT_EQ(objectives("c scale : -2.0\nc offset : 10\np qubo 0 1 1 0\n0 0 3\n", {}), (Numbers{-20, -26}));
  EXPECT_TRUE(refuses([] { read_problem(file("# vartype SPIN\n0 1 1\n"), {"coo"}); }, "give `vartype`"));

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
                 {"# vartype=SPIN\n0 1 1\n# vartype=BINARY\n", "f:3: an earlier line gives the other vartype"},
                 {"# vartype=INTEGER\n0 1 1\n", "f:1: the vartype must be"},
                 {"# vartype=SPIN,,\nO,1,2\n0,1,1\n", "f:2: expected an index"},
                 {"# vartype=BINARY\n0 1 1e308\n1 0 1e308\n", "add up"},
                 {"# vartype=BINARY\n# unit 0 visible binary a[1]\n0 0 1\n", "f:2: the names"}});
  EXPECT_TRUE(refuses([] { read_problem(file("2\n1 0\n1 0\n"), {"orlib"}); }, "f:1: the file holds 2 problems"));
}

// A cut inside the last number cannot be told from a missing newline, so each file here ends in one digit.
TEST(Problems, NoneIsReadWhenCutOff) {
  const std::pair<const char*, std::string> wholes[] = {
      {"gset", "12 2\n1 2 10\n11 12 3"},
      {"biqmac", "12 2\n1 2 10\n11 12 3"},
      {"biqmac", "2\n10 3\n3 4"},
      {"orlib", "1\n12 2\n1 2 10\n11 12 3"},
      {"qbsolv", "c x\np qubo 0 12 1 1\n0 0 10\n10 11 3"},
      {"coo", "# vartype=SPIN\n# terms=2\n# offset=10\n0 0 10\n10 11 3"},
      {"mtx", "%%MatrixMarket matrix coordinate real general\n12 12 2\n1 2 10\n11 12 3"},
      {"mtx", "%%MatrixMarket matrix array real symmetric\n2 2\n10\n11\n3"}};
  for (const auto& [format, whole] : wholes) {
    EXPECT_NO_THROW(read_problem(file(whole), {format})) << whole;
    for (std::size_t size = 0; size < whole.size(); ++size)
      EXPECT_THROW(read_problem(file(whole.substr(0, size)), {format}), Error) << whole.substr(0, size);
  }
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
