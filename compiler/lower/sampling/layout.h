#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "compiler/lower/sampling/kernel_context.h"

namespace nnp::lower {

// How a block of chains lies in memory, and the code that updates it. The rest of a sampling kernel sees a
// block as some parts of some lanes each, with chain = part * lanes + lane. A kernel may return between two
// steps, so whatever must last lives in scratch buffers. Indices are i64, and parts are written in rising order.
class Layout {
 public:
  virtual ~Layout() = default;

  // A row's feature in each lane.
  virtual Value read(Value row, Value part) const = 0;
  virtual void write(Value row, Value part, Value features) const = 0;
  // Under ChainPlan::clamps: the lanes in which a unit may change.
  virtual void set_free(Value unit, Value part, Value mask) const = 0;
  // With `until stable`: the lanes in which anything may change. A block of one chain has no use for it.
  virtual void set_active(Value /*part*/, Value /*mask*/) const {}
  // The lanes in which a unit's start was given, and not drawn.
  virtual void set_given(Value /*unit*/, Value /*part*/, Value /*mask*/) const {}

  // After all the rows of a new block have been written, to draw again what must be drawn together.
  virtual void complete() const {}
  // After that, and after the weights have changed.
  virtual void start() const {}

  // `kind` is an index among the summary's updates, and `beta` is 1 / temperature, as f64. A layout has its own
  // version of this, or else code for each kind in turn.
  virtual void update_by(const KernelContext& context, Value kind, Value target, Value beta) const;
  virtual void update(UpdateKind /*kind*/, Value /*target*/, Value /*beta*/) const {}

  // Under LayoutCandidate::has_energy: each lane's energy without the offset, as f64.
  virtual Value energy(Value /*part*/, bool /*with_penalties*/) const { return {}; }
  // Otherwise it is summed from these terms, whose rows may be any that `read` takes.
  virtual model::Polynomial energy_terms(const SamplingSpec& spec) const;

  // Under LayoutCandidate::has_planes: a row in all the parts at once, with a bit that is set where it is on.
  virtual Value plane(Value /*row*/) const { return {}; }
  virtual void set_plane(Value /*row*/, Value /*bits*/) const {}

  // In a block of one part: where a unit of a model::Potts is, as i16. A categorical one needs `holds_places`.
  virtual Value place(Value unit) const;
  virtual void set_place(const KernelContext& context, Value unit, Value places) const;
};

// What a layout would cost for a spec, and how to make it.
struct LayoutCandidate {
  std::string name;
  std::string description;  // for users
  int lanes = 1;
  int parts = 1;
  Element feature = Element::i8;
  bool has_energy = false;  // quicker than summing over the connections
  bool has_planes = false;
  bool is_common = false;     // with the usual repertoire, its code is among that which is compiled along with nnp
  bool holds_places = false;  // it keeps the place of each categorical unit, and not its rows
  std::shared_ptr<const model::MoveGroups> groups;  // where the layout does not just update each unit
  double cycles = 0;                                // of a 256-bit CPU, to update one unit in all the chains
  int threads = 0;                                  // of a GPU, for one block; `cycles` are then that GPU's
  std::function<std::unique_ptr<Layout>(const KernelContext&)> make;

  int chains_per_block() const { return lanes * parts; }
};

// Each gives nothing for a spec that its layout cannot run.
std::optional<LayoutCandidate> consider_lanes(const SamplingSpec& spec);
std::optional<LayoutCandidate> consider_bits(const SamplingSpec& spec);
std::optional<LayoutCandidate> consider_bytes(const SamplingSpec& spec);
std::optional<LayoutCandidate> consider_tracked(const SamplingSpec& spec);
std::optional<LayoutCandidate> consider_cached(const SamplingSpec& spec);
std::optional<LayoutCandidate> consider_levels(const SamplingSpec& spec);
std::optional<LayoutCandidate> consider_layers(const SamplingSpec& spec);
std::optional<LayoutCandidate> consider_potts(const SamplingSpec& spec);
std::optional<LayoutCandidate> consider_potts_levels(const SamplingSpec& spec);
std::optional<LayoutCandidate> consider_tiles(const SamplingSpec& spec);

// Whether real fields may be summed in f32.
bool suits_single_precision(const SamplingSpec& spec);

// Whether a unit's chances follow from its field and the update alone, so that a table can hold them.
bool has_plain_chances(const SamplingSpec& spec);

// The cheapest. The choice never depends on the machine, so neither does a result. There is always one, unless the plan
// names a layout, has a batch or plain weights, or is for a GPU.
std::optional<LayoutCandidate> find_layout(const SamplingSpec& spec);
LayoutCandidate choose_layout(const SamplingSpec& spec);

}  // namespace nnp::lower
