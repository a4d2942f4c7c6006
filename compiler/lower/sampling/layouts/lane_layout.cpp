// Chains in the lanes of a vector, which walks one list of neighbours for all of them. It runs anything.

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "compiler/lower/sampling/layout.h"
#include "compiler/lower/sampling/layouts/lists.h"
#include "compiler/lower/sampling/rules.h"

namespace nnp::lower {
namespace {

using model::UpdateOrder;

std::vector<std::uint32_t> degrees_of(const model::Adjacency& adjacency) {
  std::vector<std::uint32_t> degrees(adjacency.starts.size() - 1);
  for (model::Row row = 0; row < degrees.size(); ++row) degrees[row] = adjacency.degree(row);
  return degrees;
}

// Real weights are summed in f32 first, which is twice as quick, and again in f64 only on a close call.
// That needs numbers well inside the range of f32.
constexpr double smallest_rough = 1e-30;

bool suits_rough_sums(const SamplingSpec& spec) {
  if (spec.step || !spec.network.is_two_valued()) return false;
  const double largest = spec.magnitudes().most;
  return 1e-15 < largest && largest < 1e15;
}

class LaneLayout final : public Layout {
 public:
  LaneLayout(const KernelContext& context, int lanes, Element feature)
      : context_(context),
        lanes_(lanes),
        lists_(degrees_of(context.spec.adjacency()), 4),
        reference_(reference_table(context)) {
    const SamplingSpec& spec = context.spec;
    kernel::Builder& builder = context.builder;
    const std::size_t features = std::size_t{spec.network.row_count()} * lanes;
    state_ = builder.scratch("state", feature, features);
    if (spec.summary.has(UpdateOrder::synchronously)) next_ = builder.scratch("next", feature, features);
    if (spec.plan.clamps) free_ = builder.scratch("free", Element::u8, features);
    if (spec.summary.stable_depth > 0) active_ = builder.scratch("active", Element::u8, lanes);
    prefetches_ = wants_prefetch(static_cast<double>(features * size_of(feature)));
    describe_weights();
  }

  Value read(Value row, Value) const override { return state_.load(row * lanes_, lanes_); }
  void write(Value row, Value, Value features) const override { state_.store(row * lanes_, features); }
  void set_free(Value unit, Value, Value mask) const override {
    free_->store(unit * lanes_, convert(mask, Element::u8));
  }
  void set_active(Value, Value mask) const override { active_->store(0, convert(mask, Element::u8)); }

  void update(UpdateKind kind, Value target, Value beta) const override {
    const Rules rules(context_, kind.rule, beta, lanes_, reference_);
    const Buffer destination = kind.order == UpdateOrder::synchronously ? *next_ : state_;
    context_.for_each_unit(target, kind.order, [&](Value unit) {
      const auto assign = [&](Value row, Value features) {
        if (free_) features = select(free_->load(unit * lanes_, lanes_) > 0, features, read(row, {}));
        if (active_) features = select(active_->load(0, lanes_) > 0, features, read(row, {}));
        destination.store(row * lanes_, features);
      };
      UnitAccess access{lanes_, [&](Value row) { return field(row, weights_, biases_); },
                        [&](Value row) { return read(row, {}); }, assign};
      if (rough_) {
        access.rough_field = [&](Value row) {
          return RoughField{field(row, rough_->weights, rough_->biases), rough_->margins.load(row)};
        };
      }
      rules.update(unit, access);
    });
    if (kind.order != UpdateOrder::synchronously) return;
    context_.for_each_range(target, [&](Value begin, Value end) {
      context_.builder.loop(context_.first_row(begin), context_.first_row(end),
                            [&](Value row) { write(row, {}, next_->load(row * lanes_, lanes_)); });
    });
  }

 private:
  struct RoughTables {
    Buffer weights;
    Buffer biases;
    Buffer margins;
  };

  void describe_weights() {
    const SamplingSpec& spec = context_.spec;
    const model::Adjacency& adjacency = spec.adjacency();
    std::vector<std::uint32_t> places(lists_.entry_count());
    std::vector<double> weights(lists_.entry_count());
    std::vector<double> biases;
    for (model::Row row = 0; row < spec.network.row_count(); ++row) {
      spec.poll();
      biases.push_back(spec.held(spec.network.biases[row]));
      for (std::uint32_t entry = 0; entry < adjacency.degree(row); ++entry) {
        places[lists_.start(row) + entry] = adjacency.neighbours[adjacency.starts[row] + entry] * lanes_;
        weights[lists_.start(row) + entry] = spec.held(adjacency.weights[adjacency.starts[row] + entry]);
      }
    }
    lists_.declare(context_.builder);
    neighbours_ = context_.builder.table("neighbours", std::move(places));
    weights_ = table_as(context_.builder, "weights", spec.field, weights);
    biases_ = table_as(context_.builder, "biases", spec.field, biases);
    if (state_.element != spec.field) describe_rough_weights(weights, biases);
  }

  // Rounding a weight and adding it each err by at most 2^-24 of the largest possible sum.
  void describe_rough_weights(std::vector<double>& weights, std::vector<double>& biases) {
    std::vector<double> margins(biases.size());
    for (model::Row row = 0; row < biases.size(); ++row) {
      double bound = std::abs(biases[row]);
      for (std::size_t entry = lists_.start(row); entry < lists_.start(row + 1); ++entry)
        bound += std::abs(weights[entry]);
      const auto terms = static_cast<double>(lists_.start(row + 1) - lists_.start(row) + 8);
      margins[row] = bound == 0 ? 0 : terms * (0x1p-23 * bound + smallest_rough);
    }
    const auto rough_table = [&](const char* name, std::vector<double>& numbers) {
      std::ranges::replace_if(numbers, [](double number) { return std::abs(number) < smallest_rough; }, 0);
      return table_as(context_.builder, name, Element::f32, numbers);
    };
    rough_ = {rough_table("rough_weights", weights), rough_table("rough_biases", biases),
              rough_table("margins", margins)};
  }

  Value field(Value row, const Buffer& weights, const Buffer& biases) const {
    const Variable sum = context_.builder.variable(context_.builder.constant(weights.element, 0, lanes_));
    const auto add = [&](Value entry) {
      if (prefetches_) prefetch(as_index(neighbours_.load(entry + PaddedLists::lookahead)));
      const Value features = convert(state_.load(neighbours_.load(entry), lanes_), weights.element);
      const Value weight = weights.load(entry);
      sum.set(context_.add_product(sum.get(), features, weight));
    };
    // Unrolled, the second look at a close call would tie up registers on the fast path.
    const bool unrolls = weights.element == state_.element;
    lists_.for_each_group(row, [&](Value first, int count) {
      if (!unrolls) return context_.builder.loop(first, first + count, add);
      for (int entry = 0; entry < count; ++entry) add(first + entry);
    });
    // Last, so that a small bias survives weights that cancel.
    return sum.get() + biases.load(row);
  }

  void prefetch(Value place) const {
    const int per_line = 64 / static_cast<int>(size_of(state_.element));
    for (int lane = 0; lane < lanes_; lane += per_line) state_.prefetch(place + lane);
  }

  const KernelContext& context_;
  int lanes_;
  PaddedLists lists_;
  std::optional<Buffer> reference_;
  bool prefetches_ = false;
  Buffer state_;
  Buffer neighbours_;
  Buffer weights_;
  Buffer biases_;
  std::optional<RoughTables> rough_;
  std::optional<Buffer> next_;
  std::optional<Buffer> free_;
  std::optional<Buffer> active_;
};

}  // namespace

std::optional<LayoutCandidate> consider_lanes(const SamplingSpec& spec) {
  // Chains that share a vector would have to share a permutation too.
  const std::size_t chains = spec.summary.has(UpdateOrder::randomly) ? 1 : spec.plan.chains;
  const int lanes =
      static_cast<int>(std::bit_ceil(std::min<std::size_t>(chains, spec.field == Element::i16 ? 32 : 16)));
  const Element feature = lanes > 4 && suits_rough_sums(spec) ? Element::f32 : spec.field;
  const double vectors = std::max(1.0, static_cast<double>(lanes * size_of(feature)) / 32);
  const double rule = spec.summary.has_stochastic_rule() ? 14 + 1.6 * lanes : 6 + vectors;
  return LayoutCandidate{
      .name = "lanes",
      .description =
          lanes == 1 ? text("one chain at a time, summing {} fields from lists of neighbours", spec.arithmetic_name())
                     : text("{} chains in vector lanes, with {} fields", lanes, spec.arithmetic_name()),
      .lanes = lanes,
      .feature = feature,
      .cycles = spec.blocks_of(lanes) * (rule + (spec.mean_degree + 2) * (0.7 + 0.8 * vectors)),
      .make = [=](const KernelContext& context) { return std::make_unique<LaneLayout>(context, lanes, feature); }};
}

}  // namespace nnp::lower
