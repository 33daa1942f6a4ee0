//% set narrow = not plan.series or plan.series.terms < 2 ** 15
/* ---- Many divisions by one divisor ---- */

/* name_divide returns rest / divisor, which must be below 65536, and leaves the remainder. */
typedef {{ "unsigned" if narrow else "uint32_t" }} name_divisor_t;
typedef struct {
    uint32_t rest;
    name_divisor_t divisor;
#if defined(NAME_THUMB1) || defined(NAME_PORTABLE)
    uint32_t reciprocal, bits; /* just under 2^(15 + bits) / divisor */
#endif
} name_division_t;

NAME_INLINE void name_prepare_division(name_division_t *division, name_divisor_t divisor)
{
    division->divisor = divisor;
#if defined(NAME_THUMB1) || defined(NAME_PORTABLE)
    uint32_t rest = 1, reciprocal = 1; /* this bit counts the 16 rounds as it moves up */
    for (division->bits = 0; rest <= divisor; rest *= 2) ++division->bits;
    for (; !(reciprocal >> 16); rest *= 2) {
        reciprocal *= 2;
        if (rest > divisor) rest -= divisor, ++reciprocal;
    }
    division->reciprocal = (uint16_t)reciprocal;
#endif
}

NAME_INLINE uint16_t name_divide(name_division_t *division)
{
    uint32_t rest = division->rest;
#if defined(NAME_THUMB1) || defined(NAME_PORTABLE)
    /* With no divide instruction, a product beats the compiler's routine. It is at most 5 short. */
    uint32_t quotient = (rest >> division->bits) * division->reciprocal >> 15;
    rest -= quotient * division->divisor;
    for (; rest >= division->divisor; rest -= division->divisor) ++quotient;
//% if narrow
#elif defined(NAME_AVR)
    /* Long division: the quotient moves into the low half, and the remainder stays in the high. */
    uint8_t rounds = 16;
    __asm__("1: lsl %A0\n rol %B0\n rol %C0\n rol %D0\n brcs 2f\n cp %C0, %A2\n cpc %D0, %B2\n"
            "brcs 3f\n 2: sub %C0, %A2\n sbc %D0, %B2\n inc %A0\n 3: dec %1\n brne 1b"
            : "+&r"(rest), "+&r"(rounds) : "r"(division->divisor));
    const uint16_t quotient = (uint16_t)rest;
    rest >>= 16;
//% endif
#else
    const uint32_t quotient = rest / division->divisor;
    rest -= quotient * division->divisor;
#endif
    division->rest = rest;
    return (uint16_t)quotient;
}
//% if learns
{# #}
/* The low 16 bits of value / divisor, rounded. The quotient must lie within 65536 of zero. */
NAME_INLINE uint16_t name_divide_rounded(name_division_t *division, int32_t value)
{
    division->rest = (uint32_t)value + division->divisor / 2;
    if ((int32_t)division->rest < 0) division->rest += (uint32_t)division->divisor << 16;
    return name_divide(division);
}
//% endif
