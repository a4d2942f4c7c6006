#include "compiler/lower/restricted/layer_code.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "compiler/kernel/math.h"

namespace nnp::lower {
namespace {

using kernel::Buffer;
using kernel::Element;
using kernel::Value;
using kernel::Variable;

// A mean is kept above exp(-this), as products of smaller ones would be denormal, and slow.
constexpr double least_exponent = 40;

}  // namespace

std::vector<float> live_slots_of(const Layer& layer) {
  std::vector<float> live = layer.scales;
  for (float& scale : live) scale = std::min(scale, 1.0F);
  return live;
}

Value mean_of_bits(Value field, Value live) { return live / (1 + kernel::exp(kernel::min(-field, least_exponent))); }

LayerCode::LayerCode(kernel::Builder& builder, const std::string& name, const Layer& layer, const Buffer& values,
                     std::size_t chains)
    : builder_(&builder),
      layer_(&layer),
      width_(builder.parameter(name + "_width", static_cast<std::int64_t>(layer.width()))),
      gaussian_begin_(builder.parameter(name + "_gaussian_begin", std::int64_t{layer.gaussian_begin})),
      categorical_begin_(builder.parameter(name + "_categorical_begin", std::int64_t{layer.categorical_begin})),
      values_(values),
      fields_(builder.scratch(name + "_fields", Element::f32, chains * layer.width())),
      live_(builder.table(name + "_live", live_slots_of(layer))),
      scores_(builder.scratch(name + "_scores", Element::f32, layer.width())),
      on_(builder, name + "_on", chains, layer.width(), layer.has_gaussian()) {}

void LayerCode::list(Value chains) const { on_.list(values_, width_, chains); }

void LayerCode::gather(const LayerCode& source, const Buffer& weights, const Buffer& biases, Value chains,
                       const std::function<Value(Value)>& is_due) const {
  builder_->loop(0, width_, tile_lanes, [&](Value slot) {
    const Value tile = slot * (source.width_ + 1);
    const Value bias = biases.load(slot, tile_lanes);
    source.on_.sum(is_due ? select(is_due(slot), chains, 0) : chains, weights, tile,
                   [&](Value chain, Value sum) { fields_.store(chain * width_ + slot, bias + sum); });
  });
}

void LayerCode::draw(Value chain, const kernel::Generator& generator, const DrawOptions& options) const {
  const Value first = chain * width_;
  const auto field = [&](Value slot) { return fields_.load(first + slot, tile_lanes); };
  const auto cooled = [&](Value slot) {
    if (!options.coldness) return field(slot);
    const Value own = field(slot) * *options.coldness;
    if (!options.reference) return own;
    const Value share = 1 - *options.coldness * options.reference_temperature;
    return own + options.reference->load(slot, tile_lanes) * share;
  };
  const auto put = [&](Value slot, Value drawn) {
    if (options.held) {
      const Value free = kernel::equal(options.held->load(first + slot, tile_lanes), 0);
      drawn = select(free, drawn, values_.load(first + slot, tile_lanes));
    }
    if (options.chosen)
      drawn = select(options.chosen->has(slot, tile_lanes), drawn, values_.load(first + slot, tile_lanes));
    values_.store(first + slot, drawn);
  };
  const auto each_tile = [&](kernel::Operand begin, Value end, const std::function<void(Value)>& body) {
    builder_->loop(begin, end, tile_lanes, [&](Value slot) {
      if (!options.chosen) return body(slot);
      builder_->when(options.chosen->touches_tile(slot), [&] { body(slot); });
    });
  };

  if (layer_->gaussian_begin > 0) {
    each_tile(0, gaussian_begin_, [&](Value slot) {
      put(slot, select(generator.logistic(tile_lanes) < cooled(slot), live_.load(slot, tile_lanes), 0));
    });
  }
  if (layer_->has_gaussian()) {
    each_tile(gaussian_begin_, categorical_begin_, [&](Value slot) {
      const Value noise = generator.normal(tile_lanes);
      Value drawn = options.reference ? cooled(slot) * options.reference_temperature : field(slot);
      if (options.reference) {
        drawn = drawn + noise * sqrt(options.reference_temperature);
      } else {
        drawn = drawn + (options.coldness ? noise / sqrt(*options.coldness) : noise);
      }
      put(slot, drawn * live_.load(slot, tile_lanes));
    });
  }
  if (!layer_->has_categorical()) return;
  each_tile(categorical_begin_, width_, [&](Value slot) {
    scores_.store(slot, cooled(slot) + generator.gumbel(tile_lanes));
    put(slot, builder_->constant(Element::f32, 0, tile_lanes));
  });
  for_each_categorical([&](Value begin, Value end) {
    const auto choose = [&] { values_.store(first + best_slot(begin, end), 1); };
    const auto choose_if_free = [&] {
      if (!options.held) return choose();
      builder_->when(kernel::equal(options.held->load(first + begin), 0), choose);
    };
    if (!options.chosen) return choose_if_free();
    builder_->when(options.chosen->has(begin), choose_if_free);
  });
}

void LayerCode::toss_coins(Value chain, const kernel::Generator& generator) const {
  builder_->loop(0, gaussian_begin_, tile_lanes, [&](Value slot) {
    const Value place = chain * width_ + slot;
    values_.store(place, convert(generator.uniform(tile_lanes) <= values_.load(place, tile_lanes), Element::f32));
  });
}

void LayerCode::means(Value chain, const std::function<void(Value, Value)>& use) const {
  const auto field = [&](Value slot) { return fields_.load(chain * width_ + slot, tile_lanes); };
  if (layer_->gaussian_begin > 0) {
    builder_->loop(0, gaussian_begin_, tile_lanes, [&](Value slot) {
      const Value own = field(slot);
      use(slot, mean_of_bits(own, live_.load(slot, tile_lanes)));
    });
  }
  if (layer_->has_gaussian()) {
    builder_->loop(gaussian_begin_, categorical_begin_, tile_lanes, [&](Value slot) { use(slot, field(slot)); });
  }
  if (!layer_->has_categorical()) return;

  const auto each_tile = [&](const std::function<void(Value)>& body) {
    builder_->loop(categorical_begin_, width_, tile_lanes, body);
  };
  each_tile([&](Value slot) { scores_.store(slot, field(slot)); });
  for_each_categorical([&](Value begin, Value end) {
    const Value largest = scores_.load(best_slot(begin, end));
    builder_->loop(begin, end, [&](Value slot) { scores_.store(slot, scores_.load(slot) - largest); });
  });
  each_tile([&](Value slot) {
    const Value odds = kernel::exp(kernel::max(scores_.load(slot, tile_lanes), -least_exponent));
    scores_.store(slot, odds * live_.load(slot, tile_lanes));
  });
  for_each_categorical([&](Value begin, Value end) {
    const Variable total = builder_->variable(builder_->constant(Element::f32, 0));
    builder_->loop(begin, end, [&](Value slot) { total.set(total.get() + scores_.load(slot)); });
    const Value share = 1 / total.get();
    builder_->loop(begin, end, [&](Value slot) { scores_.store(slot, scores_.load(slot) * share); });
  });
  each_tile([&](Value slot) { use(slot, scores_.load(slot, tile_lanes)); });
}

Value LayerCode::energy(Value chain, const Buffer& coefficients, Value first) const {
  const Variable sum = builder_->variable(builder_->constant(Element::f32, 0, tile_lanes));
  const auto held = [&](Value slot) { return values_.load(chain * width_ + slot, tile_lanes); };
  builder_->loop(0, width_, tile_lanes,
                 [&](Value slot) { sum.set(sum.get() - held(slot) * coefficients.load(first + slot, tile_lanes)); });
  if (layer_->has_gaussian()) {
    builder_->loop(gaussian_begin_, categorical_begin_, tile_lanes,
                   [&](Value slot) { sum.set(sum.get() + held(slot) * held(slot) * 0.5); });
  }
  return sum_lanes(sum.get());
}

void LayerCode::for_each_categorical(const std::function<void(Value, Value)>& body) const {
  const Buffer starts = builder_->table("category_starts", layer_->category_starts);
  const auto units = static_cast<std::int64_t>(layer_->category_starts.size() - 1);
  builder_->loop(0, builder_->parameter("categorical_units", units), [&](Value unit) {
    body(convert(starts.load(unit), Element::i64), convert(starts.load(unit + 1), Element::i64));
  });
}

Value LayerCode::best_slot(Value begin, Value end) const {
  const Variable best = builder_->variable(begin);
  const Variable largest = builder_->variable(scores_.load(begin));
  builder_->loop(begin + 1, end, [&](Value slot) {
    const Value score = scores_.load(slot);
    best.set(select(score > largest.get(), slot, best.get()));
    largest.set(kernel::max(score, largest.get()));
  });
  return best.get();
}

}  // namespace nnp::lower
