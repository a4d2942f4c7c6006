#include "compiler/lower/sampling/layouts/lists.h"

#include <algorithm>

namespace nnp::lower {
namespace {

constexpr std::uint32_t longest_unrolled = 32;
// The entries that can be walked in the time of one mispredicted branch.
constexpr std::size_t entries_per_misprediction = 3;

std::vector<std::uint32_t> product_counts(const model::Analysis& analysis,
                                          const std::function<std::uint32_t(model::Row, std::uint32_t)>& copies) {
  std::vector<std::uint32_t> counts(analysis.network.row_count());
  for (model::Row row = 0; row < counts.size(); ++row) {
    for (const std::uint32_t term : analysis.higher_terms_of_rows()[row]) counts[row] += copies(row, term);
  }
  return counts;
}

std::size_t highest_degree(const model::Network& network) {
  const model::Polynomial& terms = network.higher_terms.polynomial;
  std::size_t highest = 0;
  for (std::size_t term = 0; term < terms.term_count(); ++term) highest = std::max(highest, terms.factors(term).size());
  return highest;
}

}  // namespace

PaddedLists::PaddedLists(const std::vector<std::uint32_t>& lengths, int group) : starts_{0}, group_(group) {
  std::uint32_t longest = 1;
  for (const std::uint32_t length : lengths) {
    longest = std::max(longest, length);
    starts_.push_back(starts_.back() + (length + group - 1) / group * group);
  }
  // A run of empty lists is foreseen.
  const auto filled =
      static_cast<std::size_t>(std::ranges::count_if(lengths, [](std::uint32_t length) { return length > 0; }));
  const std::size_t mispredictions = std::min(lengths.size(), 2 * filled);
  uniform_ = longest <= longest_unrolled &&
             longest * lengths.size() <= starts_.back() + entries_per_misprediction * mispredictions;
  if (!uniform_) return;
  group_ = static_cast<int>(longest);
  for (std::size_t row = 0; row < starts_.size(); ++row) starts_[row] = static_cast<std::int64_t>(row * longest);
}

void PaddedLists::declare(kernel::Builder& builder) {
  if (!uniform_) starts_table_ = builder.table("list_starts", starts_);
}

void PaddedLists::for_each_group(Value row, const std::function<void(Value, int)>& body) const {
  if (uniform_) return body(row * group_, group_);
  row.builder->loop(starts_table_.load(row), starts_table_.load(row + 1), group_,
                    [&](Value entry) { body(entry, group_); });
}

double mean_other_factors(const model::Network& network) {
  const auto factors = static_cast<double>(network.higher_terms.polynomial.all_factors().size());
  return factors * (static_cast<double>(highest_degree(network)) - 1) / std::max(network.row_count(), 1U);
}

bool ProductLists::suit(const model::Network& network) { return highest_degree(network) <= most_factors; }

ProductLists::ProductLists(const KernelContext& context, int stride,
                           const std::function<std::uint32_t(model::Row, std::uint32_t)>& copies, bool pads_with_copies)
    : lists_(product_counts(context.spec.analysis, copies), 2),
      width_(static_cast<int>(highest_degree(context.spec.network)) - 1) {
  const model::Network& network = context.spec.network;
  std::vector<std::uint32_t> places(lists_.entry_count() * width_, network.row_count() * stride);
  for (model::Row row = 0; row < network.row_count(); ++row) {
    std::size_t entry = lists_.start(row);
    for (const std::uint32_t term : context.spec.analysis.higher_terms_of_rows()[row]) {
      for (std::uint32_t left = copies(row, term); left > 0; --left, ++entry) {
        const std::span own = std::span(places).subspan(entry * width_, width_);
        auto next = own.begin();
        for (const model::Row other : network.higher_terms.polynomial.factors(term)) {
          if (other != row) *next++ = other * stride;
        }
        if (pads_with_copies) std::fill(next, own.end(), own.front());
      }
    }
  }
  lists_.declare(context.builder);
  factors_ = context.builder.table("product_factors", std::move(places));
}

Value ProductLists::fold(Value entry, const std::function<Value(Value)>& load,
                         const std::function<Value(Value, Value)>& combine) const {
  Value result = load(factors_.load(entry * width_));
  for (int factor = 1; factor < width_; ++factor)
    result = combine(result, load(factors_.load(entry * width_ + factor)));
  return result;
}

}  // namespace nnp::lower
