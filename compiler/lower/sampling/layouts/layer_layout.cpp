// Block Gibbs sampling of a network of layers: given its neighbours, a whole layer is drawn at once.

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "compiler/lower/restricted/layer_code.h"
#include "compiler/lower/sampling/layout.h"

namespace nnp::lower {
namespace {

constexpr int most_lanes = 8;
constexpr int most_block_chains = 64;

// Each has a mask of the slots.
constexpr std::size_t most_passes = 64;

// Parts of one side that are drawn at once.
struct Pass {
  std::int64_t side = 0;  // 0 for even and 1 for odd
  std::vector<const Part*> parts;
};

// The passes that an update by index goes through in turn. There are none unless it takes whole parts.
std::vector<Pass> passes_of(const Layers& layers, const std::vector<model::Range>& who) {
  std::vector<Pass> passes;
  for (const Part& part : layers.parts) {
    const model::Range units = part.group.units;
    std::uint32_t taken = 0;
    for (const model::Range range : who)
      taken += std::clamp(range.end, units.begin, units.end) - std::clamp(range.begin, units.begin, units.end);
    if (taken == 0) continue;
    if (taken < units.size()) return {};
    const int side = part.is_odd ? 1 : 0;
    if (passes.empty() || passes.back().side != side) passes.push_back({side});
    passes.back().parts.push_back(&part);
  }
  return passes;
}

// The most passes in one update, or none if some update cannot be made of them.
std::optional<std::size_t> longest_update(const SamplingSpec& spec, const Layers& layers) {
  // Within one pass the order makes no difference.
  const bool by_index = !spec.summary.has_random_order() && !spec.summary.has(model::UpdateOrder::synchronously);
  std::size_t longest = 0;
  std::size_t total = 0;
  for (const auto& [who, number] : spec.summary.targets) {
    const std::size_t passes = passes_of(layers, who).size();
    total += passes;
    if (passes == 0 || (passes > 1 && !by_index) || total > most_passes) return std::nullopt;
    longest = std::max(longest, passes);
  }
  return longest;
}

// The passes of every target in turn.
struct PassTables {
  PassTables(const Layers& layers, const ScheduleSummary& summary)
      : stride(std::max(layers.even.width(), layers.odd.width())) {
    for (const std::vector<model::Range>* who : by_number(summary.targets)) {
      for (const Pass& pass : passes_of(layers, *who)) {
        sides.push_back(pass.side);
        masks.resize(masks.size() + stride);
        for (const Part* part : pass.parts) {
          const model::Range rows = part->group.rows;
          std::fill_n(&masks[masks.size() - stride + layers.slot_of_row[rows.begin]], rows.size(), 1);
        }
        are_whole_sides = are_whole_sides &&
                          std::ssize(pass.parts) == std::ranges::count(layers.parts, pass.side == 1, &Part::is_odd);
      }
      starts.push_back(std::ssize(sides));
    }
  }

  std::size_t stride;
  std::vector<std::int64_t> starts{0};  // of each target's passes
  std::vector<std::int64_t> sides;
  std::vector<std::uint8_t> masks;
  bool are_whole_sides = true;
};

// For the even side and then the odd one, its biases and its weights from the other; then the ground energy.
Tables tables_for(const model::Network& network, const Layers& layers) {
  LayerWeights weights = layer_weights(network, layers);
  return {kernel::table_of("even_biases", std::move(weights.even_biases)),
          kernel::table_of("even_weights", std::move(weights.down)),
          kernel::table_of("odd_biases", std::move(weights.odd_biases)),
          kernel::table_of("odd_weights", std::move(weights.up)),
          kernel::table_of("ground_energy", std::vector{ground_energy(network)})};
}

struct Side {
  Side(const KernelContext& context, const std::string& name, const Layer& layer, Buffer own_biases, Buffer weights_in,
       std::size_t chains)
      : code(context.builder, name, layer, context.builder.scratch(name, Element::f32, chains * layer.width()), chains),
        biases(own_biases),
        weights(weights_in),
        is_stale(context.builder.scratch(name + "_is_stale", Element::u8, layer.width())) {
    const ChainPlan& plan = context.spec.plan;
    if (plan.clamps) options.held = context.builder.scratch(name + "_held", Element::u8, chains * layer.width());
    if (plan.reference_biases.empty()) return;
    options.reference = context.builder.table(name + "_reference", slot_biases(layer, plan.reference_biases));
    options.reference_temperature =
        context.builder.parameter("reference_temperature", static_cast<float>(plan.reference_temperature));
  }

  LayerCode code;
  Buffer biases;
  Buffer weights;   // from the other layer
  Buffer is_stale;  // at the first slot of each tile: whether its fields must be gathered again
  DrawOptions options;
};

class LayerLayout final : public Layout {
 public:
  LayerLayout(const KernelContext& context, Layers layers, int lanes, int parts)
      : context_(context),
        builder_(context.builder),
        lanes_(lanes),
        layers_(std::move(layers)),
        slots_(builder_.table("slots", layers_.slot_of_row)),
        row_layers_(
            builder_.table("row_layers", std::vector<std::uint8_t>(layers_.is_odd.begin(), layers_.is_odd.end()))),
        chains_(builder_.scratch("block_chains", Element::i64, 1)),
        gathered_(builder_.scratch("gathered", Element::i64, 1)),
        lane_values_(builder_.scratch("lane_values", Element::f32, lanes)) {
    const std::vector<Buffer> tables = context.weight_tables(
        [layers = layers_](const SamplingSpec& spec) { return tables_for(spec.network, layers); });
    sides_.emplace_back(context, "even", layers_.even, tables[0], tables[1], lanes * parts);
    sides_.emplace_back(context, "odd", layers_.odd, tables[2], tables[3], lanes * parts);
    ground_energy_ = tables[4];
  }

  Value read(Value row, Value part) const override {
    const Variable held = builder_.variable(builder_.constant(Element::f32, 0, lanes_));
    at_row(row, part, [&](const Side& side, Value place) {
      held.set(side.code.values().gather(place + builder_.iota(Element::i64, lanes_) * side.code.width()));
    });
    const Value off = context_.off_value(row, Element::f32);
    return context_.spec.network.has_domain(model::Domain::spin) ? held.get() * (1 - off) + off : held.get();
  }

  void write(Value row, Value part, Value features) const override {
    const Value off = context_.off_value(row, Element::f32);
    scatter(row, part, (features - off) / (1 - off), [](const Side& side) { return side.code.values(); });
    chains_.store(0, (part + 1) * lanes_);
  }

  void set_free(Value unit, Value part, Value mask) const override {
    builder_.loop(context_.first_row(unit), context_.first_row(unit + 1), [&](Value row) {
      scatter(row, part, convert(~mask, Element::f32), [](const Side& side) { return *side.options.held; });
    });
  }

  void start() const override { gathered_.store(0, no_layer); }

  void update(UpdateKind /*kind*/, Value target, Value beta) const override {
    PassTables tables(layers_, context_.spec.summary);
    const Buffer starts = builder_.table("first_passes", std::move(tables.starts));
    const Buffer sides = builder_.table("pass_sides", std::move(tables.sides));
    builder_.loop(starts.load(target), starts.load(target + 1), [&](Value pass) {
      std::optional<SlotMask> chosen;
      if (!tables.are_whole_sides) {
        chosen = {builder_.table("pass_masks", std::move(tables.masks)),
                  pass * builder_.parameter("pass_stride", static_cast<std::int64_t>(tables.stride))};
      }
      gather(sides.load(pass), chosen);
      on_side(sides.load(pass), [&](const Side& side, const Side&) { draw(side, beta, chosen); });
    });
  }

  // Either side's fields take in every connection, and those of the one drawn last still hold.
  Value energy(Value part, bool) const override {
    const Value layer = max(gathered_.load(0), 0);
    gather(layer);
    on_side(layer, [&](const Side& side, const Side& other) {
      builder_.loop(context_.index(0), lanes_, [&](Value lane) {
        const Value chain = part * lanes_ + lane;
        const Value own = side.code.energy(chain, side.code.fields(), chain * side.code.width());
        lane_values_.store(lane, own + other.code.energy(chain, other.biases, context_.index(0)));
      });
    });

    return convert(lane_values_.load(0, lanes_), Element::f64) + ground_energy_.load(0);
  }

 private:
  static constexpr std::int64_t no_layer = -1;

  void on_side(Value layer, const std::function<void(const Side& side, const Side& other)>& body) const {
    builder_.when(equal(layer, 0), [&] { body(sides_[0], sides_[1]); }, [&] { body(sides_[1], sides_[0]); });
  }

  // The place is that of the row in the part's first chain.
  void at_row(Value row, Value part, const std::function<void(const Side&, Value place)>& body) const {
    on_side(row_layers_.load(row), [&](const Side& side, const Side&) {
      body(side, part * lanes_ * side.code.width() + as_index(slots_.load(row)));
    });
  }

  void scatter(Value row, Value part, Value values, const std::function<Buffer(const Side&)>& destination) const {
    lane_values_.store(0, values);
    at_row(row, part, [&](const Side& side, Value place) {
      const Buffer buffer = destination(side);
      builder_.loop(context_.index(0), lanes_, [&](Value lane) {
        buffer.store(place + lane * side.code.width(), convert(lane_values_.load(lane), buffer.element));
      });
    });
  }

  // Brings the fields of the side's chosen slots, or of all, up to date.
  void gather(Value layer, const std::optional<SlotMask>& chosen = {}) const {
    on_side(layer, [&](const Side& side, const Side& other) {
      builder_.when(not_equal(gathered_.load(0), layer), [&] {
        other.code.list(chains_.load(0));
        builder_.loop(0, side.code.width(), tile_lanes, [&](Value slot) { side.is_stale.store(slot, 1); });
      });
      side.code.gather(other.code, side.weights, side.biases, chains_.load(0), [&](Value slot) {
        const Value stale = not_equal(side.is_stale.load(slot), 0);
        const Value due = chosen ? stale & chosen->touches_tile(slot) : stale;
        builder_.when(due, [&] { side.is_stale.store(slot, 0); });
        return due;
      });
    });
    gathered_.store(0, layer);
  }

  void draw(const Side& side, Value beta, const std::optional<SlotMask>& chosen) const {
    builder_.loop(0, chains_.load(0), [&](Value chain) {
      DrawOptions options = side.options;
      options.coldness = convert(min(beta, 1e30), Element::f32);
      options.chosen = chosen;
      side.code.draw(chain, context_.random, options);
    });
  }

  const KernelContext& context_;
  kernel::Builder& builder_;
  int lanes_;
  Layers layers_;
  Buffer slots_;
  Buffer row_layers_;
  Buffer chains_;    // how many of the block are in use
  Buffer gathered_;  // the side whose fields are up to date, but for its stale tiles
  Buffer lane_values_;
  Buffer ground_energy_;
  std::vector<Side> sides_;
};

}  // namespace

std::optional<LayoutCandidate> consider_layers(const SamplingSpec& spec) {
  const auto is_gibbs = [](UpdateKind kind) { return kind.rule == model::UpdateRule::gibbs; };
  if (!spec.acts_pairwise() || spec.network.is_directed() || spec.plan.blank_spins || spec.summary.stable_depth > 0 ||
      !std::ranges::all_of(spec.summary.updates, is_gibbs)) {
    return std::nullopt;
  }
  const std::optional<Layers> layers = layers_of(spec.network);
  const std::optional<std::size_t> passes = layers && layers->is_dense() ? longest_update(spec, *layers) : std::nullopt;
  if (!passes || !suits_single_precision(spec)) return std::nullopt;
  const std::size_t chains = std::max<std::size_t>(spec.plan.chains, 1);
  const int lanes = static_cast<int>(std::bit_ceil(std::min<std::size_t>(chains, most_lanes)));
  const double blocks = spec.blocks_of(most_block_chains);
  const int parts = static_cast<int>(std::ceil(spec.blocks_of(lanes) / blocks));
  // Parts that are not in use cost only memory, and one size of block needs only one kernel.
  const int room = blocks == 1 && parts > 1 ? most_block_chains / most_lanes : parts;

  const auto slots = static_cast<double>(layers->even.width() + layers->odd.width());
  const auto cells = static_cast<double>(2 * layers->even.width() * layers->odd.width());
  const auto further_passes = static_cast<double>(std::max<std::size_t>(*passes, 2) - 2);
  // A quarter of the slots are on, and a cycle adds ten weights or fetches five for the block.
  const double sweep =
      spec.blocks_of(lanes) * lanes * (60 + 3 * slots + cells / 40 + further_passes * (30 + slots / 4)) +
      blocks * cells / 20;
  return LayoutCandidate{
      .description = text("block Gibbs on {} at a time, adding 32-bit weights of the units that are on",
                          lanes == 1 ? "one chain" : text("{} chains", lanes * parts)),
      .lanes = lanes,
      .parts = room,
      .feature = Element::f32,
      .has_energy = true,
      .cycles = sweep / spec.network.unit_count(),
      .make = [=](const KernelContext& context) {
        return std::make_unique<LayerLayout>(context, *layers, lanes, room);
      }};
}

}  // namespace nnp::lower
