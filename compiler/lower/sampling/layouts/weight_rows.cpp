#include "compiler/lower/sampling/layouts/weight_rows.h"

#include <algorithm>
#include <cmath>

#include "compiler/model/rows.h"

namespace nnp::lower {
namespace {

using model::Range;
using model::Row;

// Four 256-bit vectors of fields.
int stride_of(Element field) { return 128 / static_cast<int>(size_of(field)); }

// Calls visit(from, to, weight) for each weight by which a row adds to a field, and maybe for zeros besides.
template <typename Visit>
void for_each_influence(const SamplingSpec& spec, const Visit& visit) {
  model::for_each_weight_by_row(spec.network, spec.poll, visit);
  for (const model::Edge& arc : spec.network.arcs) visit(arc.from, arc.to, arc.weight);
}

// Calls use(lists), with the rows whose fields each row adds to.
template <typename Use>
void with_influence_lists(const SamplingSpec& spec, const Use& use) {
  if (spec.network.is_directed()) return use(model::arcs_by_source(spec.network));
  use(spec.adjacency());
}

// For each row, a number so far above its field that adding it rounds a term to steps in which every sum is exact.
// Products with gaussian values round whatever the weights are, so those networks keep every bit.
std::vector<double> rounders_of(const SamplingSpec& spec) {
  if (spec.network.has_domain(model::Domain::gaussian)) return std::vector<double>(spec.network.row_count());
  std::vector<double> rounders = spec.network.biases;
  for (double& reach : rounders) reach = std::abs(reach);
  for_each_influence(spec, [&](Row, Row row, double weight) { rounders[row] += std::abs(weight); });
  for (double& reach : rounders) reach = reach == 0 ? 0 : std::ldexp(6, std::ilogb(reach));
  return rounders;
}

// The biases, the fields at rest, and the weights. A number loses its last bits as it enters a row's real field, so
// that no sum of them rounds: a field then depends on the state alone, and is zero again once all is taken away.
Tables tables_for(const SamplingSpec& spec, const RowSpans& spans, const std::vector<std::int64_t>& starts) {
  const std::vector<double> rounders = spec.step ? std::vector<double>() : rounders_of(spec);
  const auto held = [&](Row row, double number) {
    return spec.step ? spec.held(number) : (number + rounders[row]) - rounders[row];
  };
  std::vector<double> biases = spec.network.biases;
  for (Row row = 0; row < biases.size(); ++row) biases[row] = held(row, biases[row]);
  const std::vector<double> off = off_values_of(spec.network);
  std::vector<double> at_rest = biases;
  kernel::BufferInfo weights = with_type_of(spec.weight, [&]<typename T>(T) {
    std::vector<T> table(starts.back());
    const auto set = [&](std::size_t place, Row row, Row column, double weight) {
      const double number = held(column, weight);
      table[place] += static_cast<T>(number);
      at_rest[column] += off[row] * number;
    };
    if (spans.dense) {
      for_each_influence(spec, [&](Row row, Row column, double weight) {
        set(starts[row] + (column - spans.spans[row].begin), row, column, weight);
      });
    } else {
      with_influence_lists(spec, [&](const model::Adjacency& adjacency) {
        for (Row row = 0; row < biases.size(); ++row) {
          for (std::int64_t entry = starts[row]; entry < starts[row + 1]; ++entry) {
            set(entry, row, adjacency.neighbours[entry], adjacency.weights[entry]);
          }
        }
      });
    }
    return kernel::table_of("weights", std::move(table));
  });
  return {table_as("biases", spans.field, biases), table_as("rest_fields", spans.field, at_rest), std::move(weights)};
}

}  // namespace

bool fields_stay_accurate(const SamplingSpec& spec) {
  if (spec.step) return true;
  const auto [least, most] = spec.magnitudes();
  return most < 1e12 * least && most < 1e290;
}

RowSpans row_spans_of(const SamplingSpec& spec, Element field) {
  const model::Network& network = spec.network;
  std::vector<Range> spans(network.row_count(), Range{network.row_count(), 0});
  const auto cover = [&](Row row, Range columns) {
    spans[row] = {std::min(spans[row].begin, columns.begin), std::max(spans[row].end, columns.end)};
  };
  for (const model::Edge& edge : network.edges) {
    cover(edge.from, {edge.to, edge.to + 1});
    cover(edge.to, {edge.from, edge.from + 1});
  }
  for (const model::Edge& arc : network.arcs) cover(arc.from, {arc.to, arc.to + 1});
  for (const model::DenseBlock& block : network.blocks) {
    for (Row row = block.rows.begin; row < block.rows.end; ++row) cover(row, block.columns);
    for (Row row = block.columns.begin; row < block.columns.end; ++row) cover(row, block.rows);
  }

  // Whole strides from aligned starts, so that each load finds just what an earlier store left.
  const std::uint32_t stride = stride_of(field);
  double strides = 0;
  for (Range& span : spans) {
    span = span.begin < span.end ? Range{span.begin / stride * stride, (span.end + stride - 1) / stride * stride}
                                 : Range{};
    strides += static_cast<double>(span.size()) / stride;
  }
  const double dense_cycles = 5 * strides / std::max<double>(spans.size(), 1);
  const double sparse_cycles = 10 + 1.5 * spec.mean_degree;
  return {field, std::move(spans), dense_cycles < sparse_cycles, std::min(dense_cycles, sparse_cycles)};
}

WeightRows::WeightRows(const KernelContext& context, const RowSpans& spans)
    : context_(context), field_(spans.field), dense_(spans.dense) {
  std::vector<std::int64_t> starts{0};
  std::vector<std::uint32_t> columns;
  if (dense_) {
    rows_match_ = std::ranges::adjacent_find(spans.spans, std::not_equal_to{}) == spans.spans.end();
    for (const Range span : spans.spans) {
      starts.push_back(starts.back() + span.size());
      columns.push_back(span.begin);
    }
  } else {
    with_influence_lists(context.spec, [&](const model::Adjacency& adjacency) {
      starts.assign(adjacency.starts.begin(), adjacency.starts.end());
      columns = adjacency.neighbours;
    });
  }
  const std::vector<Buffer> tables =
      context.weight_tables([spans, starts](const SamplingSpec& spec) { return tables_for(spec, spans, starts); });
  biases_ = tables[0];
  rest_fields_ = tables[1];
  weights_ = tables[2];
  starts_ = context.builder.table("row_starts", std::move(starts));
  columns_ = context.builder.table("columns", std::move(columns));
}

Value WeightRows::weight(Value from, Value to) const {
  kernel::Builder& builder = context_.builder;
  const Value begin = starts_.load(from);
  const Value end = starts_.load(from + 1);
  const Variable found = builder.variable(builder.constant(field_, 0));
  if (dense_) {
    const Value entry = begin + to - as_index(columns_.load(from));
    builder.when((begin <= entry) & (entry < end), [&] { found.set(convert(weights_.load(entry), field_)); });
    return found.get();
  }
  builder.when(begin < end, [&] {
    // A binary search whose only branch is the end of the loop.
    const Variable entry = builder.variable(begin);
    const Variable count = builder.variable(end - begin);
    builder.loop_while([&] { return count.get() > 1; },
                       [&] {
                         const Value half = count.get() >> 1;
                         const Value middle = entry.get() + half;
                         entry.set(select(as_index(columns_.load(middle)) <= to, middle, entry.get()));
                         count.set(count.get() - half);
                       });
    const Value is_there = equal(as_index(columns_.load(entry.get())), to);
    found.set(select(is_there, convert(weights_.load(entry.get()), field_), 0));
  });
  return found.get();
}

int WeightRows::lanes_at_once() const { return stride_of(field_) / (context_.builder.is_for_gpu() ? 8 : 1); }

void WeightRows::add(Value row, Value multiple, const Buffer& fields, Value first) const {
  const int lanes = dense_ ? lanes_at_once() : 1;
  const Value begin = starts_.load(row);
  const Value origin = first.builder != nullptr ? first : context_.index(0);
  const Value shift = dense_ ? origin + as_index(columns_.load(row)) - begin : origin;
  context_.builder.parallel(begin, starts_.load(row + 1), lanes, [&](Value entry) {
    const Value column = aligned((dense_ ? entry : as_index(columns_.load(entry))) + shift, lanes);
    const Value weights = convert(weights_.load(aligned(entry, lanes), lanes), fields.element);
    const Value sums = fields.load(column, lanes);
    fields.store(column, context_.add_product(sums, multiple, weights));
  });
}

// Rows that match are summed several at a time, so the fields are touched less and more reads are under way at once.
void WeightRows::add_all(const Buffer& rows, Value count, Value multiple, const Buffer& fields) const {
  constexpr int together = 8;
  kernel::Builder& builder = context_.builder;
  const Value grouped = rows_match_ ? count & -together : context_.index(0);
  builder.loop(grouped, count, [&](Value place) { add(as_index(rows.load(place)), multiple, fields); });
  if (!rows_match_) return;
  const int lanes = lanes_at_once();
  const bool narrow = weights_.element == Element::i8 && fields.element == Element::i32;
  builder.loop(0, grouped, together, [&](Value first) {
    std::array<Value, together> starts;
    for (int i = 0; i < together; ++i) starts[i] = as_index(starts_.load(rows.load(first + i)));
    const Value first_column = as_index(columns_.load(0));
    builder.parallel(0, as_index(starts_.load(1)), lanes, [&](Value entry) {
      const auto load = [&](Value start) {
        return convert(weights_.load(aligned(start + entry, lanes), lanes), narrow ? Element::i16 : fields.element);
      };
      Value sum = load(starts[0]);
      for (int i = 1; i < together; ++i) sum = sum + load(starts[i]);
      const Value column = aligned(first_column + entry, lanes);
      const Value before = fields.load(column, lanes);
      fields.store(column, add_exact_product(before, multiple, convert(sum, fields.element)));
    });
  });
}

}  // namespace nnp::lower
