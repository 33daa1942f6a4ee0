//% set inputs = program.inputs
//% set sums = [("mean", "means"), ("change", "changes")] | selectattr(0, "in", features) | map(attribute=1) | list
/* ---- The step ---- */

//% if fixed and plan.scales_inputs
/* input = (code * gain + offset) >> shift. The offset centres it and rounds it. */
static const struct {
    int32_t offset;
    int16_t gain;
    uint8_t shift;
} name_channels[NAME_INPUTS] NAME_ROM = {
//% for centre, gain, shift in zip(inputs.centre, inputs.gain, inputs.shift)
    { {{- 2 ** shift // 2 - centre * gain }}, {{ gain }}, {{ shift -}} },
//% endfor
};

//% elif not fixed
static const struct {
    float centre, gain;
} name_channels[NAME_INPUTS] NAME_ROM = {
//% for row in zip(inputs.centre, inputs.gain)
    { {{- row | map("number") | join(", ") -}} },
//% endfor
};

//% endif
/* Brings a sample into the range from -1 to 1. */
NAME_INLINE void name_normalise(const name_input_t *input, name_value_t *inputs)
{
    for (int channel = 0; channel < name_bound(NAME_INPUTS); ++channel) {
//% if not fixed
        const float x = (input[channel] - NAME_GET_FLOAT(name_channels[channel].centre)) *
            NAME_GET_FLOAT(name_channels[channel].gain);
        inputs[channel] = x >= 1.0f ? 1.0f : x >= -1.0f ? x : x < -1.0f ? -1.0f : 0.0f;
//% elif plan.scales_inputs
        const int32_t x = name_multiply_add(NAME_GET_SUM(name_channels[channel].offset), input[channel],
            NAME_GET_VALUE(name_channels[channel].gain)) >> NAME_GET(uint8_t, name_channels[channel].shift);
        inputs[channel] = (int16_t)(x > 32767 ? 32767 : x < -32767 ? -32767 : x);
//% else
        inputs[channel] = input[channel] < -32767 ? (int16_t)-32767 : input[channel];
//% endif
    }
}
//% if pooled
{# #}
/* Pools cover every step until there are 2^NAME_MEMORY_BITS, then forget at that pace. */
#define NAME_MEMORY_BITS {{ network.memory_bits }}
#define NAME_MEMORY (1u << NAME_MEMORY_BITS)
//% if fixed
#define NAME_SHARE(value) (((value) + (int32_t)(NAME_MEMORY / 2)) >> NAME_MEMORY_BITS)
//% endif
//% if fixed and sums
{# #}
/* Makes room in full pools for one more step, by taking out an average one. */
NAME_OUTLINE void name_forget(int32_t *sums)
{
    for (int unit = 0; unit < name_bound(NAME_UNITS); ++unit) sums[unit] -= NAME_SHARE(sums[unit]);
}
//% endif
//% endif
{# #}
void name_step(name_state_t *state, const name_input_t *input)
{
//% if "input" in features
    name_value_t *const inputs = state->inputs;
//% else
    name_value_t inputs[NAME_INPUTS];
//% endif
    name_normalise(input, inputs);
//% if "previous" in plan.sources
    name_value_t previous[NAME_UNITS];
    for (int unit = 0; unit < name_bound(NAME_UNITS); ++unit) previous[unit] = state->units[unit];
//% endif
//% if pooled
    const int full = state->count == NAME_MEMORY;
    if (!full) ++state->count;
//% for array in sums if fixed
    if (full) name_forget(state->{{ array }});
//% endfor
//% endif
//% for index, first, stop in runs
//% set sources = plan.kernels[index].routes | map(attribute="source") | list
//% set arguments = (", inputs" if "input" in sources else "") ~ (", previous" if "previous" in sources else "")
//% if stop - first == 1
    name_update_{{ index }}(state, &name_blocks[{{ first }}]{{ arguments }});
//% else
    for (int block = {{ first }}; block < name_bound({{ stop }}); ++block) {
        name_update_{{ index }}(state, &name_blocks[block]{{ arguments }});
    }
//% endif
//% endfor
//% if "mean" in features and not fixed
    const float share = 1.0f / (float)state->count;
//% endif
//% if "mean" in features or "max" in features
    for (int unit = 0; unit < name_bound(NAME_UNITS); ++unit) {
        const name_value_t now = state->units[unit];
//% if "mean" in features
        state->means[unit] += {{ "now" if fixed else "(now - state->means[unit]) * share" }};
//% endif
//% if "max" in features
        const name_value_t peak = state->peaks[unit];
        if (now >= peak) {
            state->peaks[unit] = now;
        } else if (full) {
//% if fixed
            /* One count more than the gap's share, or the peak would stall above the state. */
            const int32_t faded = peak - NAME_SHARE((int32_t)peak - now) - 1;
            state->peaks[unit] = faded > now ? (int16_t)faded : now;
//% else
            state->peaks[unit] = peak - (peak - now) * (1.0f / NAME_MEMORY);
//% endif
        }
//% endif
    }
//% endif
}

{{ "static void " ~ name ~ "_reset_network" if events else "void " ~ name ~ "_reset" }}(name_state_t *state)
{
    name_zero(state, {{ "offsetof(%s_state_t, %s)" % (name, "baseline" if events.trigger else "waited") if events else "offsetof(%s_state_t, signs)" % name if plan.series else "sizeof *state" }});
//% if "max" in features
    for (int unit = 0; unit < name_bound({{ network.units | padded }}); ++unit) state->peaks[unit] = {{ "INT16_MIN" if fixed else "-1.0f" }};
//% endif
}

void name_init(name_state_t *state)
{
//% if plan.series
    name_compute_signs(state->signs);
//% endif
    name_reset(state);
}
