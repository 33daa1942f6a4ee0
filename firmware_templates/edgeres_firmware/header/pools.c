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
    const uint16_t quotient = name_divide_rounded(steps, sum);
    return (int16_t)(sum < 0 || quotient < INT16_MAX ? quotient : INT16_MAX);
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
}
//% endif
