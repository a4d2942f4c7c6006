// Block Gibbs sampling of a restricted network: given one layer, all of the other is drawn at once.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "compiler/lower/restricted/layer_code.h"
#include "compiler/lower/sampling/layout.h"
#include "compiler/model/rows.h"

namespace nnp::lower {
namespace {

using model::Row;

constexpr int most_lanes = 8;
constexpr int most_block_chains = 64;

// The layers, 0 for visible and 1 for hidden, that an update by index goes through in turn. There are none
// unless it takes each of them whole and in one run.
std::vector<std::int64_t> layers_in(const model::Network& network, const std::vector<model::Range>& who) {
  std::vector<std::int64_t> order;
  std::array<bool, 2> missed{};
  for (const model::Group& group : network.groups) {
    const int layer = group.role == model::Role::hidden ? 1 : 0;
    std::uint32_t taken = 0;
    for (const model::Range range : who) {
      taken += std::clamp(range.end, group.units.begin, group.units.end) -
               std::clamp(range.begin, group.units.begin, group.units.end);
    }
    missed[layer] = missed[layer] || taken < group.units.size();
    if (taken > 0 && (order.empty() || order.back() != layer)) order.push_back(layer);
  }
  if (order.size() > 2 || std::ranges::any_of(order, [&](std::int64_t layer) { return missed[layer]; })) return {};
  return order;
}

bool updates_whole_layers(const SamplingSpec& spec) {
  const ScheduleSummary& summary = spec.summary;
  const auto is_gibbs = [](UpdateKind kind) { return kind.rule == model::UpdateRule::gibbs; };
  // Within one layer the order makes no difference.
  const bool by_index = !summary.has_random_order() && !summary.has(model::UpdateOrder::synchronously);
  return std::ranges::all_of(summary.updates, is_gibbs) &&
         std::ranges::all_of(summary.targets, [&](const auto& target) {
           const std::size_t layers = layers_in(spec.network, target.first).size();
           return layers == 1 || (layers == 2 && by_index);
         });
}

// Coarse weights make ties, which integers keep exact, and a huge one would round away the others in its sum.
bool suits_single_precision(const SamplingSpec& spec) {
  if (spec.step && spec.weight == Element::i8) return false;
  const double largest = spec.magnitudes().most;
  const double temperature = spec.plan.reference_temperature;
  return 1e-10 < largest && largest < 1e3 && largest < 1e3 * temperature && temperature < 1e10;
}

// The energy of the state in which every slot is zero, without the offset.
double ground_energy(const model::Network& network) {
  const std::vector<double> off = off_values_of(network);
  double energy = 0;
  for (Row row = 0; row < network.row_count(); ++row) energy -= network.biases[row] * off[row];
  for_each_connection(network, [&](Row from, Row to, double weight) { energy -= weight * off[from] * off[to]; });
  return energy;
}

// For the visible layer and then the hidden one, its biases and its weights from the other; then the ground energy.
Tables tables_for(const model::Network& network, const Layers& layers) {
  LayerWeights weights = layer_weights(network, layers);
  return {kernel::table_of("visible_biases", std::move(weights.visible_biases)),
          kernel::table_of("visible_weights", std::move(weights.down)),
          kernel::table_of("hidden_biases", std::move(weights.hidden_biases)),
          kernel::table_of("hidden_weights", std::move(weights.up)),
          kernel::table_of("ground_energy", std::vector{ground_energy(network)})};
}

struct Side {
  Side(const KernelContext& context, const std::string& name, const Layer& layer, Buffer own_biases, Buffer weights_in,
       std::size_t chains)
      : code(context.builder, name, layer, context.builder.scratch(name, Element::f32, chains * layer.width()), chains),
        biases(own_biases),
        weights(weights_in) {
    const ChainPlan& plan = context.spec.plan;
    if (plan.clamps) options.held = context.builder.scratch(name + "_held", Element::u8, chains * layer.width());
    if (plan.reference_biases.empty()) return;
    options.reference = context.builder.table(name + "_reference", slot_biases(layer, plan.reference_biases));
    options.reference_temperature =
        context.builder.parameter("reference_temperature", static_cast<float>(plan.reference_temperature));
  }

  LayerCode code;
  Buffer biases;
  Buffer weights;  // from the other layer
  DrawOptions options;
};

class LayerLayout final : public Layout {
 public:
  LayerLayout(const KernelContext& context, int lanes, int parts)
      : context_(context),
        builder_(context.builder),
        lanes_(lanes),
        layers_(layers_of(context.spec.network)),
        slots_(builder_.table("slots", layers_.slot_of_row)),
        row_layers_(builder_.table("row_layers",
                                   std::vector<std::uint8_t>(layers_.is_hidden.begin(), layers_.is_hidden.end()))),
        chains_(builder_.scratch("block_chains", Element::i64, 1)),
        gathered_(builder_.scratch("gathered", Element::i64, 1)),
        lane_values_(builder_.scratch("lane_values", Element::f32, lanes)) {
    const std::vector<Buffer> tables = context.weight_tables(
        [layers = layers_](const SamplingSpec& spec) { return tables_for(spec.network, layers); });
    sides_.emplace_back(context, "visible", layers_.visible, tables[0], tables[1], lanes * parts);
    sides_.emplace_back(context, "hidden", layers_.hidden, tables[2], tables[3], lanes * parts);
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
    const auto& targets = context_.spec.summary.targets;
    std::vector<std::int64_t> passes(2 * targets.size(), no_layer);
    for (const auto& [who, number] : targets)
      std::ranges::copy(layers_in(context_.spec.network, who), &passes[2 * number]);
    const Buffer table = builder_.table("passes", std::move(passes));
    builder_.loop(2 * target, 2 * target + 2, [&](Value pass) {
      const Value layer = table.load(pass);
      builder_.when(not_equal(layer, no_layer), [&] {
        gather(layer);
        on_side(layer, [&](const Side& side, const Side&) { draw(side, beta); });
      });
    });
  }

  // The fields of the layer drawn last still hold, and take in every connection.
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

  // Brings the layer's fields up to date.
  void gather(Value layer) const {
    builder_.when(not_equal(gathered_.load(0), layer), [&] {
      on_side(layer, [&](const Side& side, const Side& other) {
        builder_.loop(0, chains_.load(0), [&](Value chain) { other.code.list(chain); });
        side.code.gather(other.code, side.weights, side.biases, chains_.load(0));
      });
      gathered_.store(0, layer);
    });
  }

  void draw(const Side& side, Value beta) const {
    builder_.loop(0, chains_.load(0), [&](Value chain) {
      DrawOptions options = side.options;
      options.coldness = convert(min(beta, 1e30), Element::f32);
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
  Buffer gathered_;  // the layer whose fields are up to date
  Buffer lane_values_;
  Buffer ground_energy_;
  std::vector<Side> sides_;
};

}  // namespace

std::optional<LayoutCandidate> consider_layers(const SamplingSpec& spec) {
  if (!spec.acts_pairwise() || spec.network.is_directed() || spec.plan.blank_spins || spec.summary.stable_depth > 0 ||
      !updates_whole_layers(spec) || !has_dense_layers(spec.network) || !suits_single_precision(spec)) {
    return std::nullopt;
  }
  const std::size_t chains = std::max<std::size_t>(spec.plan.chains, 1);
  const int lanes = static_cast<int>(std::bit_ceil(std::min<std::size_t>(chains, most_lanes)));
  const double blocks = spec.blocks_of(most_block_chains);
  const int parts = static_cast<int>(std::ceil(spec.blocks_of(lanes) / blocks));

  const Layers layers = layers_of(spec.network);
  const auto slots = static_cast<double>(layers.visible.width() + layers.hidden.width());
  const auto cells = static_cast<double>(2 * layers.visible.width() * layers.hidden.width());
  // A quarter of the slots are on, and a cycle adds ten weights or fetches five for the block.
  const double sweep = spec.blocks_of(lanes) * lanes * (60 + 3 * slots + cells / 40) + blocks * cells / 20;
  return LayoutCandidate{
      .description = text("block Gibbs on {} at a time, adding 32-bit weights of the units that are on",
                          lanes == 1 ? "one chain" : text("{} chains", lanes * parts)),
      .lanes = lanes,
      .parts = parts,
      .feature = Element::f32,
      .has_energy = true,
      .cycles = sweep / spec.network.unit_count(),
      .make = [=](const KernelContext& context) { return std::make_unique<LayerLayout>(context, lanes, parts); }};
}

}  // namespace nnp::lower
