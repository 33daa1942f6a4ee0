/* ---- One unit: state += leak * (tanh(sum) - state) ---- */

//% if fixed
/* A sum has 15 + NAME_SHIFT fraction bits. The weights are such that it cannot leave int32. */
#define NAME_SHIFT {{ program.shift }}
#define NAME_HALF (INT32_C(1) << (NAME_SHIFT - 1)) /* every sum starts here, to round it */

/* 32768 tanh(x) for x from -4 to 4 in steps of 1/32. */
static const int16_t name_tanh_table[257] NAME_ROM = {
{{ tanh_table | numbers }}
};

/* Straight lines between the entries; within 0.0007 of the true tanh. */
NAME_INLINE int32_t name_tanh(int32_t sum)
{
#if defined(NAME_DSP)
    const int16_t *middle = name_tanh_table + 128;
    int32_t position, spread = 65535, whole = 1024, half = 512;
    NAME_KEEP(middle);
    NAME_KEEP(spread);
    NAME_KEEP(whole);
    NAME_KEEP(half);
    __asm__("ssat %0, #18, %1, asr %2" : "=r"(position) : "r"(sum), "n"(NAME_SHIFT));
    const int32_t shares = (position & 1023) * spread + whole; /* of the two entries, as a pair */
    return name_multiply_add_pairs(half, name_pair(middle + (position >> 10)), shares) >> 10;
#elif defined(NAME_AVR)
    /* Shifts go a bit at a time here, so move the index into the top byte. */
//% if plan.clamps
    if (sum < -(INT32_C(1) << (NAME_SHIFT + 17))) return {{ tanh_table[0] }};
    if (sum >= INT32_C(1) << (NAME_SHIFT + 17)) return {{ tanh_table[-1] }};
//% endif
//% if program.shift == 15
    sum >>= 1;
//% elif program.shift < 14
    __asm__(".rept 14 - %1\n lsl %A0\n rol %B0\n rol %C0\n rol %D0\n .endr" : "+r"(sum) : "n"(NAME_SHIFT));
//% endif
    const int16_t *entry = name_tanh_table + 128 + (int8_t)(sum >> 24);
    const int16_t below = NAME_GET_VALUE(entry[0]), rise = NAME_GET_VALUE(entry[1]) - below;
    const int16_t fraction = (int16_t)(((uint16_t)(sum >> 8) & 0xFFC0) >> 1);
    return (int16_t)(below + (int16_t)(name_multiply_add(32768, 2 * rise, fraction) >> 16));
#else
//% if plan.clamps
    const int16_t *origin = name_tanh_table;
    const int32_t index = (sum >> (NAME_SHIFT + 10)) + 128;
    NAME_KEEP(origin);
    if ((uint32_t)index > 255) return sum < 0 ? {{ tanh_table[0] }} : {{ tanh_table[-1] }};
//% else
    const int16_t *origin = name_tanh_table + 128;
    const int32_t index = sum >> (NAME_SHIFT + 10); /* this model's sums stay inside the table */
    NAME_KEEP(origin);
//% endif
#ifdef NAME_THUMB1
    int32_t below, above = index * 2;
    __asm__(".syntax unified\n ldrsh %0, [%2, %1]\n adds %1, #2\n ldrsh %1, [%2, %1]"
            : "=&l"(below), "+&l"(above) : "l"(origin) : "cc");
#else
    const int32_t below = NAME_GET_VALUE(origin[index]), above = NAME_GET_VALUE((origin + index)[1]);
#endif
    int32_t value = (above - below) * (sum >> NAME_SHIFT & 1023);
    NAME_ROUND_ONTO(value, 10, below);
    return value;
#endif
}

/* old + leak * (target - old), for a leak from 1 to 32768. */
NAME_INLINE int32_t name_blend(int32_t old, int32_t target, int32_t leak)
{
#if defined(NAME_DSP)
    int32_t half = 16384;
    NAME_KEEP(half);
    return old + (((target - old) * leak + half) >> 15);
#elif defined(NAME_AVR)
    const int32_t kept = name_multiply_add(16384, (int16_t)old, (int16_t)(32768 - leak));
    return (int16_t)((uint32_t)name_multiply_add(kept, (int16_t)-target, (int16_t)-leak) << 1 >> 16);
#else
    int32_t value = (target - old) * leak;
    NAME_ROUND_ONTO(value, 15, old);
    return value;
#endif
}
//% else
#define NAME_HALF 0.0f /* floats round by themselves */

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

NAME_INLINE float name_blend(float old, float target, float leak)
{
    return old + (target - old) * leak;
}
//% endif
