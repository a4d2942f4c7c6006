#pragma once

#include <cstddef>
#include <type_traits>

// Loops that are compiled for each width of vector. They fix the order of their sums, so the width changes no bit.
namespace nnp {

// How many doubles the vectors in use hold: 8, 4 or 2. Tests lower it.
extern std::size_t vector_lanes;

template <std::size_t count>
using LaneCount = std::integral_constant<std::size_t, count>;

#ifdef __x86_64__
template <typename Work>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl"), gnu::flatten]] auto in_avx512(Work work) {
  return work(LaneCount<8>{});
}

template <typename Work>
[[gnu::target("avx2,fma"), gnu::flatten]] auto in_avx2(Work work) {
  return work(LaneCount<4>{});
}
#endif

// Gives work(the count of lanes). It should capture by value, and any long function that it calls be always inlined.
template <typename Work>
auto in_vectors(Work work) {
#ifdef __x86_64__
  if (vector_lanes == 8) return in_avx512(work);
  if (vector_lanes == 4) return in_avx2(work);
#endif
  return work(LaneCount<2>{});
}

// out[i] = element(i)
template <typename T, typename Element>
void tabulate_in_vectors(T* out, std::size_t count, Element element) {
  in_vectors([=](auto) {
    for (std::size_t i = 0; i < count; ++i) out[i] = element(i);
  });
}

}  // namespace nnp
