#include "compiler/lower/scoring/features_kernel.h"

#include <array>

#include "compiler/kernel/math.h"
#include "compiler/lower/scoring/row_features.h"
#include "compiler/model/analysis/adjacency.h"

namespace nnp::lower {
namespace {

using kernel::Buffer;
using kernel::Element;
using kernel::Value;
using kernel::Variable;

constexpr std::int64_t not_hidden = -1;

// Where each of the network's rows is among the hidden ones.
std::vector<std::int64_t> hidden_columns(const model::Network& network) {
  std::vector<std::int64_t> columns(network.row_count(), not_hidden);
  std::int64_t next = 0;
  for (const model::Group* group : groups_of(network, true)) {
    for (model::Row row = group->rows.begin; row < group->rows.end; ++row) columns[row] = next++;
  }
  return columns;
}

// Each visible row's weights, cut into runs that go to adjacent hidden rows. A full layer is one run.
struct Runs {
  explicit Runs(const model::Network& network) {
    const std::vector<std::int64_t> column_of = hidden_columns(network);
    const model::Adjacency links = model::adjacency_of(network, model::never_stop);
    for (model::Row row = 0; row < column_of.size(); ++row) {
      if (column_of[row] != not_hidden) continue;
      std::int64_t expected = not_hidden;
      for (std::uint32_t link = links.starts[row]; link < links.starts[row + 1]; ++link) {
        const std::int64_t column = column_of[links.neighbours[link]];
        if (column == not_hidden) continue;
        if (column != expected) {
          first_columns.push_back(column);
          first_weights.push_back(static_cast<std::int64_t>(weights.size()));
        }
        weights.push_back(links.weights[link]);
        expected = column + 1;
      }
      first_runs.push_back(static_cast<std::int64_t>(first_columns.size()));
    }
    first_weights.push_back(static_cast<std::int64_t>(weights.size()));
  }

  std::vector<std::int64_t> first_runs{0};
  std::vector<std::int64_t> first_columns;
  std::vector<std::int64_t> first_weights;
  std::vector<double> weights;
};

// Calls body(index, lanes) to cover [0, count), with the widest vectors that fit.
void in_vectors(Value count, std::initializer_list<int> widths, const std::function<void(Value, int)>& body) {
  kernel::Builder& builder = *count.builder;
  Value done = builder.constant(Element::i64, 0);
  for (const int lanes : widths) {
    const Value end = count & -lanes;
    builder.loop(done, end, lanes, [&](Value index) { body(index, lanes); });
    done = end;
  }
}

// For x of zero or less, where kernel::exp would stop short of zero.
Value decay(Value x) { return select(x < -708, 0.0, kernel::exp(x)); }

Value sigmoid(Value x) {
  const Value tail = decay(-abs(x));
  return select(x < 0, tail, 1) / (1 + tail);
}

Value hyperbolic_tangent(Value x) {
  // Near zero the quotient would lose digits.
  constexpr std::array<double, 5> series{1, -1.0 / 3, 2.0 / 15, -17.0 / 315, 62.0 / 2835};
  const Value tail = decay(abs(x) * -2);
  const Value magnitude = (1 - tail) / (1 + tail);
  return select(abs(x) < 0.04, x * kernel::polynomial(x * x, series), select(x < 0, -magnitude, magnitude));
}

void softmax(const Buffer& fields, Value first, Value end) {
  kernel::Builder& builder = *first.builder;
  const Variable peak = builder.variable(fields.load(first));
  builder.loop(first, end, [&](Value row) { peak.set(max(peak.get(), fields.load(row))); });
  const Variable total = builder.variable(builder.constant(Element::f64, 0));
  builder.loop(first, end, [&](Value row) {
    const Value share = decay(fields.load(row) - peak.get());
    fields.store(row, share);
    total.set(total.get() + share);
  });
  builder.loop(first, end, [&](Value row) { fields.store(row, fields.load(row) / total.get()); });
}

// The mean of a gaussian unit is its field.
void fields_to_means(const model::Group& group, const Buffer& fields, Value first) {
  kernel::Builder& builder = *first.builder;
  if (group.domain == model::Domain::categorical) {
    const int width = static_cast<int>(group.rows_per_unit());
    builder.loop(first, first + group.rows.size(), width, [&](Value row) { softmax(fields, row, row + width); });
  } else if (group.domain != model::Domain::gaussian) {
    const auto mean = group.domain == model::Domain::binary ? sigmoid : hyperbolic_tangent;
    in_vectors(builder.constant(Element::i64, group.rows.size()), {16, 1},
               [&](Value row, int lanes) { fields.store(first + row, mean(fields.load(first + row, lanes))); });
  }
}

class FeatureWriter {
 public:
  FeatureWriter(kernel::Builder& builder, const model::Network& network, Runs runs)
      : builder_(builder),
        visible_(groups_of(network, false)),
        hidden_(groups_of(network, true)),
        reader_(builder, visible_),
        data_(builder.argument("data", Element::f64)),
        features_(builder.argument("features", Element::f64)),
        biases_(builder.table("biases", hidden_biases(network))),
        first_runs_(builder.table("first_runs", std::move(runs.first_runs))),
        first_columns_(builder.table("first_columns", std::move(runs.first_columns))),
        first_weights_(builder.table("first_weights", std::move(runs.first_weights))),
        weights_(builder.table("weights", std::move(runs.weights))) {}

  void write(Value example) const {
    const Value width = builder_.constant(Element::i64, count_rows(hidden_));
    const Value fields = example * width;
    in_vectors(width, {16, 1}, [&](Value row, int lanes) { features_.store(fields + row, biases_.load(row, lanes)); });
    builder_.loop(0, builder_.constant(Element::i64, count_rows(visible_)), [&](Value row) {
      const Value feature = reader_.read(data_, example * count_units(visible_), row);
      builder_.when(not_equal(feature, 0), [&] { add_weights(row, feature, fields); });
    });
    std::size_t first = 0;
    for (const model::Group* group : hidden_) {
      fields_to_means(*group, features_, fields + first);
      first += group->rows.size();
    }
  }

 private:
  std::vector<double> hidden_biases(const model::Network& network) const {
    std::vector<double> biases;
    for (const model::Group* group : hidden_) {
      biases.insert(biases.end(), network.biases.begin() + group->rows.begin, network.biases.begin() + group->rows.end);
    }
    return biases;
  }

  void add_weights(Value row, Value feature, Value fields) const {
    builder_.loop(first_runs_.load(row), first_runs_.load(row + 1), [&](Value run) {
      const Value target = fields + first_columns_.load(run);
      const Value source = first_weights_.load(run);
      in_vectors(first_weights_.load(run + 1) - source, {32, 4, 1}, [&](Value at, int lanes) {
        features_.store(target + at, features_.load(target + at, lanes) + feature * weights_.load(source + at, lanes));
      });
    });
  }

  kernel::Builder& builder_;
  Groups visible_;
  Groups hidden_;
  RowFeatures reader_;
  Buffer data_;
  Buffer features_;
  Buffer biases_;
  Buffer first_runs_;
  Buffer first_columns_;
  Buffer first_weights_;
  Buffer weights_;
};

}  // namespace

bool has_independent_features(const model::Network& network) {
  if (network.is_directed() || !network.is_pairwise()) return false;
  const std::vector<std::int64_t> columns = hidden_columns(network);
  bool independent = count_rows(groups_of(network, true)) > 0;
  for_each_connection(network, [&](model::Row from, model::Row to, double weight) {
    independent &= weight == 0 || columns[from] == not_hidden || columns[to] == not_hidden;
  });
  return independent;
}

kernel::Program lower_features(const model::Network& network) {
  kernel::Builder builder("features");
  const FeatureWriter writer(builder, network, Runs(network));
  builder.loop(0, builder.argument("rows", Element::i64).load(0), [&](Value example) { writer.write(example); });
  return builder.finish();
}

}  // namespace nnp::lower
