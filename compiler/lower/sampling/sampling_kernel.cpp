#include "compiler/lower/sampling/sampling_kernel.h"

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
        tape_(builder_.argument("tape", Element::i64)),
        records_(builder_.argument("records", spec_.value)),
        records_made_(builder_.scratch("records_made", Element::i64, 1)),
        repeats_left_(builder_.scratch("repeats_left", Element::u64, spec_.summary.repeat_depth)),
        position_(builder_.variable(load(control, Control::position))) {
    if (spec_.summary.stable_depth > 0) stability_.emplace(block, builder_.argument("periods", Element::u32));
  }

  void play() {
    builder_.when(position_.get() < 0, [&] { start_block(); });
    const Variable budget = builder_.variable(load(control_, Control::budget));
    builder_.loop_while([&] { return (position_.get() >= 0) & (budget.get() > 0); },
                        [&] {
                          const Value step = position_.get();
                          position_.set(step + step_words);
                          budget.set(budget.get() - tape_.load(step + 3));
                          act(tape_.load(step), tape_.load(step + 1), tape_.load(step + 2));
                        });
    control_.store(static_cast<int>(Control::budget), budget.get());
    control_.store(static_cast<int>(Control::position), position_.get());
  }

 private:
  GivenStates given(const char* name, Control stride) const {
    return {builder_.argument(name, spec_.value), load(control_, stride)};
  }

  void start_block() {
    transfer_.load(given("start", Control::start_stride));
    if (const auto& coldness = block_.context.chain_coldness) {
      const Buffer factors = builder_.argument("temperature_factors", Element::f64);
      builder_.loop(block_.context.index(0), block_.candidate.chains_per_block(), [&](Value place) {
        coldness->store(place, 1 / factors.load(min(block_.first_chain + place, block_.chain_count - 1)));
      });
    }
    if (stability_) stability_->start();
    records_made_.store(0, 0);
    position_.set(0);
  }

  void act(Value action, Value subject, Value value) {
    const ScheduleSummary& summary = spec_.summary;
    const auto on = [&](Action which, const std::function<void()>& body, std::size_t variant = 0) {
      builder_.when(equal(action, static_cast<std::size_t>(which) + variant), body);
    };
    for (std::size_t kind = 0; kind < summary.updates.size(); ++kind) {
      const auto update = [&] { block_.layout.update(summary.updates[kind], subject, bitcast(value, Element::f64)); };
      on(Action::first_update, update, kind);
    }
    on(Action::begin_repeat, [&] { repeats_left_.store(subject, convert(value, Element::u64)); });
    on(Action::end_repeat, [&] {
      const Value left = repeats_left_.load(subject) - 1;
      repeats_left_.store(subject, left);
      jump_if(left > 0, value);
    });
    if (stability_) {
      on(Action::begin_stable, [&] { stability_->begin(subject); });
      on(Action::end_stable, [&] { jump_if(stability_->end_pass(subject), value); });
    }
    if (!summary.measures.empty()) on(Action::record_number, [&] { record_number(subject, value); });
    on(Action::record_state, [&] {
      const Value made = records_made_.load(0);
      transfer_.store(records_, load(control_, Control::state_records), made);
      records_made_.store(0, made + 1);
    });
    on(Action::stop, [&] {
      transfer_.store(builder_.argument("final", spec_.value), block_.context.index(1), block_.context.index(0));
      position_.set(-1);
    });
  }

  void jump_if(Value condition, Value destination) const {
    position_.set(select(condition, destination, position_.get()));
  }

  void record_number(Value measure, Value name) const {
    const NumberRecords measures(block_);
    const Buffer numbers = builder_.argument("numbers", Element::f64);
    const Buffer cursors = builder_.argument("cursors", Element::i64);
    const Buffer measured = builder_.scratch("measured", Element::f64, block_.candidate.lanes);
    const Value cursor = cursors.load(name);
    const Value stride = load(control_, Control::numbers);
    block_.for_each_part([&](Value part) {
      measured.store(0, measures.evaluate(measure, part));
      block_.for_each_chain(
          part, [&](Value lane, Value chain) { numbers.store(chain * stride + cursor, measured.load(lane)); });
    });
    cursors.store(name, cursor + 1);
  }

  const Block& block_;
  const SamplingSpec& spec_;
  kernel::Builder& builder_;
  Buffer control_;
  Transfer transfer_;
  Buffer tape_;
  Buffer records_;
  Buffer records_made_;
  Buffer repeats_left_;
  Variable position_;
  std::optional<Stability> stability_;
};

}  // namespace

SamplingKernel lower_sampling(const model::Network& network, const ScheduleSummary& summary, const ChainPlan& plan,
                              model::Poll poll) {
  const SamplingSpec spec(network, summary, plan, poll);
  const LayoutCandidate candidate = choose_layout(spec);
  kernel::Builder builder("sample_" + candidate.name);
  const Buffer control = builder.argument("control", Element::i64);
  const Value block = load(control, Control::block);

  const Buffer saved_random = builder.scratch("random", Element::u64, kernel::Generator::state_size);
  builder.when(load(control, Control::position) < 0, [&] {
    const Value seed = convert(load(control, Control::seed), Element::u64);
    kernel::Generator::seeded(seed, convert(block, Element::u64)).save(saved_random);
  });
  const KernelContext context(builder, spec, kernel::Generator::loaded(saved_random), candidate.chains_per_block());
  const std::unique_ptr<Layout> layout = candidate.make(context);
  const Block chains{context, candidate, *layout, block * candidate.chains_per_block(), load(control, Control::chains)};
  TapePlayer(chains, control).play();
  context.random.save(saved_random);

  return {builder.finish(), spec.value, static_cast<std::size_t>(candidate.chains_per_block()),
          candidate.cycles / spec.blocks_of(candidate.chains_per_block())};
}

}  // namespace nnp::lower
