#include "compiler/lower/sampling/replicas.h"

namespace nnp::lower {

Replicas::Replicas(const KernelContext& context, const LayoutCandidate& candidate)
    : context_(context), per_rung_(context.spec.summary.has_twins ? 2 : 1), rungs_(context.index(1)), count_(rungs_) {
  const ScheduleSummary& summary = context.spec.summary;
  if (summary.rungs == 0 && !summary.has_twins) return;
  kernel::Builder& builder = context.builder;
  rungs_ = builder.parameter<std::int64_t>("rungs", summary.rows_per_chain());
  count_ = rungs_ * per_rung_;
  current_ = builder.variable(context.index(0));
  bank_ = builder.variable(context.index(0));
  if (summary.has_exchanges && candidate.chains_per_block() == 1)
    banks_ = builder.scratch("banks", Element::i64, summary.replicas_per_chain());
}

void Replicas::for_each_declare(const std::function<void()>& declare) const {
  if (!bank_) return declare();
  context_.builder.in_banks(context_.spec.summary.replicas_per_chain(), *bank_, declare);
}

void Replicas::reset() const {
  if (banks_) context_.builder.loop(0, count_, [&](Value replica) { banks_->store(replica, replica); });
}

void Replicas::enter(Value replica) const {
  if (!bank_) return;
  current_->set(replica);
  bank_->set(banks_ ? banks_->load(replica) : replica);
}

Value Replicas::current() const { return current_ ? current_->get() : context_.index(0); }

void Replicas::for_each(Value begin, Value end, const std::function<void()>& body) const {
  if (!bank_) return body();
  context_.builder.loop(begin, end, [&](Value replica) {
    enter(replica);
    body();
  });
}

void Replicas::for_each_but_twins(const std::function<void()>& body) const {
  if (!bank_) return body();
  context_.builder.loop(per_rung_ - 1, count_, per_rung_, [&](Value replica) {
    enter(replica);
    body();
  });
}

void Replicas::swap(Value a, Value b) const {
  const Value first = banks_->load(a);
  banks_->store(a, banks_->load(b));
  banks_->store(b, first);
}

}  // namespace nnp::lower
