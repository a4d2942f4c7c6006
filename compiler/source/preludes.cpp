#include "compiler/source/preludes.h"

#include <stdexcept>

namespace nnp::source {
namespace {

constexpr const char* c99 = R"(#include <float.h>
#include <stddef.h>
#include <stdint.h>

/* Each operation must round once, to its own type. */
#if defined(__FAST_MATH__) || (FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16) || DBL_MANT_DIG != 53
#error "this needs IEEE floats and doubles: leave out -ffast-math, and on 32-bit x86 give -msse2 -mfpmath=sse"
#endif
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "this needs a little-endian target"
#endif
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#else
#pragma STDC FP_CONTRACT OFF
#endif

typedef int8_t i8;
typedef uint8_t u8;
typedef int16_t i16;
typedef uint16_t u16;
typedef int32_t i32;
typedef uint32_t u32;
typedef int64_t i64;
typedef uint64_t u64;
typedef float f32;
typedef double f64;

#define EACH(lanes) for (int l = 0; l < (lanes); ++l)
#define WIDE(digits) UINT64_C(digits)
#define PRODUCT_f32(a, b) ((a) * (b))
#define PRODUCT_f64(a, b) ((a) * (b))
#define FULL_PRODUCT(a, b) ((u64)(a) * (b))
#define QUOTIENT_f32(a, b) ((a) / (b))
#define QUOTIENT_f64(a, b) ((a) / (b))
#define FUSED_f32(a, b, c) ((a) * (b) + (c))
#define FUSED_f64(a, b, c) ((a) * (b) + (c))
#define FROM_BITS_f32 float_from
#define FROM_BITS_f64 double_from
#define TRAILING_ZEROS(bits) ones_in(~(u64)(bits) & ((u64)(bits) - 1))
#define ROOT_f32(a) ((f32)square_root(a))
#define ROOT_f64(a) square_root(a)

#ifdef __GNUC__
#define MAYBE_UNUSED __attribute__((unused))
#else
#define MAYBE_UNUSED
#endif
#ifdef __cplusplus
#define RESTRICT __restrict
#else
#define RESTRICT restrict
#endif

MAYBE_UNUSED static f32 float_from(u32 bits) {
  union { u32 bits; f32 number; } both = {bits};
  return both.number;
}

MAYBE_UNUSED static f64 double_from(u64 bits) {
  union { u64 bits; f64 number; } both = {bits};
  return both.number;
}

MAYBE_UNUSED static int ones_in(u64 bits) {
  bits -= bits >> 1 & WIDE(0x5555555555555555);
  bits = (bits & WIDE(0x3333333333333333)) + (bits >> 2 & WIDE(0x3333333333333333));
  return (int)(((bits + (bits >> 4)) & WIDE(0x0f0f0f0f0f0f0f0f)) * WIDE(0x0101010101010101) >> 56);
}

/* Bit by bit, as freestanding C has no sqrt. It rounds to the nearest. */
MAYBE_UNUSED static f64 square_root(f64 a) {
  if (!(a > 0 && a <= DBL_MAX)) return a < 0 ? FROM_BITS_f64(WIDE(0x7ff8000000000000)) : a;
  const u64 leading = WIDE(1) << 52;
  union { f64 number; u64 bits; } given = {a < DBL_MIN ? a * 0x1p108 : a};
  const u64 exponent = (given.bits >> 52) + 1023;
  u64 rest = ((given.bits & (leading - 1)) | leading) << (1 + (exponent & 1));
  u64 root = 0;
  for (u64 bit = leading << 1; bit != 0; bit >>= 1, rest <<= 1) {
    if (2 * root + bit > rest) continue;
    rest -= 2 * root + bit;
    root += bit;
  }
  given.bits = (((exponent >> 1) - 1) << 52) + ((root + 1) >> 1);
  return a < DBL_MIN ? given.number * 0x1p-54 : given.number;
}
)";

// Division and square roots of f32 also need the option -cl-fp32-correctly-rounded-divide-sqrt.
constexpr const char* opencl = R"(#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

typedef char i8;
typedef uchar u8;
typedef short i16;
typedef ushort u16;
typedef int i32;
typedef uint u32;
typedef long i64;
typedef ulong u64;
typedef float f32;
typedef double f64;

#define EACH(lanes) _Pragma("unroll") for (int l = 0; l < (lanes); ++l)
#define WIDE(digits) digits##UL
#define PRODUCT_f32(a, b) ((a) * (b))
#define PRODUCT_f64(a, b) ((a) * (b))
#define FULL_PRODUCT(a, b) ((u64)(a) * (b))
#define QUOTIENT_f32(a, b) ((a) / (b))
#define QUOTIENT_f64(a, b) ((a) / (b))
#define FUSED_f32 fma
#define FUSED_f64 fma
#define FROM_BITS_f32 as_float
#define FROM_BITS_f64 as_double
#define TRAILING_ZEROS(bits) (int)popcount(~(u64)(bits) & ((u64)(bits) - 1))
#define ROOT_f32 sqrt
#define ROOT_f64 sqrt

#define KERNEL(threads) __kernel void
#define GLOBAL __global
#define LOCAL __local __attribute__((aligned(16)))
#define RESTRICT restrict
#define RUN_AT(pointer, bytes) (pointer)
#define THREAD (i32)get_local_id(0)
#define THREADS (i32)get_local_size(0)
#define TEAM (i64)get_group_id(0)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
)";

// The intrinsics are never fused or approximated, whatever the compiler's options.
constexpr const char* cuda = R"(typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#define EACH(lanes) _Pragma("unroll") for (int l = 0; l < (lanes); ++l)
#define WIDE(digits) digits##ULL
#define PRODUCT_f32 __fmul_rn
#define PRODUCT_f64 __dmul_rn
#define FULL_PRODUCT(a, b) ((u64)__umulhi(a, b) << 32 | (a) * (b))
#define QUOTIENT_f32 __fdiv_rn
#define QUOTIENT_f64 __ddiv_rn
#define FUSED_f32 __fmaf_rn
#define FUSED_f64 __fma_rn
#define FROM_BITS_f32(bits) __uint_as_float(bits)
#define FROM_BITS_f64(bits) __longlong_as_double((i64)(bits))
#define TRAILING_ZEROS(bits) (__ffsll((i64)(bits)) - 1)
#define ROOT_f32 __fsqrt_rn
#define ROOT_f64 __dsqrt_rn

#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define GLOBAL
#define LOCAL __shared__ __align__(16)
#define RESTRICT __restrict__
#define RUN_AT(pointer, bytes) run_at<bytes>(pointer).at
#define THREAD (i32)threadIdx.x
#define THREADS (i32)blockDim.x
#define TEAM (i64)blockIdx.x
#define BARRIER __syncthreads()

// Copied whole, so that one wide load fetches it.
template <typename T, int bytes>
struct __align__(bytes < 16 ? bytes : 16) Run {
  T at[bytes / sizeof(T)];
};
template <int bytes, typename T>
__device__ Run<T, bytes> run_at(const T* first) { return *(const Run<T, bytes>*)first; }
)";

}  // namespace

std::string prelude(Dialect dialect) {
  switch (dialect) {
    case Dialect::c99:
      return c99;
    case Dialect::opencl:
      return opencl;
    case Dialect::cuda:
      return cuda;
  }
  throw std::logic_error("no such dialect");
}

}  // namespace nnp::source
