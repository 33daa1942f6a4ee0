/* Cortex-M0, M0+ and M23. No register is named, so firmware may reserve any. */
#ifndef EDGERES_CORTEX_M0_H
#define EDGERES_CORTEX_M0_H

#include "../runtime/tanh.h"

#ifdef EDGERES_SHIFT /* an immediate operand */
#define EDGERES_OWN_ACTIVATE
EDGERES_INLINE int edgeres_activate(int32_t sum, int16_t *unit, unsigned leak, int shift)
{
    /* `asrs` leaves the last bit that it shifts out in the carry, so `adcs` rounds. */
#if EDGERES_WITH_CLAMP
    const int16_t *origin = edgeres_tanh_table;
#else
    const int16_t *origin = &edgeres_tanh_table[128];
#endif
    int32_t old;
    int32_t spare;
    EDGERES_KEEP(origin);
    (void)shift;
    __asm__(".syntax unified\n"
            "asrs %2, %0, %[down]\n" /* index */
#if EDGERES_WITH_CLAMP
            "adds %2, #128\n cmp %2, #255\n bls 1f\n"
            "mvns %0, %0\n asrs %0, #31\n lsrs %2, %0, #24\n 1:" /* the nearer end */
#endif
            "lsls %2, #1\n ldrsh %1, [%[origin], %2]\n" /* below */
            "adds %2, #2\n ldrsh %2, [%[origin], %2]\n subs %2, %1\n" /* rise */
            "lsls %0, %0, %[up]\n lsrs %0, #22\n" /* fraction */
            "muls %0, %2\n asrs %0, #10\n adcs %0, %1\n" /* target */
            "movs %2, #0\n ldrsh %1, [%[unit], %2]\n subs %0, %1\n" /* less old */
            "mov %2, %[leak]\n muls %0, %2\n asrs %0, #15\n adcs %0, %1"
            : "+&l"(sum), "=&l"(old), "=&l"(spare)
            : [origin] "l"(origin), [unit] "l"(unit), "m"(*unit), [leak] "h"(leak),
              [down] "n"(EDGERES_SHIFT + 10), [up] "n"(22 - EDGERES_SHIFT)
            : "cc");
    *unit = (int16_t)sum;
    return (int)old;
}
#endif

#if !EDGERES_WITH_BYTE_WEIGHTS && EDGERES_WITH_READOUT
#define EDGERES_OWN_PRODUCTS
#ifdef __OPTIMIZE_SIZE__ /* -Os withholds most high registers, so this needs only one */
#define EDGERES_ADD_ONE \
    "subs %[at], #2\n ldrsh %[a], [%[weight], %[at]]\n ldrsh %[b], [%[feature], %[at]]\n" \
    "muls %[a], %[b]\n adds %[wrapped], %[a]\n asrs %[a], #16\n add %[coarse], %[a]\n"

EDGERES_INLINE void edgeres_add_products(uint32_t *wrapped, int32_t *coarse, const int16_t *weight,
    const int16_t *feature, const int16_t *end)
{
    int at = 2 * (int)(end - feature);
    int32_t a;
    int32_t b;
    __asm__(".syntax unified\n 1:" EDGERES_ADD_ONE EDGERES_ADD_ONE EDGERES_ADD_ONE EDGERES_ADD_ONE
            "cmp %[at], #0\n bne 1b"
            : [wrapped] "+l"(*wrapped), [coarse] "+h"(*coarse), [at] "+l"(at), [a] "=&l"(a),
              [b] "=&l"(b)
            : [weight] "l"(weight), [feature] "l"(feature) : "cc", "memory");
}
#else
#define EDGERES_ADD_TWO(weights) \
    "ldmia %[feature]!, {%[x]}\n sxth %[a], " weights "\n sxth %[b], %[x]\n muls %[a], %[b]\n" \
    "asrs " weights ", #16\n asrs %[x], #16\n muls %[x], " weights "\n adds %[a], %[x]\n" \
    "add %[wrapped], %[a]\n asrs %[a], #16\n add %[coarse], %[a]\n"

EDGERES_INLINE void edgeres_add_products(uint32_t *wrapped, int32_t *coarse, const int16_t *weight,
    const int16_t *feature, const int16_t *end)
{
    uint64_t four; /* a pair of registers, which are in the order that ldmia needs */
    int32_t x;
    int32_t a;
    int32_t b;
    __asm__(".syntax unified\n 1: ldmia %[weight]!, {%Q[four], %R[four]}\n"
            EDGERES_ADD_TWO("%Q[four]") EDGERES_ADD_TWO("%R[four]")
            "cmp %[feature], %[end]\n bne 1b"
            : [wrapped] "+h"(*wrapped), [coarse] "+h"(*coarse), [weight] "+l"(weight),
              [feature] "+l"(feature), [four] "=&l"(four), [x] "=&l"(x), [a] "=&l"(a), [b] "=&l"(b)
            : [end] "h"(end) : "cc", "memory");
}
#endif
#endif

#endif
