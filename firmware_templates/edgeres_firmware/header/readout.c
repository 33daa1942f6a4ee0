//% set result = "int64_t" if plan.wide_outputs else sum
//% set half = 2 ** readout.shift // 2
//% set computed = features | select("in", ["square", "mean", "change"] if fixed else ["square"]) | list
/* ---- The readout ---- */

/* A row for each output. Zeros pad each kind of feature to a multiple of four. */
static const name_value_t name_readout[NAME_OUTPUTS][{{ readout_weights.shape[1] }}] NAME_ALIGNED NAME_ROM = {
//% for row in readout_weights
    {
{{ row | numbers(8) }}
    },
//% endfor
};

static const struct {
    name_output_t bias, low, high;
} name_outputs[NAME_OUTPUTS] NAME_ROM = {
//% for row in zip(readout.bias, readout.low, readout.high)
    { {{- row | map("number") | join(", ") -}} },
//% endfor
};

//% if fixed
/* An exact sum of products. name_dot adds `count` more, a multiple of four, and name_rounded
 * takes {{ readout.shift }} bits off{{ "" if plan.wide_outputs else ", after which the weights are such that it fits int32" }}. */
#ifdef NAME_DSP
typedef int64_t name_total_t;

NAME_INLINE void name_dot(name_total_t *total, const int16_t *weight, const int16_t *feature, int count)
{
#define NAME_ADD_FOUR(first, second) \
    "ldmia %2!, {r4, r5}\n smlald %Q0, %R0, " first ", r4\n smlald %Q0, %R0, " second ", r5\n"
    __asm__("lsrs %3, #3\n bcc 1f\n ldmia %1!, {r0, r1}\n" NAME_ADD_FOUR("r0", "r1") "beq 2f\n"
            "1: ldmia %1!, {r0-r3}\n" NAME_ADD_FOUR("r0", "r1") NAME_ADD_FOUR("r2", "r3")
            "subs %3, #1\n bne 1b\n 2:"
            : "+r"(*total), "+r"(weight), "+r"(feature), "+r"(count)
            : : "r0", "r1", "r2", "r3", "r4", "r5", "cc", "memory");
}

NAME_INLINE void name_clear(name_total_t *total)
{
    *total = 0;
}

NAME_INLINE {{ result }} name_rounded(const name_total_t *total)
{
    return ({{ result }})((*total + {{ half }}) >> {{ readout.shift }});
}
#else
/* Two products fit 32 bits. `wrapped` is the total modulo 2^32, and 65536 * `coarse` falls short
 * of it by less than 2^32, so the loop needs no 64-bit arithmetic. */
typedef struct {
    uint32_t wrapped;
    int32_t coarse;
} name_total_t;

NAME_INLINE void name_dot(name_total_t *total, const int16_t *weight, const int16_t *feature, int count)
{
    const int16_t *const end = feature + count;
    uint32_t wrapped = total->wrapped;
    int32_t coarse = total->coarse;
#ifdef NAME_THUMB1
#define NAME_ADD_TWO(weights)                                                            \
    "ldmia %3!, {r3}\n sxth r0, " weights "\n sxth r4, r3\n muls r0, r4\n"               \
    "asrs " weights ", #16\n asrs r3, #16\n muls r3, " weights "\n adds r0, r3\n"        \
    "add %0, r0\n asrs r0, #16\n add %1, r0\n"
    __asm__(".syntax unified\n 1: ldmia %2!, {r1, r2}\n" NAME_ADD_TWO("r1") NAME_ADD_TWO("r2")
            "cmp %3, %4\n bne 1b"
            : "+h"(wrapped), "+h"(coarse), "+l"(weight), "+l"(feature)
            : "h"(end) : "r0", "r1", "r2", "r3", "r4", "cc", "memory");
#else
    do {
        int32_t two = name_multiply_add(0, NAME_GET_VALUE(weight[0]), feature[0]);
        two = name_multiply_add(two, NAME_GET_VALUE(weight[1]), feature[1]);
        wrapped += (uint32_t)two;
        coarse += two >> 16;
        weight += 2, feature += 2;
    } while (feature != end);
#endif
    total->wrapped = wrapped;
    total->coarse = coarse;
}

NAME_INLINE void name_clear(name_total_t *total)
{
    total->wrapped = 0;
    total->coarse = 0;
}

NAME_INLINE {{ result }} name_rounded(const name_total_t *total)
{
    const uint32_t coarse = (uint32_t)total->coarse, rest = total->wrapped - (coarse << 16);
//% if result == "int64_t"
    return ((int64_t)total->coarse * 65536 + rest + {{ half }}) >> {{ readout.shift }};
//% elif readout.shift <= 16
    return (int32_t)((coarse << {{ 16 - readout.shift }}) + ((rest + {{ half }}u) >> {{ readout.shift }}));
//% else
    return ((int32_t)(coarse + (rest >> 16)) + {{ half // 65536 }}) >> {{ readout.shift - 16 }};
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
{# #}
/* Adds `count` features, whose weights start at `column`, to the total of each output. */
NAME_OUTLINE void name_project(name_total_t *totals, const name_value_t *features, int column, int count)
{
    for (int n = 0; n < name_bound(NAME_OUTPUTS); ++n) name_dot(totals + n, name_readout[n] + column, features, count);
}
//% if computed and pooled
{# #}
/* For each sum, the nearest whole number to sum / steps, up to 32767. None is below -32768. */
NAME_OUTLINE void name_average(int16_t *averages, const int32_t *sum, int count, uint16_t steps)
{
    const uint32_t lift = ((uint32_t)steps << 15) + steps / 2u; /* rounds, and lets means be unsigned */
    name_division_t division;
    name_prepare_division(&division, steps);
    do {
        const int below = *sum < 0;
        division.rest = (uint32_t)*sum++ + (below ? lift : steps / 2u);
        const uint_fast16_t size = name_divide(&division);
        *averages++ = (int16_t)(below ? (int32_t)size - 32768 : size > 32767 ? 32767 : (int32_t)size);
    } while (--count);
}
//% endif
{# #}
void name_read(const name_state_t *state, name_output_t *output)
{
    name_total_t totals[NAME_OUTPUTS];
    for (int n = 0; n < name_bound(NAME_OUTPUTS); ++n) {{ name ~ "_clear(totals + n)" if fixed else "totals[n] = 0.0f" }};
//% set arrays = {"state": "units", "last": "units", "input": "inputs", "max": "peaks", "mean": "means", "change": "changes"}
//% for feature in features if feature not in computed
//% set count = network.channels if feature == "input" else network.units
    name_project(totals, state->{{ arrays[feature] }}, {{ feature_columns[feature] }}, {{ count | padded if fixed else count }});
//% endfor
//% if computed
//% if pooled
    const uint16_t steps = state->count ? state->count : (uint16_t)1;
//% endif
    /* The other features are made a few at a time, to keep the stack small. */
    for (int first = 0; first < name_bound(NAME_UNITS); first += {{ plan.chunk }}) {
        name_value_t made[{{ plan.chunk }}] NAME_ALIGNED;
        const int count = NAME_UNITS - first < {{ plan.chunk }} ? NAME_UNITS - first : {{ plan.chunk }};
        const int padded = (count + 3) & ~3;
        for (int n = count; n < padded; ++n) made[n] = 0;
//% for feature in computed
//% if feature == "square"
        for (int n = 0; n < count; ++n) {
            const name_value_t x = state->units[first + n];
            made[n] = {{ "(int16_t)((uint32_t)" ~ name ~ "_multiply_add(16384, x, x) << 1 >> 16)" if fixed else "x * x" }};
        }
//% else
        name_average(made, state->{{ arrays[feature] }} + first, count, steps);
//% endif
        name_project(totals, made, {{ feature_columns[feature] }} + first, padded);
//% endfor
    }
//% endif
    for (int n = 0; n < name_bound(NAME_OUTPUTS); ++n) {
        const name_output_t low = NAME_GET_SUM(name_outputs[n].low);
        const name_output_t high = NAME_GET_SUM(name_outputs[n].high);
        const {{ result }} x = {{ name ~ "_rounded(totals + n)" if fixed else "totals[n]" }} + NAME_GET_SUM(name_outputs[n].bias);
        output[n] = x > high ? high : x < low ? low : (name_output_t)x;
    }
}
//% if classifier
{# #}
static int name_best(const name_output_t *scores)
{
    int best = 0;
    for (int n = 1; n < name_bound(NAME_OUTPUTS); ++n) {
        if (scores[n] > scores[best]) best = n;
    }
    return best;
}

int name_classify(const name_state_t *state)
{
    name_output_t scores[NAME_OUTPUTS];
    name_read(state, scores);
    return name_best(scores);
}

const char *name_label(int index)
{
    static const char *const labels[NAME_OUTPUTS] = NAME_LABELS;
    return index >= 0 && index < NAME_OUTPUTS ? labels[index] : "";
}
//% endif
