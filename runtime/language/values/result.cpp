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
    : Result({std::move(network)}, false, {}, std::move(chains), context, std::move(extra)) {}

Result::Result(std::vector<NetworkPointer> networks, bool is_batch, Shape axes, Array chains, const Context& context,
               Record extra)
    : networks_(std::move(networks)),
      is_batch_(is_batch),
      axes_(std::move(axes)),
      chains_(std::move(chains)),
      context_(context),
      fields_(std::move(extra)) {}

bool Result::has_own_field(std::string_view name) {
  return name == "periods" || std::ranges::find(own_fields, name) != own_fields.end();
}

std::vector<std::string> Result::field_names() const {
  std::vector<std::string> names = own_fields;
  if (network()->is_directed()) names = {"states", "chains"};
  for (const auto& field : fields_.fields) {
    if (std::ranges::find(own_fields, field.first) == own_fields.end()) names.push_back(field.first);
  }
  return names;
}

std::optional<Value> Result::field(std::string_view name) const {
  if (withheld_ && name != "best" && name != "feasible") throw Error(*withheld_);
  if (const Value* found = fields_.find(name)) return *found;
  if (name == "states") return state_value(along_axes(axes_, states()), network());
  if (name == "chains") return state_value(along_axes(axes_, chains_), network());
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
  return text("result of {} of {}, with {}", counted(states().shape()[0], "state"), network()->name,
              quoted_list(field_names()));
}

Array Result::states() const { return chains_.reshaped({chains_.shape()[0] * chains_.shape()[1], chains_.shape()[2]}); }

Array Result::states_of(std::size_t network) const {
  if (networks_.size() == 1) return states();
  const Shape shape{states().shape()[0] / networks_.size(), chains_.shape()[2]};
  return chains_.take(shape, std::array{network * element_count(shape)}, element_count(shape));
}

void Result::assess() const {
  engine::Assessment all;
  for (std::size_t index = 0; index < networks_.size(); ++index) {
    const NetworkPointer& each = networks_[index];
    if (each->is_directed()) fail("`{}` has directed connections, so it has no energy", each->name);
    const engine::Assessment own = engine::assess(*each, states_of(index), context_);
    all.energies.insert(all.energies.end(), own.energies.begin(), own.energies.end());
    all.feasible.insert(all.feasible.end(), own.feasible.begin(), own.feasible.end());
  }
  const Shape shape{all.energies.size()};
  if (!fields_.find("energies")) fields_.set("energies", along_axes(axes_, Array(shape, std::move(all.energies))));
  if (!fields_.find("feasible"))
    fields_.set("feasible", along_axes(axes_, Array::from_booleans(shape, std::move(all.feasible))));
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
  const std::size_t rows = energy.size() / networks_.size();
  std::vector<std::size_t> starts;
  for (std::size_t index = 0; index < networks_.size(); ++index) {
    std::optional<std::size_t> lowest;
    for (std::size_t row = index * rows; row < (index + 1) * rows; ++row) {
      if (allowed[row] != 0 && (!lowest || energy[row] < energy[*lowest])) lowest = row;
    }
    if (!lowest) refuse_infeasible(*networks_[index], states_of(index));
    starts.push_back(*lowest * chains_.shape()[2]);
  }
  const Value found =
      state_value(chains_.take({starts.size(), chains_.shape()[2]}, starts, chains_.shape()[2]), network());
  return is_batch_ ? found : item_of(found, 0);
}

Array along_axes(Shape axes, const Array& rows) {
  axes.push_back(rows.shape().front() / element_count(axes));
  axes.insert(axes.end(), rows.shape().begin() + 1, rows.shape().end());
  return rows.reshaped(std::move(axes));
}

}  // namespace nnp::language
