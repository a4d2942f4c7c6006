#include "runtime/methods/inference/binary_rbm.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "runtime/base/progress.h"
#include "runtime/methods/inference/dense_layer.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

bool is_binary_rbm(const model::Network& network) {
  const auto is_layer = [&](std::size_t index, bool is_hidden) {
    const model::Group& group = network.groups[index];
    return group.domain == model::Domain::binary && (group.role == model::Role::hidden) == is_hidden;
  };
  return network.groups.size() == 2 && is_layer(0, false) && is_layer(1, true) && network.is_pairwise() &&
         network.edges.empty() && network.blocks.size() == 1 && network.blocks[0].rows == network.groups[0].rows &&
         network.blocks[0].columns == network.groups[1].rows;
}

// Writes the answers for a block of rows, from the first of them and their hidden fields.
using BlockAnswer =
    std::function<void(std::size_t first, std::size_t count, std::span<double> fields, double* answers)>;

std::optional<std::vector<double>> answer_rows(const model::Network& network, const Array& data, std::size_t width,
                                               const Context& context, const BlockAnswer& answer) {
  const InputRows<double> rows = input_rows(data);
  const DenseLayer<double> hidden{.units = network.blocks[0].columns.size(),
                                  .weights = network.blocks[0].weights.data(),
                                  .biases = &network.biases[rows.width]};
  std::vector<double> answers;
  answers.reserve(element_count(Shape{rows.count, width}));
  ask_for_huge_pages(answers.data(), answers.capacity() * sizeof(double));
  answers.resize(rows.count * width);
  std::atomic<bool> has_unknown = false;
  Progress progress(context, "summing", rows.count);
  for_each_block_of_rows(context, rows.count, [&](std::size_t first, std::size_t count) {
    if (has_unknown) return;
    std::vector<double> fields(count * hidden.units);
    hidden.find_fields(rows, first, count, fields.data());
    // A `?` spreads to every field of its row.
    for (std::size_t row = 0; row < count; ++row) {
      if (!std::isfinite(fields[row * hidden.units])) has_unknown = true;
    }
    answer(first, count, fields, &answers[first * width]);
    progress.advance(count);
  });
  return has_unknown ? std::nullopt : std::optional(std::move(answers));
}

std::optional<Array> means_for_rows(const model::Network& network, const Array& data, std::size_t width,
                                    const Context& context, const BlockAnswer& answer) {
  std::optional<std::vector<double>> means = answer_rows(network, data, width, context, answer);
  return means ? std::optional(Array({data.shape()[0], width}, *std::move(means))) : std::nullopt;
}

}  // namespace

std::optional<Array> rbm_features(const model::Network& network, const Array& data, const Context& context) {
  if (!is_binary_rbm(network)) return std::nullopt;
  return means_for_rows(network, data, network.groups[1].units.size(), context,
                        [](std::size_t, std::size_t, std::span<double> fields, double* means) {
                          fields_to_means(fields);
                          std::ranges::copy(fields, means);
                        });
}

std::optional<Array> rbm_reconstruction(const model::Network& network, const Array& data, const Context& context) {
  if (!is_binary_rbm(network)) return std::nullopt;
  const DenseLayer<double> visible{data.shape()[1], network.blocks[0].weights.data(), true, network.biases.data()};
  return means_for_rows(network, data, visible.units, context,
                        [&](std::size_t, std::size_t count, std::span<double> fields, double* means) {
                          fields_to_means(fields);
                          visible.find_fields({count, fields.size() / count, fields.data()}, 0, count, means);
                          fields_to_means({means, count * visible.units});
                        });
}

std::optional<std::vector<double>> rbm_log_sums(const model::Network& network, const Array& data,
                                                const Context& context) {
  if (!is_binary_rbm(network)) return std::nullopt;
  const std::size_t hidden = network.groups[1].units.size();
  return answer_rows(network, data, 1, context,
                     [&](std::size_t first, std::size_t count, std::span<double> fields, double* sums) {
                       std::vector<double> values(data.shape()[1]);
                       for (std::size_t row = 0; row < count; ++row) {
                         data.copy_to((first + row) * values.size(), values);
                         sums[row] = dot(values.data(), network.biases.data(), values.size()) +
                                     log_sum_of_bits(fields.subspan(row * hidden, hidden));
                       }
                     });
}

}  // namespace nnp::inference
