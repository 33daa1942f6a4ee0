//% set total = "int64_t" if fixed else "float"
//% set computed = features | select("in", ["square", "mean", "change"] if fixed else ["square"]) | list
/* ---- The readout ---- */

/* A row for each output. Zeros pad each kind of feature to a multiple of four. */
static const name_value_t name_readout[NAME_OUTPUTS][{{ readout_weights.shape[1] }}] NAME_ROM = {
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
/* The exact sum of `count` products, a multiple of four. */
NAME_INLINE int64_t name_dot(const int16_t *weight, const int16_t *feature, int count)
{
    const int16_t *const end = feature + count;
#ifdef NAME_DSP
    int64_t total = 0;
    do {
        total = name_multiply_pairs_long(name_pair(weight), name_pair(feature), total);
        total = name_multiply_pairs_long(name_pair(weight + 2), name_pair(feature + 2), total);
        weight += 4, feature += 4;
    } while (feature != end);
    return total;
#else
    /* Two products fit 32 bits. `coarse` misses the total by less than 2^32, and `wrapped` is the
     * total modulo 2^32, so the loop needs no 64-bit arithmetic. */
    uint32_t wrapped = 0;
    int32_t coarse = 0;
    do {
        const int32_t two = (int32_t)NAME_GET_VALUE(weight[0]) * feature[0] +
            (int32_t)NAME_GET_VALUE(weight[1]) * feature[1];
        wrapped += (uint32_t)two;
        coarse += two >> 16;
        weight += 2, feature += 2;
    } while (feature != end);
    return (int64_t)coarse * 65536 + (uint32_t)(wrapped - ((uint32_t)coarse << 16));
#endif
}
//% else
NAME_INLINE float name_dot(const float *weight, const float *feature, int count)
{
    float total = 0.0f;
    for (int n = 0; n < count; ++n) total += NAME_GET_FLOAT(weight[n]) * feature[n];
    return total;
}
//% endif
{# #}
/* Adds `count` features, whose weights start at `column`, to the total of each output. */
NAME_OUTLINE void name_project({{ total }} *totals, const name_value_t *features, int column, int count)
{
    for (int n = 0; n < NAME_OUTPUTS; ++n) totals[n] += name_dot(name_readout[n] + column, features, count);
}
//% if computed and pooled
{# #}
/* The nearest whole number to sum / steps, up to 32767. It is never below -32768. */
NAME_INLINE int16_t name_average(int32_t sum, name_divisor_t steps)
{
    uint32_t rest = sum < 0 ? (uint32_t)-sum + (steps.value - 1) / 2 : (uint32_t)sum + steps.value / 2;
    const uint16_t size = name_divide(&rest, steps);
    return (int16_t)(sum < 0 ? -(int32_t)size : size > 32767 ? 32767 : size);
}
//% endif
{# #}
void name_read(const name_state_t *state, name_output_t *output)
{
    {{ total }} totals[NAME_OUTPUTS];
    for (int n = 0; n < NAME_OUTPUTS; ++n) totals[n] = 0;
//% set arrays = {"state": "units", "last": "units", "input": "inputs", "max": "peaks", "mean": "means", "change": "changes"}
//% for feature in features if feature not in computed
//% set count = network.channels if feature == "input" else network.units
    name_project(totals, state->{{ arrays[feature] }}, {{ feature_columns[feature] }}, {{ count | padded if fixed else count }});
//% endfor
//% if computed
//% if pooled
    const name_divisor_t steps = name_divisor(state->count ? state->count : 1u);
//% endif
    /* The other features are made a few at a time, to keep the stack small. */
    for (int first = 0; first < NAME_UNITS; first += {{ plan.chunk }}) {
        name_value_t made[{{ plan.chunk }}];
        const int count = NAME_UNITS - first < {{ plan.chunk }} ? NAME_UNITS - first : {{ plan.chunk }};
        const int padded = (count + 3) & ~3;
        for (int n = count; n < padded; ++n) made[n] = 0;
//% for feature in computed
        for (int n = 0; n < count; ++n) {
//% if feature == "square"
            const name_value_t x = state->units[first + n];
            made[n] = {{ "(int16_t)(((int32_t)x * x + 16384) >> 15)" if fixed else "x * x" }};
//% else
            made[n] = name_average(state->{{ arrays[feature] }}[first + n], steps);
//% endif
        }
        name_project(totals, made, {{ feature_columns[feature] }} + first, padded);
//% endfor
    }
//% endif
    for (int n = 0; n < NAME_OUTPUTS; ++n) {
        const name_output_t low = NAME_GET_SUM(name_outputs[n].low);
        const name_output_t high = NAME_GET_SUM(name_outputs[n].high);
        const {{ total }} x = {{ "((totals[n] + %d) >> %d)" % (2 ** (readout.shift - 1), readout.shift) if readout.shift else "totals[n]" }} + NAME_GET_SUM(name_outputs[n].bias);
        output[n] = x > high ? high : x < low ? low : (name_output_t)x;
    }
}
//% if classifier
{# #}
static int name_best(const name_output_t *scores)
{
    int best = 0;
    for (int n = 1; n < NAME_OUTPUTS; ++n) {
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
