#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/codegen/exports.h"
#include "compiler/diagnostics/error.h"
#include "compiler/kernel/builder.h"
#include "compiler/lower/scoring/row_features.h"
#include "compiler/model/analysis/analysis.h"
#include "compiler/model/schedule.h"

// A network as C functions that need nothing of nnp.
namespace nnp::exporter {

struct Parameter {
  std::string type;  // as C writes it before the name: "const int8_t *"
  std::string name;
  std::string doc;
  bool is_optional = false;
};

// What a routine runs on a GPU, once its own program has accepted the parameters.
struct Launch {
  // `from` and `to` are C expressions for the memory that it is copied from and back to, if any.
  struct Array {
    std::size_t count = 0;
    std::string from;
    std::string to;
  };

  kernel::Program program;
  std::size_t instances = 1;
  std::map<std::string, Array> arrays;  // for each argument
  std::string preparation;              // C++ statements that those expressions need
};

// Names here lack the kernel's prefix. In a doc, $ stands for the prefix of macros.
struct Routine {
  std::string name;
  std::string doc;
  std::string result_type;
  std::vector<Parameter> parameters;
  kernel::Program program;
  bool scratch_is_on_stack = false;
  std::optional<Launch> launch;

  // With the workspace, if it needs one.
  std::vector<Parameter> all_parameters() const;
  std::size_t workspace_bytes() const { return scratch_is_on_stack ? 0 : codegen::workspace_bytes(program); }
};

struct Constant {
  std::string name;  // any text; the header makes an identifier of it
  std::string value;
  std::string doc;
};

struct Interface {
  std::vector<Constant> constants;
  std::vector<Routine> routines;

  void define(std::string name, std::size_t value, std::string doc) {
    constants.push_back({std::move(name), std::to_string(value), std::move(doc)});
  }
};

struct Sampling {
  model::Schedule schedule;
  std::size_t chains = 1;
  bool clamps = false;
  bool for_gpu = false;
  std::vector<double> penalties;  // for each constraint, or none
  // Refuses an array of that shape if a script would.
  std::function<void(std::vector<std::size_t> shape)> check_size = [](const auto&) {};
};

// The functions that suit the network. A Hopfield network without a schedule gets `recall`.
// With `plain_weights`, their tables hold the biases and weights just as they are given.
Interface interface_of(const model::Analysis& analysis, const std::optional<Sampling>& sampling,
                       bool plain_weights = false);

// Its parts. `value` is the element of states.
void add_energy(Interface& interface, const model::Network& network, kernel::Element value);
void add_run(Interface& interface, const model::Analysis& analysis, const Sampling& sampling, bool plain_weights);
void add_recall(Interface& interface, const model::Analysis& analysis, bool plain_weights);
void add_circuit(Interface& interface, const model::Network& network);

inline constexpr std::string_view status_doc =
    "Returns 0; or -1, with nothing written, if a given value is outside its unit's domain.";

// "const int8_t *" and "int8_t *".
std::string input_type(kernel::Element value);
std::string output_type(kernel::Element value);

}  // namespace nnp::exporter
