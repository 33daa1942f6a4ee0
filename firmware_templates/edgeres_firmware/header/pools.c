/* ---- Pools. They cover every step until there are NAME_MEMORY, then forget at that pace ---- */

#define NAME_MEMORY_BITS {{ network.memory_bits }}
#define NAME_MEMORY (1u << NAME_MEMORY_BITS)
//% if plan.averages
{# #}
/* Makes room in full sums for one more step, by taking out an average one. */
NAME_OUTLINE void name_forget(int32_t *sums)
{
    for (int32_t *sum = sums; sum != sums + NAME_UNITS; ++sum) {
        *sum -= (*sum + (int32_t)(NAME_MEMORY / 2)) >> NAME_MEMORY_BITS;
    }
}

/* sum / steps, rounded. Only a change can pass 32767, and it stops there. */
NAME_INLINE int16_t name_average(int32_t sum, name_division_t *steps)
{
    /* Lifted by 32768 a step, no sum is negative. */
    steps->rest = (uint32_t)sum + (((uint32_t)steps->divisor << 15) + steps->divisor / 2);
    if (steps->rest >> 16 >= steps->divisor) return INT16_MAX;
    return (int16_t)(name_divide(steps) - INT32_C(32768));
}
//% endif
//% if "mean" in features
{# #}
NAME_COMPACT void name_pool_means(name_state_t *state)
{
//% if fixed
    for (int n = 0; n < NAME_UNITS; ++n) state->means[n] += state->units[n];
//% else
    const float share = 1.0f / (float)state->count;
    for (int n = 0; n < NAME_UNITS; ++n) {
        state->means[n] += (state->units[n] - state->means[n]) * share;
    }
//% endif
}
//% endif
//% if "max" in features
{# #}
NAME_COMPACT void name_pool_peaks(name_state_t *state, int full)
{
//% if fixed
#ifdef NAME_DSP
    /* The same as below, for two units at a time. */
    const uint32_t mask = (0xFFFFu >> (NAME_MEMORY_BITS - 1)) * 0x10001u;
    for (int n = 0; n < NAME_UNITS; n += 2) {
        const int32_t now = name_pair(state->units + n);
        int32_t peak = name_pair(state->peaks + n), drop;
        __asm__("ssub16 %1, %0, %2\n sel %0, %0, %2" : "+r"(peak), "=&r"(drop) : "r"(now) : "cc");
        if (full) {
            __asm__("usub16 %0, %0, %2\n and %1, %3, %0, lsr %5\n uhadd16 %1, %1, %4\n"
                    "uqsub16 %0, %0, %1\n uadd16 %0, %0, %2"
                    : "+&r"(peak), "=&r"(drop)
                    : "r"(now), "r"(mask), "r"(0x30003), "n"(NAME_MEMORY_BITS - 1) : "cc");
        }
        __builtin_memcpy(state->peaks + n, &peak, sizeof peak);
    }
#else
//% endif
    for (int n = 0; n < NAME_UNITS; ++n) {
        const name_value_t now = state->units[n], peak = state->peaks[n];
        if (now >= peak) {
            state->peaks[n] = now;
        } else if (full) {
//% if fixed
            /* One count more than the gap's share, or the peak would stall above the state. */
            const unsigned gap = (unsigned)peak - (unsigned)now;
            const unsigned drop = ((gap >> (NAME_MEMORY_BITS - 1)) + 1) / 2 + 1;
            state->peaks[n] = drop < gap ? (int16_t)(peak - (int)drop) : now;
//% else
            state->peaks[n] = peak - (peak - now) * (1.0f / NAME_MEMORY);
//% endif
        }
    }
//% if fixed
#endif
//% endif
}
//% endif
