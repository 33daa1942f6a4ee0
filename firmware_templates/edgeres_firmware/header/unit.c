/* ---- One unit: state += leak * (tanh(sum) - state) ---- */

//% if fixed
/* A sum has 15 + NAME_SHIFT fraction bits. The weights are such that it cannot leave int32. */
#define NAME_SHIFT {{ program.shift }}
#define NAME_HALF (INT32_C(1) << (NAME_SHIFT - 1)) /* every sum starts here, to round it */

typedef unsigned name_leak_t; /* from 1 to 32768 */

/* 32768 tanh(x) for x from -4 to 4 in steps of 1/32.{{ "" if plan.clamps else " This model's sums stay inside it." }} */
static const int16_t name_tanh_table[257] NAME_ROM = {
{{ tanh_table | numbers }}
};

/* Moves a unit toward the tanh of `sum`, and returns the state that it had. The tanh is a straight
 * line between two entries, within 0.0007 of the true one. The last version is the definition. */
NAME_COMPACT name_fast_t name_activate(int32_t sum, int16_t *unit, name_leak_t leak)
{
#if defined(NAME_DSP)
    const int16_t *middle = name_tanh_table + 128;
    int32_t spread = 65535, whole = 1024, half = 512, half_count = 16384;
    NAME_KEEP(middle);
    NAME_KEEP(spread);
    NAME_KEEP(whole);
    NAME_KEEP(half);
    NAME_KEEP(half_count);
//% if plan.clamps
    int32_t position;
    __asm__("ssat %0, #18, %1, asr %2" : "=r"(position) : "r"(sum), "n"(NAME_SHIFT));
//% else
    const int32_t position = sum >> NAME_SHIFT;
//% endif
    const int32_t entries = name_pair(middle + (position >> 10));
    const int32_t shares = (position & 1023) * spread + whole; /* of the two entries, as a pair */
    const int32_t target = name_multiply_add_pairs(half, entries, shares) >> 10, old = *unit;
    *unit = (int16_t)(old + (((target - old) * (int32_t)leak + half_count) >> 15));
#elif defined(NAME_THUMB1)
    /* `asrs` leaves the last bit that it shifts out in the carry, so `adcs` rounds. */
    const int16_t *origin = name_tanh_table{{ "" if plan.clamps else " + 128" }};
    int32_t old, spare;
    NAME_KEEP(origin);
    __asm__(".syntax unified\n"
            "asrs %2, %0, %[down]\n" /* index */
//% if plan.clamps
            "adds %2, #128\n cmp %2, #255\n bls 1f\n"
            "mvns %0, %0\n asrs %0, #31\n lsrs %2, %0, #24\n 1:" /* the nearer end */
//% endif
            "lsls %2, #1\n ldrsh %1, [%[origin], %2]\n" /* below */
            "adds %2, #2\n ldrsh %2, [%[origin], %2]\n subs %2, %1\n" /* rise */
            "lsls %0, %0, %[up]\n lsrs %0, #22\n" /* fraction */
            "muls %0, %2\n asrs %0, #10\n adcs %0, %1\n" /* target */
            "movs %2, #0\n ldrsh %1, [%[unit], %2]\n subs %0, %1\n" /* less old */
            "mov %2, %[leak]\n muls %0, %2\n asrs %0, #15\n adcs %0, %1"
            : "+&l"(sum), "=&l"(old), "=&l"(spare)
            : [origin] "l"(origin), [unit] "l"(unit), "m"(*unit), [leak] "h"(leak),
              [down] "n"(NAME_SHIFT + 10), [up] "n"(22 - NAME_SHIFT)
            : "cc");
    *unit = (int16_t)sum;
#elif defined(NAME_AVR)
    /* Shifts go a bit at a time, so the index moves to the top byte and the fraction below it. */
    register int32_t held __asm__("r22") = sum; /* fmul takes r16 to r23 */
    int16_t old;
    __asm__ volatile(
//% if program.shift == 15
        "asr %D0\n ror %C0\n ror %B0\n"
//% elif program.shift < 14
        "ldi r30, 14 - %[shift]\n 1: lsl %A0\n rol %B0\n rol %C0\n rol %D0\n brvs 2f\n"
        "dec r30\n brne 1b\n rjmp 3f\n"
        "2: sbc %B0, %B0\n com %B0\n mov %C0, %B0\n mov %D0, %B0\n subi %D0, 0x80\n 3:" /* an end */
//% endif
        "ldi r30, lo8(%[middle])\n ldi r31, hi8(%[middle])\n"
        "lsl %D0\n sbci r31, 0\n add r30, %D0\n adc r31, r1\n"
        "lpm %A1, Z+\n lpm %B1, Z+\n" /* below */
        "lpm %A0, Z+\n lpm %D0, Z\n sub %A0, %A1\n sbc %D0, %B1\n" /* rise */
        "andi %B0, 0xC0\n clr r31\n ldi r30, 0x80\n" /* target = below + rise * fraction */
        "mul %A0, %B0\n add r30, r1\n adc %A1, r31\n adc %B1, r31\n"
        "mul %A0, %C0\n add r30, r0\n adc %A1, r1\n adc %B1, r31\n"
        "mul %D0, %B0\n add r30, r0\n adc %A1, r1\n adc %B1, r31\n"
        "mul %D0, %C0\n add %A1, r0\n adc %B1, r1\n"
        "movw r30, %[unit]\n movw %A0, %1\n ld %A1, Z\n ldd %B1, Z+1\n" /* old */
        "movw %C0, %1\n sub %A0, %A1\n sbc %B0, %B1\n brge 4f\n" /* the gap has a 17th bit */
        "sub %C0, %A3\n sbc %D0, %B3\n sub %C0, %A3\n sbc %D0, %B3\n"
        "4: clr r31\n ldi r30, 0x80\n" /* now = old + 2 * gap * leak; fmul doubles */
        "fmul %A0, %A3\n adc %C0, r31\n adc %D0, r31\n add r30, r1\n adc %C0, r31\n adc %D0, r31\n"
        "fmul %A0, %B3\n adc %D0, r31\n add r30, r0\n adc %C0, r1\n adc %D0, r31\n"
        "fmul %B0, %A3\n adc %D0, r31\n add r30, r0\n adc %C0, r1\n adc %D0, r31\n"
        "fmul %B0, %B3\n add %C0, r0\n adc %D0, r1\n"
        "clr r1\n movw r30, %[unit]\n st Z, %C0\n std Z+1, %D0"
        : "+&r"(held), "=&x"(old)
        : [unit] "r"(unit), "a"(leak), [middle] "i"(name_tanh_table + 128), [shift] "n"(NAME_SHIFT)
        : "r30", "r31", "memory");
#else
    int32_t position = sum >> NAME_SHIFT;
//% if plan.clamps
    if ((uint32_t)(position + 131072) >= 262144) position = position < 0 ? -131072 : 131071;
//% endif
    const int16_t *entry = name_tanh_table + 128 + (position >> 10);
    const int32_t below = NAME_GET_VALUE(entry[0]), rise = NAME_GET_VALUE(entry[1]) - below;
    const int32_t target = below + ((rise * (position & 1023) + 512) >> 10), old = *unit;
    *unit = (int16_t)(old + (((target - old) * (int32_t)leak + 16384) >> 15));
#endif
    return (name_fast_t)old;
}
//% else
#define NAME_HALF 0.0f /* floats round by themselves */

typedef float name_leak_t;

/* A ratio of polynomials, within 4e-7 of the true tanh. */
NAME_INLINE float name_tanh(float sum)
{
    const float x = sum > 9.0f ? 9.0f : sum < -9.0f ? -9.0f : sum, s = x * x;
    const float above =
        (((1.34198235e-08f * s + 2.0661264e-05f) * s + 0.0034989961f) * s + 0.1338398f) * s + 1.0f;
    const float below =
        (((7.80473e-07f * s + 0.00032910384f) * s + 0.025890207f) * s + 0.467173f) * s + 1.0f;
    return x * above / below;
}

/* Moves a unit toward the tanh of `sum`, and returns the state that it had. */
NAME_COMPACT float name_activate(float sum, float *unit, float leak)
{
    const float old = *unit;
    *unit = old + (name_tanh(sum) - old) * leak;
    return old;
}
//% endif
