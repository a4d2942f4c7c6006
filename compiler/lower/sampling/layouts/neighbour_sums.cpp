#include "compiler/lower/sampling/layouts/neighbour_sums.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace nnp::lower {
namespace {

using model::Row;

constexpr int group_size = 4;

// Rough sums need numbers well inside the range of f32.
constexpr double smallest_rough = 1e-30;
constexpr double largest_rough = 1e30;

std::vector<std::uint32_t> degrees_of(const SamplingSpec& spec) {
  const model::Adjacency& adjacency = spec.adjacency();
  // A thread of a GPU loads a whole group of entries at once.
  const std::uint32_t multiple = spec.plan.for_gpu ? group_size : 1;
  std::vector<std::uint32_t> degrees(adjacency.starts.size() - 1);
  for (Row row = 0; row < degrees.size(); ++row)
    degrees[row] = (adjacency.degree(row) + multiple - 1) / multiple * multiple;
  return degrees;
}

// The biases, the weights and the higher terms; and for rough sums the same again, and their margins.
Tables list_tables(const SamplingSpec& spec, const PaddedLists& lists, const std::optional<ProductLists>& products,
                   Element element, bool is_rough) {
  const model::Adjacency& adjacency = spec.adjacency();
  const model::Polynomial& terms = spec.network.higher_terms.polynomial;
  std::vector<double> biases = spec.network.biases;
  std::vector<double> pairs(lists.entry_count());
  std::vector<double> higher(products ? products->lists().entry_count() : 0);
  std::vector<double> margins(biases.size());
  for (Row row = 0; row < biases.size(); ++row) {
    spec.poll();
    double bound = 0;
    double count = 8;
    const auto hold = [&](double number) {
      bound += std::abs(number);
      ++count;
      return spec.held(number);
    };
    biases[row] = hold(biases[row]);
    for (std::uint32_t entry = 0; entry < adjacency.degree(row); ++entry) {
      pairs[lists.start(row) + entry] = hold(adjacency.weights[adjacency.starts[row] + entry]);
    }
    if (products) {
      std::size_t entry = products->lists().start(row);
      for (const std::uint32_t term : spec.analysis.higher_terms_of_rows()[row])
        higher[entry++] = hold(-terms.coefficient(term));
    }
    // Rounding a weight and adding it each err by at most 2^-24 of the largest possible sum.
    margins[row] = bound == 0 ? 0 : count * (0x1p-23 * bound + smallest_rough);
    if (bound > largest_rough) margins[row] = std::numeric_limits<double>::infinity();
  }

  Tables tables{table_as("biases", element, biases), table_as("weights", element, pairs),
                table_as("product_weights", element, higher)};
  if (!is_rough) return tables;
  const auto is_beyond = [](double number) {
    return std::abs(number) < smallest_rough || std::abs(number) > largest_rough;
  };
  for (std::vector<double>* numbers : {&biases, &pairs, &higher}) {
    std::ranges::replace_if(*numbers, is_beyond, 0);
    tables.push_back(table_as("rough_" + tables[tables.size() - 3].name, Element::f32, *numbers));
  }
  tables.push_back(table_as("margins", Element::f32, margins));
  return tables;
}

}  // namespace

NeighbourSums::NeighbourSums(const KernelContext& context, const Buffer& features, int lanes, Options options)
    : context_(context),
      features_(features),
      lanes_(lanes),
      prefetches_(wants_prefetch(1.0 * context.spec.network.row_count() * lanes * size_of(features.element))),
      lists_(degrees_of(context.spec), group_size) {
  const SamplingSpec& spec = context.spec;
  const model::Adjacency& adjacency = spec.adjacency();
  std::vector<std::uint32_t> places(lists_.entry_count());
  for (Row row = 0; row < spec.network.row_count(); ++row) {
    // Padding points at the row itself, which no other thread of a GPU writes.
    std::fill(&places[lists_.start(row)], &places[lists_.start(row + 1)], row * lanes);
    for (std::uint32_t entry = 0; entry < adjacency.degree(row); ++entry) {
      places[lists_.start(row) + entry] = adjacency.neighbours[adjacency.starts[row] + entry] * lanes;
    }
  }
  lists_.declare(context.builder);
  neighbours_ = context.builder.table("neighbours", std::move(places));
  if (options.has_higher_terms) products_.emplace(context, lanes, [](Row, std::uint32_t) { return 1; });

  const bool is_rough = features.element != options.element;
  const std::vector<Buffer> tables =
      context.weight_tables([lists = lists_, products = products_, options, is_rough](const SamplingSpec& now) {
        return list_tables(now, lists, products, options.element, is_rough);
      });
  exact_ = {tables[0], tables[1], tables[2]};
  if (!is_rough) return;
  rough_ = {tables[3], tables[4], tables[5]};
  margins_ = tables[6];
}

RoughField NeighbourSums::rough_field(Value row) const { return {sum(row, *rough_), margins_.load(row)}; }

Value NeighbourSums::sum(Value row, const Weights& weights) const {
  kernel::Builder& builder = context_.builder;
  const Element element = weights.pairs.element;
  const Variable total = builder.variable(builder.constant(element, 0, lanes_));
  // Unrolled, the second look at a close call would tie up registers on the fast path.
  const bool unrolls = element == features_.element;
  const auto walk = [&](const PaddedLists& lists, int stride, const std::function<void(Value entry)>& add) {
    lists.for_each_group(row, [&](Value first, int count) {
      if (!unrolls) return builder.loop(first, first + count, stride, add);
      for (int entry = 0; entry < count; entry += stride) add(first + entry);
    });
  };
  const int at_once = builder.is_for_gpu() && unrolls ? group_size : 1;
  walk(lists_, at_once, [&](Value entry) {
    const int per_line = 64 / static_cast<int>(size_of(features_.element));
    for (int lane = 0; prefetches_ && lane < lanes_; lane += per_line) {
      features_.prefetch(as_index(neighbours_.load(entry + PaddedLists::lookahead)) + lane);
    }
    const Value places = neighbours_.load(aligned(entry, at_once), at_once);
    const Value strengths = weights.pairs.load(aligned(entry, at_once), at_once);
    for (int ahead = 0; ahead < at_once; ++ahead) {
      const Value features = convert(features_.load(aligned(slice(places, ahead, 1), lanes_), lanes_), element);
      total.set(context_.add_product(total.get(), features, slice(strengths, ahead, 1)));
    }
  });
  if (products_) {
    walk(products_->lists(), 1, [&](Value entry) {
      const Value product = products_->fold(
          entry, [&](Value place) { return features_.load(place, lanes_); }, [](Value a, Value b) { return a * b; });
      const Value weight = weights.products.load(entry);
      total.set(add_exact_product(total.get(), convert(product, element), weight));
    });
  }
  // Last, so that a small bias survives weights that cancel.
  return total.get() + weights.biases.load(row);
}

}  // namespace nnp::lower
