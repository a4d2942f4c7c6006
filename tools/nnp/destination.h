#pragma once

#include <string>

#include "compiler/export/interface.h"

namespace nnp::exporter {

struct OutputOptions {
  std::string path;    // ends in .o, .a, .so, .ll, .s, .c or .cu
  std::string name;    // the prefix of C names; empty for the path's stem
  std::string target;  // a triple; empty for this machine's
  std::string cpu = "generic";
  std::string linker = "ld";
};

// Where the code and its header go. Making one checks the options, which is best done before a long script runs.
class Destination {
 public:
  explicit Destination(OutputOptions options);

  bool is_cuda() const { return extension_ == ".cu"; }
  bool is_source() const { return is_cuda() || extension_ == ".c"; }

  // `origin` is paragraphs for the header that say what the code was made from.
  void write(Interface interface, std::vector<std::string> origin) const;

 private:
  std::string encode(std::vector<Routine> routines) const;

  OutputOptions options_;
  std::string extension_;
  std::string header_path_;
  codegen::Target machine_;
};

}  // namespace nnp::exporter
