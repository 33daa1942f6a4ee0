/* ---- Primitives. Whichever core and compiler is found, the results are the same ---- */

typedef {{ value }} name_value_t; /* a state, input, feature or weight{{ "; 32768 stands for 1" if fixed else "" }} */
typedef {{ "int" if fixed else "float" }} name_fast_t; /* such a value in a register */
typedef {{ sum }} name_sum_t;
typedef {{ "uint32_t" if wide_offsets else "uint16_t" }} name_offset_t;

/* Three kinds of core get a few lines of assembly. Define NAME_PORTABLE for C alone. */
#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(NAME_PORTABLE)
#if defined(__ARMEL__) && defined(__ARM_FEATURE_DSP) && defined(__ARM_FEATURE_SIMD32) && \
    defined(__ARM_FEATURE_UNALIGNED) && defined(__thumb2__)
#define NAME_DSP /* Cortex-M4, M7 and M33 */
#elif defined(__ARMEL__) && defined(__thumb__) && !defined(__thumb2__) && __ARM_ARCH >= 6
#define NAME_THUMB1 /* Cortex-M0, M0+ and M23 */
#elif defined(__AVR_HAVE_MUL__) && defined(__AVR_HAVE_LPMX__)
#define NAME_AVR /* ATmega */
#endif
#endif

/* An AVR keeps constants in flash only if told to, and reads them with other instructions. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define NAME_ROM PROGMEM
#define NAME_GET(type, constant) \
    ((type)(sizeof(type) == 1   ? pgm_read_byte(&(constant)) \
            : sizeof(type) == 2 ? pgm_read_word(&(constant)) \
                                : pgm_read_dword(&(constant))))
#define NAME_GET_FLOAT(constant) pgm_read_float(&(constant))
#else
#define NAME_ROM
#define NAME_GET(type, constant) (constant)
#define NAME_GET_FLOAT(constant) (constant)
#endif
#define NAME_GET_VALUE(constant) {{ NAME ~ ("_GET(int16_t, constant)" if fixed else "_GET_FLOAT(constant)") }}
#define NAME_GET_SUM(constant) {{ NAME ~ ("_GET(int32_t, constant)" if fixed else "_GET_FLOAT(constant)") }}

/* Inner loops want their helpers inline even at -Os, and the registers to themselves. On an AVR,
 * 32-bit code is long: there COMPACT helpers are called, and `cold` asks for the shortest code. */
#if defined(__GNUC__) && defined(__AVR__)
#define NAME_INLINE static inline __attribute__((always_inline))
#define NAME_OUTLINE static __attribute__((noinline, cold))
#define NAME_COMPACT NAME_OUTLINE
#elif defined(__GNUC__)
#define NAME_INLINE static inline __attribute__((always_inline))
#define NAME_OUTLINE static __attribute__((noinline))
#define NAME_COMPACT NAME_INLINE
#else
#define NAME_INLINE static inline
#define NAME_OUTLINE static
#define NAME_COMPACT NAME_INLINE
#endif

/* Holds an integer or an address in a register, and hides its value from the optimiser. */
#if defined(__GNUC__) && !defined(NAME_PORTABLE)
#define NAME_KEEP(variable) __asm__("" : "+r"(variable))
#else
#define NAME_KEEP(variable) (void)(variable)
#endif

/* The compiler would link memset, which is several times this size. */
NAME_OUTLINE void name_zero(void *memory, size_t bytes)
{
    unsigned char *byte = (unsigned char *)memory, *const end = byte + bytes;
    do {
        *byte++ = 0;
        NAME_KEEP(byte);
    } while (byte != end);
}

/* sum + a * b */
NAME_INLINE name_sum_t name_multiply_add(name_sum_t sum, name_fast_t a, name_fast_t b)
{
//% if fixed
#ifdef NAME_AVR
    /* Four byte products. A signed one that is negative borrows from the top. */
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
//% if "square" in features
{# #}
NAME_INLINE name_value_t name_square(name_fast_t x)
{
    return {{ "(int16_t)((uint32_t)" ~ name ~ "_multiply_add(16384, x, x) << 1 >> 16)" if fixed else "x * x" }};
}
//% endif
//% if fixed
{# #}
/* |a - b|, which always fits 16 bits without a sign. */
NAME_INLINE unsigned name_distance(name_fast_t a, name_fast_t b)
{
    return a < b ? (unsigned)b - (unsigned)a : (unsigned)a - (unsigned)b;
}

/* Rounding is (value + half) >> bits throughout, which needs >> to keep the sign. */
typedef char name_shift_keeps_sign[(-3 >> 1) == -2 ? 1 : -1];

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
