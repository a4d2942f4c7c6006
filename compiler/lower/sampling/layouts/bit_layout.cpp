// One bit for each chain of a plane, for small integer weights. A field is then a count of neighbours that are
// on (or off, across a negative weight), which a tree of bitwise adders finds for all the chains at once.
// The other factors of a higher term count as one more neighbour: their XOR among spins, and else their AND.
// In a batch, each lane may have a network of its own: a plane says in which of them a weight is negative.

#include <algorithm>
#include <bit>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "compiler/lower/sampling/layout.h"
#include "compiler/lower/sampling/layouts/bit_coins.h"
#include "compiler/lower/sampling/layouts/lists.h"
#include "compiler/lower/sampling/rules.h"
#include "compiler/lower/sampling/teams.h"
#include "compiler/model/rows.h"

namespace nnp::lower {
namespace {

using model::Unit;
using model::UpdateOrder;
using model::UpdateRule;

constexpr int most_digits = 10;

// Each field as quantum * (count - threshold), plus half a quantum where `is_offset`. A weight of several
// quanta counts its neighbour that many times.
struct Counts {
  std::int64_t quantum = 0;              // in steps
  std::vector<std::uint32_t> lengths;    // of the lists of neighbours
  std::vector<std::uint32_t> positives;  // of those entries, with a weight above zero
  std::vector<std::int64_t> totals;      // of those and the higher terms together
  std::vector<std::int64_t> thresholds;
  std::vector<bool> is_offset;
  int largest = 0;  // size of count - threshold
  int digits = 0;   // of that
  bool has_positive = false;
  bool has_negative = false;
  bool products_are_spins = false;
};

// In a batch of spins, a bias is a weight from the plane past the last, which is always off.
bool has_bias_links(const SamplingSpec& spec) { return !spec.plan.batch.empty(); }

bool differ_only_in_signs(const SamplingSpec& spec) {
  const auto same_sizes = [](const std::vector<double>& a, const std::vector<double>& b) {
    return std::ranges::equal(a, b, [](double x, double y) { return std::abs(x) == std::abs(y); });
  };
  const model::Adjacency& first = spec.adjacency();
  return std::ranges::all_of(spec.plan.batch, [&](const model::Analysis* other) {
    if (other->network.has_domain(model::Domain::binary) || !other->network.is_pairwise()) return false;
    const model::Adjacency& lists = other->adjacency();
    return lists.starts == first.starts && lists.neighbours == first.neighbours &&
           same_sizes(lists.weights, first.weights) && same_sizes(other->network.biases, spec.network.biases);
  });
}

// Calls visit(neighbour, change), where the field changes by that many steps as the neighbour turns on.
template <typename Visit>
void for_each_change(const SamplingSpec& spec, const model::Analysis& analysis, const std::vector<double>& off,
                     Unit unit, const Visit& visit) {
  const model::Adjacency& adjacency = analysis.adjacency();
  for (std::uint32_t entry = adjacency.starts[unit]; entry < adjacency.starts[unit + 1]; ++entry) {
    const Unit neighbour = adjacency.neighbours[entry];
    visit(neighbour, static_cast<std::int64_t>(spec.held(adjacency.weights[entry]) * (1 - off[neighbour])));
  }
  const double bias = analysis.network.biases[unit];
  if (has_bias_links(spec) && bias != 0)
    visit(static_cast<Unit>(off.size()), static_cast<std::int64_t>(-2 * spec.held(bias)));
}

// How many steps the field of a row in the term changes by, as the product of the other factors turns on.
std::int64_t change_by_product(const SamplingSpec& spec, const Counts& counts, std::uint32_t term) {
  const std::int64_t weight = spec.step->in_steps(-spec.network.higher_terms.polynomial.coefficient(term));
  return counts.products_are_spins ? 2 * weight : weight;
}

std::optional<Counts> find_counts(const SamplingSpec& spec) {
  const std::vector<double> off = off_values_of(spec.network);
  const std::span<const model::Row> factors = spec.network.higher_terms.polynomial.all_factors();
  const auto is_spin = [&](model::Row row) { return row == off.size() || off[row] < 0; };
  Counts counts{.products_are_spins = std::ranges::all_of(factors, is_spin)};
  if (!counts.products_are_spins && std::ranges::any_of(factors, is_spin)) return std::nullopt;
  std::vector<std::int64_t> lowest(off.size());
  std::vector<std::int64_t> range(off.size());
  std::vector<std::int64_t> range_of_pairs(off.size());
  std::vector<std::int64_t> rises(off.size());
  for (Unit unit = 0; unit < off.size(); ++unit) {
    lowest[unit] = has_bias_links(spec) ? 0 : spec.step->in_steps(spec.network.biases[unit]);
    const auto include = [&](bool from_spin, std::int64_t change) {
      lowest[unit] += std::min<std::int64_t>(change, 0) - (from_spin ? change / 2 : 0);
      range[unit] += std::abs(change);
      if (std::abs(change) != counts.quantum) counts.quantum = std::gcd(counts.quantum, change);
    };
    for_each_change(spec, spec.analysis, off, unit, [&](Unit neighbour, std::int64_t change) {
      include(is_spin(neighbour), change);
      (change > 0 ? counts.has_positive : counts.has_negative) = true;
      rises[unit] += std::max<std::int64_t>(change, 0);
    });
    range_of_pairs[unit] = range[unit];
    for (const std::uint32_t term : spec.analysis.higher_terms_of_rows()[unit]) {
      include(counts.products_are_spins, change_by_product(spec, counts, term));
    }
    counts.quantum = std::gcd(counts.quantum, 2 * lowest[unit]);
  }
  const std::int64_t quantum = counts.quantum = std::max<std::int64_t>(counts.quantum, 1);

  std::int64_t largest = 1;
  for (Unit unit = 0; unit < off.size(); ++unit) {
    const bool is_offset = lowest[unit] % quantum != 0;
    const std::int64_t threshold = ((is_offset ? quantum / 2 : 0) - lowest[unit]) / quantum;
    largest = std::max({largest, std::abs(threshold), std::abs(range[unit] / quantum - threshold)});
    counts.lengths.push_back(static_cast<std::uint32_t>(range_of_pairs[unit] / quantum));
    counts.positives.push_back(static_cast<std::uint32_t>(rises[unit] / quantum));
    counts.totals.push_back(range[unit] / quantum);
    counts.thresholds.push_back(threshold);
    counts.is_offset.push_back(is_offset);
  }
  counts.digits = std::bit_width(static_cast<std::uint64_t>(largest));
  if (counts.digits > most_digits) return std::nullopt;
  counts.largest = static_cast<int>(largest);
  return counts;
}

double mean_length(const Counts& counts) {
  return std::accumulate(counts.lengths.begin(), counts.lengths.end(), 0.0) /
         std::max<double>(counts.lengths.size(), 1);
}

// A long list is held as two, of its positive weights and of its negative ones. That spares negating each neighbour.
bool is_split(const SamplingSpec& spec, const Counts& counts) {
  return spec.plan.batch.empty() && !spec.plan.for_gpu && mean_length(counts) > 128;
}

PaddedLists lists_of(const SamplingSpec& spec, const Counts& counts) {
  if (!is_split(spec, counts)) return {counts.lengths, mean_length(counts) > 6 ? 8 : 4};
  std::vector<std::uint32_t> lengths;
  for (std::size_t unit = 0; unit < counts.lengths.size(); ++unit)
    lengths.insert(lengths.end(), {counts.positives[unit], counts.lengths[unit] - counts.positives[unit]});
  return {lengths, 16};
}

// The square and cubic lattices, and random graphs of up to a thousand neighbours. See compiler/prebuild.
bool is_common(const SamplingSpec& spec, const Counts& counts, const PaddedLists& lists) {
  if (wants_prefetch(32.0 * static_cast<double>(counts.lengths.size() + 1))) return false;
  if (is_split(spec, counts)) return 7 <= counts.digits && counts.digits <= 9;
  if (lists.is_uniform()) return (lists.group() == 4 || lists.group() == 6) && counts.digits == 2;
  return lists.group() == 4 ? 3 <= counts.digits && counts.digits <= 4 : 4 <= counts.digits && counts.digits <= 6;
}

class BitLayout final : public Layout {
 public:
  BitLayout(const KernelContext& context, const Counts& counts)
      : context_(context),
        builder_(context.builder),
        lists_(lists_of(context.spec, counts)),
        is_split_(is_split(context.spec, counts)),
        digits_(counts.digits),
        counts_down_(is_split_ || (counts.has_negative && !counts.has_positive && context.spec.plan.batch.empty())),
        down_mask_(builder_.parameter<std::int32_t>("counts_down", counts_down_ ? -1 : 0)) {
    const SamplingSpec& spec = context.spec;
    // The last plane stays zero, for the lists' padding to point to.
    const std::size_t words = (counts.lengths.size() + 1) * words_;
    state_ = builder_.scratch("state", Element::u64, words);
    if (spec.summary.has(UpdateOrder::synchronously)) next_ = builder_.scratch("next", Element::u64, words);
    if (spec.plan.clamps) free_ = builder_.scratch("free", Element::u64, words);
    if (spec.summary.stable_depth > 0) active_ = builder_.scratch("active", Element::u64, words_);
    prefetches_ = wants_prefetch(static_cast<double>(words * sizeof(std::uint64_t)));
    describe_neighbours(counts);
    if (spec.has_higher_terms()) describe_products(counts);
    describe_units(counts);
  }

  Value read(Value row, Value part) const override {
    const Value bytes = bitcast(plane(row) >> convert(part, Element::u64), Element::u8);
    return select(equal(bytes & 1, 1), 1, context_.passed_off_value(row, Element::i8));
  }
  void write(Value row, Value part, Value features) const override { set_bits(state_, row, part, features > 0); }
  void set_free(Value unit, Value part, Value mask) const override { set_bits(*free_, unit, part, mask); }
  void set_active(Value part, Value mask) const override { set_bits(*active_, context_.index(0), part, mask); }

  // Past the rows and the plane that is off, a batch has the signs of the lists' entries.
  Value plane(Value row) const override {
    if (!signs_) return load(state_, row);
    const Value entry = row - (context_.row_count + 1);
    return select(entry < 0, load(state_, min(row, context_.row_count)), signs_at(max(entry, 0)));
  }
  void set_plane(Value row, Value bits) const override { state_.store(row * words_, bits); }

  model::Polynomial energy_terms(const SamplingSpec& spec) const override {
    return signs_ ? batch_energy_ : Layout::energy_terms(spec);
  }

  void update(UpdateKind kind, Value target, Value beta) const override {
    if (is_stochastic(kind.rule)) coins_->prepare(kind.rule, beta);
    for_each_unit_apart(context_, target, kind.order, [&](Value unit) {
      const Value old = load(state_, unit);
      Value flips = find_flips(kind.rule, unit, old);
      if (free_) flips = flips & load(*free_, unit);
      if (active_) flips = flips & active_->load(0, words_);
      (kind.order == UpdateOrder::synchronously ? *next_ : state_).store(unit * words_, old ^ flips);
    });
    if (kind.order != UpdateOrder::synchronously) return;
    for_each_unit_apart(context_, target, kind.order,
                        [&](Value unit) { state_.store(unit * words_, load(*next_, unit)); });
  }

 private:
  Value load(const Buffer& planes, Value unit) const { return planes.load(unit * words_, words_); }

  // Clears the later parts, so that nothing of an earlier block stays in those that a short one leaves out.
  void set_bits(const Buffer& planes, Value unit, Value part, Value mask) const {
    const Value shift = convert(part, Element::u64);
    const Value bits = bitcast(convert(mask, Element::u8), Element::u64) << shift;
    planes.store(unit * words_, (load(planes, unit) & (((1 << shift) - 1) * 0x0101010101010101)) | bits);
  }

  void describe_neighbours(const Counts& counts) {
    const std::vector<double> off = off_values_of(context_.spec.network);
    std::vector<std::uint32_t> places(lists_.entry_count(), off.size() * words_);
    const bool negates = counts.has_positive && counts.has_negative && !is_split_;
    std::vector<std::int32_t> negations(negates ? lists_.entry_count() : 0);
    for (Unit unit = 0; unit < off.size(); ++unit) {
      const Unit list = is_split_ ? 2 * unit : unit;
      std::array entries{lists_.start(list), lists_.start(list + 1)};
      for_each_change(context_.spec, context_.spec.analysis, off, unit, [&](Unit neighbour, std::int64_t change) {
        std::size_t& entry = entries[is_split_ && change < 0 ? 1 : 0];
        if (!context_.spec.plan.batch.empty() && neighbour > unit) {
          const auto sign = static_cast<model::Row>(off.size() + 1 + entry);
          batch_energy_.add_term(std::abs(change) * context_.spec.step->step / 2, std::array{unit, neighbour, sign});
        }
        for (std::int64_t left = std::abs(change); left > 0; left -= counts.quantum, ++entry) {
          places[entry] = neighbour * words_;
          if (negates) negations[entry] = change < 0 ? -1 : 0;
        }
      });
    }
    lists_.declare(builder_);
    neighbours_ = builder_.table("neighbours", std::move(places));
    if (!context_.spec.plan.batch.empty()) return describe_signs(counts);
    if (negates) negations_ = builder_.table("negations", std::move(negations));
  }

  // For each block and entry, a plane of the chains in which its weight is negative.
  void describe_signs(const Counts& counts) {
    const SamplingSpec& spec = context_.spec;
    const std::vector<double> off = off_values_of(spec.network);
    const std::size_t block_bytes = lists_.entry_count() * bytes_;
    std::vector<std::uint8_t> signs(static_cast<std::size_t>(spec.blocks_of(8 * bytes_)) * block_bytes);
    const std::size_t chains_each = spec.plan.chains / spec.plan.batch.size();
    for (std::size_t chain = 0; chain < spec.plan.chains; ++chain) {
      spec.poll();
      std::uint8_t* const lane = &signs[chain / (8 * bytes_) * block_bytes + chain % bytes_];
      const int part = static_cast<int>(chain / bytes_ % 8);
      for (Unit unit = 0; unit < off.size(); ++unit) {
        std::size_t entry = lists_.start(unit);
        for_each_change(spec, *spec.plan.batch[chain / chains_each], off, unit, [&](Unit, std::int64_t change) {
          for (std::int64_t left = std::abs(change); left > 0; left -= counts.quantum, ++entry)
            lane[entry * bytes_] |= static_cast<int>(change < 0) << part;
        });
      }
    }
    signs_ = builder_.table("signs", std::move(signs));
    first_sign_ = context_.block * builder_.parameter<std::int64_t>("sign_bytes", block_bytes);
  }

  Value signs_at(Value entry) const {
    return bitcast(signs_->load(first_sign_ + entry * bytes_, bytes_), Element::u64);
  }

  void describe_products(const Counts& counts) {
    const SamplingSpec& spec = context_.spec;
    const auto copies = [&](Unit, std::uint32_t term) {
      return std::abs(change_by_product(spec, counts, term)) / counts.quantum;
    };
    products_are_spins_ = counts.products_are_spins;
    products_.emplace(context_, words_, copies, !products_are_spins_);
    std::vector<std::int32_t> negations(products_->lists().entry_count());
    for (Unit unit = 0; unit < counts.lengths.size(); ++unit) {
      auto entry = negations.begin() + static_cast<std::ptrdiff_t>(products_->lists().start(unit));
      for (const std::uint32_t term : spec.analysis.higher_terms_of_rows()[unit]) {
        // An even number of spins has a product of 1 where their XOR is 0.
        const bool is_inverted =
            products_are_spins_ && spec.network.higher_terms.polynomial.factors(term).size() % 2 == 1;
        const bool is_negative = change_by_product(spec, counts, term) < 0;
        entry = std::fill_n(entry, copies(unit, term), (is_inverted != is_negative) != counts_down_ ? -1 : 0);
      }
    }
    product_negations_ = builder_.table("product_negations", std::move(negations));
  }

  // A unit's record: its scale of chances, whether it is not offset, and the digits that its count starts
  // from. Units that agree in all these share a record.
  void describe_units(const Counts& counts) {
    const SamplingSpec& spec = context_.spec;
    const std::vector<double> off = off_values_of(spec.network);
    const double quantum = static_cast<double>(counts.quantum) * spec.step->step;
    std::map<std::pair<double, bool>, std::int32_t> scale_numbers;
    std::vector<BitCoins::Scale> scales;
    std::map<std::pair<std::int32_t, std::int64_t>, std::uint32_t> record_places;
    std::vector<std::int32_t> records;
    std::vector<std::uint32_t> record_of;
    for (Unit unit = 0; unit < off.size(); ++unit) {
      const bool is_offset = counts.is_offset[unit];
      const double slope = quantum * (1 - off[unit]);
      const auto [scale, is_new_scale] = scale_numbers.try_emplace({slope, is_offset}, scales.size());
      if (is_new_scale) scales.push_back({is_offset ? slope / 2 : 0, slope});

      // The top digit ends up set where the count reaches the threshold. Adding to the complement takes away.
      std::int64_t start = (std::int64_t{1} << digits_) - counts.thresholds[unit];
      if (is_split_) {
        start += counts.totals[unit] - counts.positives[unit];
      } else if (counts_down_) {
        start = ~(start + counts.totals[unit]);
      }
      const auto [record, is_new_record] = record_places.try_emplace({scale->second, start}, records.size());
      record_of.push_back(record->second);
      if (!is_new_record) continue;
      records.insert(records.end(), {scale->second, is_offset ? 0 : -1});
      for (int digit = 0; digit <= digits_; ++digit) records.push_back(-static_cast<std::int32_t>(start >> digit & 1));
    }
    records_ = builder_.table("unit_records", std::move(records));
    record_of_ = builder_.table("record_of", std::move(record_of));
    if (spec.summary.has_stochastic_rule())
      coins_ = (builder_.is_for_gpu() ? make_gpu_coins : make_cpu_coins)(context_, scales, counts.largest);
  }

  Planes count_neighbours(Value unit, Value record) const {
    std::vector<Variable> counter;
    counter.reserve(digits_ + 1);
    for (int digit = 0; digit <= digits_; ++digit) {
      counter.push_back(builder_.variable(plane_from_mask(records_.load(record + (2 + digit)))));
    }
    const auto digits = [&] {
      Planes planes(counter.size());
      std::ranges::transform(counter, planes.begin(), &Variable::get);
      return planes;
    };
    const auto add = [&](const PaddedLists& lists, Value list, const std::function<Value(Value entry)>& plane_at) {
      lists.for_each_group(list, [&](Value first, int count) {
        std::vector<Value> bits(count);
        for (int entry = 0; entry < count; ++entry) bits[entry] = plane_at(first + entry);
        const Planes sum = add_bits(digits(), bits);
        for (int digit = 0; digit <= digits_; ++digit) counter[digit].set(sum[digit]);
      });
    };
    const auto neighbour = [&](Value entry) {
      if (prefetches_) state_.prefetch(neighbours_.load(entry + PaddedLists::lookahead));
      const Value plane = state_.load(neighbours_.load(entry), words_);
      if (signs_) return plane ^ signs_at(entry);
      return negations_ ? plane ^ plane_from_mask(negations_->load(entry)) : plane;
    };
    if (is_split_) {
      add(lists_, unit * 2, neighbour);
      for (const Variable& digit : counter) digit.set(~digit.get());
    }
    add(lists_, is_split_ ? unit * 2 + 1 : unit, neighbour);
    if (products_) {
      add(products_->lists(), unit, [&](Value entry) {
        const Value plane = products_->fold(
            entry, [&](Value place) { return state_.load(place, words_); },
            [&](Value a, Value b) { return products_are_spins_ ? a ^ b : a & b; });
        return plane ^ plane_from_mask(product_negations_.load(entry));
      });
    }
    return digits();
  }

  Value find_flips(UpdateRule rule, Value unit, Value old) const {
    const Value record = as_index(record_of_.load(unit));
    Planes size = count_neighbours(unit, record);
    const Value top = size.back();
    size.pop_back();
    const Value favoured = top ^ plane_from_mask(down_mask_);  // where the field is not below zero
    const Value opposed = old ^ favoured;

    // Below the threshold, the digits' complement is one short of the size, which is right with an offset.
    for (Value& digit : size) digit = digit ^ ~top;
    const Value is_whole = plane_from_mask(records_.load(record + 1));
    size = add_bits(size, {~favoured & is_whole});
    const auto has_field = [&] {
      Value found = ~is_whole;
      for (const Value digit : size) found = found | digit;
      return found;
    };
    return flips_under(rule, opposed, has_field, [&] { return coins_->toss(as_index(records_.load(record)), size); });
  }

  const KernelContext& context_;
  kernel::Builder& builder_;
  int words_ = plane_words(builder_);
  int bytes_ = 8 * words_;
  PaddedLists lists_;
  bool is_split_;
  int digits_;
  bool counts_down_;
  Value down_mask_;
  bool prefetches_ = false;
  Buffer state_;
  Buffer neighbours_;
  Buffer records_;
  Buffer record_of_;
  std::optional<Buffer> negations_;
  std::optional<Buffer> signs_;
  Value first_sign_;
  model::Polynomial batch_energy_;
  std::optional<ProductLists> products_;
  bool products_are_spins_ = false;
  Buffer product_negations_;
  std::optional<Buffer> next_;
  std::optional<Buffer> free_;
  std::optional<Buffer> active_;
  std::unique_ptr<BitCoins> coins_;
};

}  // namespace

std::optional<LayoutCandidate> consider_bits(const SamplingSpec& spec) {
  if (!spec.step || !has_plain_chances(spec) || spec.mean_degree > (2 << most_digits) ||
      spec.summary.has_random_order() || spec.analysis.needs_forms() || !ProductLists::suit(spec.network) ||
      (!spec.plan.batch.empty() && !differ_only_in_signs(spec))) {
    return std::nullopt;
  }
  std::optional<Counts> counts = find_counts(spec);
  if (!counts) return std::nullopt;
  const double entries = std::accumulate(counts->totals.begin(), counts->totals.end(), 0.0) -
                         std::accumulate(counts->lengths.begin(), counts->lengths.end(), 0.0);
  const PaddedLists lists = lists_of(spec, *counts);
  const double loads = lists.mean_length() * (is_split(spec, *counts) ? 1.4 : 1) +
                       2 * entries / std::max<double>(counts->totals.size(), 1);
  // Longer numbers may take several pages of chances.
  const double rule = spec.summary.has_stochastic_rule() ? 70 + 20 * std::max(counts->digits - 5, 0) : 20;
  const int lanes = 8 * plane_words(spec.plan.for_gpu);
  const Team team = spec.plan.for_gpu ? team_for(spec, 8 * lanes, lanes, 300 + 150 * counts->digits + 10 * loads)
                                      : Team{0, spec.blocks_of(8 * lanes) * (rule + 1.8 * loads)};
  return LayoutCandidate{
      .description = text("{} chains at a time, one bit each, counting neighbours with bitwise adders", 8 * lanes),
      .lanes = lanes,
      .parts = 8,
      .feature = Element::i8,
      .has_planes = true,
      .is_common = is_common(spec, *counts, lists),
      .cycles = team.cycles,
      .threads = team.threads,
      .make = [counts = *counts](const KernelContext& context) {
        return std::make_unique<BitLayout>(context, counts);
      }};
}

}  // namespace nnp::lower
