#include "compiler/lower/sampling/clusters.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace nnp::lower {
namespace {

constexpr int word_bits = 64;
constexpr int queue_length = 128;  // in pairs of nodes
constexpr int drawn_at_once = 16;

}  // namespace

bool Clusters::suit(const SamplingSpec& spec, const LayoutCandidate& candidate) {
  const bool knows_places = spec.network.is_two_valued() || candidate.holds_places;
  return knows_places && candidate.parts == 1 && candidate.lanes <= most_lanes && !candidate.groups;
}

double Clusters::cycles(const SamplingSpec& spec, const LayoutCandidate& candidate) {
  return spec.blocks_of(candidate.lanes) * (12 + 5 * candidate.lanes + spec.mean_degree * (5 + 0.7 * candidate.lanes));
}

Clusters::Clusters(const Block& block)
    : context_(block.context),
      layout_(block.layout),
      builder_(context_.builder),
      potts_(*context_.spec.analysis.potts()),
      lanes_(block.candidate.lanes),
      has_negative_(std::ranges::any_of(potts_.couplings.weights, [](double weight) { return weight < 0; })),
      reflects_(has_negative_ && potts_.size > 2),
      size_(builder_.parameter<std::int16_t>("places", potts_.size)),
      node_count_(context_.unit_count * lanes_) {
  const SamplingSpec& spec = context_.spec;
  const model::Adjacency& lists = potts_.couplings;
  const model::Unit units = spec.network.unit_count();
  std::vector<std::int64_t> starts{0};
  std::vector<std::uint32_t> ends;
  std::vector<double> strengths;
  for (model::Unit unit = 0; unit < units; ++unit) {
    for (std::uint32_t entry = lists.starts[unit]; entry < lists.starts[unit + 1]; ++entry) {
      if (lists.neighbours[entry] > unit) continue;
      ends.insert(ends.end(), {lists.neighbours[entry], unit});
      strengths.push_back(lists.weights[entry]);
    }
    starts.push_back(static_cast<std::int64_t>(strengths.size()));
  }
  joins_ = builder_.scratch("joins", Element::u64, strengths.size() * lanes_ / word_bits + 1);
  starts_ = builder_.table("bond_starts", std::move(starts));
  ends_ = builder_.table("bond_ends", std::move(ends));
  strengths_ = builder_.table("bond_strengths", std::move(strengths));

  const std::size_t nodes = std::size_t{units} * lanes_;
  parents_ = builder_.scratch("parents", Element::u32, nodes);
  queue_ = builder_.scratch("join_queue", Element::u32, std::size_t{2} * (queue_length + word_bits));
  moves_ = builder_.scratch("cluster_moves", Element::i16, nodes + drawn_at_once);
  if (potts_.has_biases()) biases_ = builder_.table("place_biases", potts_.biases);
  if (spec.plan.clamps) free_ = builder_.scratch("cluster_free", Element::u8, nodes);
  const auto is_partial = [&](const auto& target) { return unit_count_of(target.first) < units; };
  if (biases_ || free_ || std::ranges::any_of(spec.summary.targets, is_partial))
    costs_ = builder_.scratch("cluster_costs", Element::f64, nodes);
}

void Clusters::set_free(Value unit, Value mask) const { free_->store(unit * lanes_, convert(mask, Element::u8)); }

void Clusters::update(Value target, Value beta) const {
  // With two places, the only reflection that moves anything swaps them.
  const Value mirror = reflects_ ? context_.below(size_, lanes_) : builder_.constant(Element::i16, 1, lanes_);
  draw_bonds(beta, mirror);
  join_trees();
  draw_moves();
  if (costs_) refuse_moves(target, beta, mirror);
  builder_.loop(0, context_.unit_count, [&](Value unit) {
    layout_.set_place(context_, unit, moved(layout_.place(unit), moves_.load(unit * lanes_, lanes_), mirror));
  });
  layout_.start();
}

Value Clusters::reflected(Value places, Value mirror) const {
  const Value image = mirror - places;
  return select(image < 0, image + size_, image);
}

Value Clusters::moved(Value places, Value moves, Value mirror) const {
  if (reflects_) return select(moves > 0, reflected(places, mirror), places);
  const Value ahead = places + moves;
  return select(ahead < size_, ahead, ahead - size_);
}

// A node takes the parent of the first neighbour that it is bonded to, which all the lanes do at once. Only a further
// bond to a node with another parent is left for join_trees.
void Clusters::draw_bonds(Value beta, Value mirror) const {
  const Variable word = builder_.variable(builder_.constant(Element::u64, 0));
  builder_.loop(0, context_.unit_count, [&](Value unit) {
    const Value own = layout_.place(unit);
    const Value node = builder_.iota(Element::u32, lanes_) + convert(unit * lanes_, Element::u32);
    const Variable parent = builder_.variable(node);
    builder_.loop(starts_.load(unit), starts_.load(unit + 1), [&](Value coupling) {
      const Value other = as_index(ends_.load(coupling * 2));
      const Value strength = strengths_.load(coupling);
      const Value wanted = has_negative_ ? select(strength < 0, reflected(own, mirror), own) : own;
      const Value holds = context_.draw(Noise::exponential, lanes_) < convert(abs(strength) * beta, Element::f32);
      const Value is_bond = equal(layout_.place(other), wanted) & holds;
      const Value theirs = parents_.load(other * lanes_, lanes_);
      parent.set(select(is_bond & equal(parent.get(), node), theirs, parent.get()));

      const Value is_left = is_bond & not_equal(parent.get(), theirs);
      const Value bits = lanes_ == 1 ? convert(is_left, Element::u64) : mask_bits(is_left);
      const Value first_bit = coupling * lanes_;
      const Value shift = convert(first_bit & (word_bits - 1), Element::u64);
      word.set(select(equal(shift, 0), 0, word.get()) | (bits << shift));
      joins_.store(first_bit >> std::countr_zero(unsigned{word_bits}), word.get());
    });
    parents_.store(unit * lanes_, parent.get());
  });
}

// Rem's union with splicing. The number of steps that one takes cannot be foreseen, so many wait in a queue, and each
// takes a step in turn, without a branch.
void Clusters::join_trees() const {
  const Variable waiting = builder_.variable(context_.index(0));
  const auto step_until_below = [&](int length) {
    builder_.loop_while([&] { return waiting.get() >= 2 * length; },
                        [&] {
                          const Variable kept = builder_.variable(context_.index(0));
                          builder_.loop(0, waiting.get(), 2, [&](Value pair) {
                            const Value a = queue_.load(pair);
                            const Value b = queue_.load(pair + 1);
                            const Value low = min(a, b);
                            const Value high = max(a, b);
                            const Value next = parents_.load(high);
                            parents_.store(high, min(next, low));
                            queue_.store(kept.get(), next);
                            queue_.store(kept.get() + 1, low);
                            const Value goes_on = not_equal(next, high) & not_equal(next, low) & not_equal(a, b);
                            kept.set(kept.get() + as_index(goes_on) * 2);
                          });
                          waiting.set(kept.get());
                        });
  };
  const Value bit_count = starts_.load(context_.unit_count) * lanes_;
  builder_.loop(0, bit_count, word_bits, [&](Value first_bit) {
    const Variable left = builder_.variable(joins_.load(first_bit >> std::countr_zero(unsigned{word_bits})));
    builder_.loop_while([&] { return not_equal(left.get(), 0); },
                        [&] {
                          const Value bit = first_bit + as_index(trailing_zeros(left.get()));
                          left.set(left.get() & (left.get() - 1));
                          const Value coupling = bit >> std::countr_zero(static_cast<unsigned>(lanes_));
                          for (int end = 0; end < 2; ++end) {
                            const Value node = as_index(ends_.load(coupling * 2 + end)) * lanes_ + (bit & (lanes_ - 1));
                            queue_.store(waiting.get() + end, parents_.load(node));
                          }
                          waiting.set(waiting.get() + 2);
                        });
    step_until_below(queue_length);
  });
  step_until_below(1);
}

// Every node draws a move, and then takes its parent's, which by then is that of the root.
void Clusters::draw_moves() const {
  builder_.loop(0, node_count_, drawn_at_once, [&](Value node) {
    const bool is_coin = reflects_ || potts_.size == 2;
    moves_.store(
        node, is_coin ? context_.random.bits(Element::i16, drawn_at_once) & 1 : context_.below(size_, drawn_at_once));
  });
  follow_parents();
}

void Clusters::follow_parents() const {
  builder_.loop(0, node_count_, lanes_, [&](Value first) {
    for (int lane = 0; lane < lanes_; ++lane) moves_.store(first + lane, moves_.load(parents_.load(first + lane)));
  });
}

void Clusters::refuse_moves(Value target, Value beta, Value mirror) const {
  constexpr double never = std::numeric_limits<double>::infinity();
  builder_.loop(0, node_count_, lanes_,
                [&](Value node) { costs_->store(node, builder_.constant(Element::f64, never, lanes_)); });
  context_.for_each_unit(target, model::UpdateOrder::by_index, [&](Value unit) {
    Value cost = builder_.constant(Element::f64, 0, lanes_);
    if (biases_) {
      const auto bias_at = [&](Value places) { return biases_->gather(as_index(places) + unit * as_index(size_)); };
      const Value places = layout_.place(unit);
      cost = bias_at(places) - bias_at(moved(places, moves_.load(unit * lanes_, lanes_), mirror));
    }
    costs_->store(unit * lanes_, free_ ? select(free_->load(unit * lanes_, lanes_) > 0, cost, never) : cost);
  });
  // From the leaves to the roots.
  builder_.loop(0, node_count_, [&](Value done) {
    const Value node = node_count_ - 1 - done;
    const Value parent = as_index(parents_.load(node));
    costs_->store(parent, costs_->load(parent) + select(equal(parent, node), 0, costs_->load(node)));
  });
  builder_.loop(0, node_count_, lanes_, [&](Value node) {
    const Value cost = costs_->load(node, lanes_);
    const Value noise = convert(context_.draw(Noise::exponential, lanes_), Element::f64);
    moves_.store(node, select((cost < never) & (cost * beta <= noise), moves_.load(node, lanes_), 0));
  });
  follow_parents();
}

}  // namespace nnp::lower
