/* ---- Primitives: all that depends on the chip. Every choice gives the same results. ---- */

typedef {{ value }} name_value_t; /* a state, input, feature or weight{{ "; 32768 stands for 1" if fixed else "" }} */
typedef {{ sum }} name_sum_t;
typedef {{ "uint32_t" if wide_offsets else "uint16_t" }} name_offset_t;

/* An AVR keeps constants in flash only if told to, and reads them with other instructions. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define NAME_ROM PROGMEM
#define NAME_GET(type, constant)                                \
    ((type)(sizeof(type) == 1   ? pgm_read_byte(&(constant))    \
            : sizeof(type) == 2 ? pgm_read_word(&(constant))    \
                                : pgm_read_dword(&(constant))))
#define NAME_GET_FLOAT(constant) pgm_read_float(&(constant))
#else
#define NAME_ROM
#define NAME_GET(type, constant) (constant)
#define NAME_GET_FLOAT(constant) (constant)
#endif
#define NAME_GET_VALUE(constant) {{ NAME ~ ("_GET(int16_t, constant)" if fixed else "_GET_FLOAT(constant)") }}
#define NAME_GET_SUM(constant) {{ NAME ~ ("_GET(int32_t, constant)" if fixed else "_GET_FLOAT(constant)") }}

/* Inner loops want their helpers inline even at -Os, and the registers to themselves. */
#ifdef __GNUC__
#define NAME_INLINE static inline __attribute__((always_inline))
#define NAME_OUTLINE static __attribute__((noinline))
#else
#define NAME_INLINE static inline
#define NAME_OUTLINE static
#endif
//% if fixed
{# #}
/* Rounding is (value + half) >> bits throughout, which needs >> to keep the sign. */
typedef char name_shift_keeps_sign[(-3 >> 1) == -2 ? 1 : -1];

#if defined(__GNUC__) && defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FEATURE_UNALIGNED) && \
    defined(__ARMEL__)
#define NAME_DSP

/* Two neighbouring int16 values as one word. */
NAME_INLINE int32_t name_pair(const void *values)
{
    int32_t pair;
    __builtin_memcpy(&pair, values, sizeof pair);
    return pair;
}

/* sum + low(a) * low(b) + high(a) * high(b), in 32 and in 64 bits. */
NAME_INLINE int32_t name_multiply_pairs(int32_t a, int32_t b, int32_t sum)
{
    __asm__("smlad %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
    return sum;
}

NAME_INLINE int64_t name_multiply_pairs_long(int32_t a, int32_t b, int64_t sum)
{
    __asm__("smlald %Q0, %R0, %1, %2" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}
#endif
//% endif
//% if plan.series or (fixed and ("mean" in features or "change" in features))
{# #}
#ifndef NAME_HAS_DIVIDER
#if defined(__AVR__) || (defined(__arm__) && !defined(__ARM_FEATURE_IDIV))
#define NAME_HAS_DIVIDER 0
#else
#define NAME_HAS_DIVIDER 1
#endif
#endif

/* A divisor from 1 to 131071 that is used many times. With no divide instruction, a product with
 * its reciprocal is several times as fast as the compiler's routine. */
typedef struct {
    uint32_t value;
    uint16_t reciprocal;
    uint8_t bits;
} name_divisor_t;

NAME_INLINE name_divisor_t name_divisor(uint32_t value)
{
    name_divisor_t divisor = {value, 0, 0};
#if !NAME_HAS_DIVIDER
    for (uint32_t rest = value; rest; rest >>= 1) ++divisor.bits;
    divisor.reciprocal = (uint16_t)((UINT32_C(0xFFFFFFFF) >> (17 - divisor.bits)) / value);
#endif
    return divisor;
}

/* Returns *rest / divisor, which must be below 65536, and leaves the remainder in *rest. */
NAME_INLINE uint16_t name_divide(uint32_t *rest, name_divisor_t divisor)
{
#if NAME_HAS_DIVIDER
    const uint32_t quotient = *rest / divisor.value;
    *rest -= quotient * divisor.value;
#else
    const uint16_t top = (uint16_t)(*rest >> divisor.bits);
    uint_fast16_t quotient = (uint_fast16_t)(((uint32_t)top * divisor.reciprocal << 1) >> 16);
    for (*rest -= quotient * divisor.value; *rest >= divisor.value; *rest -= divisor.value) {
        ++quotient; /* the estimate is at most five short */
    }
#endif
    return (uint16_t)quotient;
}
//% endif
