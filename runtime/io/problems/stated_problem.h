#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/io/file.h"

namespace nnp::io {

inline constexpr double no_bound = std::numeric_limits<double>::infinity();

// An optimisation problem as other solvers state it. The factors of its polynomials are positions among `variables`,
// in any order, and may repeat.
struct StatedProblem {
  // An `absent` variable gets no unit: it is fixed, or has left every sum.
  enum class Kind { integer, spin, continuous, absent };

  struct Variable {
    std::string name;
    Kind kind = Kind::continuous;
    double low = 0;
    double high = no_bound;
    std::size_t line = 0;
  };

  struct Condition {
    model::Row variable = 0;
    bool value = true;
  };

  // low <= sum <= high
  struct Constraint {
    std::string name;
    model::Polynomial sum;
    double low = -no_bound;
    double high = no_bound;
    // A soft constraint that is broken costs weight * distance ** exponent.
    std::optional<double> weight;
    int exponent = 0;
    std::optional<Condition> only_if;
    std::size_t line = 0;
  };

  // The position of the variable of this name, which is added if it is new.
  model::Row variable(std::string_view name, std::size_t line);
  // Adds coefficient * the product of the binary variables, each negated where its value is false.
  static void add_product(model::Polynomial& sum, double coefficient, std::span<const Condition> literals);

  [[noreturn]] void fail_at(std::size_t line, const std::string& message, const std::string& note = "") const;

  const File* file = nullptr;  // for errors, if it came from one
  std::vector<Variable> variables;
  std::unordered_map<std::string, model::Row> positions;  // of those that `variable` added
  model::Polynomial objective;
  bool maximize = false;
  std::size_t doubtful_direction =
      0;  // the line of PuLP's comment `*SENSE:Maximize`, if nothing else gives the direction
  std::vector<Constraint> constraints;
  // The variables are binary and have no names. They become the group `x`, labelled from 1.
  bool is_numbered = false;
  // The factors count every value of every variable in turn, and are 1 where the variable has that value.
  bool is_over_values = false;
};

// Each variable becomes a unit of its name.
model::Network network_of(StatedProblem problem);

}  // namespace nnp::io
