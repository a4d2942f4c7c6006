#include "compiler/lower/restricted/contrast.h"

#include <array>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "compiler/kernel/builder.h"
#include "compiler/kernel/math.h"
#include "compiler/kernel/random.h"
#include "compiler/lower/restricted/layer_code.h"
#include "compiler/lower/restricted/mean_field.h"
#include "compiler/lower/restricted/row_list.h"

namespace nnp::lower {
namespace {

using kernel::Buffer;
using kernel::Builder;
using kernel::Element;
using kernel::Generator;
using kernel::Value;
using kernel::Variable;

Value size_parameter(Builder& builder, std::string name, std::size_t size) {
  return builder.parameter(std::move(name), static_cast<std::int64_t>(size));
}

// The noise of a batch is far above what this leaves unsettled.
constexpr Settling training_settling{.tolerance = 1.0F / 64, .most_sweeps = 10};

constexpr int square = 8;

// Swaps the odd runs of `upper` with the even runs of `lower`.
std::pair<Value, Value> trade_runs(Value upper, Value lower, int run) {
  if (run == 1) {
    const Value first = bitcast(upper, Element::u64);
    const Value second = bitcast(lower, Element::u64);
    const Value evens = first & 0xffffffff;
    const Value odds = second & ~std::uint64_t{0xffffffff};
    const Value traded = bitcast(evens | (second << 32), Element::f32);
    return {traded, bitcast(odds | (first >> 32), Element::f32)};
  }
  const auto alternate = [&](int first) {
    Value joined;
    for (int lane = first; lane < square; lane += 2 * run) {
      const Value part = slice(upper, lane, run);
      const Value both = concat(part, slice(lower, lane, run));
      joined = lane == first ? both : concat(joined, both);
    }
    return joined;
  };
  return {alternate(0), alternate(run)};
}

void transpose(std::array<Value, square>& rows) {
  for (int run = square / 2; run > 0; run /= 2) {
    for (int row = 0; row < square; ++row) {
      if ((row & run) == 0) std::tie(rows[row], rows[row + run]) = trade_runs(rows[row], rows[row + run], run);
    }
  }
}

class Update {
 public:
  Update(Builder& builder, const Layers& layers, const ContrastPlan& plan)
      : builder_(builder),
        lanes_(strip_lanes(layers)),
        even_width_(size_parameter(builder, "even_width", layers.even.width())),
        odd_width_(size_parameter(builder, "odd_width", layers.odd.width())),
        strip_rows_(size_parameter(builder, "strip_rows", plan.cases + 1)),
        cases_on_(builder, "cases_on", {update_slots, plan.cases, lanes_, layers.even.has_gaussian()}),
        shifts_(builder.scratch("shifts", Element::f32, update_slots * tile_lanes)) {
    if (!layers.even.has_gaussian()) even_means_ = floats("even_means");
    if (plan.gains) gains_ = floats("gains");
    if (plan.momentum) velocity_ = floats("velocity");
  }

  void emit() const {
    list_cases();
    builder_.loop(0, odd_width_, lanes_, [&](Value column) {
      update_strip(column);
      builder_.loop(column, column + lanes_, square, [&](Value part) { mirror(part); });
    });
    const Buffer even_shifts = floats("even_shifts");
    builder_.loop(0, slots(), [&](Value slot) {
      even_shifts.store(first_ + slot, sum_lanes(shifts_.load(slot * tile_lanes, tile_lanes)));
    });
  }

 private:
  Buffer floats(std::string name) const { return builder_.argument(std::move(name), Element::f32); }
  Value zeros() const { return builder_.constant(Element::f32, 0, tile_lanes); }
  Value slots() const { return kernel::min(even_width_ - first_, update_slots); }

  // Whether a slot is mostly on, so that its sum is quicker as that of all the cases less those in which it is off.
  Value is_flipped(Value slot) const {
    return (even_means_ ? even_means_->load(first_ + slot) : builder_.constant(Element::f32, 0)) > 0.5;
  }

  // For each slot of the block, the cases in which it is on, or off if it is flipped.
  void list_cases() const {
    const Buffer even = floats("even");
    const Variable flips = builder_.variable(builder_.constant(Element::u64, 0));
    builder_.loop(0, slots(), [&](Value slot) {
      flips.set(flips.get() | (convert(is_flipped(slot), Element::u64) << convert(slot, Element::u64)));
      cases_on_.clear(slot);
      shifts_.store(slot * tile_lanes, zeros());
    });
    const Value inside = ~builder_.constant(Element::u64, 0) >> convert(update_slots - slots(), Element::u64);
    builder_.loop(0, job_.load(1), [&](Value item) {
      const Value start = item * even_width_ + first_;
      const Value on = mask_bits(kernel::not_equal(even.load(start, update_slots), 0));
      const Variable left = builder_.variable((on ^ flips.get()) & inside);
      builder_.loop_while([&] { return kernel::not_equal(left.get(), 0); },
                          [&] {
                            const Value slot = convert(trailing_zeros(left.get()), Element::i64);
                            cases_on_.append(slot, item, even.load(start + slot));
                            left.set(left.get() & (left.get() - 1));
                          });
    });
    builder_.loop(0, slots(), [&](Value slot) { cases_on_.close(slot); });
  }

  void update_strip(Value first_column) const {
    std::vector<Variable> odd_shifts(lanes_ / tile_lanes);
    for (Variable& shift : odd_shifts) shift = builder_.variable(zeros());
    builder_.loop(0, slots(), [&](Value slot) {
      const std::vector<Value> products = cases_on_.sum(slot, means_, first_column * strip_rows_);
      const Value row = first_ + slot;
      const Value offset = even_offsets_.load(row);
      const Value change = even_changes_.load(row);
      const Value flip = convert(is_flipped(slot), Element::f32);
      Value even_shift = shifts_.load(slot * tile_lanes, tile_lanes);
      for (std::size_t tile = 0; tile < products.size(); ++tile) {
        const Value column = first_column + tile * tile_lanes;
        const Value odd_offsets = odd_offsets_.load(column, tile_lanes);
        const Value centred = (1 - 2 * flip) * products[tile] -
                              ((offset - flip) * odd_changes_.load(column, tile_lanes) + change * odd_offsets);
        const Value gradient = move_weights(column * (even_width_ + 1) + row * tile_lanes, centred);
        even_shift = even_shift + gradient * odd_offsets;
        odd_shifts[tile].set(odd_shifts[tile].get() + gradient * offset);
      }
      shifts_.store(slot * tile_lanes, even_shift);
    });
    for (std::size_t tile = 0; tile < odd_shifts.size(); ++tile) {
      odd_shifts_.store(block_ * odd_width_ + first_column + tile * tile_lanes, odd_shifts[tile].get());
    }
  }

  // Gives the gradient with its gains and decay.
  Value move_weights(Value cell, Value centred) const {
    const Value weights = up_.load(cell, tile_lanes);
    const Value gradient = (gains_ ? centred * gains_->load(cell, tile_lanes) : centred) - decay_ * weights;
    Value step = gradient;
    if (velocity_) {
      step = momentum_ * velocity_->load(cell, tile_lanes) + gradient;
      velocity_->store(cell, step);
    }
    up_.store(cell, weights + rate_ * step);
    return gradient;
  }

  // Copies a few columns of the block from `up` to `down` while they are still in the cache.
  void mirror(Value column) const {
    const auto cell = [](Value width, Value row, Value across) {
      const Value lane = across & (tile_lanes - 1);
      return (across - lane) * (width + 1) + row * tile_lanes + lane;
    };
    builder_.loop(first_, first_ + slots(), square, [&](Value row) {
      const Value from = cell(even_width_, row, column);
      const Value to = cell(odd_width_, column, row);
      std::array<Value, square> lines;
      for (int line = 0; line < square; ++line) lines[line] = up_.load(from + line * tile_lanes, square);
      transpose(lines);
      for (int line = 0; line < square; ++line) down_.store(to + line * tile_lanes, lines[line]);
    });
  }

  Builder& builder_;
  int lanes_;
  Value even_width_;
  Value odd_width_;
  Value strip_rows_;
  RowLists cases_on_;
  Buffer shifts_;  // a tile's lanes for each slot of the block
  Buffer job_ = builder_.argument("job", Element::i64);
  Value block_ = job_.load(0);
  Value first_ = block_ * update_slots;
  Buffer rates_ = floats("rates");
  Value rate_ = rates_.load(0);
  Value momentum_ = rates_.load(1);
  Value decay_ = rates_.load(2);
  Buffer means_ = floats("means");
  Buffer up_ = floats("up");
  Buffer down_ = floats("down");
  Buffer even_offsets_ = floats("even_offsets");
  Buffer even_changes_ = floats("even_changes");
  Buffer odd_offsets_ = floats("odd_offsets");
  Buffer odd_changes_ = floats("odd_changes");
  Buffer odd_shifts_ = floats("odd_shifts");
  std::optional<Buffer> even_means_;
  std::optional<Buffer> gains_;
  std::optional<Buffer> velocity_;
};

// The log of the sum over a layer's states, given the fields from `first` on. Padding adds a constant.
Value log_sum_over(Builder& builder, const Layer& layer, const Buffer& fields, Value first) {
  constexpr double least_exponent = -40;  // smaller terms add nothing, and may be denormal
  const Value gaussian_begin = size_parameter(builder, "summed_gaussian_begin", layer.gaussian_begin);
  const Variable sums = builder.variable(builder.constant(Element::f32, 0, tile_lanes));
  builder.loop(0, gaussian_begin, tile_lanes, [&](Value slot) {
    const Value field = fields.load(first + slot, tile_lanes);
    const Value lesser = kernel::exp(kernel::max(kernel::min(field, -field), least_exponent));
    sums.set(sums.get() + (kernel::max(field, 0) + kernel::log(1 + lesser)));
  });
  if (layer.has_gaussian()) {
    const Value end = size_parameter(builder, "summed_gaussian_end", layer.categorical_begin);
    builder.loop(gaussian_begin, end, tile_lanes, [&](Value slot) {
      const Value field = fields.load(first + slot, tile_lanes);
      sums.set(sums.get() + field * field * 0.5);
    });
  }
  const Variable total = builder.variable(sum_lanes(sums.get()));
  if (!layer.has_categorical()) return total.get();
  const Buffer starts = builder.table("summed_starts", layer.category_starts);
  builder.loop(0, size_parameter(builder, "summed_units", layer.category_starts.size() - 1), [&](Value unit) {
    const Value begin = first + convert(starts.load(unit), Element::i64);
    const Value end = first + convert(starts.load(unit + 1), Element::i64);
    const Variable peak = builder.variable(fields.load(begin));
    builder.loop(begin, end, [&](Value slot) { peak.set(kernel::max(peak.get(), fields.load(slot))); });
    const Variable odds = builder.variable(builder.constant(Element::f32, 0));
    builder.loop(begin, end, [&](Value slot) {
      odds.set(odds.get() + kernel::exp(kernel::max(fields.load(slot) - peak.get(), least_exponent)));
    });
    total.set(total.get() + (peak.get() + kernel::log(odds.get())));
  });
  return total.get();
}

}  // namespace

int strip_lanes(const Layers& layers) {
  int lanes = 4 * tile_lanes;
  while (layers.odd.width() % lanes != 0) lanes /= 2;
  return lanes;
}

kernel::Program lower_phase(const Layers& layers, const ContrastPlan& plan) {
  Builder builder("contrast_phase");
  const auto floats = [&](const char* name) { return builder.argument(name, Element::f32); };
  const Buffer job = builder.argument("job", Element::i64);
  const auto given = [&](std::size_t offset) { return job.load(offset / sizeof(std::int64_t)); };
  const Value chains = given(offsetof(PhaseJob, chains));
  const LayerCode even(builder, "even", layers.even, floats("even"), plan.call_chains);
  const LayerCode odd(builder, "odd", layers.odd, floats("odd"), plan.call_chains);
  const Buffer up = floats("up");
  const Buffer down = floats("down");
  const Buffer even_biases = floats("even_biases");
  const Buffer odd_biases = floats("odd_biases");
  DrawOptions even_options;
  DrawOptions odd_options;
  if (plan.unknowns || plan.mean_field) even_options.held = builder.argument("even_held", Element::u8);
  if (plan.mean_field) odd_options.held = builder.argument("odd_held", Element::u8);

  // Each pass over a layer has streams of its own.
  const auto for_each_chain = [&](Value pass, const std::function<void(Value, const Generator&)>& body) {
    builder.loop(0, chains, stream_chains, [&](Value first) {
      const Value stream = (pass << 32) + given(offsetof(PhaseJob, first_stream)) + first;
      const Generator generator =
          Generator::seeded(convert(given(offsetof(PhaseJob, seed)), Element::u64), convert(stream, Element::u64));
      builder.loop(first, kernel::min(first + stream_chains, chains), [&](Value chain) { body(chain, generator); });
    });
  };
  builder.loop(given(offsetof(PhaseJob, begin_sweep)), given(offsetof(PhaseJob, end_sweep)), [&](Value sweep) {
    const auto toss_coins = [&] {
      if (!plan.probabilities) return;
      for_each_chain(builder.constant(Element::i64, plan.mean_field ? -1 : 0),
                     [&](Value chain, const Generator& generator) {
                       even.toss_coins(chain, generator);
                       if (plan.mean_field) odd.toss_coins(chain, generator);
                     });
    };
    const auto take_data = [&] {
      toss_coins();
      if (!plan.mean_field) return;
      emit_mean_field({even, *even_options.held, even_biases, down}, {odd, *odd_options.held, odd_biases, up}, chains,
                      plan.call_chains, training_settling, floats("even_starts"));
    };
    builder.when(kernel::equal(sweep, 0), take_data, [&] {
      odd.list(chains);
      even.gather(odd, down, even_biases, chains);
    });
    // Under mean field the sides are independent, so a draw of the even one keeps the gradient's mean, and its sums
    // sparse.
    builder.when(sweep >= (plan.mean_field ? 0 : 1), [&] {
      const auto draw = [&] {
        for_each_chain(2 * sweep,
                       [&](Value chain, const Generator& generator) { even.draw(chain, generator, even_options); });
      };
      if (!plan.mean_field || layers.even.has_gaussian() || layers.even.has_categorical()) return draw();
      // Bits whose means are at hand need no logarithms.
      const auto toss = [&] {
        for_each_chain(2 * sweep, [&](Value chain, const Generator& generator) { even.toss_coins(chain, generator); });
      };
      builder.when(kernel::equal(sweep, 0), toss, draw);
    });
    builder.when(sweep >= (plan.mean_field ? 1 : 0), [&] {
      even.list(chains);
      odd.gather(even, up, odd_biases, chains);
    });
    builder.when(sweep < given(offsetof(PhaseJob, end_odd_sweep)), [&] {
      for_each_chain(2 * sweep + 1,
                     [&](Value chain, const Generator& generator) { odd.draw(chain, generator, odd_options); });
    });
  });

  const Buffer means = floats("means");
  const Value share = floats("share").load(0);
  const Value strip_rows = size_parameter(builder, "strip_rows", plan.cases + 1);
  const int lanes = strip_lanes(layers);
  builder.loop(0, chains, [&](Value chain) {
    const Value row = (given(offsetof(PhaseJob, first_case)) + chain) * lanes;
    odd.means(chain, [&](Value slot, Value mean) {
      if (odd_options.held) {
        const Value place = chain * odd.width() + slot;
        mean = select(kernel::equal(odd_options.held->load(place, tile_lanes), 0), mean,
                      odd.values().load(place, tile_lanes));
      }
      const Value lane = slot & (lanes - 1);
      means.store((slot - lane) * strip_rows + row + lane, mean * share);
    });
  });
  return builder.finish();
}

kernel::Program lower_marginal(const Layers& layers, const ContrastPlan& plan) {
  Builder builder("contrast_marginal");
  const auto floats = [&](const char* name) { return builder.argument(name, Element::f32); };
  const Value chains = builder.argument("chains", Element::i64).load(0);
  const LayerCode odd(builder, "odd", layers.odd, floats("odd"), plan.call_chains);
  // Only the fields of this layer are used, and no values.
  const LayerCode even(builder, "even", layers.even, odd.values(), plan.call_chains);
  const Buffer odd_biases = floats("odd_biases");
  const Buffer log_weights = floats("log_weights");
  odd.list(chains);
  even.gather(odd, floats("down"), floats("even_biases"), chains);
  builder.loop(0, chains, [&](Value chain) {
    const Value summed = log_sum_over(builder, layers.even, even.fields(), chain * even.width());
    log_weights.store(chain, summed - odd.energy(chain, odd_biases, builder.constant(Element::i64, 0)));
  });
  return builder.finish();
}

kernel::Program lower_update(const Layers& layers, const ContrastPlan& plan) {
  Builder builder("contrast_update");
  Update(builder, layers, plan).emit();
  return builder.finish();
}

}  // namespace nnp::lower
