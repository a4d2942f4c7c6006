#include "compiler/lower/sampling/sampling_kernel.h"

#include "compiler/lower/sampling/exchanges.h"
#include "compiler/lower/sampling/records.h"
#include "compiler/lower/sampling/stability.h"
#include "compiler/lower/sampling/tape.h"
#include "compiler/lower/sampling/transfer.h"

namespace nnp::lower {
namespace {

Value load(const Buffer& control, Control field) { return control.load(static_cast<int>(field)); }

// The loop that reads the tape, with a case for each action in the repertoire.
class TapePlayer {
 public:
  TapePlayer(const Block& block, Buffer control)
      : block_(block),
        spec_(block.context.spec),
        builder_(block.context.builder),
        control_(control),
        transfer_(block, spec_.plan.clamps ? std::optional(given("clamp", Control::clamp_stride)) : std::nullopt),
        shapes_(builder_.argument("shapes", Element::i64)),
        steps_(builder_.argument("steps", Element::u32)),
        values_(builder_.argument("values", Element::f64)),
        records_(builder_.argument("records", spec_.value)),
        records_made_(builder_.scratch("records_made", Element::i64, 1)),
        depths_(builder_.scratch("depths", Element::i64, 2)),
        repeats_(builder_.scratch("repeats", Element::i64, 2 * spec_.summary.repeat_depth)),
        stable_starts_(builder_.scratch("stable_starts", Element::i64, spec_.summary.stable_depth)),
        settling_(builder_.scratch("settling", Element::i64, 1)),
        position_(builder_.variable(load(control, Control::position))) {
    if (spec_.summary.rungs > 0) ladders_ = builder_.argument("ladders", Element::f64);
    if (spec_.summary.has_exchanges) exchanges_.emplace(block);
    if (spec_.summary.has_clusters) clusters_.emplace(block);
    if (spec_.summary.stable_depth > 0) stability_.emplace(block, builder_.argument("periods", Element::u32));
  }

  void play() {
    builder_.when(position_.get() < 0, [&] { begin(); });
    const Value end = load(control_, Control::steps);
    const Variable budget = builder_.variable(load(control_, Control::budget));
    builder_.loop_while([&] { return (position_.get() < end) & (budget.get() > 0); },
                        [&] {
                          const Value step = position_.get();
                          const Value shape = as_index(steps_.load(step)) * shape_words;
                          position_.set(step + 1);
                          budget.set(budget.get() - shapes_.load(shape + 3));
                          act(shape, values_.load(step));
                        });
    builder_.when(equal(position_.get(), end), [&] {
      builder_.when(load(control_, Control::stores) > 0, [&] {
        const Value one = block_.context.index(1);
        block_.replicas.for_each_but_twins(
            [&] { transfer_.store(builder_.argument("final", spec_.value), one, block_.context.index(0)); });
      });
      if (exchanges_) exchanges_->store_tallies();
      position_.set(-1);
    });
    control_.store(static_cast<int>(Control::budget), budget.get());
    control_.store(static_cast<int>(Control::position), position_.get());
  }

 private:
  GivenStates given(const char* name, Control stride) const {
    return {builder_.argument(name, spec_.value), load(control_, stride)};
  }

  void begin() {
    block_.context.forget_draws();
    const Value loads = load(control_, Control::loads) > 0;
    GivenStates start = given("start", Control::start_stride);
    start.rung_stride = load(control_, Control::rung_stride);
    builder_.when(loads, [&] {
      block_.replicas.reset();
      if (exchanges_) exchanges_->reset();
    });
    block_.replicas.for_each([&] {
      builder_.when(loads, [&] { transfer_.load(start, clusters_); });
      builder_.when(loads | (load(control_, Control::refreshes) > 0), [&] { block_.layout.start(); });
      if (stability_) stability_->start();
    });
    if (exchanges_) exchanges_->clear_tallies();
    settling_.store(0, 0);
    records_made_.store(0, 0);
    depths_.store(0, builder_.constant(Element::i64, 0, 2));
    position_.set(0);
  }

  void act(Value shape, Value value) {
    const Value action = shapes_.load(shape);
    for (int number = 0; number <= static_cast<int>(Action::end_stable); ++number) {
      builder_.when(equal(action, number), [&] { act(static_cast<Action>(number), shape, value); });
    }
  }

  void act(Action action, Value shape, Value value) {
    const Value subject = shapes_.load(shape + 1);
    const Value detail = shapes_.load(shape + 2);
    const Value repeats = depths_.load(0);
    const Value stables = depths_.load(1);
    switch (action) {
      case Action::update:
        return update(shape, value,
                      [&](Value beta) { block_.layout.update_by(block_.context, detail, subject, beta); });
      case Action::cluster:
        if (clusters_) update(shape, value, [&](Value beta) { clusters_->update(subject, beta); });
        return;
      case Action::exchange:
        if (exchanges_) exchanges_->exchange();
        return;
      case Action::record_state:
        block_.replicas.for_each_but_twins(
            [&] { transfer_.store(records_, load(control_, Control::state_records), records_made_.load(0)); });
        return records_made_.store(0, records_made_.load(0) + 1);
      case Action::record_number:
        if (!spec_.summary.measures.empty()) record_number(subject, detail);
        return;
      case Action::begin_repeat:
        repeats_.store(repeats * 2, as_index(value));
        repeats_.store(repeats * 2 + 1, position_.get());
        return depths_.store(0, repeats + 1);
      case Action::end_repeat: {
        const Value left = repeats_.load(repeats * 2 - 2) - 1;
        repeats_.store(repeats * 2 - 2, left);
        return end_loop(0, left > 0, repeats_.load(repeats * 2 - 1));
      }
      case Action::begin_stable:
        block_.replicas.enter(settling_.load(0));
        if (stability_) stability_->begin(stables);
        stable_starts_.store(stables, position_.get());
        return depths_.store(1, stables + 1);
      case Action::end_stable:
        if (stability_) end_stable(stables - 1);
        return;
    }
  }

  void update(Value shape, Value temperature, const std::function<void(Value beta)>& body) const {
    const Replicas& replicas = block_.replicas;
    if (!replicas.are_several()) return body(beta_of(temperature));
    const Value ladder = shapes_.load(shape + 4);
    if (exchanges_) builder_.when(ladder >= 0, [&] { exchanges_->note_temperatures(*ladders_, ladder); });
    const Value first = settling_.load(0);
    replicas.for_each(first, select(depths_.load(1) > 0, first + 1, replicas.count()), [&] {
      const Variable own = builder_.variable(temperature);
      if (ladders_) builder_.when(ladder >= 0, [&] { own.set(ladders_->load(ladder + replicas.rung())); });
      body(beta_of(own.get()));
    });
  }

  void end_stable(Value depth) const {
    const Value replica = settling_.load(0);
    block_.replicas.enter(replica);
    const Value goes_on = stability_->end_pass(depth);
    const Value start = stable_starts_.load(depth);
    end_loop(1, goes_on, start);
    if (!block_.replicas.are_several()) return;
    builder_.when(~goes_on & equal(depth, 0), [&] {
      const Value has_next = replica + 1 < block_.replicas.count();
      settling_.store(0, select(has_next, replica + 1, 0));
      position_.set(select(has_next, start - 1, position_.get()));
    });
  }

  void end_loop(int which_depth, Value goes_on, Value start) const {
    position_.set(select(goes_on, start, position_.get()));
    depths_.store(which_depth, depths_.load(which_depth) - as_index(~goes_on));
  }

  void record_number(Value measure, Value name) const {
    const Buffer numbers = builder_.argument("numbers", Element::f64);
    const Buffer cursors = builder_.argument("cursors", Element::i64);
    const Value own_cursor = load(control_, Control::first_cursor) + name;
    const Buffer measured = builder_.scratch("measured", Element::f64, block_.candidate.lanes);
    const Value cursor = cursors.load(own_cursor);
    const Value stride = load(control_, Control::numbers);
    block_.replicas.for_each_but_twins([&] {
      Measures(block_).measure(measure, [&](Value part, Value found) {
        measured.store(0, found);
        block_.for_each_chain(part, [&](Value lane, Value chain) {
          numbers.store(block_.row_of(chain) * stride + cursor, measured.load(lane));
        });
      });
    });
    cursors.store(own_cursor, cursor + 1);
  }

  const Block& block_;
  const SamplingSpec& spec_;
  kernel::Builder& builder_;
  Buffer control_;
  Transfer transfer_;
  Buffer shapes_;
  Buffer steps_;
  Buffer values_;
  Buffer records_;
  Buffer records_made_;
  Buffer depths_;   // of `repeat` and of `until stable`
  Buffer repeats_;  // for each depth: the passes left, and where the body starts
  Buffer stable_starts_;
  Buffer settling_;  // the replicas go through an outermost `until stable` one at a time, and it is this one's turn
  Variable position_;
  std::optional<Stability> stability_;
  std::optional<Buffer> ladders_;
  std::optional<Exchanges> exchanges_;
  std::optional<Clusters> clusters_;
};

}  // namespace

SamplingKernel lower_sampling(const model::Analysis& analysis, const ScheduleSummary& summary, const ChainPlan& plan) {
  const SamplingSpec spec(analysis, summary, plan);
  return lower_sampling(spec, choose_layout(spec));
}

SamplingKernel lower_sampling(const SamplingSpec& spec, const LayoutCandidate& candidate) {
  kernel::Builder builder("sample_" + candidate.name, candidate.threads);
  const Buffer control = builder.argument("control", Element::i64, static_cast<std::size_t>(Control::size));
  const Value block = load(control, Control::block);

  const Buffer saved_random = builder.scratch("random", Element::u64, kernel::Generator::state_size);
  builder.when(load(control, Control::position) < 0, [&] {
    const Value seed = convert(load(control, Control::seed), Element::u64);
    kernel::Generator::seeded(seed, convert(block, Element::u64)).save(saved_random);
  });
  const KernelContext context(builder, spec, kernel::Generator::loaded(saved_random), block);
  const Replicas replicas(context, candidate);
  std::unique_ptr<Layout> layout;
  replicas.for_each_declare([&] { layout = candidate.make(context); });
  const Block chains{
      context, candidate, *layout, replicas, block * candidate.chains_per_block(), load(control, Control::chains)};
  TapePlayer(chains, control).play();
  context.random.save(saved_random);

  std::vector<std::uint32_t> constraint_of_form;
  if (candidate.groups) {
    for (const model::Form& form : spec.analysis.forms().list) constraint_of_form.push_back(form.constraint);
  }
  return {builder.finish(),
          spec.value,
          static_cast<std::size_t>(candidate.chains_per_block()),
          candidate.cycles * static_cast<double>(spec.summary.replicas_per_chain()) /
              spec.blocks_of(candidate.chains_per_block()),
          candidate.groups,
          std::move(constraint_of_form),
          context.changing_tables};
}

std::vector<double> SamplingKernel::penalties_by_form(std::span<const double> weights) const {
  std::vector<double> penalties;
  penalties.reserve(constraint_of_form.size());
  for (const std::uint32_t constraint : constraint_of_form)
    penalties.push_back(constraint < weights.size() ? weights[constraint] : 0);
  return penalties;
}

}  // namespace nnp::lower
