// Just enough of CUDA to run a .cu file of nnp's on the CPU, in groups of one thread.
#pragma once

#include <cmath>
#include <cstdlib>
#include <cstring>

#define __device__
#define __global__
#define __launch_bounds__(threads)
#define __shared__
#define __align__(bytes) __attribute__((aligned(bytes)))

struct Index {
  unsigned x;
};
static Index threadIdx{0}, blockDim{1}, blockIdx{0};
inline void __syncthreads() {}

inline float __fmul_rn(float a, float b) { return a * b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline double __ddiv_rn(double a, double b) { return a / b; }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ULL * a * b >> 32; }
#define __fmaf_rn std::fma
#define __fma_rn std::fma
#define __fsqrt_rn std::sqrt
#define __dsqrt_rn std::sqrt
#define __uint_as_float(bits) __builtin_bit_cast(float, bits)
#define __longlong_as_double(bits) __builtin_bit_cast(double, bits)
#define __ffsll __builtin_ffsll

enum cudaError_t { cudaSuccess, cudaErrorMemoryAllocation };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };

inline cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (std::getenv("NO_DEVICE_MEMORY") != nullptr) return cudaErrorMemoryAllocation;
  *memory = std::memset(std::malloc(bytes), 0xa5, bytes);
  return cudaSuccess;
}
inline cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) {
  return std::memcpy(to, from, bytes), cudaSuccess;
}
inline cudaError_t cudaMemset(void* to, int value, size_t bytes) { return std::memset(to, value, bytes), cudaSuccess; }
inline cudaError_t cudaFree(void* memory) { return std::free(memory), cudaSuccess; }
inline cudaError_t cudaGetLastError() { return cudaSuccess; }

// In place of kernel<<<groups, threads>>>(instances, ...).
template <typename Kernel, typename... Arguments>
void launch(Kernel kernel, long long instances, Arguments... arguments) {
  for (blockIdx.x = 0; blockIdx.x < instances; ++blockIdx.x) kernel(instances, arguments...);
}
