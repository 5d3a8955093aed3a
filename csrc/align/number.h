/* The arithmetic that the recurrence is written in.
 *
 * Each file in instances/ defines BASE, the scalar type (i16, i32, f32 or f64), and some of these
 * flags. It then includes best.h or sums.h, which sets MAXIMUM.
 *
 *   MAXIMUM     `plus` is max and `times` is +, on whole multiples of one unit. That is exact, so
 *               ties fall the same way at every vector width. Otherwise they are + and ·, on odds.
 *   SINGLE      BASE has 32 bits.
 *   WIDE        Each number has its own exponent, so that none overflows.
 *   TANGENT     Each number carries its derivative along a direction.
 *   EMBEDDINGS  The form of the scores, as align.h describes them; a lookup by default.
 *   DENSE
 */
#ifndef PM_ALIGN_NUMBER_H
#define PM_ALIGN_NUMBER_H

#include <math.h>

#include "align.h"
#include "vector.h"

#ifndef SINGLE
#define SINGLE 0
#endif
#ifndef WIDE
#define WIDE 0
#endif
#ifndef TANGENT
#define TANGENT 0
#endif
#ifndef EMBEDDINGS
#define EMBEDDINGS 0
#endif
#ifndef DENSE
#define DENSE 0
#endif

#define OF_BASE(name) PM_PASTE(name, BASE)
#define LANES PM_LANES(BASE)

typedef BASE real;
typedef PM_VECTOR(BASE) vreal;
typedef OF_BASE(mask) vmask;

enum { PARTS = 1 + TANGENT + WIDE, VALUE = 0, DERIVATIVE = TANGENT, EXPONENT = PARTS - 1 };
typedef struct { real part[PARTS]; } scalar;
typedef struct { vreal part[PARTS]; } num; /* a number in each lane */

enum { CLASSES = 1 + EMBEDDINGS };
enum {
    TYPE = MAXIMUM ? (sizeof(real) == 2 ? PM_MAX_I16 : SINGLE ? PM_MAX_I32 : PM_MAX_F64)
                   : (WIDE ? PM_SUM_WIDE : SINGLE ? PM_SUM_F32 : PM_SUM_F64)
};

#define EACH_CLASS(q) _Pragma("GCC unroll 2") for (int q = 0; q < CLASSES; q++)
#define EACH_PART(p) _Pragma("GCC unroll 3") for (int p = 0; p < PARTS; p++)

PM_INLINE num broadcast(scalar s) {
    num x;
    EACH_PART(p) x.part[p] = OF_BASE(splat)(s.part[p]);
    return x;
}

PM_INLINE scalar get(const num *x, int lane) {
    scalar s;
    EACH_PART(p) s.part[p] = ((const real *)&x->part[p])[lane];
    return s;
}

PM_INLINE void put(num *x, int lane, scalar s) {
    EACH_PART(p) ((real *)&x->part[p])[lane] = s.part[p];
}

PM_INLINE num one(void) { return broadcast((scalar){{MAXIMUM ? 0 : 1}}); }

#if MAXIMUM

/* Minus infinity is two thirds of the way down the type; kernels.c keeps sums from reaching it,
 * and it from wrapping round. */
PM_INLINE num zero(void) {
    double bottom = sizeof(real) == 2 ? -21845 : sizeof(real) == 4 ? -1431655765 : -1e300;
    return broadcast((scalar){{(real)bottom}});
}
PM_INLINE num plus(num a, num b) { return (num){{OF_BASE(max)(a.part[0], b.part[0])}}; }
PM_INLINE num times(num a, num b) { return (num){{a.part[0] + b.part[0]}}; }
PM_INLINE num times_plus(num a, num b, num c) { return plus(times(a, b), c); }

#else

PM_INLINE num multiplied(num a, num b) {
    num c;
    c.part[DERIVATIVE] = a.part[VALUE] * b.part[DERIVATIVE] + a.part[DERIVATIVE] * b.part[VALUE];
    c.part[VALUE] = a.part[VALUE] * b.part[VALUE];
    if (WIDE) c.part[EXPONENT] = a.part[EXPONENT] + b.part[EXPONENT];
    return c;
}

/* Multiply by a plain factor. */
PM_INLINE num scaled(num x, vreal factor) {
    for (int p = 0; p <= DERIVATIVE; p++) x.part[p] *= factor;
    return x;
}

PM_INLINE num inverse(num x) {
    vreal reciprocal = 1 / x.part[VALUE];
    x.part[DERIVATIVE] = -(x.part[DERIVATIVE] * reciprocal) * reciprocal;
    x.part[VALUE] = reciprocal;
    if (WIDE) x.part[EXPONENT] = -x.part[EXPONENT];
    return x;
}

#if WIDE

PM_INLINE num zero(void) {
    num x = one();
    x.part[EXPONENT] = splat_f64(-1e200);
    return x;
}

/* Move the binary exponent of the value into the number's own. */
PM_INLINE num normalised(num x) {
    vu64 biased = (vu64)x.part[VALUE] >> 52;
    x.part[EXPONENT] += (vf64)(biased | (vu64)splat_f64(0x1p52)) - (0x1p52 + 1023);
    return scaled(x, (vf64)((2046 - biased) << 52));
}

PM_INLINE num plus(num a, num b) {
    vreal top = max_f64(a.part[EXPONENT], b.part[EXPONENT]);
    a = scaled(a, exp2_whole_f64(a.part[EXPONENT] - top));
    b = scaled(b, exp2_whole_f64(b.part[EXPONENT] - top));
    for (int p = 0; p <= DERIVATIVE; p++) a.part[p] += b.part[p];
    a.part[EXPONENT] = top;
    return a;
}
PM_INLINE num times(num a, num b) { return normalised(multiplied(a, b)); }
PM_INLINE num times_plus(num a, num b, num c) { return normalised(plus(multiplied(a, b), c)); }

/* A probability as a plain number; with a tangent, its derivative. */
PM_INLINE vreal plain(num x) {
    return x.part[DERIVATIVE] * exp2_whole_f64(min_f64(x.part[EXPONENT], splat_f64(1000)));
}

#else

PM_INLINE num zero(void) { return broadcast((scalar){{0}}); }
PM_INLINE num plus(num a, num b) {
    EACH_PART(p) a.part[p] += b.part[p];
    return a;
}
PM_INLINE num times(num a, num b) { return multiplied(a, b); }
PM_INLINE num times_plus(num a, num b, num c) {
    if (TANGENT) c.part[DERIVATIVE] = OF_BASE(fma)(a.part[VALUE], b.part[DERIVATIVE], c.part[DERIVATIVE]);
    EACH_PART(p) c.part[p] = OF_BASE(fma)(a.part[p], b.part[VALUE], c.part[p]);
    return c;
}
PM_INLINE vreal plain(num x) { return x.part[DERIVATIVE]; }

#endif
#endif

/* Odds without an exponent of their own share one per row. */
#define SCALED (!MAXIMUM && !WIDE)

/* Move the lanes of x by a constant distance, up or down, with zeros entering. */
#define SHIFT(x, down, distance)                                                                 \
    EACH_PART(p)                                                                                 \
    (x).part[p] = (down) ? PM_DOWN(BASE, (x).part[p], zero().part[p], distance)                  \
                         : PM_UP(BASE, (x).part[p], zero().part[p], distance)

/* The sum over the lanes, in every lane. */
PM_INLINE num folded(num x) {
#define HOP(distance)                                                                            \
    do {                                                                                         \
        num far;                                                                                 \
        EACH_PART(p) far.part[p] = PM_DOWN(BASE, x.part[p], x.part[p], distance);                \
        x = plus(x, far);                                                                        \
    } while (0)
    PM_DOUBLING(LANES, HOP);
#undef HOP
    return broadcast(get(&x, 0));
}

#if SINGLE
typedef f32 score;
typedef vf32 vscore;
#else
typedef f64 score;
typedef vf64 vscore;
#endif

/* What to multiply a score by before `from_score`. */
PM_INLINE score score_scale(const pm_scoring *scoring) {
    return (score)(!SINGLE ? 1 : MAXIMUM ? 1 / scoring->unit : 1.4426950408889634);
}

#if EMBEDDINGS || DENSE
/* The number that stands for a score, with no derivative. */
PM_INLINE num from_score(vscore s) {
    num x = broadcast((scalar){{0}});
#if MAXIMUM && SINGLE
    x.part[VALUE] = round_f32(s);
#elif MAXIMUM
    x.part[VALUE] = s;
#elif WIDE
    const vi64 forbidden = s < -1e100;
    x.part[VALUE] = exp_split_f64(select_f64(forbidden, splat_f64(0), s), &x.part[EXPONENT]);
    x.part[EXPONENT] = select_f64(forbidden, zero().part[EXPONENT], x.part[EXPONENT]);
#elif SINGLE
    x.part[VALUE] = rough_exp2_f32(s);
#else
    x.part[VALUE] = exp_f64(s);
#endif
    return x;
}
#endif

/* For each letter x, set out[x · stride] to the scores of x against the letter in each lane. */
PM_INLINE void expand(const scalar *table, int letters, const uint8_t *column, num *out,
                      size_t stride) {
    enum { SIZE = sizeof(scalar), MOST_CHUNKS = 8 };
    const int chunks = (letters * SIZE + 15) / 16;
    if (!PM_FAST_LOOKUP || SIZE > 4 || chunks > MOST_CHUNKS) {
        for (int x = 0; x < letters; x++)
            for (int lane = 0; lane < LANES; lane++)
                put(out + x * stride, lane, table[x * letters + column[lane]]);
        return;
    }
    /* Look up the bytes of each score in 16-byte chunks of the table's row. */
    vmask bytes;
    for (int lane = 0; lane < LANES; lane++) bytes[lane] = column[lane];
    if (SIZE == 2) bytes = bytes * 0x0202 + 0x0100;
    else bytes = (vmask)((vu32)bytes * 0x04040404 + 0x03020100);
    vu8 index[MOST_CHUNKS];
    for (int chunk = 0; chunk < chunks; chunk++) {
        vu8 within = (vu8)bytes - (u8)(16 * chunk);
        index[chunk] = within | (vu8)(within > 15);
    }
    for (int x = 0; x < letters; x++) {
        vu8 found = {0};
        for (int chunk = 0; chunk < MOST_CHUNKS && chunk < chunks; chunk++)
            found |= lookup_u8((const u8 *)(table + x * letters) + 16 * chunk, index[chunk]);
        out[x * stride].part[0] = (vreal)found;
    }
}

#endif
