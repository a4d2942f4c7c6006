#include "compiler/kernel/random.h"

#include <numbers>

#include "compiler/kernel/math.h"
#include "compiler/kernel/seed.h"

namespace nnp::kernel {
namespace {

constexpr int streams = 4;
constexpr std::uint64_t golden_gamma = 0x9e3779b97f4a7c15;

// Philox's counter is `family` and `place`. The seed chooses the first family, and those of the parallel loops follow
// it.
enum PhiloxWord : std::uint8_t { family_word, place_word, last_family_word };
// Digits of pi. With a fixed key the rounds' keys are constants, which saves a quarter of the work.
constexpr std::array<std::uint32_t, 2> philox_key{0xa4093822, 0x299f31d0};

int lanes_of_words(const Builder& builder) { return builder.is_for_gpu() ? 1 : streams; }

// The finaliser of SplitMix64.
Value mix(Value value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

// The low 31 bits as a number above 0 and up to 1/2, which leaves the sign bit to choose a tail.
Value lower_half(Value bits) {
  return add_exact_product(bits.builder->constant(Element::f32, 0x1p-33), convert(bits & 0x7fffffff, Element::f32),
                           0x1p-32);
}

// Negated where `bits` has its sign set.
Value signed_by(Value magnitude, Value bits) {
  const Value sign = bits & 0x80000000;
  return bitcast(bitcast(magnitude, Element::i32) ^ sign, Element::f32);
}

}  // namespace

Value derive_seed(Value seed, Value index) { return mix(mix(seed) + (index + 1) * golden_gamma); }

Generator Generator::seeded(Value seed, Value stream) {
  Builder& builder = *seed.builder;
  const Value key = derive_seed(seed, stream);
  Generator generator;
  if (builder.is_for_gpu()) {
    for (int word = 0; word < 4; ++word)
      generator.words_[word] = builder.variable(word == place_word ? builder.constant(Element::u64, 0) : key);
    return generator;
  }
  const Value lane = builder.iota(Element::u64, streams);
  for (int word = 0; word < 3; ++word) {
    generator.words_[word] = builder.variable(mix((lane + (1 + word * streams)) * golden_gamma + key));
  }
  generator.words_[3] = builder.variable(builder.constant(Element::u64, 1, streams));
  return generator;
}

Generator Generator::loaded(const Buffer& state) {
  Generator generator;
  for (int word = 0; word < 4; ++word) {
    generator.words_[word] = state.builder->variable(state.load(word * streams, lanes_of_words(*state.builder)));
  }
  return generator;
}

void Generator::save(const Buffer& state) const {
  for (int word = 0; word < 4; ++word) state.store(word * streams, words_[word].get());
}

void Generator::next_family() const { words_[last_family_word].set(words_[last_family_word].get() + 1); }

Generator Generator::member(Value index) const {
  Generator found = *this;
  found.words_[family_word] = words_[last_family_word];
  found.words_[place_word] = index.builder->variable(convert(index, Element::u64) << 32);
  return found;
}

// Salmon, Moraes, Dror and Shaw (2011).
Value Generator::next_of_philox() const {
  const auto low = [](Value wide) { return convert(wide, Element::u32); };
  const auto high = [](Value wide) { return convert(wide >> 32, Element::u32); };
  const Value place = words_[place_word].get();
  const Value family = words_[family_word].get();
  words_[place_word].set(place + 1);
  std::array counter{low(place), high(place), low(family), high(family)};
  std::array keys = philox_key;
  for (int round = 0; round < 10; ++round) {
    const Value first = convert(counter[0], Element::u64) * 0xd2511f53;
    const Value second = convert(counter[2], Element::u64) * 0xcd9e8d57;
    counter = {high(second) ^ counter[1] ^ keys[0], low(second), high(first) ^ counter[3] ^ keys[1], low(first)};
    keys = {keys[0] + 0x9e3779b9, keys[1] + 0xbb67ae85};
  }
  const Value lower = concat(counter[0], counter[1]);
  return concat(lower, concat(counter[2], counter[3]));
}

Value Generator::next() const {
  if (words_[0].place.builder->is_for_gpu()) return next_of_philox();
  const Value a = words_[0].get();
  const Value b = words_[1].get();
  const Value c = words_[2].get();
  const Value counter = words_[3].get();
  const Value result = a + counter + b;
  words_[0].set(b ^ (b >> 11));
  words_[1].set(c + (c << 3));
  const Value low = c >> 40;
  words_[2].set(((c << 24) | low) + result);
  words_[3].set(counter + 1);
  return result;
}

Value Generator::bits(Element integer, int lanes) const {
  const std::size_t bytes_at_once = words_[0].place.builder->is_for_gpu() ? 16 : streams * sizeof(std::uint64_t);
  if (lanes * size_of(integer) <= bytes_at_once) return slice(bitcast(next(), integer), 0, lanes);
  const Value low = bits(integer, lanes / 2);
  return concat(low, bits(integer, lanes / 2));
}

Value Generator::uniform(int lanes) const {
  // In two halves, as AVX2 has no unsigned conversion.
  const Value drawn = bits(Element::i32, lanes);
  const Value fine = lower_half(drawn);
  return select(drawn < 0, fine + 0.5, fine);
}

Value Generator::exponential(int lanes) const { return -log(uniform(lanes)); }

Value Generator::logistic(int lanes) const {
  const Value drawn = bits(Element::i32, lanes);
  const Value tail = lower_half(drawn);
  return signed_by(log((1 - tail) / tail), drawn);
}

Value Generator::gumbel(int lanes) const {
  // The upper tail comes from -log(1 - u) near zero, where 1 - u would round, so a series takes over there.
  const Value u = min(uniform(lanes), 1 - 0x1p-24);
  const Value series = polynomial(u, std::array{0.0, 1.0, 1.0 / 2, 1.0 / 3, 1.0 / 4, 1.0 / 5});
  const Value direct = -log(1 - u);
  return -log(select(u < 1.0 / 16, series, direct));
}

Value Generator::normal(int lanes) const {
  // Box and Muller's method. The sine of half a turn has the distribution of that of a whole turn.
  const Value radius = sqrt(abs(exponential(lanes) * 2));
  const Value angle = (uniform(lanes) - 0.5) * std::numbers::pi;
  std::vector<double> taylor{1};
  for (int power = 3; power <= 11; power += 2) taylor.push_back(-taylor.back() / (power * (power - 1)));
  return polynomial(angle * angle, taylor) * angle * radius;
}

}  // namespace nnp::kernel
