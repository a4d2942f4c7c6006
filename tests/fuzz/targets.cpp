#include "tests/fuzz/targets.h"

#include <fmt/format.h>
#include <zlib.h>

#include <cmath>
#include <cstdlib>
#include <functional>

#include "compiler/syntax/cursor.h"
#include "compiler/syntax/format.h"
#include "compiler/syntax/parse.h"
#include "runtime/io/alignments/fasta.h"
#include "runtime/io/arrays/images.h"
#include "runtime/io/arrays/npy.h"
#include "runtime/io/arrays/packed.h"
#include "runtime/io/graphs/graphs.h"
#include "runtime/io/networks/loaded_problem.h"
#include "runtime/io/networks/network_archive.h"
#include "runtime/io/problems/lp.h"
#include "runtime/io/problems/stated_formats.h"
#include "runtime/io/tables/csv_writer.h"
#include "runtime/io/tables/ratings.h"
#include "runtime/io/tables/tables.h"
#include "runtime/language/session.h"
#include "runtime/language/values/json.h"

namespace nnp::fuzz {
namespace {

using namespace io;

// What nnp writes, it must read.
void must_succeed(const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    fmt::print(stderr, "nnp refused its own output: {}\n", error.message);
    std::abort();
  }
}

void syntax_only(const File& file) {
  syntax::line_end(file.bytes);
  const Span source = syntax::make_source(file.name, file.bytes);
  syntax::cursor_at(source, source.end);
  const std::string formatted = syntax::format_script(file.name, file.bytes);
  must_succeed([&] {
    if (syntax::format_script("formatted", formatted) != formatted) fail("a second `nnp fmt` changes it");
  });
}

void evaluation(const File& file) {
  // No script that the fuzzer makes up may touch a file.
  for (const char* word : {"use", "load", "save", "file", "checkpoint", "png", "svg"}) {
    if (file.bytes.find(word) != std::string::npos) return;
  }
  language::Session({.context = {.backend = Backend::interpreter, .threads = 1},
                     .seed = 1,
                     .write = [](std::string_view) {},
                     .warn = [](const Error&) {}})
      .run(file.bytes, file.name);
}

void table(const File& file) {
  const std::string saved = encode_csv(read_csv_table(file), ',');
  must_succeed([&] { read_csv_table({"saved.csv", saved}); });
}

void csv(const File& file) {
  const std::string saved = encode_csv(read_csv_array(file), ',');
  must_succeed([&] { read_csv_array({"saved.csv", saved}); });
}

// A chunk's checksum would stop nearly every mutation, so each is put right first.
void png(const File& file) {
  std::string bytes = file.bytes;
  for (std::size_t at = 8; at + 12 <= bytes.size();) {
    const std::size_t end = at + 8 + read_unsigned(std::string_view(bytes).substr(at, 4), true);
    if (end + 4 > bytes.size()) break;
    const uLong sum = crc32(0, reinterpret_cast<const Bytef*>(&bytes[at + 4]), end - at - 4);
    for (std::size_t byte = 0; byte < 4; ++byte) bytes[end + byte] = static_cast<char>(sum >> (24 - 8 * byte));
    at = end + 4;
  }
  read_png({file.name, bytes});
}

void npy(const File& file) {
  const std::string saved = encode_npy(read_npy(file));
  must_succeed([&] { read_npy({"saved", saved}); });
}

void alignment(const File& file) {
  const Alignment read = read_alignment(file);
  const std::string saved = encode_fasta(read);
  must_succeed([&] {
    if (encode_fasta(read_alignment({"saved.fasta", saved}, {.alphabet = read.alphabet})) != saved)
      fail("the sequences have changed");
  });
}

void problem(const File& file, const char* format) { read_problem(file, {format}); }

void coo(const File& file) {
  const std::string saved = encode_coo(read_problem(file, {"coo"}).network);
  must_succeed([&] { read_problem({"saved", saved}, {}); });
}

// LP, MPS, CNF, WCNF or OPB, as the contents say.
void stated(const File& file) {
  const model::Network network = read_problem({"problem", file.bytes, file.warn}, {}).network;
  std::string saved;
  try {
    saved = encode_lp(network);
  } catch (const Error&) {
    return;  // it is not quadratic
  }
  must_succeed([&] { read_lp({"saved.lp", saved}); });
}

void json(const File& file) {
  const std::string saved = language::encode_json(language::read_json(file));
  must_succeed([&] { language::read_json({"saved.json", saved}); });
}

// A zip archive's checksums stop nearly every mutation, so the input is a saved network followed by edits of four
// bytes each: a member, an element, and a new value.
void network(const File& file) {
  constexpr std::string_view end_of_zip = "PK\5\6";
  const std::size_t end = std::min(file.bytes.find(end_of_zip), file.bytes.size()) + 22;
  Members members = read_npz({file.name, file.bytes.substr(0, end)});
  for (std::size_t at = end; at + 4 <= file.bytes.size() && !members.empty(); at += 4) {
    const auto byte = [&](std::size_t offset) { return static_cast<std::uint8_t>(file.bytes[at + offset]); };
    auto* array = std::get_if<Array>(&members[byte(0) % members.size()].data);
    if (array && array->size() > 0) array->set(byte(1) % array->size(), std::ldexp(byte(2) % 16 - 1, byte(3) % 64));
  }
  const Members saved = members_of(network_of(members, file));
  must_succeed([&] { network_of(saved, file); });
}

constexpr Target all[] = {
    {"script", syntax_only},
    {"evaluation", evaluation},
    {"csv", csv},
    {"table", table},
    {"ratings", [](const File& file) { read_ratings(file); }},
    {"npy", npy},
    {"network", network},
    {"idx", [](const File& file) { read_idx(file); }},
    {"pbm", [](const File& file) { read_netpbm(file); }},
    {"png", png},
    {"edges", [](const File& file) { read_graph(file); }},
    {"dimacs", [](const File& file) { read_graph(file, "dimacs"); }},
    {"tsplib", [](const File& file) { read_graph(file, "tsplib"); }},
    {"mtx", [](const File& file) { read_graph(file, "mtx"); }},
    {"gset", [](const File& file) { problem(file, "gset"); }},
    {"biqmac", [](const File& file) { problem(file, "biqmac"); }},
    {"orlib", [](const File& file) { problem(file, "orlib"); }},
    {"qbsolv", [](const File& file) { problem(file, "qbsolv"); }},
    {"coo", coo},
    {"matrix", [](const File& file) { problem(file, "matrix"); }},
    {"stated", stated},
    {"json", json},
    {"alignment", alignment},
};

}  // namespace

std::span<const Target> targets() { return all; }

}  // namespace nnp::fuzz
