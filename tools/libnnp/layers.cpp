#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "runtime/base/random.h"
#include "runtime/methods/inference/dense_layer.h"
#include "tools/libnnp/boundary.h"

using namespace nnp;
using inference::DenseLayer;
using inference::InputRows;

namespace {

constexpr std::size_t most_scored_inputs = 16;

// The same for a row in any of its forms.
template <typename Real>
std::uint64_t hash_of(std::span<const Real> row) {
  std::uint32_t sum = 0;
  for (std::uint32_t input = 0; input < row.size(); ++input)
    sum += (std::bit_cast<std::uint32_t>(static_cast<float>(row[input]) + 0.0F) >> 16) * (2 * input + 1);
  return derive_seed(sum, 0);
}

// Every few inputs stand for the rest, so a row's estimate has the true sum as its mean over the offsets.
template <typename Real>
double pseudolikelihood_of(const DenseLayer<Real>& layer, const Real* input_biases, std::span<const Real> row,
                           std::span<const Real> fields, std::span<Real> changed) {
  const std::size_t stride = (row.size() + most_scored_inputs - 1) / most_scored_inputs;
  const double before = inference::log_sum_of_bits(fields);
  std::array<double, most_scored_inputs> gains{};
  std::size_t count = 0;
  for (std::size_t input = hash_of(row) % stride; input < row.size(); input += stride) {
    const Real change = 1 - 2 * row[input];
    const Real* weights = layer.weights + input * layer.units;
    for (std::size_t unit = 0; unit < layer.units; ++unit) changed[unit] = fields[unit] + change * weights[unit];
    gains[count++] = change * input_biases[input] + inference::log_sum_of_bits(changed) - before;
  }
  return -static_cast<double>(stride) * inference::log_sum_of_bits(std::span(gains).first(count));
}

template <typename Real>
void work_out(const nnp_layer& job, nnp_layer_answer answer, Real* out) {
  static constexpr Array::Palette truths = [] {
    Array::Palette palette{};
    std::fill(palette.begin() + 1, palette.end(), 1);
    return palette;
  }();
  const InputRows<Real> rows{job.rows,
                             job.inputs,
                             static_cast<const Real*>(job.data),
                             static_cast<const std::uint8_t*>(job.data),
                             job.data_are_booleans ? &truths : nullptr,
                             job.row_starts,
                             job.columns};
  const DenseLayer<Real> layer{job.units, static_cast<const Real*>(job.weights), job.is_transposed != 0,
                               static_cast<const Real*>(job.biases)};
  inference::for_each_block_of_rows({.threads = job.threads}, job.rows, [&](std::size_t first, std::size_t count) {
    std::vector<Real> own(answer == NNP_SCORES ? count * job.units : 0);
    const std::span fields = answer == NNP_SCORES ? own : std::span(out + first * job.units, count * job.units);
    layer.find_fields(rows, first, count, fields.data());
    if (answer == NNP_MEANS || answer == NNP_DRAWS) inference::fields_to_means(fields);
    if (answer == NNP_DRAWS) {
      Random random(derive_seed(job.seed, first));
      for (Real& mean : fields) mean = random.uniform() < mean;
    }
    if (answer != NNP_SCORES) return;
    std::vector<Real> room(job.inputs);
    std::vector<Real> changed(job.units);
    for (std::size_t row = 0; row < count; ++row) {
      out[first + row] = pseudolikelihood_of<Real>(layer, static_cast<const Real*>(job.input_biases),
                                                   {rows.read(first + row, 0, room), job.inputs},
                                                   fields.subspan(row * job.units, job.units), changed);
    }
  });
}

void check_job(const nnp_layer& job, nnp_layer_answer answer) {
  if (job.type != NNP_FLOAT && job.type != NNP_DOUBLE) fail("a layer is of floats or of doubles");
  if (job.inputs == 0 || job.inputs > INT32_MAX) fail("a layer cannot have {} inputs", job.inputs);
  if (answer == NNP_SCORES && (job.is_transposed || !job.input_biases))
    fail("scores need the inputs' biases, and weights that are not transposed");
  if (!job.row_starts) return;
  const std::span starts(job.row_starts, job.rows + 1);
  const auto is_input = [&](std::size_t column) { return column < job.inputs; };
  if (job.data_are_booleans || starts[0] < 0 || !std::ranges::is_sorted(starts) ||
      !std::all_of(job.columns + starts[0], job.columns + starts.back(), is_input)) {
    fail("these are not sparse rows of {} numbers", job.inputs);
  }
}

}  // namespace

int nnp_answer_layer(const nnp_layer* layer, nnp_layer_answer answer, void* out) {
  const bool is_done = libnnp::attempt([&] {
    check_job(*layer, answer);
    if (layer->type == NNP_FLOAT) return work_out(*layer, answer, static_cast<float*>(out));
    work_out(*layer, answer, static_cast<double*>(out));
  });
  return is_done ? 0 : -1;
}
