#include "compiler/lower/sampling/tracked/pair_fields.h"

#include "compiler/lower/sampling/layouts/neighbour_sums.h"

namespace nnp::lower {
namespace {

class SummedFields final : public PairFields {
 public:
  SummedFields(const KernelContext& context, const Buffer& features, int lanes)
      : sums_(context, features, lanes, {.element = features.element}) {}

  Value field(Value row) const override { return sums_.field(row); }

 private:
  NeighbourSums sums_;
};

// Each chain has its fields side by side, so a change costs only the chains that make it.
class KeptFields final : public PairFields {
 public:
  KeptFields(const KernelContext& context, const RowSpans& spans, int lanes)
      : context_(context), builder_(context.builder), rows_(context, spans), lanes_(lanes) {
    // An odd number of cache lines, so that the chains' fields of one row do not compete for a place in the cache.
    const std::size_t per_line = 64 / size_of(spans.field);
    const std::size_t stride = ((context.spec.network.row_count() + WeightRows::padding) / per_line | 1) * per_line;
    stride_ = builder_.parameter<std::int64_t>("field_stride", stride);
    fields_ = builder_.scratch("fields", spans.field, stride * lanes);
    changes_ = builder_.scratch("changes", spans.field, lanes);
  }

  Value field(Value row) const override { return gather(row, lanes_); }
  bool are_kept() const override { return true; }
  Value weight(Value from, Value to) const override { return rows_.weight(from, to); }

  void reset() const override {
    builder_.loop(context_.index(0), lanes_, [&](Value lane) {
      builder_.loop(0, context_.row_count, [&](Value row) { fields_.store(lane * stride_ + row, rows_.bias(row)); });
    });
  }

  void spread(Value row, Value change) const override {
    changes_.store(0, change);
    for_each_lane(not_equal(change, 0),
                  [&](Value lane) { rows_.add(row, changes_.load(lane), fields_, lane * stride_); });
  }

 private:
  // By single loads, which is as quick as a CPU's gather.
  Value gather(Value first, int lanes) const {
    if (lanes == 1) return fields_.load(first);
    const Value low = gather(first, lanes / 2);
    return concat(low, gather(first + stride_ * (lanes / 2), lanes / 2));
  }

  const KernelContext& context_;
  kernel::Builder& builder_;
  WeightRows rows_;
  int lanes_;
  Value stride_;
  Buffer fields_;
  Buffer changes_;
};

}  // namespace

std::unique_ptr<PairFields> summed_fields(const KernelContext& context, const Buffer& features, int lanes) {
  return std::make_unique<SummedFields>(context, features, lanes);
}

std::unique_ptr<PairFields> kept_fields(const KernelContext& context, const RowSpans& spans, int lanes) {
  return std::make_unique<KeptFields>(context, spans, lanes);
}

}  // namespace nnp::lower
