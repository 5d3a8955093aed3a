/* The vector types of the kernels, PM_VECTOR_BYTES wide. All intrinsics live here.
 *
 * The types are GCC and Clang vector extensions: + - * / & | << >> and comparisons work lane by
 * lane, and v[i] is a lane. For each of i16, i32, i64, f32 and f64 there are a scalar type of
 * that name, a vector type such as vf32 with LANES_f32 lanes, and:
 *
 *     splat_T(x)  load_T(p)  store_T(p, v)      unaligned; dereference a vT * when aligned
 *     select_T(mask, yes, no)  max_T(a, b)  min_T(a, b)
 *     sum_T(v)  top_T(v)                        over the lanes, in a fixed order
 *     PM_UP(T, v, fill, n)  PM_DOWN(T, ...)     move by a constant number of lanes
 */
#ifndef PM_VECTOR_H
#define PM_VECTOR_H

#include <stdint.h>
#include <string.h>

#include "dispatch.h"

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#ifdef __SANITIZE_ADDRESS__ /* each copy would be instrumented, which doubles the time to build */
#define PM_INLINE static inline __attribute__((unused))
#else
#define PM_INLINE static inline __attribute__((always_inline, unused))
#endif

#if PM_VECTOR_BYTES == 64
#define LANES_i16 32
#define LANES_i32 16
#define LANES_i64 8
#elif PM_VECTOR_BYTES == 32
#define LANES_i16 16
#define LANES_i32 8
#define LANES_i64 4
#else
#define LANES_i16 8
#define LANES_i32 4
#define LANES_i64 2
#endif
#define LANES_f32 LANES_i32
#define LANES_f64 LANES_i64
#define PM_LANES_(T) LANES_##T
#define PM_LANES(T) PM_LANES_(T)
#define PM_VECTOR_(T) v##T
#define PM_VECTOR(T) PM_VECTOR_(T)

#if PM_VECTOR_BYTES == 64 && defined(__AVX512BW__)
#define PM_X86(name) _mm512_##name
#define PM_X86_TYPE(suffix) __m512##suffix
#elif PM_VECTOR_BYTES == 32 && defined(__AVX2__)
#define PM_X86(name) _mm256_##name
#define PM_X86_TYPE(suffix) __m256##suffix
#elif PM_VECTOR_BYTES == 16 && defined(__SSE2__)
#define PM_X86(name) _mm_##name
#define PM_X86_TYPE(suffix) __m128##suffix
#endif

#define PM_TYPES(T, scalar)                                                                      \
    typedef scalar T;                                                                            \
    typedef scalar v##T __attribute__((vector_size(PM_VECTOR_BYTES), may_alias));
PM_TYPES(u8, uint8_t)
PM_TYPES(i16, int16_t)
PM_TYPES(i32, int32_t)
PM_TYPES(u32, uint32_t)
PM_TYPES(i64, int64_t)
PM_TYPES(u64, uint64_t)
PM_TYPES(f32, float)
PM_TYPES(f64, double)

/* What a comparison of two vectors of a type gives. */
typedef vi16 mask_i16;
typedef vi32 mask_i32, mask_f32;
typedef vi64 mask_i64, mask_f64;

/* ---- Moving lanes ---- */

#define PM_FROM_2(n) (n), (n) + 1
#define PM_FROM_4(n) PM_FROM_2(n), PM_FROM_2((n) + 2)
#define PM_FROM_8(n) PM_FROM_4(n), PM_FROM_4((n) + 4)
#define PM_FROM_16(n) PM_FROM_8(n), PM_FROM_8((n) + 8)
#define PM_FROM_32(n) PM_FROM_16(n), PM_FROM_16((n) + 16)
/* The list n, n + 1, ..., with an entry per lane. */
#define PM_FROM(T, n) PM_PASTE(PM_FROM, PM_LANES(T))(n)

/* The lanes n, n + 1, ... of `low` followed by `high`. */
#ifdef __clang__
#define PM_WINDOW(T, low, high, n) __builtin_shufflevector(low, high, PM_FROM(T, n))
#elif defined(PM_X86) && PM_VECTOR_BYTES == 16 /* GCC would move the lanes one by one */
#define PM_WINDOW(T, low, high, n)                                                               \
    (PM_VECTOR(T))(_mm_srli_si128((__m128i)(low), (n) * sizeof(T)) |                            \
                    _mm_slli_si128((__m128i)(high), 16 - (n) * sizeof(T)))
#else
#define PM_WINDOW(T, low, high, n) __builtin_shuffle(low, high, (PM_PASTE(mask, T)){PM_FROM(T, n)})
#endif

/* Lane i moves to i + n (up) or i - n (down), and lanes of `fill` enter. The modulus lets dead
 * branches name a distance that only wider vectors have. */
#define PM_UP(T, v, fill, n) PM_WINDOW(T, fill, v, PM_LANES(T) - (n) % PM_LANES(T))
#define PM_DOWN(T, v, fill, n) PM_WINDOW(T, v, fill, (n) % PM_LANES(T))

/* Run step(n) for n = 1, 2, 4, ... below the number of lanes. */
#define PM_DOUBLING(lanes, step)                                                                 \
    do {                                                                                         \
        step(1);                                                                                 \
        if ((lanes) > 2) step(2);                                                                \
        if ((lanes) > 4) step(4);                                                                \
        if ((lanes) > 8) step(8);                                                                \
        if ((lanes) > 16) step(16);                                                              \
    } while (0)

/* ---- Lane by lane ---- */

#define PM_BASICS(T)                                                                             \
    PM_INLINE v##T splat_##T(T x) { return x - (v##T){0}; }                                      \
    PM_INLINE v##T load_##T(const T *from) {                                                     \
        v##T v;                                                                                  \
        memcpy(&v, from, sizeof v);                                                              \
        return v;                                                                                \
    }                                                                                            \
    PM_INLINE void store_##T(T *to, v##T v) { memcpy(to, &v, sizeof v); }                        \
    PM_INLINE v##T select_##T(mask_##T mask, v##T yes, v##T no) {                                \
        return (v##T)((mask & (mask_##T)yes) | (~mask & (mask_##T)no));                          \
    }
PM_BASICS(i16)
PM_BASICS(i32)
PM_BASICS(i64)
PM_BASICS(f32)
PM_BASICS(f64)

#define PM_ORDER_PLAIN(T)                                                                        \
    PM_INLINE v##T max_##T(v##T a, v##T b) { return select_##T((mask_##T)(a > b), a, b); }       \
    PM_INLINE v##T min_##T(v##T a, v##T b) { return select_##T((mask_##T)(a < b), a, b); }
#define PM_ORDER_NATIVE(T, type, larger, smaller)                                                \
    PM_INLINE v##T max_##T(v##T a, v##T b) { return (v##T)larger((type)a, (type)b); }            \
    PM_INLINE v##T min_##T(v##T a, v##T b) { return (v##T)smaller((type)a, (type)b); }

#if defined(PM_X86)
PM_ORDER_NATIVE(i16, PM_X86_TYPE(i), PM_X86(max_epi16), PM_X86(min_epi16))
PM_ORDER_NATIVE(f32, PM_X86_TYPE(), PM_X86(max_ps), PM_X86(min_ps))
PM_ORDER_NATIVE(f64, PM_X86_TYPE(d), PM_X86(max_pd), PM_X86(min_pd))
#ifdef __SSE4_1__
PM_ORDER_NATIVE(i32, PM_X86_TYPE(i), PM_X86(max_epi32), PM_X86(min_epi32))
#else
PM_ORDER_PLAIN(i32)
#endif
#elif defined(__aarch64__)
PM_ORDER_NATIVE(i16, int16x8_t, vmaxq_s16, vminq_s16)
PM_ORDER_NATIVE(i32, int32x4_t, vmaxq_s32, vminq_s32)
/* These give `b` where `a` is NaN, as x86 does, so that a clamp yields its bound. */
PM_ORDER_NATIVE(f32, float32x4_t, vmaxnmq_f32, vminnmq_f32)
PM_ORDER_NATIVE(f64, float64x2_t, vmaxnmq_f64, vminnmq_f64)
#else
PM_ORDER_PLAIN(i16)
PM_ORDER_PLAIN(i32)
PM_ORDER_PLAIN(f32)
PM_ORDER_PLAIN(f64)
#endif
PM_ORDER_PLAIN(i64)

/* a·b + c with this very product fused, which keeps a chain through `a` short. */
#if defined(PM_X86) && defined(__FMA__)
PM_INLINE vf32 fma_f32(vf32 a, vf32 b, vf32 c) { return PM_X86(fmadd_ps)(a, b, c); }
PM_INLINE vf64 fma_f64(vf64 a, vf64 b, vf64 c) { return PM_X86(fmadd_pd)(a, b, c); }
#elif defined(__aarch64__)
PM_INLINE vf32 fma_f32(vf32 a, vf32 b, vf32 c) {
    return (vf32)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
}
PM_INLINE vf64 fma_f64(vf64 a, vf64 b, vf64 c) {
    return (vf64)vfmaq_f64((float64x2_t)c, (float64x2_t)a, (float64x2_t)b);
}
#else
PM_INLINE vf32 fma_f32(vf32 a, vf32 b, vf32 c) { return a * b + c; }
PM_INLINE vf64 fma_f64(vf64 a, vf64 b, vf64 c) { return a * b + c; }
#endif

/* table[index] for each byte below 16, and 0 for a byte of 128 or more. PM_FAST_LOOKUP says
 * whether that is one instruction. */
#if defined(PM_X86) && PM_VECTOR_BYTES >= 32
#define PM_FAST_LOOKUP 1
PM_INLINE vu8 lookup_u8(const u8 *table, vu8 index) {
    __m128i entries = _mm_loadu_si128((const __m128i *)table);
#if PM_VECTOR_BYTES == 64
    return (vu8)_mm512_shuffle_epi8(_mm512_broadcast_i32x4(entries), (__m512i)index);
#else
    return (vu8)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries), (__m256i)index);
#endif
}
#elif defined(__aarch64__)
#define PM_FAST_LOOKUP 1
PM_INLINE vu8 lookup_u8(const u8 *table, vu8 index) {
    return (vu8)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)index);
}
#else
#define PM_FAST_LOOKUP 0
PM_INLINE vu8 lookup_u8(const u8 *table, vu8 index) {
    for (int i = 0; i < PM_VECTOR_BYTES; i++) index[i] = index[i] < 16 ? table[index[i]] : 0;
    return index;
}
#endif

/* 2 to the power of each lane; 0 below the normal range. Powers above it are not allowed. */
PM_INLINE vf32 exp2_i32(vi32 power) { return (vf32)(max_i32(power + 127, splat_i32(0)) << 23); }

/* The same for lanes that hold whole numbers. Adding 2^52 moves one into the low bits. */
PM_INLINE vf64 exp2_whole_f64(vf64 power) {
    return (vf64)(((vi64)(max_f64(power, splat_f64(-1023)) + (0x1p52 + 1023)) & 2047) << 52);
}

/* e^x within 2e-7 of its value, for x up to 88; 0 below -87.7. */
PM_INLINE vf32 exp_f32(vf32 x) {
    x = max_f32(x, splat_f32(-100.f));
    vf32 shifted = x * 1.44269504f + 0x1.8p23f, whole = shifted - 0x1.8p23f;
    vf32 r = x - whole * 0.693359375f + whole * 2.12194440e-4f;
    vf32 series = r * (1.f / 720) + 1.f / 120;
    series = ((((series * r + 1.f / 24) * r + 1.f / 6) * r + 0.5f) * r + 1.f) * r + 1.f;
    return series * exp2_i32((vi32)shifted - (vi32)splat_f32(0x1.8p23f));
}

/* 2^x within 3e-6 of its value, for x within ±125. */
PM_INLINE vf32 rough_exp2_f32(vf32 x) {
    const vf32 shifted = x + 0x1.8p23f, r = x - (shifted - 0x1.8p23f);
    const vf32 series = (((r * 9.5828531e-3f + 5.5906427e-2f) * r + 0.24024099f) * r + 0.69312419f) * r + 1.f;
    return (vf32)((vu32)series + ((vu32)shifted << 23));
}

/* The nearest whole number. */
PM_INLINE vi32 round_f32(vf32 x) {
#if defined(PM_X86)
    return (vi32)PM_X86(cvtps_epi32)(x);
#elif defined(__aarch64__)
    return (vi32)vcvtnq_s32_f32((float32x4_t)x);
#else
    vi32 whole;
    for (int i = 0; i < LANES_f32; i++) whole[i] = (i32)__builtin_rintf(x[i]);
    return whole;
#endif
}

/* e^x as a number between 0.7 and 1.5, returned, times 2 to a whole `power`. */
PM_INLINE vf64 exp_split_f64(vf64 x, vf64 *power) {
    *power = x * 1.4426950408889634 + 0x1.8p52 - 0x1.8p52;
    const vf64 r = x - *power * 0x1.62e42feep-1 - *power * 0x1.a39ef35793c76p-33, r2 = r * r;
    vf64 even = r2 * (1. / 479001600) + 1. / 3628800, odd = r2 * (1. / 39916800) + 1. / 362880;
    even = (((even * r2 + 1. / 40320) * r2 + 1. / 720) * r2 + 1. / 24) * r2 + 0.5;
    odd = ((odd * r2 + 1. / 5040) * r2 + 1. / 120) * r2 + 1. / 6;
    return (odd * r + even) * r2 + r + 1;
}

/* e^x within 2 units in the last place, for x up to 709; 0 below -708. */
PM_INLINE vf64 exp_f64(vf64 x) {
    vf64 power, mantissa = exp_split_f64(max_f64(x, splat_f64(-750)), &power);
    return mantissa * exp2_whole_f64(power);
}

/* ---- Across lanes ---- */

#define PM_FOLD(T, v, join)                                                                      \
    if (LANES_##T > 16) v = join(v, PM_DOWN(T, v, v, 16));                                       \
    if (LANES_##T > 8) v = join(v, PM_DOWN(T, v, v, 8));                                         \
    if (LANES_##T > 4) v = join(v, PM_DOWN(T, v, v, 4));                                         \
    if (LANES_##T > 2) v = join(v, PM_DOWN(T, v, v, 2));                                         \
    return join(v, PM_DOWN(T, v, v, 1))[0];
#define PM_ADD(a, b) ((a) + (b))
#define PM_REDUCTIONS(T)                                                                         \
    PM_INLINE T sum_##T(v##T v) { PM_FOLD(T, v, PM_ADD) }                                        \
    PM_INLINE T top_##T(v##T v) { PM_FOLD(T, v, max_##T) }
PM_REDUCTIONS(i16)
PM_REDUCTIONS(i32)
PM_REDUCTIONS(i64)
PM_REDUCTIONS(f32)
PM_REDUCTIONS(f64)

/* ---- Subnormal numbers ---- */

/* Treat subnormals as zero on this thread: x86 is slow on them, and Arm should underflow where x86
 * does. A kernel must hand the result to pm_restore_subnormals before it returns. */
#ifdef __SSE2__
PM_INLINE unsigned pm_flush_subnormals(void) {
    unsigned before = _mm_getcsr();
    _mm_setcsr(before | 0x8040);
    return before;
}
PM_INLINE void pm_restore_subnormals(unsigned before) { _mm_setcsr(before); }
#elif defined(__aarch64__)
PM_INLINE void pm_restore_subnormals(unsigned before) {
    __asm__ volatile("msr fpcr, %0" : : "r"((u64)before) : "memory");
}
PM_INLINE unsigned pm_flush_subnormals(void) {
    u64 before;
    __asm__ volatile("mrs %0, fpcr" : "=r"(before));
    pm_restore_subnormals((unsigned)before | 1u << 24);
    return (unsigned)before;
}
#else
PM_INLINE unsigned pm_flush_subnormals(void) { return 0; }
PM_INLINE void pm_restore_subnormals(unsigned before) { (void)before; }
#endif

#endif
