/* Cortex-M4, M7 and M33: two 16-bit values at a time. No register is named, so firmware may
 * reserve any. */
#ifndef EDGERES_CORTEX_M4_H
#define EDGERES_CORTEX_M4_H

#include "../runtime/tanh.h"

/* Two neighbouring int16 values as one word. */
EDGERES_INLINE int32_t edgeres_pair(const int16_t *values)
{
    int32_t pair;
    (void)__builtin_memcpy(&pair, values, sizeof pair);
    return pair;
}

/* sum + low(a) * low(b) + high(a) * high(b) */
EDGERES_INLINE int32_t edgeres_multiply_add_pairs(int32_t sum, int32_t a, int32_t b)
{
    int32_t result;
    __asm__("smlad %0, %1, %2, %3" : "=r"(result) : "r"(a), "r"(b), "r"(sum));
    return result;
}

#ifdef EDGERES_SHIFT /* an immediate operand */
#define EDGERES_OWN_ACTIVATE
EDGERES_INLINE int edgeres_activate(int32_t sum, int16_t *unit, unsigned leak, int shift)
{
    const int16_t *middle = &edgeres_tanh_table[128];
    int32_t spread = 65535;
    int32_t whole = 1024;
    int32_t half = 512;
    int32_t half_count = 16384;
    EDGERES_KEEP(middle);
    EDGERES_KEEP(spread);
    EDGERES_KEEP(whole);
    EDGERES_KEEP(half);
    EDGERES_KEEP(half_count);
    (void)shift;
#if EDGERES_WITH_CLAMP
    int32_t position;
    __asm__("ssat %0, #18, %1, asr %2" : "=r"(position) : "r"(sum), "n"(EDGERES_SHIFT));
#else
    const int32_t position = sum >> EDGERES_SHIFT;
#endif
    const int32_t entries = edgeres_pair(&middle[position >> 10]);
    const int32_t shares = (position & 1023) * spread + whole; /* of the two entries, as a pair */
    const int32_t target = edgeres_multiply_add_pairs(half, entries, shares) >> 10;
    const int32_t old = *unit;
    *unit = (int16_t)(old + (((target - old) * (int32_t)leak + half_count) >> 15));
    return (int)old;
}
#endif

#if EDGERES_WITH_PEAKS
#define EDGERES_OWN_PEAKS
EDGERES_INLINE void edgeres_follow_peaks(int16_t *peaks, const int16_t *units, int count, int full,
    int memory_bits)
{
    const uint32_t mask = (0xFFFFu >> (memory_bits - 1)) * 0x10001u;
    for (int n = 0; n < count; n += 2) {
        const int32_t now = edgeres_pair(&units[n]);
        uint32_t peak = (uint32_t)edgeres_pair(&peaks[n]);
        uint32_t larger;
        __asm__("ssub16 %0, %1, %2\n sel %0, %1, %2" : "=&r"(larger) : "r"(peak), "r"(now) : "cc");
        peak = larger;
        if (full != 0) {
            __asm__("usub16 %0, %0, %1" : "+r"(peak) : "r"(now) : "cc");
            uint32_t drop = (peak >> (memory_bits - 1)) & mask;
            __asm__("uhadd16 %1, %1, %3\n uqsub16 %0, %0, %1\n uadd16 %0, %0, %2"
                    : "+&r"(peak), "+&r"(drop) : "r"(now), "r"(0x30003) : "cc");
        }
        (void)__builtin_memcpy(&peaks[n], &peak, sizeof peak);
    }
}
#endif

#if EDGERES_WITH_SCALES
#define EDGERES_OWN_TALLIES
/* Adds each half of `weights` to one of two tallies, if that unit is above its threshold. */
EDGERES_INLINE void edgeres_count_two(uint16_t *tallies, int16_t first, int16_t second,
    const int16_t *thresholds, uint32_t weights)
{
    uint32_t pair;
    uint32_t added;
    __asm__("pkhbt %0, %1, %2, lsl #16\n ssub16 %0, %3, %0\n sel %0, %4, %5"
            : "=&r"(added)
            : "r"((int32_t)first), "r"((int32_t)second), "r"(edgeres_pair(thresholds)), "r"(0),
              "r"(weights)
            : "cc");
    (void)__builtin_memcpy(&pair, tallies, sizeof pair);
    pair += added; /* no tally passes 32768, so nothing carries */
    (void)__builtin_memcpy(tallies, &pair, sizeof pair);
}

/* The upper halves of the products of two tallies with `share`. */
EDGERES_INLINE void edgeres_share_two(int16_t *features, const uint16_t *tallies, uint32_t share)
{
    uint32_t pair;
    __asm__("pkhtb %0, %1, %2, asr #16"
            : "=r"(pair) : "r"(tallies[1] * share), "r"(tallies[0] * share));
    (void)__builtin_memcpy(features, &pair, sizeof pair);
}
#endif

#if EDGERES_WITH_BYTE_WEIGHTS
#define EDGERES_OWN_BYTE_DOT
/* sxtb16 widens bytes 0 and 2 of a word into a pair, and after a rotation bytes 1 and 3. */
#define EDGERES_ADD_WORD(word) \
    "ldrd %[c], %[d], [%[feature]], #8\n sxtb16 %[pair], " word "\n" \
    "smlad %[sum], %[pair], %[c], %[sum]\n sxtb16 %[pair], " word ", ror #8\n" \
    "smlad %[sum], %[pair], %[d], %[sum]\n"
#define EDGERES_ADD_EIGHT \
    "ldrd %[a], %[b], [%[weight]], #8\n" EDGERES_ADD_WORD("%[a]") EDGERES_ADD_WORD("%[b]")

EDGERES_INLINE void edgeres_dot(int32_t *total, const int8_t *weight, const int16_t *feature,
    int count)
{
    int32_t a;
    int32_t b;
    int32_t c;
    int32_t d;
    int32_t pair;
    /* Sixteen products a round. If eight are left over, the first round starts halfway. */
    __asm__("tst %[count], #8\n bne 2f\n"
            "1:" EDGERES_ADD_EIGHT "2:" EDGERES_ADD_EIGHT "subs %[count], #16\n bgt 1b"
            : [sum] "+&r"(*total), [weight] "+&r"(weight), [feature] "+&r"(feature),
              [count] "+&r"(count), [a] "=&r"(a), [b] "=&r"(b), [c] "=&r"(c), [d] "=&r"(d),
              [pair] "=&r"(pair)
            : : "cc", "memory");
}
#elif EDGERES_WITH_READOUT
#define EDGERES_OWN_TOTAL
typedef int64_t edgeres_total_t;

EDGERES_INLINE void edgeres_start_total(edgeres_total_t *total, int shift)
{
    *total = (INT64_C(1) << shift) >> 1;
}

#define EDGERES_ADD_FOUR \
    "ldrd %[a], %[b], [%[weight]], #8\n ldrd %[c], %[d], [%[feature]], #8\n" \
    "smlald %Q[sum], %R[sum], %[a], %[c]\n smlald %Q[sum], %R[sum], %[b], %[d]\n"

EDGERES_INLINE void edgeres_dot(edgeres_total_t *total, const int16_t *weight,
    const int16_t *feature, int count)
{
    /* Sixteen products a round. The first round jumps over those that it has too many of: each
     * takes four bytes of code, and pc reads as the address after the nop. */
    int32_t a = (-count & 15) * 4;
    int32_t b;
    int32_t c;
    int32_t d;
    int rounds = (count + 15) >> 4;
    __asm__("add pc, %[a]\n nop.n\n"
            "1:" EDGERES_ADD_FOUR EDGERES_ADD_FOUR EDGERES_ADD_FOUR EDGERES_ADD_FOUR
            "subs %[rounds], #1\n bne 1b"
            : [sum] "+&r"(*total), [weight] "+&r"(weight), [feature] "+&r"(feature),
              [rounds] "+&r"(rounds), [a] "+&r"(a), [b] "=&r"(b), [c] "=&r"(c), [d] "=&r"(d)
            : : "cc", "memory");
}

EDGERES_INLINE int32_t edgeres_round_total(const edgeres_total_t *total, int shift)
{
    return (int32_t)(*total >> shift);
}
#endif

#endif
