#include "compiler/lower/sampling/layouts/weight_rows.h"

#include <algorithm>
#include <cmath>

namespace nnp::lower {
namespace {

using model::Range;
using model::Row;

// Four 256-bit vectors of fields.
int stride_of(const SamplingSpec& spec) { return 128 / static_cast<int>(size_of(spec.field)); }

// For each row, a number so far above its field that adding it rounds a term to steps in which every sum is exact.
// Products with gaussian values round whatever the weights are, so those networks keep every bit.
std::vector<double> rounders_of(const SamplingSpec& spec) {
  if (spec.network.has_domain(model::Domain::gaussian)) return std::vector<double>(spec.network.row_count());
  std::vector<double> rounders = spec.network.biases;
  for (double& reach : rounders) reach = std::abs(reach);
  model::for_each_weight_by_row(spec.network, spec.poll,
                                [&](Row row, Row, double weight) { rounders[row] += std::abs(weight); });
  for (double& reach : rounders) reach = reach == 0 ? 0 : std::ldexp(6, std::ilogb(reach));
  return rounders;
}

}  // namespace

RowSpans row_spans_of(const SamplingSpec& spec) {
  const model::Network& network = spec.network;
  std::vector<Range> spans(network.row_count(), Range{network.row_count(), 0});
  const auto cover = [&](Row row, Range columns) {
    spans[row] = {std::min(spans[row].begin, columns.begin), std::max(spans[row].end, columns.end)};
  };
  for (const model::Edge& edge : network.edges) {
    cover(edge.from, {edge.to, edge.to + 1});
    cover(edge.to, {edge.from, edge.from + 1});
  }
  for (const model::DenseBlock& block : network.blocks) {
    for (Row row = block.rows.begin; row < block.rows.end; ++row) cover(row, block.columns);
    for (Row row = block.columns.begin; row < block.columns.end; ++row) cover(row, block.rows);
  }

  // Whole strides from aligned starts, so that each load finds just what an earlier store left.
  const std::uint32_t stride = stride_of(spec);
  double strides = 0;
  for (Range& span : spans) {
    span = span.begin < span.end ? Range{span.begin / stride * stride, (span.end + stride - 1) / stride * stride}
                                 : Range{};
    strides += static_cast<double>(span.size()) / stride;
  }
  const double dense_cycles = 5 * strides / std::max<double>(spans.size(), 1);
  const double sparse_cycles = 10 + 1.5 * spec.mean_degree;
  return {std::move(spans), dense_cycles < sparse_cycles, std::min(dense_cycles, sparse_cycles)};
}

WeightRows::WeightRows(const KernelContext& context, const RowSpans& spans) : context_(context), dense_(spans.dense) {
  if (!context.spec.step) rounders_ = rounders_of(context.spec);
  if (dense_) {
    describe_dense(spans.spans);
  } else {
    describe_sparse();
  }
}

void WeightRows::describe_dense(const std::vector<Range>& spans) {
  const SamplingSpec& spec = context_.spec;
  rows_match_ = std::ranges::adjacent_find(spans, std::not_equal_to{}) == spans.end();
  std::vector<std::int64_t> starts{0};
  std::vector<std::uint32_t> first_columns;
  for (const Range span : spans) {
    starts.push_back(starts.back() + span.size());
    first_columns.push_back(span.begin);
  }
  const auto fill = [&]<typename T>(std::vector<T> weights) {
    const auto set = [&](Row row, Row column, double weight) {
      weights[starts[row] + (column - first_columns[row])] += static_cast<T>(held(column, weight));
    };
    model::for_each_weight_by_row(spec.network, spec.poll, set);
    return context_.builder.table("weights", std::move(weights));
  };
  weights_ = with_type_of(spec.weight, [&]<typename T>(T) { return fill(std::vector<T>(starts.back())); });
  starts_ = context_.builder.table("row_starts", std::move(starts));
  columns_ = context_.builder.table("first_columns", std::move(first_columns));
}

void WeightRows::describe_sparse() {
  const SamplingSpec& spec = context_.spec;
  const model::Adjacency& adjacency = spec.adjacency();
  std::vector<double> weights = adjacency.weights;
  for (std::size_t entry = 0; entry < weights.size(); ++entry) {
    weights[entry] = held(adjacency.neighbours[entry], weights[entry]);
  }
  weights_ = table_as(context_.builder, "weights", spec.weight, weights);
  starts_ = context_.builder.table("row_starts", adjacency.starts);
  columns_ = context_.builder.table("columns", adjacency.neighbours);
}

void WeightRows::add(Value row, Value multiple, const Buffer& fields) const {
  const int lanes = dense_ ? stride_of(context_.spec) : 1;
  const Value begin = as_index(starts_.load(row));
  const Value shift = dense_ ? as_index(columns_.load(row)) - begin : Value{};
  context_.builder.loop(begin, as_index(starts_.load(row + 1)), lanes, [&](Value entry) {
    const Value column = dense_ ? entry + shift : as_index(columns_.load(entry));
    const Value weights = convert(weights_.load(entry, lanes), fields.element);
    const Value sums = fields.load(column, lanes);
    fields.store(column, context_.add_product(sums, multiple, weights));
  });
}

// Rows that match are summed several at a time, so the fields are touched less and more reads are under way at once.
void WeightRows::add_all(const Buffer& rows, Value count, Value multiple, const Buffer& fields) const {
  constexpr int together = 8;
  kernel::Builder& builder = context_.builder;
  const Value grouped = rows_match_ ? count & -together : context_.index(0);
  builder.loop(grouped, count, [&](Value place) { add(rows.load(place), multiple, fields); });
  if (!rows_match_) return;
  const int lanes = stride_of(context_.spec);
  const bool narrow = weights_.element == Element::i8 && fields.element == Element::i32;
  builder.loop(0, grouped, together, [&](Value first) {
    std::array<Value, together> starts;
    for (int i = 0; i < together; ++i) starts[i] = as_index(starts_.load(rows.load(first + i)));
    const Value first_column = as_index(columns_.load(0));
    builder.loop(0, as_index(starts_.load(1)), lanes, [&](Value entry) {
      const auto load = [&](Value start) {
        return convert(weights_.load(start + entry, lanes), narrow ? Element::i16 : fields.element);
      };
      Value sum = load(starts[0]);
      for (int i = 1; i < together; ++i) sum = sum + load(starts[i]);
      const Value column = first_column + entry;
      const Value before = fields.load(column, lanes);
      fields.store(column, add_exact_product(before, multiple, convert(sum, fields.element)));
    });
  });
}

}  // namespace nnp::lower
