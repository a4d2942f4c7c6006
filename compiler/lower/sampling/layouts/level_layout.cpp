// One chain of a sparse network of two-valued units, in slices.

#include "compiler/diagnostics/error.h"
#include "compiler/lower/sampling/layout.h"
#include "compiler/lower/sampling/layouts/slices.h"
#include "compiler/lower/sampling/rules.h"
#include "compiler/model/rows.h"

namespace nnp::lower {
namespace {

class LevelLayout final : public Layout {
 public:
  LevelLayout(const KernelContext& context, std::shared_ptr<const Slices> slices)
      : context_(context), slices_(context, std::move(slices), context.spec.field), state_(slices_.state()) {
    const SamplingSpec& spec = context.spec;
    std::vector<double> biases = slices_.by_slot(spec.network.biases);
    for (double& bias : biases) bias = spec.held(bias);
    biases_ = table_as(context.builder, "biases", spec.field, biases);
    off_values_ = table_as(context.builder, "off_by_slot", Element::i8, slices_.by_slot(off_values_of(spec.network)));
    if (!spec.plan.reference_biases.empty()) {
      reference_ = context.builder.table("reference_biases", slices_.by_slot(spec.plan.reference_biases));
    }
  }

  Value read(Value row, Value) const override { return state_.load(slices_.slot_of(row)); }
  void write(Value row, Value, Value features) const override { state_.store(slices_.slot_of(row), features); }
  void set_free(Value unit, Value, Value mask) const override { slices_.set_free(unit, mask); }

  void update(UpdateKind kind, Value target, Value beta) const override {
    const Rules rules(context_, kind.rule, beta, 1, reference_);
    const model::Network& network = context_.spec.network;
    const bool is_mixed = network.has_domain(model::Domain::binary) && network.has_domain(model::Domain::spin);
    slices_.for_each_slice([&](Value first) {
      const Value noise = rules.noise(slice_width);
      const Value old = state_.load(first, slice_width);
      const Value off = is_mixed ? convert(off_values_.load(first, slice_width), state_.element)
                                 : context_.off_value(first, state_.element);
      const Value next = rules.next_value(fields(first), old, off, rules.load_reference(first, slice_width), noise);
      state_.store(first, select(slices_.movable(target, first), next, old));
    });
  }

  Value energy(Value, bool) const override {
    const Variable sum = context_.builder.variable(context_.builder.constant(Element::f64, 0, slice_width));
    slices_.for_each_slice([&](Value first) {
      const auto wide = [](Value number) { return convert(number, Element::f64); };
      const Value pull = wide(fields(first)) + wide(biases_.load(first, slice_width));
      sum.set(add_exact_product(sum.get(), wide(state_.load(first, slice_width)), pull));
    });
    return sum_lanes(sum.get()) * (context_.step() * -0.5);
  }

 private:
  Value fields(Value first) const {
    const Variable sum = context_.builder.variable(context_.builder.constant(state_.element, 0, slice_width));
    slices_.for_each_term(first, [&](Value features, Value weights) {
      sum.set(add_exact_product(sum.get(), features, convert(weights, state_.element)));
    });
    return sum.get() + biases_.load(first, slice_width);
  }

  const KernelContext& context_;
  SliceCode slices_;
  Buffer state_;
  Buffer biases_;
  Buffer off_values_;
  std::optional<Buffer> reference_;
};

}  // namespace

std::optional<LayoutCandidate> consider_levels(const SamplingSpec& spec) {
  if (!may_suit_slices(spec) || !spec.acts_pairwise() || spec.plan.changing_weights || !spec.network.is_two_valued())
    return std::nullopt;
  const std::shared_ptr<const Slices> slices = find_slices(spec, spec.adjacency());
  if (!slices) return std::nullopt;
  return LayoutCandidate{
      .description = text("one chain at a time, with {} independent units in vector lanes and {} fields", slice_width,
                          spec.arithmetic_name()),
      .feature = spec.field,
      .has_energy = true,
      .is_common = spec.weight == Element::f64 || (spec.weight == Element::i8 && spec.field == Element::i16),
      .cycles = cycles_in_slices(spec, *slices, 1, 50),
      .make = [slices](const KernelContext& context) { return std::make_unique<LevelLayout>(context, slices); }};
}

}  // namespace nnp::lower
