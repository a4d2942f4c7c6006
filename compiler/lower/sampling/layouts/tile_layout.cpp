// Dense networks of categorical units, such as the Potts model of a protein. The fields of a tile are summed for one
// chain at a time, from one line of weights for each unit, where a product with one-hot rows would take a line for each
// value. The rules then run with chains in the lanes, and a unit that changes mends the fields of its own tile.

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "compiler/lower/sampling/layout.h"
#include "compiler/lower/sampling/layouts/tiling.h"
#include "compiler/lower/sampling/rules.h"

namespace nnp::lower {
namespace {

constexpr std::size_t most_tile_lanes = 16;
// The more chains share a block, the less often a tile is fetched; but threads need several blocks.
constexpr double least_tile_parts = 4;
constexpr double most_tile_parts = 16;
constexpr double wanted_tile_blocks = 4;
// The lines of so many units stay in the first-level cache while the chains of a vector take their turns.
constexpr int units_in_a_run = 16;
// With fewer rows, the other layouts are quick enough and keep every bit.
constexpr model::Row least_tiled_rows = 64;

Tables tile_tables(const SamplingSpec& spec, const Tiling& tiling) {
  const auto cells = std::make_shared<Floats>(tiling.cell_count());
  tiling.for_each_cell(spec.network, [&](std::size_t cell, std::size_t mirror, double number) {
    (*cells)[cell] = (*cells)[mirror] = static_cast<float>(spec.held(number));
  });
  return {tile_table(cells)};
}

class TileLayout final : public Layout {
 public:
  TileLayout(const KernelContext& context, const Tiling& tiling, int lanes, int parts)
      : context_(context),
        builder_(context.builder),
        lanes_(lanes),
        parts_(builder_.parameter<std::int64_t>("parts", parts)),
        tile_count_(builder_.parameter<std::int64_t>("tile_count", tiling.tile_count())),
        reference_(reference_table(context)),
        weights_(context.weight_tables([tiling](const SamplingSpec& spec) { return tile_tables(spec, tiling); })[0]),
        slots_(builder_.table("slots", tiling.slot_of_row)),
        first_units_(builder_.table("first_units", tiling.first_units)) {
    const model::Network& network = context.spec.network;
    const std::size_t chains = static_cast<std::size_t>(lanes) * parts;
    state_ = builder_.scratch("state", Element::f32, chains * network.row_count());
    lines_ = builder_.scratch("lines", Element::u32, chains * network.unit_count());
    fields_ = builder_.scratch("fields", Element::f32, static_cast<std::size_t>(lanes) * tile_width);
    before_ = builder_.scratch("lines_before", Element::u32, lanes);
    if (context.spec.plan.clamps) free_ = builder_.scratch("free", Element::u8, chains * network.unit_count());
    if (network.has_domain(model::Domain::binary) || network.has_domain(model::Domain::spin)) {
      factors_ = builder_.scratch("factors", Element::f32, chains * network.unit_count());
      factors_before_ = builder_.scratch("factors_before", Element::f32, lanes);
    }
  }

  Value read(Value row, Value part) const override { return state_.load(row_place(row, part), lanes_); }
  void write(Value row, Value part, Value features) const override { state_.store(row_place(row, part), features); }
  void set_free(Value unit, Value part, Value mask) const override {
    free_->store(unit_place(unit, part), convert(mask, Element::u8));
  }

  void start() const override {
    builder_.loop(0, parts_, [&](Value part) {
      builder_.loop(0, context_.unit_count, [&](Value unit) { note_line(unit, part); });
    });
  }

  void update(UpdateKind kind, Value target, Value beta) const override {
    const Rules rules(context_, kind.rule, beta, lanes_, reference_);
    context_.for_each_range(target, [&](Value begin, Value end) {
      builder_.loop(0, tile_count_, [&](Value tile) {
        const Value first = max(begin, first_unit(tile));
        const Value last = min(end, first_unit(tile + 1));
        builder_.loop(0, select(first < last, parts_, 0), [&](Value part) {
          sum_fields(tile, part);
          builder_.loop(first, last, [&](Value unit) { update_unit(rules, tile, unit, part, unit + 1 < last); });
        });
      });
    });
  }

  // Half the sum of x (z + b) counts each connection once.
  Value energy(Value part, bool) const override {
    const Variable sum = builder_.variable(builder_.constant(Element::f64, 0, lanes_));
    builder_.loop(0, tile_count_, [&](Value tile) {
      sum_fields(tile, part);
      builder_.loop(context_.first_row(first_unit(tile)), context_.first_row(first_unit(tile + 1)), [&](Value row) {
        const Value bias = weights_.load(origin(tile) + context_.row_count * tile_width + slot(row));
        sum.set(sum.get() + convert(read(row, part) * (field(row) + bias), Element::f64));
      });
    });
    return sum.get() * (context_.step() * -0.5);
  }

 private:
  Value row_place(Value row, Value part) const { return (part * context_.row_count + row) * lanes_; }
  Value unit_place(Value unit, Value part) const { return (part * context_.unit_count + unit) * lanes_; }
  Value first_unit(Value tile) const { return as_index(first_units_.load(tile)); }
  Value origin(Value tile) const { return tile * (context_.row_count + 1) * tile_width; }
  Value slot(Value row) const { return as_index(slots_.load(row) & (tile_width - 1)); }

  Value field(Value row) const {
    if (lanes_ == 1) return fields_.load(slot(row));
    return fields_.gather(builder_.iota(Element::i32, lanes_) * tile_width + convert(slot(row), Element::i32));
  }

  // Where in a tile the line of the unit's value begins, and what it is multiplied by.
  void note_line(Value unit, Value part) const {
    const Value first = context_.first_row(unit);
    const Variable line = builder_.variable(splat(convert(first, Element::u32), lanes_));
    const Variable factor = builder_.variable(read(first, part));
    builder_.loop(first + 1, context_.first_row(unit + 1), [&](Value row) {
      line.set(select(read(row, part) > 0, convert(row, Element::u32), line.get()));
      factor.set(splat(builder_.constant(Element::f32, 1), lanes_));
    });
    lines_.store(unit_place(unit, part), line.get() * tile_width);
    if (factors_) factors_->store(unit_place(unit, part), factor.get());
  }

  Value line_of(Value tile, const Buffer& lines, const std::optional<Buffer>& factors, Value place) const {
    const Value weights = weights_.load(origin(tile) + as_index(lines.load(place)), tile_width);
    return factors ? weights * factors->load(place) : weights;
  }

  void sum_fields(Value tile, Value part) const {
    const Value biases = weights_.load(origin(tile) + context_.row_count * tile_width, tile_width);
    builder_.loop(0, lanes_, [&](Value lane) { fields_.store(lane * tile_width, biases); });
    builder_.loop(0, context_.unit_count, units_in_a_run, [&](Value unit) {
      const Value end = unit_place(min(unit + units_in_a_run, context_.unit_count), part);
      builder_.loop(context_.index(0), lanes_, [&](Value lane) {
        const Variable sum = builder_.variable(fields_.load(lane * tile_width, tile_width));
        builder_.loop(unit_place(unit, part) + lane, end, lanes_,
                      [&](Value place) { sum.set(sum.get() + line_of(tile, lines_, factors_, place)); });
        fields_.store(lane * tile_width, sum.get());
      });
    });
  }

  void update_unit(const Rules& rules, Value tile, Value unit, Value part, Value mends) const {
    const Value place = unit_place(unit, part);
    const auto assign = [&](Value row, Value features) {
      write(row, part, free_ ? select(free_->load(place, lanes_) > 0, features, read(row, part)) : features);
    };
    before_.store(0, lines_.load(place, lanes_));
    if (factors_) factors_before_->store(0, factors_->load(place, lanes_));
    rules.update(unit, {.lanes = lanes_,
                        .field = [&](Value row) { return field(row); },
                        .feature = [&](Value row) { return read(row, part); },
                        .assign = assign,
                        .element = Element::f32});
    note_line(unit, part);

    Value changed = not_equal(lines_.load(place, lanes_), before_.load(0, lanes_));
    if (factors_) changed = changed | not_equal(factors_->load(place, lanes_), factors_before_->load(0, lanes_));
    for_each_lane(changed & mends, [&](Value lane) {
      const Value change =
          line_of(tile, lines_, factors_, place + lane) - line_of(tile, before_, factors_before_, lane);
      fields_.store(lane * tile_width, fields_.load(lane * tile_width, tile_width) + change);
    });
  }

  const KernelContext& context_;
  kernel::Builder& builder_;
  int lanes_;
  Value parts_;
  Value tile_count_;
  std::optional<Buffer> reference_;
  Buffer weights_;
  Buffer slots_;
  Buffer first_units_;

  Buffer state_;                   // [parts, rows, lanes]
  Buffer lines_;                   // [parts, units, lanes]
  std::optional<Buffer> factors_;  // the same, unless all are 1
  std::optional<Buffer> free_;
  Buffer fields_;  // [lanes, slots] of the tile and the part at work
  Buffer before_;
  std::optional<Buffer> factors_before_;
};

}  // namespace

// Rounding must decide nothing but a close call between a field and its noise.
bool tiles_can_run(const ScheduleSummary& summary) {
  const auto is_noisy_sweep = [](UpdateKind kind) {
    return is_stochastic(kind.rule) && kind.order == model::UpdateOrder::by_index;
  };
  return std::ranges::all_of(summary.updates, is_noisy_sweep) && summary.stable_depth == 0;
}

std::optional<LayoutCandidate> consider_tiles(const SamplingSpec& spec) {
  const model::Network& network = spec.network;
  const bool is_meant = network.has_domain(model::Domain::categorical) && network.row_count() >= least_tiled_rows;
  if ((!is_meant && spec.plan.layout.empty()) || !spec.acts_pairwise() || network.is_directed() ||
      spec.plan.blank_spins || !tiles_can_run(spec.summary) || !suits_single_precision(spec)) {
    return std::nullopt;
  }
  const std::optional<Tiling> tiling = tiling_of(network, spec.mean_degree * network.row_count());
  if (!tiling) return std::nullopt;
  const int lanes = static_cast<int>(std::bit_ceil(std::clamp<std::size_t>(spec.plan.chains, 1, most_tile_lanes)));
  const double vectors = spec.blocks_of(lanes);
  const double blocks =
      std::ceil(vectors / std::clamp(vectors / wanted_tile_blocks, least_tile_parts, most_tile_parts));
  const int parts = static_cast<int>(std::ceil(vectors / blocks));
  // A line takes 8 cycles from the cache, and twice that for the first chains of a block.
  const auto lines = static_cast<double>(tiling->tile_count());
  const double rule = spec.rows_per_unit() * (14 + 3 * lanes);
  return LayoutCandidate{.description = text("{} at a time, adding one row of 32-bit weights for each unit",
                                             lanes == 1 ? "one chain" : text("{} chains", lanes * parts)),
                         .lanes = lanes,
                         .parts = parts,
                         .feature = Element::f32,
                         .has_energy = true,
                         .cycles = vectors * (rule + lanes * (10 + 8 * lines)) + blocks * lanes * 8 * lines,
                         .make = [=](const KernelContext& context) {
                           return std::make_unique<TileLayout>(context, *tiling, lanes, parts);
                         }};
}

}  // namespace nnp::lower
