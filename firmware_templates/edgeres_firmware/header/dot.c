//% set half = 2 ** readout.shift // 2
/* ---- Dot products ---- */

//% if fixed
/* A total is an exact sum of products. name_dot adds `count` more, a multiple of four, and
 * name_rounded takes {{ readout.shift }} bits off, after which the weights are such that it fits int32. */
#if defined(NAME_DSP)
typedef int64_t name_total_t;

NAME_INLINE void name_start(name_total_t *total)
{
    *total = {{ half }};
}

NAME_INLINE void name_dot(name_total_t *total, const int16_t *weight, const int16_t *feature,
    int count)
{
    /* Eight products a round, after four if the count is an odd multiple of four. */
#define NAME_ADD_FOUR(first, second) \
    "ldmia %2!, {r8, r9}\n smlald %Q0, %R0, " first ", r8\n smlald %Q0, %R0, " second ", r9\n"
    __asm__("lsrs %3, #3\n bcc 1f\n ldmia %1!, {r4, r5}\n" NAME_ADD_FOUR("r4", "r5") "beq 2f\n"
            "1: ldmia %1!, {r4, r5, r6, r10}\n" NAME_ADD_FOUR("r4", "r5") NAME_ADD_FOUR("r6", "r10")
            "subs %3, #1\n bne 1b\n 2:"
            : "+r"(*total), "+r"(weight), "+r"(feature), "+r"(count)
            : : "r4", "r5", "r6", "r8", "r9", "r10", "cc", "memory");
}

NAME_INLINE int32_t name_rounded(const name_total_t *total)
{
    return (int32_t)(*total >> {{ readout.shift }});
}
#elif defined(NAME_AVR)
typedef struct {
    uint32_t low;
    int16_t high;
} name_total_t;

NAME_INLINE void name_start(name_total_t *total)
{
    total->low = UINT32_C({{ half % 2 ** 32 }});
    total->high = {{ half // 2 ** 32 }};
}

NAME_OUTLINE void name_dot(name_total_t *total, const int16_t *weight, const int16_t *feature,
    int count)
{
    /* Four byte products each. `spare` is zero for the unsigned one, then each one's sign. */
    int16_t a, b;
    uint8_t spare;
#define NAME_CARRY "adc %D0, %4\n adc %A1, %4\n adc %B1, %4\n"
    __asm__("1: lpm %A2, Z+\n lpm %B2, Z+\n ld %A3, X+\n ld %B3, X+\n clr %4\n"
            "mul %A2, %A3\n add %A0, r0\n adc %B0, r1\n adc %C0, %4\n" NAME_CARRY
            "mulsu %B2, %A3\n sbc %4, %4\n add %B0, r0\n adc %C0, r1\n" NAME_CARRY
            "mulsu %B3, %A2\n sbc %4, %4\n add %B0, r0\n adc %C0, r1\n" NAME_CARRY
            "muls %B2, %B3\n sbc %4, %4\n add %C0, r0\n adc %D0, r1\n adc %A1, %4\n adc %B1, %4\n"
            "sbiw %7, 1\n brne 1b\n clr r1"
            : "+r"(total->low), "+r"(total->high), "=&a"(a), "=&a"(b), "=&r"(spare), "+z"(weight),
              "+x"(feature), "+w"(count)
            : : "memory");
}

NAME_INLINE int32_t name_rounded(const name_total_t *total)
{
    uint32_t low = total->low;
//% if readout.shift
    int16_t high = total->high;
    uint8_t bits = {{ readout.shift }};
    __asm__("1: asr %B1\n ror %A1\n ror %D0\n ror %C0\n ror %B0\n ror %A0\n dec %2\n brne 1b"
            : "+r"(low), "+r"(high), "+r"(bits));
//% endif
    return (int32_t)low;
}
#else
/* `wrapped` is the total modulo 2^32, and 65536 * `coarse` falls short of it by less than 2^32,
 * so no loop needs 64-bit arithmetic. */
typedef struct {
    uint32_t wrapped;
    int32_t coarse;
} name_total_t;

NAME_INLINE void name_start(name_total_t *total)
{
    total->wrapped = UINT32_C({{ half % 2 ** 32 }});
    total->coarse = {{ half // 65536 }};
}

NAME_INLINE void name_dot(name_total_t *total, const int16_t *weight, const int16_t *feature,
    int count)
{
    const int16_t *const end = feature + count;
    uint32_t wrapped = total->wrapped;
    int32_t coarse = total->coarse;
#if defined(NAME_THUMB1) && !defined(__OPTIMIZE_SIZE__) /* -Os withholds the high registers */
#define NAME_ADD_TWO(weights)                                                     \
    "ldmia %3!, {r3}\n sxth r0, " weights "\n sxth r4, r3\n muls r0, r4\n"        \
    "asrs " weights ", #16\n asrs r3, #16\n muls r3, " weights "\n adds r0, r3\n" \
    "add %0, r0\n asrs r0, #16\n add %1, r0\n"
    __asm__(".syntax unified\n 1: ldmia %2!, {r1, r2}\n" NAME_ADD_TWO("r1") NAME_ADD_TWO("r2")
            "cmp %3, %4\n bne 1b"
            : "+h"(wrapped), "+h"(coarse), "+l"(weight), "+l"(feature)
            : "h"(end) : "r0", "r1", "r2", "r3", "r4", "cc", "memory");
#else
    do {
        int32_t two = (int32_t)NAME_GET_VALUE(weight[0]) * feature[0]; /* two products fit */
        two += (int32_t)NAME_GET_VALUE(weight[1]) * feature[1];
        wrapped += (uint32_t)two;
        coarse += two >> 16;
        weight += 2, feature += 2;
    } while (feature != end);
#endif
    total->wrapped = wrapped;
    total->coarse = coarse;
}

NAME_INLINE int32_t name_rounded(const name_total_t *total)
{
    const uint32_t coarse = (uint32_t)total->coarse, rest = total->wrapped - (coarse << 16);
//% if readout.shift <= 16
    return (int32_t)((coarse << {{ 16 - readout.shift }}) + (rest >> {{ readout.shift }}));
//% else
    return (int32_t)(coarse + (rest >> 16)) >> {{ readout.shift - 16 }};
//% endif
}
#endif
//% else
typedef float name_total_t;

NAME_INLINE void name_dot(float *total, const float *weight, const float *feature, int count)
{
    float sum = *total;
    for (int n = 0; n < count; ++n) sum += NAME_GET_FLOAT(weight[n]) * feature[n];
    *total = sum;
}
//% endif
