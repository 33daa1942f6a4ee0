/* ---- Primitives: all that depends on the chip. Every choice gives the same results. ---- */

typedef {{ value }} name_value_t; /* a state, input, feature or weight{{ "; 32768 stands for 1" if fixed else "" }} */
typedef {{ "int" if fixed else "float" }} name_fast_t; /* such a value in a register */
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

/* 32-bit code is long on an AVR, so there some helpers are called and no loop is unrolled. */
#ifdef __AVR__
#define NAME_COMPACT NAME_OUTLINE
#define NAME_FOUR name_bound(4)
#else
#define NAME_COMPACT NAME_INLINE
#define NAME_FOUR 4
#endif
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__AVR__)
#define NAME_PRAGMA(text) _Pragma(#text)
#define NAME_UNROLL(times) NAME_PRAGMA(GCC unroll times)
#else
#define NAME_UNROLL(times)
#endif

/* Three kinds of core get a few lines of assembly. Define NAME_PORTABLE for C alone. */
#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(NAME_PORTABLE)
#if defined(__ARMEL__) && defined(__ARM_FEATURE_DSP) && defined(__ARM_FEATURE_SIMD32) && \
    defined(__ARM_FEATURE_UNALIGNED) && defined(__thumb2__)
#define NAME_DSP /* Cortex-M4, M7 and M33 */
#elif defined(__ARMEL__) && defined(__thumb__) && !defined(__thumb2__) && __ARM_ARCH >= 6
#define NAME_THUMB1 /* Cortex-M0, M0+ and M23 */
#elif defined(__AVR_HAVE_MUL__)
#define NAME_AVR
#endif
#endif

/* Keeps a constant or an address in a register, which the compiler would build again and again. */
#if defined(__GNUC__) && !defined(NAME_PORTABLE)
#define NAME_KEEP(variable) __asm__("" : "+r"(variable))
#else
#define NAME_KEEP(variable) (void)(variable)
#endif

/* The bound of a loop that is not worth the flash to unroll. */
NAME_INLINE int name_bound(int count)
{
    NAME_KEEP(count);
    return count;
}

/* Zeros a few bytes. The compiler would link memset, which is several times this size. */
NAME_INLINE void name_zero(void *memory, unsigned bytes)
{
    for (unsigned char *byte = (unsigned char *)memory; bytes; --bytes) {
        *byte++ = 0;
        NAME_KEEP(byte);
    }
}

/* sum + a * b */
NAME_INLINE name_sum_t name_multiply_add(name_sum_t sum, name_fast_t a, name_fast_t b)
{
//% if fixed
#ifdef NAME_AVR
    uint8_t zero;
    __asm__("clr %1\n"
            "muls %B2, %B3\n add %C0, r0\n adc %D0, r1\n"
            "mul %A2, %A3\n add %A0, r0\n adc %B0, r1\n adc %C0, %1\n adc %D0, %1\n"
            "mulsu %B2, %A3\n sbc %D0, %1\n add %B0, r0\n adc %C0, r1\n adc %D0, %1\n"
            "mulsu %B3, %A2\n sbc %D0, %1\n add %B0, r0\n adc %C0, r1\n adc %D0, %1\n"
            "clr r1"
            : "+&r"(sum), "=&r"(zero) : "a"(a), "a"(b));
    return sum;
#else
    return sum + (int32_t)a * b;
#endif
//% else
    return sum + a * b;
//% endif
}
//% if fixed
{# #}
/* Rounding is (value + half) >> bits throughout, which needs >> to keep the sign. */
typedef char name_shift_keeps_sign[(-3 >> 1) == -2 ? 1 : -1];

/* value = base + value / 2^bits, rounded. On Arm the last bit shifted out is the carry. */
#ifdef NAME_THUMB1
#define NAME_ROUND_ONTO(value, bits, base)                        \
    __asm__(".syntax unified\n asrs %0, %0, %1\n adcs %0, %0, %2" \
            : "+&l"(value) : "n"(bits), "l"(base) : "cc")
#else
#define NAME_ROUND_ONTO(value, bits, base) ((value) = (base) + (((value) + (1 << ((bits) - 1))) >> (bits)))
#endif

#ifdef NAME_DSP
/* Two neighbouring int16 values as one word. */
NAME_INLINE int32_t name_pair(const int16_t *values)
{
    int32_t pair;
    __builtin_memcpy(&pair, values, sizeof pair);
    return pair;
}

/* sum + low(a) * low(b) + high(a) * high(b) */
NAME_INLINE int32_t name_multiply_add_pairs(int32_t sum, int32_t a, int32_t b)
{
    __asm__("smlad %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
    return sum;
}
#endif
//% endif
//% if plan.series or (fixed and ("mean" in features or "change" in features))
{# #}
/* Many divisions by one divisor from 1 to 131071. name_divide returns rest / divisor, which must
 * be below 65536, and leaves the remainder in `rest`. */
typedef struct {
    uint32_t rest, divisor;
    uint_fast16_t reciprocal; /* just under 2^(15 + bits) / divisor */
    uint_fast8_t bits;
} name_division_t;

#if defined(__AVR__) || defined(NAME_THUMB1) || defined(NAME_PORTABLE)
/* With no divide instruction, a product with the reciprocal beats the compiler's routine. */
NAME_COMPACT void name_prepare_division(name_division_t *division, uint32_t divisor)
{
    uint32_t rest = 1;
    uint_fast16_t reciprocal = 0;
    division->divisor = divisor;
    for (division->bits = 0; rest <= divisor; rest *= 2) ++division->bits;
    for (uint_fast8_t left = 16; left; --left, rest *= 2) {
        reciprocal *= 2;
        if (rest > divisor) rest -= divisor, ++reciprocal;
    }
    division->reciprocal = reciprocal;
}

NAME_COMPACT uint_fast16_t name_divide(name_division_t *division)
{
    const uint_fast16_t top = (uint_fast16_t)(division->rest >> division->bits);
    uint_fast16_t quotient = (uint_fast16_t)((uint32_t)(top * (uint32_t)division->reciprocal) << 1 >> 16);
    uint32_t rest = division->rest - (uint32_t)quotient * division->divisor;
    for (; rest >= division->divisor; rest -= division->divisor) ++quotient; /* five times at most */
    division->rest = rest;
    return quotient;
}
#else
NAME_INLINE void name_prepare_division(name_division_t *division, uint32_t divisor)
{
    division->divisor = divisor;
}

NAME_INLINE uint_fast16_t name_divide(name_division_t *division)
{
    const uint32_t quotient = division->rest / division->divisor;
    division->rest -= quotient * division->divisor;
    return (uint_fast16_t)quotient;
}
#endif
//% endif
