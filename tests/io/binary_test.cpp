// Files themselves, and the readers of binary formats. test_numpy.py holds npy and npz to NumPy.

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "runtime/io/arrays/images.h"
#include "runtime/io/arrays/npy.h"
#include "runtime/io/networks/network_archive.h"
#include "tests/io/support.h"
#include "tests/support/problems.h"

namespace {
int (*at_fsync)() = nullptr;
}

// Stands in for the system's, so that a save can meet a fault once its bytes are written.
extern "C" int fsync(int /*descriptor*/) { return at_fsync ? at_fsync() : 0; }

namespace nnp::testing {
namespace {

using namespace io;
using namespace std::string_literals;
namespace fs = std::filesystem;

class Files : public ::testing::Test {
 protected:
  void SetUp() override { fs::create_directory(folder); }
  void TearDown() override { fs::remove_all(folder); }

  std::string raw_contents(const std::string& name) const {
    std::ifstream in(folder / name);
    return {std::istreambuf_iterator(in), {}};
  }

  static void limit_file_size(rlim_t bytes) {
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = std::min(bytes, limit.rlim_max);
    setrlimit(RLIMIT_FSIZE, &limit);
  }

  const fs::path folder = fs::temp_directory_path() / text("nnp-été-{}", getpid());
  const std::string path = folder / "a";
};

TEST_F(Files, AFullDiskLeavesTheOldFile) {
  write_file(path, "old");
  at_fsync = [] { return errno = ENOSPC, -1; };
  EXPECT_TRUE(refuses([&] { write_file(path, "new"); }, "no space left"));
  at_fsync = nullptr;
  EXPECT_EQ(raw_contents("a"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(Files, ALimitOnSizeIsAnErrorAndNoSignal) {
  write_file(path, "old");
  limit_file_size(1000);
  const auto outcome = refuses([&] { write_file(path, std::string(1001, 'x')); }, "may write files of 1000");
  write_file(folder / "b", std::string(1000, 'x'));
  limit_file_size(RLIM_INFINITY);
  EXPECT_TRUE(outcome);
  EXPECT_EQ(raw_contents("a"), "old");
}

TEST_F(Files, AKillLeavesTheOldFile) {
  write_file(path, "old");
  const auto die_while_writing = [&] {
    at_fsync = [] { return std::raise(SIGKILL); };
    write_file(path, "new");
  };
  EXPECT_EXIT(die_while_writing(), ::testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(raw_contents("a"), "old");
  // Only a file system that has nameless files can be left clean.
  if (close(open(folder.c_str(), O_WRONLY | O_TMPFILE, 0600)) == 0) {
    EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
  }
}

TEST_F(Files, ASaveKeepsLinksAndPermissions) {
  write_file(path, "old");
  fs::permissions(path, fs::perms(0640));
  fs::create_symlink("a", folder / "link");
  write_file(folder / "link", "new");
  EXPECT_EQ(raw_contents("a"), "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms(0640));

  fs::create_symlink("b", folder / "ahead");
  write_file(folder / "ahead", "first");
  EXPECT_EQ(raw_contents("b"), "first");
  fs::create_symlink("loop", folder / "loop");
  EXPECT_TRUE(refuses([&] { write_file(folder / "loop", ""); }, "symbolic links"));
}

TEST_F(Files, ASaveToStandardOutputKeepsWhatWasPrinted) {
  write_file(path, "old");
  const auto append = [&] {
    if (std::freopen(path.c_str(), "a", stdout)) write_file("/dev/stdout", "new");
    _exit(0);
  };
  EXPECT_EXIT(append(), ::testing::ExitedWithCode(0), "");
  EXPECT_EQ(raw_contents("a"), "oldnew");
}

TEST_F(Files, GzipIsUnpackedAndChecked) {
  std::string contents;
  for (int line = 0; line < 50000; ++line) contents += text("{}\n", line * 7919 % 100003);
  write_file(path + ".gz", contents);
  std::string packed = raw_contents("a.gz");
  EXPECT_TRUE(packed.starts_with("\x1F\x8B"));
  EXPECT_EQ(read_file(path + ".gz").bytes, contents);

  write_file(path, packed.substr(0, packed.size() - 3));
  EXPECT_TRUE(refuses([&] { read_file(path); }, "cut off"));
  write_file(path, packed + "3,4\n");
  EXPECT_TRUE(refuses([&] { read_file(path); }, "4 bytes after the end"));
  write_file(path, packed + packed + '\0');
  EXPECT_EQ(read_file(path).bytes, contents + contents);
  packed[packed.size() / 2] ^= 1;
  write_file(path, packed);
  EXPECT_TRUE(refuses([&] { read_file(path); }, "damaged"));
}

TEST_F(Files, WhatPacksLikeABombIsSavedSoThatItOpens) {
  const std::string zeros(200 << 20, '\0');
  write_file(path + ".gz", zeros);
  EXPECT_LT(fs::file_size(path + ".gz"), zeros.size() / 100);
  EXPECT_TRUE(read_file(path + ".gz").bytes == zeros);
}

TEST_F(Files, AGzipBombIsRefused) {
  write_file(path + ".gz", std::string(1 << 20, '0'));
  const std::string member = raw_contents("a.gz");
  std::string bomb;
  for (int copy = 0; copy < 2000; ++copy) bomb += member;
  write_file(path, bomb);
  EXPECT_TRUE(refuses([&] { read_file(path); }, "expands past the limit"));
}

TEST_F(Files, ANameMayHaveItsAccentsApart) {
  write_file(folder / "Zoe\u0308", "old");
  EXPECT_EQ(read_file(folder / "Zo\u00EB").bytes, "old");
  write_file(folder / "Zo\u00EB", "new");
  EXPECT_EQ(raw_contents("Zoe\u0308"), "new");
}

TEST_F(Files, WhatCannotBeReadIsNamed) {
  EXPECT_TRUE(refuses([&] { read_file(path); }, "a\": no such file"));
  EXPECT_TRUE(refuses([&] { read_file(folder); }, "it is a folder"));
  EXPECT_TRUE(refuses([&] { write_file(folder / "b" / "c", ""); }, "cannot write"));
}

std::string npy(const std::string& type, const std::string& shape, const std::string& data) {
  const std::string header = "{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + "}";
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

TEST(Npy, RefusesWhatIsDamaged) {
  expect_faults(read_npy, {{npy("'|u1'", "(3,)", "ab"), "promises 3 bytes of data, but 2 follow"},
                           {npy("'|u1'", "(1,)", "ab"), "promises 1 bytes"},
                           {npy("'<f8'", "(1152921504606846976, 16)", ""), "the limit"},
                           {npy("'<f8'", "(-1,)", ""), "header is damaged"},
                           {npy("'<f3'", "()", "abc"), "the type f3"},
                           {npy("'<U1'", "()", "\xFF\xFF\xFF\xFF"), "not valid Unicode"},
                           {"\x93NUMPY\1\0\x50"s, "cut off"},
                           {"\x93NUMPY\4\0"s, "version 4"}});
}

TEST(Npz, RefusesWhatIsDamaged) {
  const std::string whole = encode_npz({{"a", Array({2}, {1, 2})}});
  EXPECT_EQ(std::get<Array>(read_npz(file(whole))[0].data).to_vector(), (Numbers{1, 2}));
  std::string flipped = whole;
  flipped[whole.find("NUMPY") + 130] ^= 1;
  expect_faults(read_npz,
                {{whole.substr(0, whole.size() - 30), "cut off"}, {flipped, "member `a.npy`: its data is damaged"}});
}

TEST(Idx, IsBigEndian) {
  const Array bytes = read_idx(file("\0\0\x08\2\0\0\0\1\0\0\0\2\xFF\3"s));
  EXPECT_EQ(bytes.shape(), (Shape{1, 2}));
  EXPECT_EQ(bytes.to_vector(), (Numbers{255, 3}));
  EXPECT_NE(bytes.palette(), nullptr);
  EXPECT_EQ(read_idx(file("\0\0\x0B\1\0\0\0\1\xFF\xFE"s))[0], -2);
  EXPECT_EQ(read_idx(file("\0\0\x0D\1\0\0\0\1\x3F\xC0\0\0"s))[0], 1.5);
  expect_faults(read_idx,
                {{"\0\0\x08\1\0\0\0\2a"s, "cut off"}, {"\0\0\x08\2\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"s, "the limit"}});
}

TEST(Pictures, DarkInkIsOn) {
  const Numbers ink = {1, 0, 0, 0, 1, 1};
  for (const std::string& saved :
       {"P1\n# c\n3 2\n100\n0 1 1\n"s, "P4 3 2\n\x80\x60"s, "P2 3 2 9 0 9 9 9 0 0"s, "P5 3 2 255\n\0\xFF\xFF\xFF\0\0"s,
        "P5 3 2 255\n\0\xFF\xFF\xFF\0\0\n"s, "P4 3 2\n\x80\x60\r\n"s}) {
    EXPECT_EQ(read_netpbm(file(saved)).shape(), (Shape{2, 3}));
    EXPECT_EQ(read_netpbm(file(saved)).to_vector(), ink);
  }
  expect_faults(read_netpbm, {{"P1 2 1\n1 2", "f:2: expected a pixel"},
                              {"P1 2 1\n1", "cut off"},
                              {"P1 1 1\n1\n1", "f:3: the file goes on"},
                              {"P5 1 1 9\n\x0A", "a pixel has the value 10"},
                              {"P5 1 1 255\r\n\n", "but 2 follow"},
                              {"P3 1 1 9\n1 2 3", "in colour"}});

  // Of its three pixels without ink, one is white and two are clear black.
  const File png = read_file(FIXTURES "/ink.png");
  EXPECT_EQ(read_png(png).to_vector(), ink);
  EXPECT_TRUE(refuses([&] { read_png(file(png.bytes.substr(0, 50))); }, "cut off"));
}

// With something in each part of a symmetric network.
model::Network full_network() {
  using namespace model;
  Network network{.name = "Full"};
  network.add_group({"a", Role::input, Domain::binary, {{2, {"Zoë", 7.5}}, {1}}});
  network.add_group({"c", Role::output, Domain::categorical, {}, {3, 1}});
  network.add_group({"g", Role::visible, Domain::gaussian});
  network.add_group({"s", Role::hidden, Domain::spin, {{2}}});
  network.biases = {0.1, 0, -1, 2, 3, 0, 1e-300};
  network.offset = -2.5;
  network.maximizes = true;
  network.edges = {{0, 2, 0}, {1, 4, 0.3}};
  network.blocks = {{{0, 2}, {5, 7}, {1, 2, 3, 4}}, {{5, 7}, {5, 7}, {0, -1, -1, 0}, {false, true, true, false}}};
  network.higher_terms.polynomial.add_term(0.5, std::array<Row, 3>{0, 1, 5});
  network.constraints = {{"hard[\"Zoë\"]", {}, Relation::at_most}, {"soft", {}, Relation::not_equal, 3}};
  network.constraints[0].difference.polynomial.constant = -1;
  network.constraints[0].difference.polynomial.add_term(2, std::array<Row, 1>{3});
  network.constraints[1].difference.polynomial.add_term(1, std::array<Row, 2>{0, 6});
  return network;
}

TEST(SavedNetwork, TheSecondVersionStillLoads) {
  const File saved = read_file(FIXTURES "/network-2.npz");
  const model::Network loaded = network_of(read_npz(saved), saved);
  const std::vector<testing::State> states = testing::all_states(loaded);
  ASSERT_EQ(states.size(), 32);
  for (const testing::State& x : states) {
    const double energy =
        std::pow(std::abs(x[0] - 2 * x[1] + x[3]), 3) + std::max(x[2], x[4]) * std::min(x[0] + x[1], 1.0) + x[0] * x[4];
    EXPECT_EQ(testing::naive_whole_energy(loaded, x), energy);
    EXPECT_EQ(testing::naive_penalty(loaded, x, 1) == 0, std::abs(x[0] + x[1] + x[2] + x[3] + x[4] - 1) <= 2);
  }
}

TEST(SavedNetwork, TheFirstVersionStillLoads) {
  const File saved = read_file(FIXTURES "/network-1.npz");
  const model::Network loaded = network_of(read_npz(saved), saved);
  const model::Network expected = full_network();
  EXPECT_EQ(loaded.name, "Full");
  EXPECT_EQ(loaded.unit_name(0), "a[\"Zoë\", 0]");
  EXPECT_EQ(loaded.unit_name(1), "a[7.5, 0]");
  ASSERT_EQ(loaded.groups.size(), 4);
  for (std::size_t at = 0; at < 4; ++at) {
    EXPECT_EQ(loaded.groups[at].role, expected.groups[at].role);
    EXPECT_EQ(loaded.groups[at].domain, expected.groups[at].domain);
    EXPECT_EQ(loaded.groups[at].values, expected.groups[at].values);
  }
  EXPECT_EQ(loaded.biases, expected.biases);
  EXPECT_EQ(loaded.offset, -2.5);
  EXPECT_TRUE(loaded.maximizes);
  Numbers connections;
  for_each_connection(loaded, [&](double from, double to, double weight) {
    connections.insert(connections.end(), {from, to, weight});
  });
  EXPECT_EQ(connections, (Numbers{0, 2, 0, 1, 4, 0.3, 0, 5, 1, 0, 6, 2, 1, 5, 3, 1, 6, 4, 5, 6, -1}));
  EXPECT_EQ(loaded.higher_terms, expected.higher_terms);
  ASSERT_EQ(loaded.constraints.size(), 2);
  for (std::size_t at = 0; at < 2; ++at) {
    EXPECT_EQ(loaded.constraints[at].name, expected.constraints[at].name);
    EXPECT_EQ(loaded.constraints[at].difference, expected.constraints[at].difference);
    EXPECT_EQ(loaded.constraints[at].relation, expected.constraints[at].relation);
    EXPECT_EQ(loaded.constraints[at].penalty, expected.constraints[at].penalty);
  }
  EXPECT_EQ(encode_npz(members_of(loaded)), encode_npz(members_of(expected)));
}

TEST(SavedNetwork, IsCheckedWhenLoaded) {
  const std::tuple<const char*, Data, const char*> damages[] = {
      {"nnp_network_format", Array({}, {3}), "version 3 of the network format, and this nnp reads versions 1 to 2"},
      {"biases", Array({1}, {0}), "more biases"},
      {"offset", Array({}, {unknown}), "the offset is nan"},
      {"offset", Texts{{}, {"x"}}, "`offset` has the wrong type"},
      {"groups/names", Texts{{4}, {"a", "a", "g", "s"}}, "two groups"},
      {"groups/roles", Texts{{4}, {"boss", "input", "input", "input"}}, "`boss`"},
      {"groups/1/values", Array({2}, {1, 1}), "a value twice"},
      {"groups/3/shape", Array({2}, {1e9, 1e9}), "more biases"},
      {"edges", Array({1, 3}, {0, 7, 1}), "`edges` holds 7"},
      {"edges", Array({1, 3}, {1, 0, 1}), "wrong way round"},
      {"edges", Array({1, 3}, {2, 3, 1}), "connected to itself"},
      {"edges", Array({1, 3}, {0, 5, 1}), "stored twice"},
      {"edges", Array({2, 3}, {1, 2, 1, 0, 1, 1}), "out of order"},
      {"arcs", Array({1, 3}, {0, 1, 1}), "both symmetric and directed"},
      {"blocks/corners", Array({2, 2}, {0, 6, 5, 5}), "`blocks/corners` holds 6"},
      {"blocks/1/weights", Array({2, 2}, {0, 1, 2, 0}), "not symmetric"},
      {"blocks/1/connected", Array({2, 2}, {0, 0.5, 0.5, 0}), "holds 0.5"},
      {"constraints/penalties", Array({2}, {unknown, -1}), "a penalty is negative"},
      {"constraints/terms", Array({1, 3}, {0, 4, 1}), "`constraints/terms` holds 4"}};
  for (const auto& [name, data, message] : damages) {
    Members members = members_of(full_network());
    std::ranges::find(members, name, &Member::name)->data = data;
    EXPECT_TRUE(refuses([&] { network_of(members, file("")); }, message));
  }
}

}  // namespace
}  // namespace nnp::testing
