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
#ifdef NAME_DSP
    int32_t position;
    __asm__("ssat %0, #18, %1, asr %2" : "=r"(position) : "r"(sum), "n"(NAME_SHIFT));
    const int32_t shares = (position & 1023) * 65535 + 1024; /* of the two entries, as a pair */
    return name_multiply_pairs(name_pair(name_tanh_table + 128 + (position >> 10)), shares, 512) >> 10;
#else
    const int32_t index = (sum >> (NAME_SHIFT + 10)) + 128;
//% if plan.clamps
    if ((uint32_t)index > 255) return sum < 0 ? {{ tanh_table[0] }} : {{ tanh_table[-1] }};
//% endif
    const int32_t below = NAME_GET_VALUE(name_tanh_table[index]);
    const int32_t rise = NAME_GET_VALUE(name_tanh_table[index + 1]) - below;
    return below + ((rise * (sum >> NAME_SHIFT & 1023) + 512) >> 10);
#endif
}

/* How far a state moves. `leak` is 1 to 32768. */
NAME_INLINE int32_t name_movement(int32_t sum, int32_t old, int32_t leak)
{
    return ((name_tanh(sum) - old) * leak + 16384) >> 15;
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

/* How far a state moves. */
NAME_INLINE float name_movement(float sum, float old, float leak)
{
    return (name_tanh(sum) - old) * leak;
}
//% endif
