/* The arithmetic that the recurrence is written in.
 *
 * Each instance's .c file defines these, and then includes best.h or sums.h:
 *
 *   TYPE     its entry in pm_scoring.table
 *   BASE     the scalar type: i16, i32, f32 or f64
 *   MAXIMUM  1: `plus` is max and `times` is +, on whole multiples of one unit. That is exact,
 *               so ties fall the same way at every vector width.
 *            0: they are + and ·, on odds.
 *   WIDE     1: each number has its own exponent, so that none overflows.
 *   TRAITS   1: the instance for models with traits, and so with two gap pieces.
 *   TANGENT  1: each number carries its derivative along the slopes of the parts.
 */
#include <math.h>

#include "align.h"
#include "vector.h"

#define OF_BASE(name) PM_PASTE(name, BASE)
#define LANES PM_LANES(BASE)

typedef BASE real;
typedef PM_VECTOR(BASE) vreal;
typedef OF_BASE(mask) vmask;

enum { PARTS = 1 + TANGENT + WIDE, VALUE = 0, SLOPE = TANGENT, EXPONENT = PARTS - 1 };
typedef struct { real part[PARTS]; } scalar;
typedef struct { vreal part[PARTS]; } num; /* a number in each lane */

enum { PIECES = 1 + TRAITS };

#define EACH_PIECE(q) for (int q = 0; q < PIECES; q++)
#define EACH_PART(p) for (int p = 0; p < PARTS; p++)

PM_INLINE num spread(scalar s) {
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

PM_INLINE num one(void) { return spread((scalar){{MAXIMUM ? 0 : 1}}); }

#if MAXIMUM

/* Minus infinity is two thirds of the way down the type; kernels.c keeps sums from reaching it,
 * and it from wrapping round. */
PM_INLINE num zero(void) {
    double bottom = sizeof(real) == 2 ? -21845 : sizeof(real) == 4 ? -1431655765 : -1e300;
    return spread((scalar){{(real)bottom}});
}
PM_INLINE num plus(num a, num b) { return (num){{OF_BASE(max)(a.part[0], b.part[0])}}; }
PM_INLINE num times(num a, num b) { return (num){{a.part[0] + b.part[0]}}; }
PM_INLINE num times_plus(num a, num b, num c) { return plus(times(a, b), c); }

#else

PM_INLINE num multiplied(num a, num b) {
    num c;
    c.part[SLOPE] = a.part[VALUE] * b.part[SLOPE] + a.part[SLOPE] * b.part[VALUE];
    c.part[VALUE] = a.part[VALUE] * b.part[VALUE];
    if (WIDE) c.part[EXPONENT] = a.part[EXPONENT] + b.part[EXPONENT];
    return c;
}

/* Multiply by a plain factor. */
PM_INLINE num scaled(num x, vreal factor) {
    for (int p = 0; p <= SLOPE; p++) x.part[p] *= factor;
    return x;
}

PM_INLINE num inverse(num x) {
    vreal reciprocal = 1 / x.part[VALUE];
    x.part[SLOPE] = -(x.part[SLOPE] * reciprocal) * reciprocal;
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
    for (int p = 0; p <= SLOPE; p++) a.part[p] += b.part[p];
    a.part[EXPONENT] = top;
    return a;
}
PM_INLINE num times(num a, num b) { return normalised(multiplied(a, b)); }
PM_INLINE num times_plus(num a, num b, num c) { return normalised(plus(multiplied(a, b), c)); }

/* A probability as a plain number; with a tangent, its derivative. */
PM_INLINE vreal plain(num x) {
    return x.part[SLOPE] * exp2_whole_f64(min_f64(x.part[EXPONENT], splat_f64(1000)));
}

#else

PM_INLINE num zero(void) { return spread((scalar){{0}}); }
PM_INLINE num plus(num a, num b) {
    EACH_PART(p) a.part[p] += b.part[p];
    return a;
}
PM_INLINE num times(num a, num b) { return multiplied(a, b); }
PM_INLINE num times_plus(num a, num b, num c) {
    if (TANGENT) c.part[SLOPE] = OF_BASE(fma)(a.part[VALUE], b.part[SLOPE], c.part[SLOPE]);
    EACH_PART(p) c.part[p] = OF_BASE(fma)(a.part[p], b.part[VALUE], c.part[p]);
    return c;
}
PM_INLINE vreal plain(num x) { return x.part[SLOPE]; }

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
    return spread(get(&x, 0));
}

#if TRAITS
/* The number that stands for a score, with no slope. */
PM_INLINE num from_score(vreal score) {
    num x = spread((scalar){{0}});
#if MAXIMUM
    x.part[VALUE] = score;
#elif WIDE
    x.part[VALUE] = exp_split_f64(score, &x.part[EXPONENT]);
#else
    x.part[VALUE] = OF_BASE(exp)(score);
#endif
    return x;
}
#endif

/* For each letter x, set out[x · stride] to the scores of x against the letter in each lane. */
PM_INLINE void expand(const scalar *table, int letters, const uint8_t *column, num *out,
                      size_t stride) {
    enum { SIZE = sizeof(scalar), MOST_PIECES = 8 };
    const int pieces = (letters * SIZE + 15) / 16;
    if (!PM_FAST_LOOKUP || SIZE > 4 || pieces > MOST_PIECES) {
        for (int x = 0; x < letters; x++)
            for (int lane = 0; lane < LANES; lane++)
                put(out + x * stride, lane, table[x * letters + column[lane]]);
        return;
    }
    /* Look up the bytes of each score in 16-byte pieces of the table's row. */
    vmask bytes;
    for (int lane = 0; lane < LANES; lane++) bytes[lane] = column[lane];
    if (SIZE == 2) bytes = bytes * 0x0202 + 0x0100;
    else bytes = (vmask)((vu32)bytes * 0x04040404 + 0x03020100);
    vu8 index[MOST_PIECES];
    for (int piece = 0; piece < pieces; piece++) {
        vu8 within = (vu8)bytes - (u8)(16 * piece);
        index[piece] = within | (vu8)(within > 15);
    }
    for (int x = 0; x < letters; x++) {
        vu8 found = {0};
        for (int piece = 0; piece < MOST_PIECES && piece < pieces; piece++)
            found |= lookup_u8((const u8 *)(table + x * letters) + 16 * piece, index[piece]);
        out[x * stride].part[0] = (vreal)found;
    }
}
