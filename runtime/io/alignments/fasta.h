#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/array.h"
#include "runtime/io/file.h"

namespace nnp::io {

// A family of aligned sequences.
struct Alignment {
  Array rows;  // [sequences, columns], of places in the alphabet
  std::vector<std::string> names;
  std::string alphabet;
};

// What is empty is worked out from the file.
struct AlignmentOptions {
  std::string format;    // "fasta", "a2m" or "a3m"
  std::string alphabet;  // as letters_of gives it
};

// The letters of "protein", "rna" or "dna", with the gap first. Any other text spells its own letters out.
std::string letters_of(std::string_view alphabet);

Alignment read_alignment(const File& file, const AlignmentOptions& options = {});

// Whether a file of this extension holds FASTA.
bool names_fasta(std::string_view extension);
// The rows may also be one sequence alone. Without names, the sequences are numbered.
std::string encode_fasta(const Alignment& alignment);

}  // namespace nnp::io
