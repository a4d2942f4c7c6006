#include "compiler/lower/restricted/gpu_contrast.h"

#include <array>
#include <cstddef>
#include <map>

#include "compiler/kernel/random.h"
#include "compiler/lower/restricted/layer_code.h"

namespace nnp::lower {
namespace {

using kernel::Buffer;
using kernel::Builder;
using kernel::Element;
using kernel::Value;
using kernel::Variable;

// A thread works on a square of cells, and loads a side of it at once.
constexpr int quad = 4;
using Square = std::array<Variable, quad>;

// A team finds the fields of a quad of chains in so many quads of slots, with each sum cut into slices.
constexpr int team_quads = 16;
constexpr int sum_slices = 16;

std::size_t quads_in(std::size_t count) { return (count + quad - 1) / quad; }

// What all the kernels share.
class StepCode {
 public:
  StepCode(const char* name, const Layers& given_layers, const ContrastPlan& given_plan, int threads = 1)
      : builder(name, threads), layers(given_layers), plan(given_plan) {}

  Buffer floats(const std::string& name) {
    const auto [found, is_new] = floats_.try_emplace(name);
    if (is_new) found->second = builder.argument(name, Element::f32);
    return found->second;
  }
  Value whole(std::size_t offset) const { return job.load(offset / sizeof(std::int64_t)); }
  Value real(std::size_t offset) const { return convert(bitcast(whole(offset), Element::f64), Element::f32); }
  Value zeros() { return builder.constant(Element::f32, 0, quad); }
  Square zero_square() {
    Square square;
    for (Variable& row : square) row = builder.variable(zeros());
    return square;
  }
  static Value load(const Buffer& buffer, Value index) { return buffer.load(aligned(index, quad), quad); }
  static void store(const Buffer& buffer, Value index, Value numbers) { buffer.store(aligned(index, quad), numbers); }

  static Value cell(const Layer& from, Value slot, Value column) {
    const Value lane = column & (tile_lanes - 1);
    return (column - lane) * (from.width() + 1) + slot * tile_lanes + lane;
  }
  Value place_of_mean(Value each_case, Value slot) const {
    const int lanes = strip_lanes(layers);
    const Value lane = slot & (lanes - 1);
    return (slot - lane) * (plan.cases + 1) + each_case * lanes + lane;
  }
  static Value add_product(const Layer& source, Value sum, Value value, Value other) {
    return source.has_gaussian() ? sum + value * other : add_exact_product(sum, value, other);
  }
  // Each pass over a layer has streams of its own.
  kernel::Generator stream(Value pass, Value index) const {
    const Value seed = convert(whole(offsetof(GpuJob, seed)), Element::u64);
    return kernel::Generator::seeded(seed, convert(pass, Element::u64)).member(index);
  }
  // Calls body(side's prefix, layer, slot) for the instance's quad of slots.
  void on_own_side(const std::function<void(const std::string&, const Layer&, Value)>& body) {
    const Value slot = item * quad;
    builder.when(
        slot < layers.even.width(), [&] { body("visible_", layers.even, slot); },
        [&] { body("hidden_", layers.odd, slot - layers.even.width()); });
  }

  Builder builder;
  const Layers& layers;
  const ContrastPlan& plan;
  const Buffer job = builder.argument("job", Element::i64);
  const Value item = convert(builder.argument("item", Element::i32, 1).load(0), Element::i64);
  const Value clamped = whole(offsetof(GpuJob, clamped));
  const Value free = whole(offsetof(GpuJob, free));

 private:
  std::map<std::string, Buffer> floats_;
};

GpuKernel take_rows(const Layers& layers, const ContrastPlan& plan, std::size_t chains) {
  StepCode code("take_rows", layers, plan);
  const std::size_t width = layers.even.width();
  const Value each_case = code.item * quad / width;
  const Value slot = code.item * quad % width;
  code.builder.when(each_case < code.clamped, [&] {
    const Value row = code.job.load(each_case + sizeof(GpuJob) / sizeof(std::int64_t));
    Value values = StepCode::load(code.floats("data"), row * width + slot);
    if (plan.probabilities) {
      const Value drawn = code.stream(code.builder.constant(Element::i64, 0), code.item).uniform(quad);
      values = select(slot < layers.even.gaussian_begin, convert(drawn <= values, Element::f32), values);
    }
    StepCode::store(code.floats("even"), code.item * quad, values);
  });
  return {code.builder.finish(), chains * width / quad};
}

GpuKernel draw_layer(const Layers& layers, const ContrastPlan& plan, std::size_t most_chains, bool is_odd) {
  StepCode code(is_odd ? "draw_odd" : "draw_even", layers, plan, team_quads * sum_slices);
  Builder& builder = code.builder;
  const Layer& layer = is_odd ? layers.odd : layers.even;
  const Layer& source = is_odd ? layers.even : layers.odd;
  const std::size_t teams_across = (quads_in(layer.width()) + team_quads - 1) / team_quads;
  const Value sweep = builder.argument("sweep", Element::i64).load(0);
  const Value chains = select(equal(sweep, 0), code.clamped, code.free);
  const Value first_case = select(equal(sweep, 0), 0, code.clamped);
  const Value period = select(equal(sweep, 1), code.whole(offsetof(GpuJob, first_period)), chains);
  const Value first_chain = code.item / teams_across * quad;
  const auto slot_of = [&](Value thread) {
    return (code.item % teams_across * team_quads + thread % team_quads) * quad;
  };
  const auto threads = [&](int count) { return builder.constant(Element::i64, count); };

  const Buffer sums = builder.local("sums", Element::f32, std::size_t{team_quads} * sum_slices * quad * quad);
  const auto place_of_sum = [&](Value slice, kernel::Operand member, Value thread) {
    return ((slice * quad + member) * team_quads + thread % team_quads) * quad;
  };
  builder.parallel(0, threads(team_quads * sum_slices), [&](Value thread) {
    const Value slot = min(slot_of(thread), layer.width() - quad);
    std::array<Value, quad> rows;
    for (int member = 0; member < quad; ++member) {
      const Value chain = min(first_chain + member, chains - 1);
      rows[member] = (is_odd ? first_case + chain : chain % period) * source.width();
    }
    const Square totals = code.zero_square();
    builder.loop(thread / team_quads * quad, source.width(), sum_slices * quad, [&](Value first) {
      std::array<Value, quad> weights;
      for (int ahead = 0; ahead < quad; ++ahead)
        weights[ahead] =
            StepCode::load(code.floats(is_odd ? "up" : "down"), StepCode::cell(source, first + ahead, slot));
      for (int member = 0; member < quad; ++member) {
        const Value values = StepCode::load(code.floats(is_odd ? "even" : "odd"), rows[member] + first);
        for (int ahead = 0; ahead < quad; ++ahead)
          totals[member].set(
              StepCode::add_product(source, totals[member].get(), slice(values, ahead, 1), weights[ahead]));
      }
    });
    for (int member = 0; member < quad; ++member)
      sums.store(place_of_sum(thread / team_quads, member, thread), totals[member].get());
  });

  const Buffer live_slots = builder.table("live", live_slots_of(layer));
  builder.parallel(0, threads(team_quads * quad), [&](Value thread) {
    const Value slot = slot_of(thread);
    const Value chain = first_chain + thread / team_quads;
    builder.when((slot < layer.width()) & (chain < chains), [&] {
      const Variable sum =
          builder.variable(StepCode::load(code.floats(is_odd ? "hidden_biases" : "visible_biases"), slot));
      builder.loop(0, threads(sum_slices), [&](Value slice) {
        sum.set(sum.get() + sums.load(place_of_sum(slice, thread / team_quads, thread), quad));
      });
      const Value field = sum.get();
      const Value live = StepCode::load(live_slots, slot);
      const kernel::Generator random = code.stream(2 * sweep + (is_odd ? 1 : 0), (chain * layer.width() + slot) / quad);
      Value drawn = select(random.logistic(quad) < field, live, 0);
      Value mean = mean_of_bits(field, live);
      if (layer.has_gaussian()) {
        drawn = select(slot < layer.gaussian_begin, drawn, (field + random.normal(quad)) * live);
        mean = select(slot < layer.gaussian_begin, mean, field);
      }
      if (!is_odd) return StepCode::store(code.floats("even"), (first_case + chain) * layer.width() + slot, drawn);
      StepCode::store(code.floats("odd"), chain * layer.width() + slot, drawn);
      const Value share = 1 / convert(select(equal(sweep, 0), chains, -chains), Element::f32);
      StepCode::store(code.floats("means"), code.place_of_mean(first_case + chain, slot), mean * share);
    });
  });
  return {builder.finish(), quads_in(most_chains) * teams_across};
}

GpuKernel find_changes(const Layers& layers, const ContrastPlan& plan) {
  StepCode code("find_changes", layers, plan);
  code.on_own_side([&](const std::string& side, const Layer& layer, Value slot) {
    const auto mean_over = [&](Value first, Value count, int sign) {
      const bool is_odd = &layer == &layers.odd;
      const Variable sum = code.builder.variable(code.zeros());
      code.builder.loop(first, first + count, [&](Value each) {
        sum.set(sum.get() + (is_odd ? StepCode::load(code.floats("means"), code.place_of_mean(each, slot))
                                    : StepCode::load(code.floats("even"), each * layer.width() + slot)));
      });
      // The odd means have their sign and share already.
      return is_odd ? sum.get() : sum.get() / convert(count * sign, Element::f32);
    };
    const Value means = mean_over(code.builder.constant(Element::i64, 0), code.clamped, 1);
    StepCode::store(code.floats(side + "changes"), slot, means + mean_over(code.clamped, code.free, -1));
    const Value offsets = StepCode::load(code.floats(side + "offsets"), slot);
    StepCode::store(code.floats(side + "offsets"), slot,
                    offsets + code.real(offsetof(GpuJob, pull)) * (means - offsets));
  });
  return {code.builder.finish(), (layers.even.width() + layers.odd.width()) / quad};
}

// Gives the step, given the gradient.
Value with_momentum(const StepCode& code, const Buffer& velocity, Value place, Value gradient) {
  const Value step = code.real(offsetof(GpuJob, momentum)) * StepCode::load(velocity, place) + gradient;
  StepCode::store(velocity, place, step);
  return step;
}

// A row of each side's shifts has the sums over one quad of the other side.
GpuKernel move_weights(const Layers& layers, const ContrastPlan& plan) {
  StepCode code("move_weights", layers, plan);
  const Value first_row = code.item * quad / layers.odd.width() * quad;
  const Value column = code.item * quad % layers.odd.width();
  const Square products = code.zero_square();
  code.builder.loop(0, code.clamped + code.free, [&](Value each) {
    const Value values = StepCode::load(code.floats("even"), each * layers.even.width() + first_row);
    const Value means = StepCode::load(code.floats("means"), code.place_of_mean(each, column));
    for (int row = 0; row < quad; ++row)
      products[row].set(StepCode::add_product(layers.even, products[row].get(), slice(values, row, 1), means));
  });

  const Value odd_offsets = StepCode::load(code.floats("hidden_offsets"), column);
  const Value odd_changes = StepCode::load(code.floats("hidden_changes"), column);
  Value odd_shifts = code.zeros();
  for (int ahead = 0; ahead < quad; ++ahead) {
    const Value row = first_row + ahead;
    const Value cell = StepCode::cell(layers.even, row, column);
    const Value offset = code.floats("visible_offsets").load(row);
    Value centred =
        products[ahead].get() - (offset * odd_changes + code.floats("visible_changes").load(row) * odd_offsets);
    if (plan.gains) centred = centred * StepCode::load(code.floats("gains"), cell);
    const Value before = StepCode::load(code.floats("up"), cell);
    const Value gradient = centred - code.real(offsetof(GpuJob, decay)) * before;
    const Value step = plan.momentum ? with_momentum(code, code.floats("velocity"), cell, gradient) : gradient;
    const Value after = before + code.real(offsetof(GpuJob, rate)) * step;
    StepCode::store(code.floats("up"), cell, after);
    for (int lane = 0; lane < quad; ++lane)
      code.floats("down").store(StepCode::cell(layers.odd, column + lane, row), slice(after, lane, 1));
    code.floats("visible_shifts").store(column / quad * layers.even.width() + row, sum_lanes(gradient * odd_offsets));
    odd_shifts = odd_shifts + gradient * offset;
  }
  StepCode::store(code.floats("hidden_shifts"), first_row / quad * layers.odd.width() + column, odd_shifts);
  return {code.builder.finish(), layers.even.width() / quad * layers.odd.width() / quad};
}

GpuKernel move_biases(const Layers& layers, const ContrastPlan& plan) {
  StepCode code("move_biases", layers, plan);
  code.on_own_side([&](const std::string& side, const Layer& layer, Value slot) {
    const Value scales = StepCode::load(code.builder.table("scales", layer.scales), slot);
    const Variable gradient =
        code.builder.variable(scales * scales * StepCode::load(code.floats(side + "changes"), slot));
    code.builder.loop(
        slot, layers.even.width() * layers.odd.width() / quad, static_cast<int>(layer.width()),
        [&](Value place) { gradient.set(gradient.get() - StepCode::load(code.floats(side + "shifts"), place)); });
    const Value step = with_momentum(code, code.floats(side + "velocity"), slot, gradient.get());
    const Buffer biases = code.floats(side + "biases");
    StepCode::store(biases, slot, StepCode::load(biases, slot) + code.real(offsetof(GpuJob, rate)) * step);
  });
  return {code.builder.finish(), (layers.even.width() + layers.odd.width()) / quad};
}

}  // namespace

bool suits_gpu(const Layers& layers, const ContrastPlan& plan) {
  return !plan.unknowns && !plan.mean_field && !layers.even.has_categorical() && !layers.odd.has_categorical();
}

GpuContrast lower_gpu_contrast(const Layers& layers, const ContrastPlan& plan, std::size_t chains) {
  return {take_rows(layers, plan, chains),
          draw_layer(layers, plan, chains, true),
          draw_layer(layers, plan, chains, false),
          find_changes(layers, plan),
          move_weights(layers, plan),
          move_biases(layers, plan),
          layers.even.width() * layers.odd.width() / quad};
}

}  // namespace nnp::lower
