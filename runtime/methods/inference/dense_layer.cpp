#include "runtime/methods/inference/dense_layer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <vector>

#include "runtime/base/interrupt.h"
#include "runtime/base/wide.h"
#include "runtime/methods/inference/elementary.h"

namespace nnp::inference {
namespace {

// A panel is the weights from a slab of inputs to a few vectors of units. It stays in the first-level cache while a
// block of rows reads it, and one row's sums stay in registers.
constexpr std::size_t panel_vectors = 4;
constexpr std::size_t block_rows = 256;
// Fewer rows do not repay the copying of panels, and neither do fewer uses of each weight.
constexpr std::size_t least_panelled_rows = 4;
constexpr std::size_t least_panelled_uses = 2;
// Sparse rows with this share of their inputs are quicker written out.
constexpr double least_dense_share = 1.0 / 16;

template <typename Real>
struct LayerMath {
  using Vector [[gnu::vector_size(64)]] = Real;
  static constexpr std::size_t lanes = 64 / sizeof(Real);
  static constexpr std::size_t panel_units = panel_vectors * lanes;

  struct Entry {
    Real factor;
    std::uint32_t input;
  };

  // Copies of a fixed size are single instructions.
  template <std::size_t usual>
  [[gnu::always_inline]] static void copy(void* to, const void* from, std::size_t count) {
    count >= usual ? std::memcpy(to, from, usual * sizeof(Real)) : std::memcpy(to, from, count * sizeof(Real));
  }

  // Adds a slab's products to the fields. Row r has the entries from ends[r] to ends[r + 1].
  [[gnu::always_inline]] static void add_slab(const DenseLayer<Real>& layer, std::size_t inputs, std::size_t first,
                                              const Entry* entries, std::span<const std::uint32_t> ends, Real* fields) {
    alignas(64) Real panel[slab_inputs][panel_units];
    const std::size_t depth = std::min(slab_inputs, inputs - first);
    for (std::size_t unit = 0; unit < layer.units; unit += panel_units) {
      const std::size_t width = std::min(panel_units, layer.units - unit);
      if (width < panel_units) std::memset(panel, 0, depth * sizeof panel[0]);
      for (std::size_t lane = 0; layer.is_transposed && lane < width; ++lane) {
        const Real* own = layer.weights + (unit + lane) * inputs + first;
        for (std::size_t input = 0; input < depth; ++input) panel[input][lane] = own[input];
      }
      for (std::size_t input = 0; !layer.is_transposed && input < depth; ++input) {
        const Real* own = layer.weights + (first + input) * layer.units + unit;
        copy<panel_units>(panel[input], own, width);
        for (std::size_t lane = width; lane < std::min(2 * width, layer.units - unit); lane += lanes)
          __builtin_prefetch(own + lane, 0, 2);
      }

      alignas(64) Real spare[panel_units]{};
      for (std::size_t row = 0; row + 1 < ends.size(); ++row) {
        Real* const own = fields + row * layer.units + unit;
        for (std::size_t lane = 0; row + 3 < ends.size() && lane < width; lane += lanes)
          __builtin_prefetch(own + 2 * layer.units + lane);
        if (ends[row] == ends[row + 1]) continue;
        Real* const whole = width == panel_units ? own : spare;
        if (whole != own) std::memcpy(spare, own, width * sizeof(Real));
        Vector sums[panel_vectors];
#pragma GCC unroll panel_vectors
        for (std::size_t part = 0; part < panel_vectors; ++part) std::memcpy(&sums[part], whole + part * lanes, 64);
        for (const Entry* entry = entries + ends[row]; entry < entries + ends[row + 1]; ++entry) {
#pragma GCC unroll panel_vectors
          for (std::size_t part = 0; part < panel_vectors; ++part) {
            Vector weights;
            std::memcpy(&weights, &panel[entry->input][part * lanes], 64);
            sums[part] += entry->factor * weights;
          }
        }
#pragma GCC unroll panel_vectors
        for (std::size_t part = 0; part < panel_vectors; ++part) std::memcpy(whole + part * lanes, &sums[part], 64);
        if (whole != own) std::memcpy(own, spare, width * sizeof(Real));
      }
    }
  }

  // One row's products, straight from the weights. Several rows of those go at once, to spare the stores.
  [[gnu::always_inline]] static void add_row(const DenseLayer<Real>& layer, std::span<const Entry> entries,
                                             Real* __restrict fields) {
    const auto add = [&]<std::size_t count>(const Entry* own) __attribute__((always_inline)) {
      for (std::size_t unit = 0; unit < layer.units; ++unit) {
        for (std::size_t k = 0; k < count; ++k)
          fields[unit] += own[k].factor * layer.weights[own[k].input * layer.units + unit];
      }
    };
    std::size_t done = 0;
    for (; done + 4 <= entries.size(); done += 4) add.template operator()<4>(&entries[done]);
    for (; done < entries.size(); ++done) add.template operator()<1>(&entries[done]);
  }

  [[gnu::always_inline]] static void add_dots(const DenseLayer<Real>& layer, std::span<const Real> row, Real* fields) {
    for (std::size_t unit = 0; unit < layer.units; ++unit) {
      const Real* own = layer.weights + unit * row.size();
      Vector sums{};
      std::size_t input = 0;
      for (; input + lanes <= row.size(); input += lanes) {
        Vector values, weights;
        std::memcpy(&values, &row[input], 64);
        std::memcpy(&weights, own + input, 64);
        sums += values * weights;
      }
      Real total = fold<Real>(sums, std::plus{});
      for (; input < row.size(); ++input) total += row[input] * own[input];
      fields[unit] += total;
    }
  }

  template <typename Result>
  [[gnu::always_inline]] static Result fold(const Vector& vector, auto join) {
    Result parts[lanes / 2];
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < lanes / 2; ++lane) parts[lane] = join(vector[lane], vector[lane + lanes / 2]);
#pragma GCC unroll 8
    for (std::size_t lane = lanes / 2 - 1; lane > 0; --lane)
      parts[(lane - 1) / 2] = join(parts[(lane - 1) / 2], parts[lane]);
    return parts[0];
  }

  // log(1 + exp(x)) is max(x, 0) plus the log of a factor from 1 to 2, so hundreds of units share one logarithm.
  [[gnu::always_inline]] static double soften(std::span<const Real> fields, Real* means, bool wants_log) {
    constexpr std::size_t run = 512;
    double total = 0;
    for (std::size_t first = 0; first < fields.size(); first += run) {
      Vector sums{};
      Vector products = sums + 1;
      for (std::size_t unit = first; unit < std::min(first + run, fields.size()); unit += lanes) {
        Vector field = Vector{} - std::numeric_limits<Real>::infinity();
        copy<lanes>(&field, &fields[unit], fields.size() - unit);
        Vector tail = field < 0 ? -field : field;
        decay<Real>(tail);
        sums += field < 0 ? Vector{} : field;
        products *= 1 + tail;
        if (means == nullptr) continue;
        const Vector mean = (field < 0 ? tail : field >= 0 ? Vector{} + 1 : field) / (1 + tail);
        copy<lanes>(means + unit, &mean, fields.size() - unit);
      }
      if (wants_log) total += fold<double>(sums, std::plus{}) + std::log(fold<double>(products, std::multiplies{}));
    }
    return total;
  }
};

// A template cannot be NNP_WIDE.
#define NNP_LAYER_MATH(Real)                                                                                          \
  NNP_WIDE void add_slab(const DenseLayer<Real>& layer, std::size_t inputs, std::size_t first,                        \
                         const LayerMath<Real>::Entry* entries, std::span<const std::uint32_t> ends,                  \
                         std::add_pointer_t<Real> fields) {                                                           \
    LayerMath<Real>::add_slab(layer, inputs, first, entries, ends, fields);                                           \
  }                                                                                                                   \
  NNP_WIDE void add_row(const DenseLayer<Real>& layer, std::span<const LayerMath<Real>::Entry> entries,               \
                        std::add_pointer_t<Real> fields) {                                                            \
    LayerMath<Real>::add_row(layer, entries, fields);                                                                 \
  }                                                                                                                   \
  NNP_WIDE void add_dots(const DenseLayer<Real>& layer, std::span<const Real> row, std::add_pointer_t<Real> fields) { \
    LayerMath<Real>::add_dots(layer, row, fields);                                                                    \
  }                                                                                                                   \
  NNP_WIDE double soften(std::span<const Real> fields, std::add_pointer_t<Real> means, bool wants_log) {              \
    return LayerMath<Real>::soften(fields, means, wants_log);                                                         \
  }
NNP_LAYER_MATH(float)
NNP_LAYER_MATH(double)
#undef NNP_LAYER_MATH

// Writes the values that are not zero, and gives the end of those. It may write one more.
template <typename Real, typename Entry>
Entry* list_nonzero(const Real* values, std::size_t count, Entry* end) {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
#pragma GCC unroll 4
  for (std::uint32_t input = 0; input < count; ++input) {
    *end = {values[input], input};
    end += std::bit_cast<Bits>(values[input]) != 0;
  }
  return end;
}

}  // namespace

template <typename Real>
const Real* InputRows<Real>::read(std::size_t row, std::size_t first, std::span<Real> room) const {
  if (starts != nullptr) {
    std::ranges::fill(room, 0);
    for (std::int64_t entry = starts[row]; entry < starts[row + 1]; ++entry) {
      if (const std::size_t place = columns[entry] - first; place < room.size()) room[place] += numbers[entry];
    }
  } else if (palette != nullptr) {
    const std::uint8_t* own = bytes + row * width + first;
#pragma GCC unroll 4
    for (std::size_t place = 0; place < room.size(); ++place) room[place] = (*palette)[own[place]];
  } else {
    return numbers + row * width + first;
  }
  return room.data();
}

InputRows<double> input_rows(const Array& matrix) {
  if (!matrix.palette()) return {matrix.shape()[0], matrix.shape()[1], matrix.values().data()};
  return {matrix.shape()[0], matrix.shape()[1], nullptr, matrix.bytes().data(), matrix.palette()};
}

template <typename Real>
void DenseLayer<Real>::find_fields(const InputRows<Real>& rows, std::size_t first, std::size_t count,
                                   Real* fields) const {
  using Entry = LayerMath<Real>::Entry;
  const bool is_sparse = rows.starts != nullptr;
  if (is_sparse && rows.starts[first + count] - rows.starts[first] >= least_dense_share * count * rows.width) {
    std::vector<Real> dense(count * rows.width);
    for (std::size_t row = 0; row < count; ++row)
      rows.read(first + row, 0, std::span(dense).subspan(row * rows.width, rows.width));
    return find_fields({count, rows.width, dense.data()}, 0, count, fields);
  }
  for (std::size_t row = 0; biases != nullptr && row < count; ++row) std::copy_n(biases, units, fields + row * units);
  std::vector<Real> room(rows.width);
  if (count < least_panelled_rows || (is_sparse && !is_transposed)) {
    std::vector<Entry> entries;
    for (std::size_t row = first; row < first + count; ++row, fields += units) {
      if (is_transposed) {
        add_dots(*this, {rows.read(row, 0, room), rows.width}, fields);
        continue;
      }
      entries.resize(is_sparse ? rows.starts[row + 1] - rows.starts[row] : rows.width);
      if (!is_sparse)
        entries.resize(list_nonzero(rows.read(row, 0, room), rows.width, entries.data()) - entries.data());
      for (std::size_t at = 0; is_sparse && at < entries.size(); ++at) {
        const std::size_t entry = rows.starts[row] + at;
        entries[at] = {rows.numbers[entry], static_cast<std::uint32_t>(rows.columns[entry])};
      }
      add_row(*this, entries, fields);
    }
    return;
  }
  const auto entries = std::make_unique_for_overwrite<Entry[]>(count * std::min(slab_inputs, rows.width));
  std::vector<std::uint32_t> ends(count + 1);
  for (std::size_t input = 0; input < rows.width; input += slab_inputs) {
    check_interrupt();
    const std::span slab = std::span(room).first(std::min(slab_inputs, rows.width - input));
    for (std::size_t row = 0; row < count; ++row)
      ends[row + 1] = list_nonzero(rows.read(first + row, input, slab), slab.size(), &entries[ends[row]]) - &entries[0];
    if (is_transposed || ends[count] >= least_panelled_uses * slab.size()) {
      add_slab(*this, rows.width, input, entries.get(), ends, fields);
      continue;
    }
    for (std::size_t row = 0; row < count; ++row)
      add_row({units, weights + input * units}, {entries.get() + ends[row], ends[row + 1] - ends[row]},
              fields + row * units);
  }
}

template struct InputRows<float>;
template struct InputRows<double>;
template struct DenseLayer<float>;
template struct DenseLayer<double>;

void for_each_block_of_rows(const Context& context, std::size_t rows,
                            const std::function<void(std::size_t, std::size_t)>& task) {
  const std::size_t blocks = (rows + block_rows - 1) / block_rows;
  parallel_for(context, blocks, [&](std::size_t block, std::size_t /*worker*/) {
    check_interrupt();
    const std::size_t first = block * rows / blocks;
    task(first, (block + 1) * rows / blocks - first);
  });
}

void fields_to_means(std::span<float> fields) { soften(fields, fields.data(), false); }
void fields_to_means(std::span<double> fields) { soften(fields, fields.data(), false); }
double log_sum_of_bits(std::span<const float> fields, float* means) { return soften(fields, means, true); }
double log_sum_of_bits(std::span<const double> fields, double* means) { return soften(fields, means, true); }

}  // namespace nnp::inference
