#include "runtime/language/values/result.h"

#include <algorithm>

#include "compiler/diagnostics/suggest.h"
#include "runtime/engine/assessment.h"
#include "runtime/language/values/states.h"

namespace nnp::language {
namespace {

const std::vector<std::string> own_fields{"states", "chains", "energies", "feasible", "best"};
// How many rows are searched for the one that breaks the fewest constraints.
constexpr std::size_t rows_searched = 256;

std::vector<double> row_of(const Array& states, std::size_t row) {
  std::vector<double> state(states.shape()[1]);
  states.copy_to(row * state.size(), state);
  return state;
}

[[noreturn]] void refuse_infeasible(const model::Network& network, const Array& states) {
  const std::size_t rows = states.shape()[0];
  std::vector<std::string> fewest;
  for (std::size_t row = rows - std::min(rows, rows_searched); row < rows; ++row) {
    std::vector<std::string> broken = engine::violations(network, row_of(states, row));
    if (fewest.empty() || broken.size() < fewest.size()) fewest = std::move(broken);
  }
  throw Error(text("no state here is feasible, so none is best; the nearest breaks {}", quoted_list(fewest)))
      .with_note("`feasible` says which rows meet every `require`, and `violations` what a state breaks");
}

}  // namespace

Result::Result(NetworkPointer network, Array chains, const Context& context, Record extra)
    : network_(std::move(network)), chains_(std::move(chains)), context_(context), fields_(std::move(extra)) {}

bool Result::has_own_field(std::string_view name) {
  return name == "periods" || std::ranges::find(own_fields, name) != own_fields.end();
}

std::vector<std::string> Result::field_names() const {
  std::vector<std::string> names = own_fields;
  for (const auto& field : fields_.fields) {
    if (std::ranges::find(own_fields, field.first) == own_fields.end()) names.push_back(field.first);
  }
  return names;
}

std::optional<Value> Result::field(std::string_view name) const {
  if (const Value* found = fields_.find(name)) return *found;
  if (name == "states") return state_value(states(), network_);
  if (name == "chains") return state_value(chains_, network_);
  if (name == "energies") return energies();
  if (name == "feasible") return feasible();
  if (name == "best") {
    fields_.set(name, best());
    return *fields_.find(name);
  }
  if (name == "periods") fail("only a schedule with `until stable` gives `periods`");
  return std::nullopt;
}

std::string Result::to_text() const {
  return text("result of {} of {}, with {}", counted(states().shape()[0], "state"), network_->name,
              quoted_list(field_names()));
}

Array Result::states() const { return chains_.reshaped({chains_.shape()[0] * chains_.shape()[1], chains_.shape()[2]}); }

void Result::assess() const {
  const Shape shape{states().shape()[0]};
  engine::Assessment assessment = engine::assess(*network_, states(), context_);
  if (!fields_.find("energies")) fields_.set("energies", Array(shape, std::move(assessment.energies)));
  if (!fields_.find("feasible")) fields_.set("feasible", Array::from_booleans(shape, std::move(assessment.feasible)));
}

const Array& Result::energies() const {
  if (!fields_.find("energies")) assess();
  return fields_.find("energies")->elements();
}

const Array& Result::feasible() const {
  if (!fields_.find("feasible")) assess();
  return fields_.find("feasible")->elements();
}

Value Result::best() const {
  const Array& energy = energies();
  const Array& allowed = feasible();
  if (energy.size() == 0) fail("this result has no states, so none is best");
  std::optional<std::size_t> lowest;
  for (std::size_t row = 0; row < energy.size(); ++row) {
    if (allowed[row] != 0 && (!lowest || energy[row] < energy[*lowest])) lowest = row;
  }
  if (!lowest) refuse_infeasible(*network_, states());
  return item_of(state_value(states(), network_), *lowest);
}

}  // namespace nnp::language
