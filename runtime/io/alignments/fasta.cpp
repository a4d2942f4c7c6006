#include "runtime/io/alignments/fasta.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>

#include "compiler/diagnostics/suggest.h"
#include "compiler/diagnostics/unicode.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

constexpr char gap = '-';

struct StandardAlphabet {
  std::string_view name;
  std::string_view letters;
  std::string_view uncertain;  // IUPAC's codes for one of several residues, or a rare one
};

constexpr StandardAlphabet protein{"protein", "-ACDEFGHIKLMNPQRSTVWY", "BJOUXZ*?"};
constexpr StandardAlphabet rna{"rna", "-ACGU", "BDHKMNRSVWXY?"};
constexpr StandardAlphabet dna{"dna", "-ACGT", rna.uncertain};
constexpr std::array standard_alphabets{protein, rna, dna};

struct Sequence {
  std::string name;
  std::size_t line = 0;
  std::string letters;
};

bool is_upper(char letter) { return 'A' <= letter && letter <= 'Z'; }
bool is_lower(char letter) { return 'a' <= letter && letter <= 'z'; }
char capital(char letter) { return is_lower(letter) ? static_cast<char>(letter - 'a' + 'A') : letter; }
bool is_insertion(char letter) { return is_lower(letter) || letter == '.'; }
bool is_among(char letter, std::string_view letters) { return letters.find(letter) != std::string_view::npos; }

// HH-suite keeps predicted structure in records that look like sequences.
bool is_annotation(std::string_view name) {
  const std::string_view word = name.substr(0, name.find_first_of(" \t"));
  return word == "ss_pred" || word == "ss_conf" || word == "ss_dssp" || word == "sa_dssp";
}

std::vector<Sequence> read_sequences(const File& file) {
  constexpr std::size_t longest_title = 5;
  std::vector<Sequence> sequences;
  std::vector<std::pair<std::size_t, std::string_view>> title;
  std::size_t number = 1;
  for (std::string_view rest = text_of(file); !rest.empty() && title.size() <= longest_title; ++number) {
    check_interrupt();
    const std::string_view line = trimmed(take_line(rest));
    if (line.empty() || line.front() == ';' || line.front() == '#') continue;
    if (line.front() == '>') {
      std::optional<std::string> name = composed(trimmed(line.substr(1)));
      if (!name) file.fail_at(number, "this name is not UTF-8 text");
      sequences.push_back({*std::move(name), number});
    } else if (sequences.empty()) {
      title.emplace_back(number, line);
    } else {
      std::ranges::copy_if(line, std::back_inserter(sequences.back().letters),
                           [](char letter) { return letter != ' ' && letter != '\t'; });
    }
  }
  if (sequences.empty() && title.empty()) file.fail("it holds no sequences");
  if (sequences.empty()) {
    throw file.error_at(title[0].first, text("expected `>` and a sequence's name, found {}", excerpt(title[0].second)))
        .with_note("save a Stockholm, Clustal or PHYLIP alignment as aligned FASTA first");
  }
  for (const auto& [line, words] : title) file.leave_out_title(line, words);
  std::erase_if(sequences, [&](const Sequence& sequence) {
    if (!is_annotation(sequence.name)) return false;
    file.mention(sequence.line, text("{} is taken for an annotation, and left out", excerpt(sequence.name)));
    return true;
  });
  if (sequences.empty()) file.fail("it holds no sequences");
  return sequences;
}

// FASTA may have residues in lower case and dots for gaps, which in A2M are insertions that belong to no column.
bool has_insertions(const File& file, const std::vector<Sequence>& sequences) {
  const auto some_has = [&](bool (*test)(char)) {
    return std::ranges::any_of(sequences, [&](const Sequence& one) { return std::ranges::any_of(one.letters, test); });
  };
  const std::string& first = sequences.front().letters;
  const auto all_share = [&](const auto& same) { return std::ranges::all_of(sequences, same, &Sequence::letters); };
  if (!some_has(is_lower) || !some_has(is_upper)) return false;
  if (!all_share([&](const std::string& letters) { return letters.size() == first.size(); })) return true;
  if (all_share([&](const std::string& letters) {
        return std::ranges::equal(letters, first, {}, is_insertion, is_insertion);
      }))
    return true;
  const auto insertions = std::ranges::count_if(first, is_insertion);
  if (!all_share(
          [&](const std::string& letters) { return std::ranges::count_if(letters, is_insertion) == insertions; }))
    return false;
  throw file.error("the sequences line up both with their lower-case letters and without them")
      .with_note(R"(`format = "fasta"` keeps those letters, and `format = "a2m"` leaves them out as insertions)");
}

// The length that most sequences have is taken to be right, so that the error names the odd one.
void check_lengths(const File& file, const std::vector<Sequence>& sequences, bool without_insertions) {
  std::vector<std::size_t> lengths;
  lengths.reserve(sequences.size());
  for (const Sequence& sequence : sequences) lengths.push_back(sequence.letters.size());
  const std::size_t first = lengths.front();
  const bool first_is_usual = 2 * static_cast<std::size_t>(std::ranges::count(lengths, first)) >= lengths.size();
  std::ranges::nth_element(lengths, lengths.begin() + std::ssize(lengths) / 2);
  const std::size_t usual = first_is_usual ? first : lengths[lengths.size() / 2];
  const auto length = [](const Sequence& sequence) { return sequence.letters.size(); };
  for (const Sequence& sequence : sequences) {
    if (sequence.letters.empty()) file.fail_at(sequence.line, "the sequence {} has no columns", excerpt(sequence.name));
    if (length(sequence) == usual || usual == 0) continue;
    throw file
        .error_at(sequence.line,
                  text("the sequence {} has {}{}, but {} has {}", excerpt(sequence.name),
                       counted(length(sequence), "column"), without_insertions ? " besides insertions" : "",
                       excerpt(std::ranges::find(sequences, usual, length)->name), usual))
        .with_note("the sequences must be aligned, with `-` for each gap");
  }
}

// Nucleotides are also letters of proteins, but no protein is mostly made of them.
std::string_view likely_alphabet(const std::vector<Sequence>& sequences) {
  constexpr double least_nucleotide_share = 0.8;
  std::array<std::size_t, 256> counts{};
  for (const Sequence& sequence : sequences) {
    for (const char letter : sequence.letters) ++counts[static_cast<std::uint8_t>(capital(letter))];
  }
  const auto total = [&](std::string_view letters) {
    double sum = 0;
    for (const std::uint8_t letter : letters) sum += static_cast<double>(counts[letter]);
    return sum;
  };
  if (total("ACGTUN") < least_nucleotide_share * total("ABCDEFGHIJKLMNOPQRSTUVWXYZ")) return protein.letters;
  return total("T") > total("U") ? dna.letters : rna.letters;
}

constexpr std::uint8_t no_place = 255;
constexpr std::uint8_t uncertain_place = 254;

// For each byte, its place in the alphabet.
std::array<std::uint8_t, 256> places_in(std::string_view alphabet) {
  std::array<std::uint8_t, 256> places;
  for (std::size_t byte = 0; byte < places.size(); ++byte) {
    char letter = capital(static_cast<char>(byte));
    if (letter == '.' || letter == '~') letter = gap;
    if (alphabet == rna.letters && letter == 'T') letter = 'U';
    if (alphabet == dna.letters && letter == 'U') letter = 'T';
    places[byte] = is_among(letter, alphabet) ? alphabet.find(letter) : no_place;
    for (const StandardAlphabet& standard : standard_alphabets) {
      if (alphabet == standard.letters && is_among(letter, standard.uncertain)) places[byte] = uncertain_place;
    }
  }
  return places;
}

Array rows_of(const File& file, const std::vector<Sequence>& sequences, std::string_view alphabet) {
  const std::array<std::uint8_t, 256> places = places_in(alphabet);
  const Shape shape{sequences.size(), sequences.front().letters.size()};
  std::vector<std::uint8_t> bytes;
  bytes.reserve(file.claimed_elements(shape));
  std::size_t uncertain = 0;
  std::pair<std::size_t, char> first_uncertain;
  for (const Sequence& sequence : sequences) {
    check_interrupt();
    for (const char letter : sequence.letters) {
      const std::uint8_t place = places[static_cast<std::uint8_t>(letter)];
      if (place == uncertain_place && uncertain++ == 0) first_uncertain = {sequence.line, letter};
      bytes.push_back(place == uncertain_place ? 0 : place);
    }
  }
  if (uncertain > 0) {
    file.mention(first_uncertain.first, text("a gap stands in for {}, such as `{}` in this sequence",
                                             counted(uncertain, "uncertain residue"), first_uncertain.second));
  }
  return Array::from_uint8(shape, std::move(bytes));
}

// Before the lengths, as a stray character also makes its sequence too long.
void check_letters(const File& file, const std::vector<Sequence>& sequences, std::string_view alphabet) {
  const std::array<std::uint8_t, 256> places = places_in(alphabet);
  for (const Sequence& sequence : sequences) {
    const std::string_view letters = sequence.letters;
    const auto stray = std::ranges::find_if(letters, [&](std::uint8_t byte) { return places[byte] == no_place; });
    if (stray == letters.end()) continue;
    const std::string_view rest(stray, letters.end());
    file.fail_at(sequence.line, "the sequence {} has {} in column {}, and the alphabet is `{}`", excerpt(sequence.name),
                 excerpt(rest.substr(0, first_character(rest).size)), stray - letters.begin() + 1, alphabet);
  }
}

}  // namespace

std::string letters_of(std::string_view alphabet) {
  for (const StandardAlphabet& standard : standard_alphabets) {
    if (lower_case(alphabet) == standard.name) return std::string(standard.letters);
  }
  for (std::size_t place = 0; place < alphabet.size(); ++place) {
    const char letter = alphabet[place];
    const bool is_allowed = is_upper(letter) || ('0' <= letter && letter <= '9') || is_among(letter, "-*+");
    if (is_allowed && alphabet.find(letter) == place) continue;
    fail(R"(an alphabet is "protein", "rna", "dna", or capitals, digits, `-`, `+` and `*` once each, but this is {})",
         excerpt(alphabet));
  }
  if (alphabet.empty()) fail("an alphabet needs at least one letter");
  return std::string(alphabet);
}

Alignment read_alignment(const File& file, const AlignmentOptions& options) {
  const auto names_a2m = [](std::string_view format) { return format == "a2m" || format == "a3m"; };
  if (!options.format.empty() && options.format != "fasta" && !names_a2m(options.format)) {
    fail(R"(the format of an alignment is "fasta", "a2m" or "a3m", not {})", excerpt(options.format));
  }
  std::vector<Sequence> sequences = read_sequences(file);
  bool is_a2m = names_a2m(options.format.empty() ? extension_of(file.name) : options.format);
  if (!is_a2m && options.format.empty() && has_insertions(file, sequences)) {
    is_a2m = true;
    file.mention(sequences.front().line,
                 R"(lower-case letters and dots are left out as A2M's insertions; `format = "fasta"` keeps them)");
  }
  for (Sequence& sequence : sequences) {
    if (is_a2m) std::erase_if(sequence.letters, is_insertion);
  }
  Alignment alignment;
  alignment.alphabet = options.alphabet.empty() ? likely_alphabet(sequences) : options.alphabet;
  check_letters(file, sequences, alignment.alphabet);
  check_lengths(file, sequences, is_a2m);
  alignment.rows = rows_of(file, sequences, alignment.alphabet);
  for (Sequence& sequence : sequences) alignment.names.push_back(std::move(sequence.name));
  return alignment;
}

bool names_fasta(std::string_view extension) {
  constexpr std::array<std::string_view, 8> extensions{"fasta", "fa", "fas", "faa", "fna", "afa", "a2m", "a3m"};
  return std::ranges::find(extensions, extension) != extensions.end();
}

std::string encode_fasta(const Alignment& alignment) {
  const auto& [rows, names, alphabet] = alignment;
  if (rows.rank() < 1 || rows.rank() > 2 || rows.size() == 0)
    fail("`rows` must be [sequences, columns], with at least one of each");
  const std::size_t columns = rows.shape().back();
  const std::size_t count = rows.size() / columns;
  if (!names.empty() && names.size() != count)
    fail("there are {} for {}", counted(names.size(), "name"), counted(count, "sequence"));
  std::string written;
  for (std::size_t row = 0; row < count; ++row) {
    check_interrupt();
    const std::string name = names.empty() ? text("sequence_{}", row) : names[row];
    if (name.find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos)
      fail("a sequence's name must be one line of text, but this is {}", excerpt(name));
    written += '>' + name + '\n';
    for (std::size_t column = 0; column < columns; ++column) {
      const double place = rows[row * columns + column];
      if (place < 0 || place >= static_cast<double>(alphabet.size()) || place != std::floor(place)) {
        fail("`rows[{}, {}]` is {}, which is no place in an alphabet of {}", row, column,
             std::isnan(place) ? "?" : text("{}", place), counted(alphabet.size(), "letter"));
      }
      written += alphabet[static_cast<std::size_t>(place)];
    }
    written += '\n';
  }
  return written;
}

}  // namespace nnp::io
